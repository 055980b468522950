"""The adapter for LangChain's ShellToolMiddleware, which keeps one bash for a session."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

from shell_contract import Json, Session, ended, excerpt, importing, runners_errors, seconds, serve, version_of

PACKAGE, KNOWN = "langchain", "1.7.1"

DECLARES = {
    "shell": "bash",
    "timeoutScope": "session",
    "envPerSession": True,
    # `termination_timeout`
    "killGraceMs": 10_000,
    "streams": "merged",
    "tty": "never",
    "keeps": ["cwd", "env"],
    "outputLimitLines": 100,
    "truncation": "head",
}


def describe(options: dict[str, str]) -> tuple[Json, type[Session]]:
    with importing(PACKAGE, KNOWN):
        from langchain.agents.middleware import HostExecutionPolicy, ShellToolMiddleware

    class Middleware(Session):
        def __init__(self, params: Json) -> None:
            super().__init__(params)
            self.state: dict[str, Any] = {}
            with runners_errors():
                timeout = {"command_timeout": seconds(params)} if "timeoutMs" in params else {}
                policy = HostExecutionPolicy(**timeout)
                self.middleware = ShellToolMiddleware(self.cwd, execution_policy=policy, env=params.get("env"))
                self.state.update(self.middleware.before_agent(self.state, None) or {})

        def run(self, params: Json) -> Json:
            runtime = SimpleNamespace(state=self.state, tool_call_id=params["call"])
            with runners_errors():
                message = self.middleware.tools[0].func(runtime=runtime, command=params["command"])
            said = message.artifact
            status = {"status": "timed_out"} if said["timed_out"] else ended(said["exit_code"])
            truncated = bool(said.get("truncated_by_lines") or said.get("truncated_by_bytes"))
            stdout = {"text": message.content, "truncated": truncated}
            return {**status, "stdout": stdout, "raw": excerpt(message.content)}

        def close(self, params: Json) -> None:
            with runners_errors():
                self.middleware.after_agent(self.state, None)

    identity = {"name": PACKAGE, "version": version_of(PACKAGE), "surface": "ShellToolMiddleware", "declares": DECLARES}
    return identity, Middleware


if __name__ == "__main__":
    serve(describe)
