"""A runner whose timeout leaves the command running, and which refuses another command until that one ends."""

import os
import signal
import subprocess
import sys
import tempfile

sys.path.insert(0, os.path.join(os.path.dirname(__file__), "../../host/shims"))
from shell_contract import Refusal, Session, ended, seconds, serve  # noqa: E402

DECLARES = {"shell": "sh", "timeout": "detaches", "jobs": True}


class Terminal(Session):
    process = None

    def is_busy(self):
        return self.process is not None and self.process.poll() is None

    def start(self, params):
        if self.is_busy():
            raise Refusal("refused", "the previous command is still running")
        self.output = tempfile.TemporaryFile()  # noqa: SIM115
        streams = {"stdin": subprocess.DEVNULL, "stdout": self.output, "stderr": self.output}
        self.process = subprocess.Popen(params["command"], shell=True, cwd=self.cwd, start_new_session=True, **streams)
        return {"job": "terminal"}

    def run(self, params):
        job = self.start(params)
        try:
            self.process.wait(seconds(params))
        except subprocess.TimeoutExpired:
            return {**self.read(job), **job}
        return self.read(job)

    def read(self, params):
        status = {"status": "running"} if self.is_busy() else ended(self.process.returncode)
        return {**status, "stdout": {"text": os.pread(self.output.fileno(), 1 << 20, 0).decode(errors="replace")}}

    def kill(self, params):
        if self.is_busy():
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    close = kill


serve(lambda options: ({"name": "one-terminal", "version": "1", "declares": DECLARES}, Terminal))
