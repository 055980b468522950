"""Follows the steps of `explain --repro` as a person would, against the reference runner.

Usage: follow_repro.py BINARY FOLDER OPTIONS_JSON < repro. It prints each expectation that was not met.
"""

import json
import os
import queue
import re
import subprocess
import sys
import threading
import time

BINARY, FOLDER, OPTIONS = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])


class Runner:
    def __init__(self):
        self.process = subprocess.Popen(
            [BINARY, "__reference"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True, cwd=FOLDER
        )
        self.replies, self.last = {}, 0
        threading.Thread(target=self.listen, daemon=True).start()
        self.ask("initialize", protocol=1, probe="", options=OPTIONS)
        self.session = self.ask("open", cwd=FOLDER)["session"]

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


def take_step(runner, jobs, number, instruction, command, wanted):
    """Returns the outcome, or None for a call that did not return in time."""
    session = {"session": runner.session}
    if made := re.search(r"Make the empty folder (.+) in the project", instruction):
        for name in made[1].split(" and "):
            os.makedirs(os.path.join(FOLDER, name), exist_ok=True)
    if "End the session" in instruction:
        runner.ask("close", **session)
        runner.session = runner.ask("open", cwd=FOLDER)["session"]
    if about := re.search(r"(Kill|Read) .*job of step (\d+)", instruction):
        give_up = time.monotonic() + 10
        while True:
            outcome = runner.ask(about[1].lower(), job=jobs.get(about[2], ""), **session)
            if all(text in json.dumps(outcome) for text in wanted) or time.monotonic() > give_up:
                return outcome
            time.sleep(0.1)
    if not command:
        return {}
    params = {**session, "command": command}
    if "timeout of 3 seconds" in instruction:
        params["timeoutMs"] = 3000
    if "on a terminal" in instruction:
        params["tty"] = True
    if folder := re.search(r"folder set to (\w+)", instruction):
        params["cwd"] = folder[1]
    if variables := re.findall(r"variable (\w+)=(\w+)", instruction):
        params["env"] = dict(variables)
    if "in the background" in instruction:
        jobs[number] = runner.ask("start", **params).get("job", "")
        # A person takes a moment before the next step, too.
        time.sleep(2)
        return {}
    reply = runner.send("run", call=number, **params)
    if "cancel it after" in instruction:
        time.sleep(3)
        runner.send("cancel", call=number, **session)
    try:
        return reply.get(timeout=15 if "sleep 3;" not in command.lower() else 50)
    except queue.Empty:
        return None


def is_met(expectation, outcome):
    output = "".join(outcome.get(stream, {}).get("text", "") for stream in ("stdout", "stderr"))
    if text := re.fullmatch(r'the output (has|lacks) "(.*)"', expectation):
        return (text[2] in output) == (text[1] == "has")
    if code := re.fullmatch(r"the exit code is (\d+)", expectation):
        return outcome.get("exitCode") == int(code[1])
    known = {"the call returns within 15 seconds": True}
    known["the call is reported as timed out"] = outcome.get("status") == "timed_out"
    return known[expectation]


def follow(scenario):
    runner, jobs = Runner(), {}
    for number, instruction, body in re.findall(r"^# (\d+)\. (.*)\n((?:(?!# \d+\. ).*\n)*)", scenario, re.MULTILINE):
        command = "\n".join(line for line in body.splitlines() if line and not line.startswith("#"))
        expectations = re.findall(r"Expect: (.*)", body)
        try:
            outcome = take_step(runner, jobs, number, instruction, command, re.findall(r'has "(.*)"', body))
        except (BrokenPipeError, queue.Empty):
            outcome = None
        unmet = [expected for expected in expectations if outcome is None or not is_met(expected, outcome)]
        if unmet:
            # The runner's end is what ends a command that is stuck.
            runner.process.terminate()
            return f"step {number}: {unmet}: {str(outcome)[:300]}"
    runner.process.stdin.close()
    return None


scenarios = sys.stdin.read().split("# Scenario: ")[1:]
assert scenarios, "there is nothing to follow"
for scenario in scenarios:
    for _ in range(40 if "a race" in scenario else 1):
        if unmet := follow(scenario):
            print(unmet, flush=True)
            os._exit(0)
os._exit(0)
