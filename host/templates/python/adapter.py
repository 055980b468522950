"""Connects a shell tool to shell-contract: `shell-contract run -- python3 adapter.py`.

Translate, and never help. A timeout, a kill or a redirect that is added here would hide the tool's bug.
"""

from shell_contract import Json, Session, ended, runners_errors, serve
from tool import LIMIT, SHELL, shell

# What the tool's documentation says. `shell-contract detect -- python3 adapter.py` shows what it does.
DECLARES = {
    "shell": SHELL,
    "cwdPerCall": False,
    "streams": "ordered",
    "tty": "never",
    "outputLimitBytes": LIMIT,
    "truncation": "tail",
}


class Tool(Session):
    """Add `start`, `read` and `kill` if the tool has jobs, and `close` if it has a teardown."""

    def run(self, params: Json) -> Json:
        with runners_errors():
            result: Json = shell(params["command"], params.get("timeoutMs", 0) / 1000, self.cwd)
        status = {"status": "timed_out"} if result["timed_out"] else ended(result["exit_code"])
        return {**status, "stdout": {"text": result["output"], "truncated": result["truncated"]}}


if __name__ == "__main__":
    serve(lambda options: ({"name": "my-tool", "version": "0.1.0", "declares": DECLARES}, Tool))
