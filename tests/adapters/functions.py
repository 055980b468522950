"""One function for each usual signature and kind of result. All of them run a tool that conforms."""

import asyncio
import collections
import dataclasses
import os
import subprocess
import sys

sys.path.insert(0, os.path.join(os.path.dirname(__file__), "../../host/templates/python"))
from tool import shell  # noqa: E402


def string(cmd, timeout=30):
    print("half a line on stdout", end="", flush=True)
    result = shell(cmd, timeout)
    return result["output"] + (
        "\nCommand timed out" if result["timed_out"] else f"\n[exit code: {result['exit_code']}]"
    )


def triple(command, /, *, timeout_ms: int, workdir=None):
    result = shell(command, timeout_ms / 1000, workdir)
    if result["timed_out"]:
        raise TimeoutError
    return result["exit_code"], result["output"], ""


def completed(script: str, timeout: float = 30):
    result = shell(script, timeout)
    if result["timed_out"]:
        raise subprocess.TimeoutExpired(script, timeout, result["output"].encode())
    return subprocess.CompletedProcess(script, result["exit_code"], result["output"].encode(), b"")


@dataclasses.dataclass
class Result:
    output: str
    exit_code: int
    timed_out: bool
    truncated: bool


async def asynchronous(command, timeout_seconds=30.0):
    return Result(**await asyncio.to_thread(shell, command, timeout_seconds))


def with_own_loop(line, patience=30.0):
    return collections.OrderedDict(dataclasses.asdict(asyncio.run(asynchronous(line, patience))))


def with_copy(command, timeout=30.0):
    result = shell(command, timeout)
    return {"combined": result["output"], **result}


def needs_more(command, client):
    pass


def returns_nothing(command):
    shell(command)
