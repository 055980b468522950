"""Follows the steps of `explain --repro` as a person would, against the reference runner.

Usage: follow_repro.py BINARY FOLDER OPTIONS_JSON < repro. It prints the first expectation that was not met.
"""

import contextlib
import fcntl
import json
import os
import queue
import re
import signal
import subprocess
import sys
import termios
import threading
import time

BINARY, FOLDER, OPTIONS = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
# A shell ignores this for what it starts in the background, and the runner would inherit that.
signal.signal(signal.SIGINT, signal.SIG_DFL)
# A value in an instruction is a word, or a JSON string.
VALUE = r'("(?:\\.|[^"\\])*"|[\w/]+|\./\w+)'
STATUSES = {"running": "running", "a success": "done", "a failure": "failed", "killed": "killed"}
STATUSES["timed out"] = "timed_out"


def value_of(text):
    return json.loads(text) if text.startswith('"') else text


class Runner:
    def __init__(self, has_terminal=False, variables=()):
        self.screen, terminal = os.openpty()
        os.set_blocking(self.screen, False)
        self.process = subprocess.Popen(
            [BINARY, "__reference"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
            cwd=FOLDER,
            env={**os.environ, **dict(variables)},
            preexec_fn=(lambda: fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)) if has_terminal else None,
        )
        self.replies, self.last, self.jobs = {}, 0, {}
        threading.Thread(target=self.listen, daemon=True).start()
        self.ask("initialize", protocol=1, probe="", options=OPTIONS)
        self.sessions = {"": self.ask("open", cwd=FOLDER)["session"]}

    def listen(self):
        for line in self.process.stdout:
            reply = json.loads(line)
            self.replies[reply["id"]].put(reply.get("result", {}))

    def send(self, method, **params):
        self.last += 1
        self.replies[self.last] = queue.Queue()
        request = {"jsonrpc": "2.0", "id": self.last, "method": method, "params": params}
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()
        return self.replies[self.last]

    def ask(self, method, **params):
        return self.send(method, **params).get(timeout=15)

    def end(self, how):
        if "SIG" in how:
            self.process.send_signal(getattr(signal, re.search(r"SIG\w+", how)[0]))
        else:
            self.process.stdin.close()
        self.process.wait(15)


def setting_in(instruction):
    setting = {}
    if folder := re.search(rf"folder set to {VALUE}", instruction):
        setting["cwd"] = value_of(folder[1])
    if variables := re.findall(rf"variable (\w+)={VALUE}", instruction):
        setting["env"] = {name: value_of(value) for name, value in variables}
    return setting


def ask_about_job(runner, instruction, expectations):
    step = re.search(r"job of step (\d+)", instruction)
    job = runner.jobs.get(step and step[1], {"session": runner.sessions[""], "job": "made-up"})
    verb = instruction.split()[0]
    if verb == "Write":
        return runner.ask("write", text=value_of(re.search(rf"line {VALUE}", instruction)[1]) + "\n", **job)
    if verb == "End":
        return runner.ask("write", text="", eof=True, **job)
    give_up = time.monotonic() + 10
    while True:
        outcome = runner.ask({"Send": "interrupt"}.get(verb, verb.lower()), **job)
        unmet = [it for it in expectations if not is_met(it, outcome, runner)]
        # A person reads again for what has yet to come, but has already seen what should not have.
        if not unmet or verb == "Wait" or any("lacks" in it for it in unmet) or time.monotonic() > give_up:
            return outcome
        time.sleep(0.1)


def await_signs_of_life(files):
    """On a busy machine each PowerShell takes seconds to start the next."""
    give_up = time.monotonic() + 40
    while not set(files) <= set(os.listdir(os.environ["TMPDIR"])) and time.monotonic() < give_up:
        time.sleep(0.1)


def send_command(runner, number, instruction, command):
    named = re.search(r"in the session (\w+)", instruction)
    session = runner.sessions[named[1] if named else ""]
    text = {"argv": json.loads(command)} if command.startswith('["') else {"command": command}
    params = {"session": session, **text, **setting_in(instruction)}
    if stdin := re.search(rf"the stdin {VALUE}", instruction):
        params["stdin"] = value_of(stdin[1])
    if "already cancelled" in instruction:
        params["cancelled"] = True
    if timeout := re.search(r"timeout of (\d+) (ms|seconds)", instruction):
        params["timeoutMs"] = int(timeout[1]) * (1 if timeout[2] == "ms" else 1000)
    if "on a terminal" in instruction:
        params["tty"] = True
    if "in the background" in instruction:
        runner.jobs[number] = {"session": session, "job": runner.ask("start", **params).get("job", "")}
        # A person takes a moment before the next step, too.
        time.sleep(2)
        await_signs_of_life(re.findall(r'Set-Content "[^"]*\)(repro-[\w-]+)"', command))
        return {}
    start, reply = time.monotonic(), runner.send("run", call=number, **params)
    if "Cancel it after" in instruction or "while it runs" in instruction:
        time.sleep(2 if "while it runs" in instruction else 3)
        if "while it runs" in instruction:
            return reply
        runner.send("cancel", call=number, session=session)
    outcome = reply.get(timeout=15 if "sleep 3;" not in command.lower() else 50)
    return {**outcome, "ms": (time.monotonic() - start) * 1000}


