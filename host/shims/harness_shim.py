"""The adapter for Pydantic AI Harness's Shell tools, called as an agent calls them."""

from __future__ import annotations

import re
from typing import Any

from shell_contract import Json, Refusal, Session, ended, excerpt, importing, seconds, serve, version_of

PACKAGE, KNOWN = "pydantic-ai-harness", "0.81.0"

DECLARES = {
    "cancel": True,
    "jobs": True,
    "envPerSession": True,
    "parallel": True,
    "killGraceMs": 2000,
    "jobsOutliveSession": True,
    # A foreground call fails at 10 MiB.
    "killsAtOutputLimit": True,
    "tty": "never",
    "inheritsEnv": False,
    "keeps": [],
    "outputLimitChars": 50_000,
    "truncation": "tail",
}

TRAILER = re.compile(
    r"\n?\[(?:exit code: (?P<code>-?\d+)[^\]\n]*|status: (?P<status>\w+)|(?P<stopped>stopped)"
    r"|(?P<timeout>Command timed out after [^\]\n]*))\]\Z"
)


def parse(text: str) -> Json:
    """Reads a tool's reply: labelled streams, then bracketed trailers."""
    if text.startswith("[Error: unknown command ID"):
        raise Refusal("unknown_job", text)
    body, said = text, {}
    while trailer := TRAILER.search(body, max(0, len(body) - 200)):
        said.update({name: value for name, value in trailer.groupdict().items() if value})
        body = body[: trailer.start()]
    code = int(said["code"]) if "code" in said else None
    if "timeout" in said:
        outcome: Json = {"status": "timed_out"}
    elif said.get("status") == "running":
        outcome = {"status": "running"}
    elif "stopped" in said and (code is None or code > 128):
        outcome = {"status": "killed", "exitCode": code}
    else:
        # `run_command` gives the code only when it is not 0.
        outcome = ended(code if said else 0)
    if body in ("(no output)", "(no output yet)"):
        body = ""
    stdout, _, stderr = ("\n" + body).partition("\n[stderr]\n")
    stdout = stdout.removeprefix("\n").removeprefix("[stdout]\n")
    return {**outcome, "stdout": {"text": stdout}, "stderr": {"text": stderr}, "raw": excerpt(text)}


def describe(options: dict[str, str]) -> tuple[Json, type[Session]]:
    with importing(PACKAGE, KNOWN):
        from pydantic_ai import RunContext
        from pydantic_ai.models.test import TestModel
        from pydantic_ai.usage import RunUsage
        from pydantic_ai.workspaces import LocalWorkspaceBackend, Workspace
        from pydantic_ai_harness.shell import Shell

    class Harness(Session):
        def __init__(self, params: Json) -> None:
            super().__init__(params)
            self.toolset = Shell(env=params.get("env")).get_toolset()
            workspace = Workspace(LocalWorkspaceBackend(self.cwd))
            self.context = RunContext(deps=None, model=TestModel(), usage=RunUsage(), workspace=workspace)
            self.tools: Any = None
            # `stop_command` gives the job's last outcome, and forgets the job.
            self.stopped: dict[str, Json] = {}

        async def tool(self, name: str, **arguments: Any) -> str:
            self.tools = self.tools or await self.toolset.get_tools(self.context)
            try:
                return str(await self.toolset.call_tool(name, arguments, self.context, self.tools[name]))
            except Exception as error:
                is_policy = isinstance(error.__cause__, PermissionError)
                raise Refusal("refused" if is_policy else "runner", f"{type(error).__name__}: {error}") from error

        async def run(self, params: Json) -> Json:
            return parse(await self.tool("run_command", command=params["command"], timeout_seconds=seconds(params)))

        async def start(self, params: Json) -> Json:
            text = await self.tool("start_command", command=params["command"])
            found = re.search(r"^ID: (\w+)\Z", text, re.MULTILINE)
            if not found:
                raise Refusal("adapter", f"no job id in {excerpt(text)!r}; version {KNOWN} is known to work")
            return {"job": found[1]}

        async def read(self, params: Json) -> Json:
            return self.stopped.get(params["job"]) or parse(await self.tool("check_command", command_id=params["job"]))

        async def kill(self, params: Json) -> None:
            self.stopped[params["job"]] = parse(await self.tool("stop_command", command_id=params["job"]))

    return {"name": PACKAGE, "version": version_of(PACKAGE), "surface": "run_command", "declares": DECLARES}, Harness


if __name__ == "__main__":
    serve(describe)
