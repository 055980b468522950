"""The adapter for plyngent's `run_argv` tool, or for its terminal tools."""

from __future__ import annotations

import importlib
import json
import re
from pathlib import Path

from shell_contract import (
    Json,
    Refusal,
    Session,
    ended,
    excerpt,
    importing,
    option,
    runners_errors,
    seconds,
    serve,
    version_of,
)

PACKAGE, KNOWN = "plyngent", "0.14.2"
# How long one read waits while a `run` polls its terminal.
POLL = 0.05
NOTE = "A `run` opens a terminal, reads it to its end and closes it. A `kill` reads what is there, and closes it."

BOTH = {"shell": "none", "cwdPerCall": True, "confined": True}
DECLARES = {
    "run_argv": {
        **BOTH,
        "envPerCall": "merge",
        "parallel": True,
        "streams": "separate",
        "tty": "never",
        "outputLimitChars": 32_000,
    },
    "open_pty": {
        **BOTH,
        "timeout": "none",
        "cancel": True,
        "jobs": True,
        "input": True,
        "interrupt": True,
        "reads": "incremental",
        "killGraceMs": 500,
        "stdin": "open",
        "streams": "ordered",
        "tty": "always",
    },
}
ERRORS = {
    "spawn": "not found|failed to start|failed to open|not a directory",
    "unknown_job": "unknown PTY session",
    "job_limit": "session limit",
    "refused": "workspace",
}

RAN = r"exit_code=(-?\d*)\ntimed_out=(true|false)\n.*?\n--- stdout ---\n(.*)\n--- stderr ---\n(.*)"
OPENED = r"session_id=(\d+)\n.*"
READ = r"session_id=\d+\nalive=(true|false)\nexit_code=(-?\d*)\n.*?budget_exhausted=(true|false)\n--- data ---\n(.*)"
CLOSED = r"session_id=\d+\nclosed=\w+\nalive=\w+\nexit_code=(-?\d*)\n.*"


def fields(shape: str, text: str) -> tuple[str, ...]:
    found = re.fullmatch(shape, text, re.DOTALL)
    if not found:
        raise Refusal("adapter", f"cannot read the reply {excerpt(text)!r}; version {KNOWN} is known to work")
    return found.groups()


class Tools(Session):
    def __init__(self, params: Json) -> None:
        from plyngent.agent.tools import ToolRegistry
        from plyngent.tools.context import InstanceState
        from plyngent.tools.process import PROCESS_TOOLS

        super().__init__(params)
        self.state = InstanceState(workspace_root=Path(self.cwd))
        self.tools = ToolRegistry(PROCESS_TOOLS, instance_state=self.state, auto_bind_state=True)

    async def tool(self, name: str, **given: object) -> str:
        arguments = json.dumps({name: value for name, value in given.items() if value is not None})
        with runners_errors():
            text = str(await self.tools.execute(name, arguments))
        if text.startswith("error"):
            raise Refusal(
                next((kind for kind, sign in ERRORS.items() if re.search(sign, text)), "runner"), excerpt(text)
            )
        return text

    async def close(self, params: Json) -> None:
        with runners_errors():
            await self.state.shutdown()


class Argv(Tools):
    async def run(self, params: Json) -> Json:
        given = {name: params.get(name) for name in ("argv", "cwd", "env")}
        text = await self.tool("run_argv", **given, timeout_seconds=seconds(params))
        code, timed_out, stdout, stderr = fields(RAN, text)
        status = {**ended(int(code) if code else None), **({"status": "timed_out"} if timed_out == "true" else {})}
        return {**status, "stdout": {"text": stdout}, "stderr": {"text": stderr}, "raw": excerpt(text)}


class Terminals(Tools):
    def __init__(self, params: Json) -> None:
        super().__init__(params)
        self.cancelled: set[str] = set()
        # The last outcome of each job that `close_pty` has forgotten.
        self.closed: dict[str, Json] = {}

    async def on(self, job: str, name: str, **given: object) -> str:
        # The tools take only numbers, and count from 1.
        return await self.tool(name, session_id=int(job) if job.isdigit() else 0, **given)

    async def start(self, params: Json) -> Json:
        (job,) = fields(OPENED, await self.tool("open_pty", command=params["argv"], cwd=params.get("cwd")))
        return {"job": job}

    async def drain(self, job: str, wait: float = 0) -> Json:
        """Reads page after page, up to an empty one that was asked for with the status already known."""
        output, was_alive = "", "true"
        while True:
            alive, code, is_spent, page = fields(READ, await self.on(job, "read_pty", timeout=wait))
            if is_spent == "true":
                raise Refusal("unsupported", "the terminal's output budget is spent, and only a person can raise it")
            if not page and alive == was_alive:
                status = {"status": "running"} if alive == "true" else ended(int(code) if code else None)
                return {**status, "stdout": {"text": output}}
            output, was_alive, wait = output + page, alive, 0

    async def release(self, job: str) -> Json:
        outcome = await self.drain(job)
        (code,) = fields(CLOSED, await self.on(job, "close_pty"))
        if outcome["status"] == "running":
            outcome.update(ended(int(code) if code else None), status="killed")
        return outcome

    async def run(self, params: Json) -> Json:
        job, output, status = (await self.start(params))["job"], "", "running"
        while status == "running" and params["call"] not in self.cancelled:
            outcome = await self.drain(job, POLL)
            output, status = output + outcome["stdout"]["text"], outcome["status"]
        outcome = await self.release(job)
        return {**outcome, "stdout": {"text": output + outcome["stdout"]["text"]}}

    def cancel(self, params: Json) -> None:
        self.cancelled.add(params["call"])

    async def read(self, params: Json) -> Json:
        job = params["job"]
        if job not in self.closed:
            return await self.drain(job)
        outcome = self.closed[job]
        self.closed[job] = {**outcome, "stdout": {"text": ""}}
        return outcome

    async def kill(self, params: Json) -> None:
        if params["job"] not in self.closed:
            self.closed[params["job"]] = await self.release(params["job"])

    async def write(self, params: Json) -> None:
        await self.on(params["job"], "write_pty", data=params["text"])
        if params.get("eof"):
            await self.on(params["job"], "write_pty_keys", data="<c-d>")

    async def interrupt(self, params: Json) -> None:
        await self.on(params["job"], "write_pty_keys", data="<c-c>")


def describe(options: dict[str, str]) -> tuple[Json, type[Session]]:
    surface = option(options, "surface", tuple(DECLARES))
    with importing(PACKAGE, KNOWN):
        importlib.import_module("plyngent.tools.process")
    identity = {"name": PACKAGE, "version": version_of(PACKAGE), "surface": surface, "declares": DECLARES[surface]}
    return (identity, Argv) if surface == "run_argv" else ({**identity, "notes": [NOTE]}, Terminals)


if __name__ == "__main__":
    serve(describe)
