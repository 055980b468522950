"""A small shell tool that conforms, on Linux and macOS. Replace it with yours."""

import contextlib
import os
import select
import signal
import subprocess
import time

LIMIT = 50_000


def shell(command: str, timeout: float = 120, cwd: str | None = None) -> dict[str, object]:
    # A session of its own keeps the command off our terminal, and lets one signal reach all of it.
    process = subprocess.Popen(
        command,
        shell=True,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    assert process.stdout
    pipe, tail, total = process.stdout, b"", 0

    def read(patience: float) -> bool:
        nonlocal tail, total
        chunk = os.read(pipe.fileno(), 65536) if select.select([pipe], [], [], patience)[0] else b""
        tail, total = (tail + chunk)[-LIMIT:], total + len(chunk)
        return bool(chunk)

    # Wait for the process, not for the pipe: a server that it started may hold that for ever.
    deadline = time.monotonic() + (timeout or float("inf"))
    while process.poll() is None and time.monotonic() < deadline:
        if not read(0.01):
            time.sleep(0.002)
    timed_out = process.poll() is None
    if timed_out:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    # What it wrote is in the pipe by now, and no pipe holds more than this.
    enough = total + (1 << 20)
    while total < enough and read(0):
        pass
    pipe.close()

    truncated = total > len(tail)
    if truncated:
        tail = b"[earlier output left out]\n" + tail.lstrip(bytes(range(0x80, 0xC0)))
    output = tail.decode(errors="replace")
    return {"output": output, "exit_code": process.returncode, "timed_out": timed_out, "truncated": truncated}
