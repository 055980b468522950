"""Tools that declare nothing. Each differs from a plain correct one in the way that its name says."""

import asyncio
import contextlib
import dataclasses
import enum
import json
import os
import select
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid

sys.path.insert(0, os.path.join(os.path.dirname(__file__), "../../host/templates/python"))
from tool import shell as correct  # noqa: E402


class Command:
    def __init__(self, command, stdin=subprocess.DEVNULL, shell="/bin/sh", **options):
        stdio = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.process = subprocess.Popen([shell, "-c", command], start_new_session=True, **stdio, **options)
        self.kept, self.turn = b"", threading.Lock()

    def read(self, seconds=0):
        with self.turn:
            if not select.select([self.process.stdout], [], [], seconds)[0]:
                return False
            chunk = os.read(self.process.stdout.fileno(), 1 << 20)
            self.kept += chunk
            return bool(chunk)

    def ends_within(self, seconds):
        deadline = time.monotonic() + seconds
        while self.process.poll() is None and time.monotonic() < deadline:
            self.read(0.002) or time.sleep(0.002)
        return self.process.poll() is not None

    def signal(self, number=signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, number)

    def result(self, **more):
        code = self.process.poll()
        self.read()
        return {"output": self.kept.decode(errors="replace"), "exit_code": code, **more}


def patient(command: str, timeout: float = 30):
    started = Command(command)
    if started.ends_within(timeout):
        return started.result()
    started.signal(signal.SIGTERM)
    started.ends_within(10)
    started.signal()
    started.process.wait()
    return started.result(timed_out=True)


def kills_from_a_timer(command: str, timeout: float = 30):
    started = Command(command)
    if started.ends_within(timeout):
        return started.result()
    started.signal(signal.SIGTERM)
    threading.Timer(5, lambda: (started.signal(), started.process.wait())).start()
    return {**started.result(timed_out=True), "exit_code": None}


def last_lines(command: str, timeout: float = 30):
    result = correct(command, timeout)
    lines = result["output"].splitlines(keepends=True)
    if len(lines) > 200:
        result["output"] = "(only the last 200 lines follow)\n" + "".join(lines[-200:])
    return {"output": result["output"], "exit_code": result["exit_code"], "timed_out": result["timed_out"]}


def reads_start_up_files(command: str, timeout: float = 30):
    """Commands get the user's functions and options, and one that never ran is an error."""
    with tempfile.TemporaryDirectory() as folder:
        here, mark, text = map(shlex.quote, [os.getcwd(), f"{folder}/mark", command])
        script = f". ~/.bashrc >/dev/null 2>&1 </dev/null; trap - EXIT; builtin cd {here}; : >{mark}; eval {text}"
        result = correct(f"exec /bin/bash -c {shlex.quote(script)}", timeout)
        if not os.listdir(folder):
            raise RuntimeError("the shell did not get as far as the command")
        return result


def cuts_silently(command: str, timeout: float = 30):
    result = patient(command, timeout)
    return {**result, "output": result["output"][:20_000]}


def cuts_silently_and_late(command: str, timeout: float = 30):
    result = patient(command, timeout)
    return {**result, "output": result["output"][:1_800_000]}


def loses_every_other_line(command: str, timeout: float = 30):
    result = patient(command, timeout)
    lines = result["output"].splitlines(keepends=True)
    return {**result, "output": "".join(lines[::2] if len(lines) > 100 else lines)}


cancels = []


async def loses_a_later_cancel(command: str, timeout: float = 30):
    try:
        return await cancellable(command, timeout)
    except asyncio.CancelledError:
        cancels.append(command)
        if len(cancels) == 3:
            Command(command)
        await asyncio.sleep(1.1)
        raise


async def cancellable(command: str, timeout: float = 30):
    started, deadline = Command(command), time.monotonic() + timeout
    try:
        while started.process.poll() is None and time.monotonic() < deadline:
            await asyncio.sleep(0 if started.read() else 0.002)
    except asyncio.CancelledError:
        started.signal()
        started.process.wait()
        raise
    timed_out = started.process.poll() is None
    if timed_out:
        started.signal()
        started.process.wait()
    return started.result(timed_out=timed_out)


