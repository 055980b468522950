"""Runners that send each command through the command in the variable ENTER, as most evaluation harnesses do."""

import os
import queue
import shlex
import subprocess
import sys
import threading
import time


def naive(command, timeout=60, cwd=None):
    script = shlex.quote(f"cd {shlex.quote(cwd or '/')} && {command}")
    try:
        done = subprocess.run(
            [*shlex.split(os.environ["ENTER"]), script], capture_output=True, text=True, timeout=timeout
        )
    except subprocess.TimeoutExpired:
        return {"output": "", "timed_out": True}
    return {"stdout": done.stdout, "stderr": done.stderr, "exit_code": done.returncode}


def delayed(seconds, command):
    """Runs a command behind a line on which everything takes this long, each way."""
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def carry(source, sink):
        on_the_way = queue.Queue()

        def read():
            while True:
                data = os.read(source, 1 << 20)
                on_the_way.put((time.monotonic() + seconds, data))
                if not data:
                    return

        threading.Thread(target=read, daemon=True).start()
        while True:
            due, data = on_the_way.get()
            time.sleep(max(0, due - time.monotonic()))
            if not data:
                return sink.close()
            sink.write(data)
            sink.flush()

    threading.Thread(target=carry, args=(0, os.fdopen(child.stdin.fileno(), "wb")), daemon=True).start()
    carry(child.stdout.fileno(), sys.stdout.buffer)
    os._exit(child.wait())


if __name__ == "__main__":
    delayed(float(sys.argv[1]), sys.argv[2:])
