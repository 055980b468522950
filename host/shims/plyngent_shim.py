"""The adapter for plyngent's `run_argv` tool."""

from __future__ import annotations

import json
import re
from pathlib import Path

from shell_contract import Json, Refusal, Session, ended, excerpt, importing, runners_errors, seconds, serve, version_of

PACKAGE, KNOWN = "plyngent", "0.14.2"

DECLARES = {
    "shell": "none",
    "cwdPerCall": True,
    "envPerCall": "merge",
    "parallel": True,
    "streams": "separate",
    "tty": "never",
    "confined": True,
    "outputLimitChars": 32_000,
}

RESULT = re.compile(
    r"exit_code=(-?\d*)\ntimed_out=(true|false)\n.*?\n--- stdout ---\n(.*)\n--- stderr ---\n(.*)", re.DOTALL
)


def parse(text: str) -> Json:
    if text.startswith("error"):
        could_not_start = re.search("not found|failed to start|not a directory", text)
        raise Refusal("spawn" if could_not_start else "refused" if "workspace" in text else "runner", excerpt(text))
    found = RESULT.fullmatch(text)
    if not found:
        raise Refusal("adapter", f"cannot read the reply {excerpt(text)!r}; version {KNOWN} is known to work")
    code, timed_out, stdout, stderr = found.groups()
    status = {**ended(int(code) if code else None), **({"status": "timed_out"} if timed_out == "true" else {})}
    return {**status, "stdout": {"text": stdout}, "stderr": {"text": stderr}, "raw": excerpt(text)}


def describe(options: dict[str, str]) -> tuple[Json, type[Session]]:
    with importing(PACKAGE, KNOWN):
        from plyngent.agent.tools import ToolRegistry
        from plyngent.tools.context import InstanceState
        from plyngent.tools.process import PROCESS_TOOLS

    class Plyngent(Session):
        def __init__(self, params: Json) -> None:
            super().__init__(params)
            self.state = InstanceState(workspace_root=Path(self.cwd))
            self.tools = ToolRegistry(PROCESS_TOOLS, instance_state=self.state, auto_bind_state=True)

        async def run(self, params: Json) -> Json:
            given = {"argv": params["argv"], "cwd": params.get("cwd"), "env": params.get("env")}
            given["timeout_seconds"] = seconds(params)
            arguments = json.dumps({name: value for name, value in given.items() if value is not None})
            with runners_errors():
                text = await self.tools.execute("run_argv", arguments)
            return parse(text)

        async def close(self, params: Json) -> None:
            with runners_errors():
                await self.state.shutdown()

    return {"name": PACKAGE, "version": version_of(PACKAGE), "surface": "run_argv", "declares": DECLARES}, Plyngent


if __name__ == "__main__":
    serve(describe)