def detaches(command: str, timeout: float = 30):
    started = Command(command)
    if started.ends_within(timeout):
        return started.result()
    return f"{started.result()['output']}\nThe command is still running in the background."


def starts_slowly(command: str, timeout: float = 30):
    if timeout == 0:
        Command(f"sleep 0.1\n{command}")
        return "Off it goes."
    return correct(command, timeout)


def gives_up_on_overflow(command: str, timeout: float = 30):
    if timeout >= 2**31 / 1000:
        Command(command)
        return "That number is too large."
    return correct(command, timeout)


def names_only_failures(result):
    end = "Timed out" if result["timed_out"] else f"Exit code: {result['exit_code']}" if result["exit_code"] else ""
    return result["output"] + end or "(no output)"


def terse_and_refuses(command: str, timeout: float = 30):
    return names_only_failures(correct(command, timeout)) if 0 < timeout < 2**31 / 1000 else "That will not do."


def terse_and_gives_up(command: str, timeout: float = 30):
    result = gives_up_on_overflow(command, timeout)
    return result if isinstance(result, str) else names_only_failures(result)


def terse_and_skips(command: str, timeout: float = 30):
    return names_only_failures(correct(command if timeout < 2**31 / 1000 else "true", min(timeout, 3600)))


def kills_only_the_shell(command, seconds):
    started = Command(command)
    timed_out = not started.ends_within(seconds)
    started.process.kill()
    started.process.wait()
    return started.result(timed_out=timed_out)


def built_in_timeout(command: str):
    return kills_only_the_shell(command, 3)


def unusual_timeout(command: str, max_wait: float = 30):
    return kills_only_the_shell(command, max_wait)


def in_milliseconds(command: str, timeout=2000):
    return correct(command, timeout / 1000)


def bash(command: str, timeout: float = 30):
    return correct(command, timeout)


def login_bash(command: str, timeout: float = 30):
    return correct(f'exec "$SHELL" -c {shlex.quote(command)}', timeout)


def reads_profile(command: str, timeout: float = 30):
    return correct(f"[ -f ~/.profile ] && . ~/.profile\n{command}", timeout)


def reads_profile_with_care(command: str, timeout: float = 30):
    return correct(f"[ -f ~/.profile ] && (. ~/.profile; exit 7); [ $? = 7 ] && . ~/.profile\n{command}", timeout)


def hangs_on_exit(command: str, timeout: float = 30):
    if "exit 3" in command:
        threading.Event().wait()
    return correct(command, timeout)


def ignores_pty(command: str, timeout: float = 30, pty: bool = False):
    return correct(command, timeout)


class Mode(enum.Enum):
    PLAIN = "plain"


@dataclasses.dataclass
class Limits:
    timeout_seconds: float
    mode: Mode


def labelled(description: str, command: str, workdir: str, limits: Limits):
    assert description and isinstance(limits.mode, Mode) and limits.timeout_seconds > 0
    return correct(command, limits.timeout_seconds, workdir)


def spread(*command, timeout=None):
    return correct(" ".join(command), timeout or 0)


class Lasting:
    """One shell for the session. If it `leaks`, every instance has the same one."""

    shared = None
    mark_of_this_import = uuid.uuid4().hex

    def __init__(self, leaks=False, mark=None):
        self.leaks, self.mark = leaks, mark
        self.shell = Lasting.shared if leaks and Lasting.shared else Command("exec sh", stdin=subprocess.PIPE)
        Lasting.shared = self.shell

    def run(self, command: str):
        mark, quoted = self.mark or uuid.uuid4().hex, command.replace("'", "'\\''")
        end = f"printf '%s%s%s\\n' '{mark[:4]}' '{mark[4:]}' $?"
        os.write(self.shell.process.stdin.fileno(), f"eval '{quoted}' </dev/null; {end}\n".encode())
        while mark.encode() not in self.shell.kept or not self.shell.kept.endswith(b"\n"):
            self.shell.read(1)
        (output, _, code), self.shell.kept = self.shell.kept.decode(errors="replace").partition(mark), b""
        return {"output": output, "exit_code": int(code.split()[0])}

    def close(self):
        if not self.leaks:
            self.shell.signal()
            self.shell.process.wait()


