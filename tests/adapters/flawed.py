"""Tools with one flaw each, or with a result of an unusual shape. Otherwise they are a tool that conforms."""

import asyncio
import contextlib
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid

sys.path.insert(0, os.path.join(os.path.dirname(__file__), "../../host/templates/python"))
from tool import shell  # noqa: E402


def waits_for_pipes(command, timeout: float = 30):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    process = subprocess.Popen(command, shell=True, start_new_session=True, **pipes)
    try:
        return {"output": process.communicate(timeout=timeout)[0], "exit_code": process.returncode}
    except subprocess.TimeoutExpired:
        process.kill()
        return {"output": process.communicate()[0], "timed_out": True}


def says_it_in_a_field(command, timeout: float = 30):
    result = shell(command, timeout)
    if result["timed_out"]:
        return {"returncode": -1, "failure": f"Command timed out after {timeout} seconds"}
    return {"returncode": result["exit_code"], "output": result["output"]}


def says_it_in_its_own_words(command, timeout: float = 30):
    result = shell(command, timeout)
    return {"returncode": result["exit_code"], "output": result["output"], "why": "slow" if result["timed_out"] else ""}


def starts_slowly(command, timeout: float = 30):
    """This is no flaw."""
    time.sleep(0.25)
    return shell(command, timeout)


def starts_slowly_and_rounds_down(command, timeout: float = 30):
    return starts_slowly(command, int(timeout) or 0.001)


def gives_up_on_short_timeouts(command, timeout: float = 30):
    """It kills before the command has started, and only the exit code says so."""
    return {"output": "", "exit_code": 137, "timed_out": False} if 0.6 < timeout < 1 else shell(command, timeout)


def refuses_short_timeouts(command, timeout: float = 30):
    """This is no flaw."""
    return (
        {"output": "Too short.", "exit_code": 2, "timed_out": False} if 0.6 < timeout < 1 else shell(command, timeout)
    )


def loses_output_of_failures(command, timeout: float = 30):
    result = shell(command, timeout)
    return result | {"output": ""} if result["exit_code"] else result


def closes_the_pipe_at_its_limit(command):
    # The command inherits Python's ignored SIGPIPE, so its write fails and no signal ends it.
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, shell=True, restore_signals=False, **pipes) as process:
        output = process.stdout.read(30_000)
    return {"output": output.decode(errors="replace"), "exit_code": process.returncode}


def raises_after_a_failure(command, timeout: float = 30):
    result = shell(command, timeout)
    if result["exit_code"]:
        raise RuntimeError("the command failed")
    return result


def raises_after_a_failure_and_at_a_deadline(command, timeout: float = 30):
    result = shell(command, timeout)
    if result["exit_code"]:
        raise RuntimeError("no such process" if result["timed_out"] else "the command failed")
    return result


def hangs_after_a_failure(command, timeout: float = 30):
    result = shell(command, timeout)
    if result["exit_code"]:
        threading.Event().wait()
    return result


def decodes_each_piece_strictly(command):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, shell=True, **pipes) as process:
        output = "".join(piece.decode() for piece in iter(process.stdout.read1, b""))
    return {"output": output, "exit_code": process.returncode}


def pipes_through_cat(command):
    return shell(f"({command}\n) | cat")


def stalls_on_a_flood(command):
    """It reads far more than a pipe holds, and then waits for the exit."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, shell=True, **pipes) as process:
        output = process.stdout.read(20 << 20)
        return {"output": output[-100_000:].decode(errors="replace"), "exit_code": process.wait()}


def searches_all_at_each_read(command):
    """It keeps little of a flood before that takes longer than the call may."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    output = b""
    with subprocess.Popen(command, shell=True, **pipes) as process:
        while b"Password:" not in output and (piece := process.stdout.read1(4096)):
            output += piece
        return {"output": output[-100_000:].decode(errors="replace"), "exit_code": process.wait()}


class LosesOutputAfterAFailure:
    has_failed = False

    def run(self, command):
        result = shell(command)
        if self.has_failed:
            result["output"] = ""
        self.has_failed = result["exit_code"] != 0
        return result


class EndsAtTheEcho:
    """Its marker is random, but it stands whole in the line that prints it."""

    def __init__(self):
        self.bash = subprocess.Popen("bash", stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    def run(self, command):
        mark, seen = uuid.uuid4().hex, ""
        os.write(self.bash.stdin.fileno(), f"eval {shlex.quote(command)} </dev/null\necho {mark}$?\n".encode())
        while mark not in seen:
            seen += self.bash.stdout.readline().decode(errors="replace")
        return seen.replace(mark, "\nExit code: ")


class LosesItsPlace:
    """It loses output that has a blank line in it, and makes nothing of any later reply."""

    is_lost = False

    def run(self, command):
        result = shell(command)
        if self.is_lost:
            raise ValueError("no marker where one should be")
        self.is_lost = "\n\n" in result["output"]
        return {**result, "output": ""} if self.is_lost else result


class HidesFailuresAfterTwoCuts:
    """One cut is enough with the suite, which sends a second command to explain it."""

    cuts = 0

    def run(self, command):
        result = shell(command)
        if self.cuts >= 2:
            result["exit_code"] = 0
        if "\n\n" in result["output"]:
            result["output"] = result["output"].split("\n\n")[0]
            self.cuts += 1
        return result


def transcript(command):
    result = shell(command)
    return {"transcript": result["output"], "exitCode": result["exit_code"]}


def no_exit_code(command):
    return shell(command)["output"]


def spools(command):
    """This is no flaw while the temp folder has room."""
    with tempfile.TemporaryFile() as spool:
        code = subprocess.call(command, shell=True, stdin=subprocess.DEVNULL, stdout=spool, stderr=spool)
        spool.seek(0)
        return {"output": spool.read(), "exit_code": code}


def spools_tail(command):
    result = spools(command)
    return {**result, "output": result["output"][-4000:], "truncated": len(result["output"]) > 4000}


CALLS = []


def loses_one_output(command):
    CALLS.append(command)
    result = spools(command)
    return {**result, "output": ""} if len(CALLS) % 50 == 0 else result


def refuses_odd_timeouts(command, timeout: float = 30):
    if not 0 < timeout <= 3600:
        return "Choose between a moment and an hour."
    result = shell(command, timeout)
    return f"{result['output']}\n" + ("Timed out" if result["timed_out"] else f"Exit code: {result['exit_code']}")


async def ignores_cancel(command):
    return await asyncio.to_thread(spools, command)


def once(name):
    """True for the first caller in the whole run, whichever runner that is."""
    with contextlib.suppress(FileExistsError):
        os.close(os.open(os.path.join(os.environ["HOME"], "..", "..", name), os.O_CREAT | os.O_EXCL))
        return True
    return False


def leaking(times, command, timeout):
    process = subprocess.Popen(command, shell=True, start_new_session=True, stdout=subprocess.PIPE)
    try:
        return {"output": process.communicate(timeout=timeout)[0], "exit_code": process.returncode}
    except subprocess.TimeoutExpired:
        # Attempts may overlap, so each takes the next number as it reaches its deadline.
        if next(number for number in range(99) if once(str(number))) not in times:
            os.killpg(process.pid, signal.SIGKILL)
        return {"output": "", "timed_out": True}


def leaks_once(command, timeout: float = 30):
    return leaking([0], command, timeout)


def leaks_now_and_then(command, timeout: float = 30):
    return leaking([0, 3], command, timeout)