def take_step(runner, number, instruction, command, expectations):
    """Returns the outcome. A call that does not return in time raises `queue.Empty`."""
    if instruction.startswith("Run this yourself"):
        subprocess.run(command, shell=True, cwd=FOLDER, check=True)
    elif command:
        return send_command(runner, number, instruction, command)
    elif "job of step" in instruction or "made-up id" in instruction:
        return ask_about_job(runner, instruction, expectations)
    elif begun := re.match(r"Begin another session, called (\w+)", instruction):
        setting = setting_in(instruction)
        setting["cwd"] = os.path.join(FOLDER, setting.get("cwd", ""))
        runner.sessions[begun[1]] = runner.ask("open", **setting)["session"]
    elif ended := re.match(r"End the session(?: (\w+))?", instruction):
        runner.ask("close", session=runner.sessions[ended[1] or ""])
        if not ended[1]:
            runner.sessions[""] = runner.ask("open", cwd=FOLDER)["session"]
    elif instruction.startswith("List the jobs"):
        return runner.ask("list", session=runner.sessions[""])
    elif instruction.startswith("Stop every job"):
        runner.ask("killAll", session=runner.sessions[""])
    elif "Then start it again" in instruction:
        runner.end(instruction)
        runner.__init__()
    elif "in its environment" in instruction:
        runner.end("")
        runner.__init__(variables=re.findall(r"(\w+)=(\w+)", instruction))
    return {}


def is_met(expectation, outcome, runner):
    output = "".join(outcome.get(stream, {}).get("text", "") for stream in ("stdout", "stderr"))
    if text := re.fullmatch(r'the output (has|lacks) "(.*)"', expectation):
        return (text[2] in output) == (text[1] == "has")
    if code := re.fullmatch(r"the exit code is (\d+)", expectation):
        return outcome.get("exitCode") == int(code[1])
    if status := re.fullmatch(r"it is (not )?reported as (.*)", expectation):
        return (outcome.get("status") == STATUSES[status[2]]) != bool(status[1])
    if least := re.fullmatch(r"the call takes at least (\d+) ms", expectation):
        return outcome["ms"] >= int(least[1])
    if lines := re.match(r"the output has all (\d+) lines", expectation):
        has_notice = re.search("left out|omitted|truncated", output)
        return output.count("flood") >= int(lines[1]) or outcome["stdout"].get("truncated") or has_notice
    if hidden := re.fullmatch(r'"(.*)" does not appear on .*', expectation):
        with contextlib.suppress(BlockingIOError):
            return hidden[1].encode() not in os.read(runner.screen, 4096)
        return True
    known = {"the call returns within 15 seconds": True}
    known["the output names the project's folder"] = os.path.realpath(FOLDER) in output.splitlines()
    return known[expectation]


def unmet_by(number, expectations, outcome, runner):
    unmet = [expected for expected in expectations if outcome is None or not is_met(expected, outcome, runner)]
    if not unmet:
        return None
    # The runner's end is what ends a command that is stuck.
    runner.process.terminate()
    return f"step {number}: {unmet}: {str(outcome)[:300]}"


def follow(scenario):
    if first := re.search(r"^# First run this yourself.*\n((?:[^#].*\n)*)", scenario, re.MULTILINE):
        subprocess.run(first[1], shell=True, cwd=FOLDER, check=False)
    runner, overlapping = Runner("# Start the runner from a terminal" in scenario), []
    for number, instruction, body in re.findall(r"^# (\d+)\. (.*)\n((?:(?!# \d+\. ).*\n)*)", scenario, re.MULTILINE):
        command = "\n".join(line for line in body.split("\n") if not line.startswith("#")).strip("\n")
        expectations = re.findall(r"Expect: (.*)", body)
        try:
            outcome = take_step(runner, number, instruction, command, expectations)
        except (BrokenPipeError, queue.Empty):
            outcome = None
        if isinstance(outcome, queue.Queue):
            overlapping.append((number, expectations, outcome))
        elif unmet := unmet_by(number, expectations, outcome, runner):
            return unmet
    for number, expectations, reply in overlapping:
        try:
            outcome = reply.get(timeout=15) if expectations else {}
        except queue.Empty:
            outcome = None
        if unmet := unmet_by(number, expectations, outcome, runner):
            return unmet
    runner.process.stdin.close()
    return None


scenarios = sys.stdin.read().split("# Scenario: ")[1:]
assert scenarios, "there is nothing to follow"
for scenario in scenarios:
    if "only for a runner that cannot write to a job" in scenario and "fault" not in OPTIONS:
        OPTIONS["style"] = "no-promises"
    give_up = time.monotonic() + 30
    for _ in range(40 if "a race" in scenario else 1):
        if unmet := follow(scenario):
            print(unmet, flush=True)
            os._exit(0)
        if time.monotonic() > give_up:
            break
os._exit(0)