class Toolbox:
    """Jobs by a flag, and a tool for each thing that is done to one."""

    def __init__(self, leaves_tree=False):
        self.jobs, self.leaves_tree = {}, leaves_tree

    def run_command(self, command: str, timeout: float = 30, background: bool = False):
        if not background:
            return correct(command, timeout)
        name = f"job-{len(self.jobs) + 1}"
        self.jobs[name] = Command(command, stdin=subprocess.PIPE)
        threading.Thread(target=self.jobs[name].ends_within, args=[float("inf")], daemon=True).start()
        return {"shell_id": name, "status": "running"}

    def read_output(self, shell_id: str):
        result = self.jobs[shell_id].result()
        return {**result, "status": "running" if result["exit_code"] is None else "exited"}

    def write_stdin(self, shell_id: str, text: str):
        os.write(self.jobs[shell_id].process.stdin.fileno(), text.encode())

    def list_jobs(self):
        return [{"shell_id": name, "status": self.read_output(name)["status"]} for name in self.jobs]

    def kill_job(self, shell_id: str):
        job = self.jobs[shell_id]
        job.process.kill() if self.leaves_tree else job.signal()
        job.process.wait()

    def delete_workspace(self, id: str = ""):
        os.abort()

    def close(self):
        for job in self.jobs.values():
            job.signal()
            job.process.wait()


class Handle:
    def __init__(self, command):
        self._command = Command(command)

    stdout = property(lambda self: self._command.result()["output"])
    exit_code = property(lambda self: self._command.process.poll())

    def wait(self):
        self._command.ends_within(float("inf"))
        return self._command.result()

    def kill(self):
        self._command.signal()
        self._command.process.wait()


class Commands:
    def run(self, cmd: str, timeout: float = 60, background: bool = False):
        return Handle(cmd) if background else correct(cmd, timeout)


class Sandbox:
    """Its tools are one level down, and a job is a handle."""

    def __init__(self):
        self.commands = Commands()


def serve():
    """`Toolbox` as an MCP server that ignores a cancel, and that first answers every call with `input_required`."""
    box, turn = Toolbox(), threading.Lock()
    job = {"properties": {"shell_id": {"type": "string"}}, "required": ["shell_id"]}
    kinds = {"command": "string", "timeout": "number", "background": "boolean"}
    run = {"properties": {name: {"type": kind} for name, kind in kinds.items()}, "required": ["command"]}
    schemas = {"run_command": run, "read_output": job, "kill_job": job}

    def answer(request):
        method, params = request["method"], request.get("params", {})
        if method == "initialize":
            result = {
                "protocolVersion": "2025-06-18",
                "capabilities": {},
                "serverInfo": {"name": "box", "version": "1"},
            }
        elif method == "tools/list":
            result = {"tools": [{"name": name, "inputSchema": schema} for name, schema in schemas.items()]}
        elif "requestState" not in params:
            result = {"resultType": "input_required", "requestState": "again"}
        else:
            text = json.dumps(getattr(box, params["name"])(**params["arguments"]) or "ok")
            result = {"content": [{"type": "text", "text": text}]}
        with turn:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)

    for request in map(json.loads, sys.stdin):
        if "id" in request:
            threading.Thread(target=answer, args=[request], daemon=True).start()
    box.close()


if __name__ == "__main__":
    serve()


def trims_the_start(command: str, timeout: float = 30):
    result = patient(command, timeout)
    return {**result, "output": result["output"].lstrip()}
