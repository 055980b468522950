"""The adapter for pydantic-ai-backend's LocalBackend."""

from __future__ import annotations

from typing import Any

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

# LocalBackend is gone from later versions.
PACKAGE, KNOWN = "pydantic-ai-backend", "0.2.29"

DECLARES = {
    "timeoutStepMs": 1000,
    "jobs": True,
    "list": True,
    "killAll": True,
    "reads": "incremental",
    "tty": "never",
    "inheritsEnv": True,
    "keeps": [],
    "outputLimitChars": 100_000,
    "truncation": "head",
}


def outcome(result: Any) -> Json:
    timed_out = result.exit_code == 124 and result.output == "Error: Command timed out"
    status = {"status": "timed_out", "exitCode": 124} if timed_out else ended(result.exit_code)
    return {**status, "stdout": {"text": result.output, "truncated": result.truncated}, "raw": excerpt(result)}


def whole_seconds(params: Json) -> int | None:
    timeout = seconds(params)
    return None if timeout is None else int(timeout)


def describe(options: dict[str, str]) -> tuple[Json, type[Session]]:
    surface = option(options, "surface", ("sync", "async"))
    with importing(PACKAGE, KNOWN):
        from pydantic_ai_backends import LocalBackend

    class Jobs(Session):
        def __init__(self, params: Json) -> None:
            super().__init__(params)
            self.backend = LocalBackend(root_dir=self.cwd)
            # The jobs of which `kill_background` said that it had stopped them.
            self.killed: set[str] = set()

        def status(self, job: Any) -> Json:
            if job.running:
                return {"status": "running"}
            return {**ended(job.exit_code), **({"status": "killed"} if job.shell_id in self.killed else {})}

        def start(self, params: Json) -> Json:
            with runners_errors():
                return {"job": self.backend.execute_background(params["command"]).shell_id}

        def read(self, params: Json) -> Json:
            with runners_errors():
                job = self.backend.read_background(params["job"])
            if job.exit_code is None and not job.running:
                raise Refusal("unknown_job", job.stderr)
            return {**self.status(job), "stdout": {"text": job.stdout}, "stderr": {"text": job.stderr}}

        def kill(self, params: Json) -> None:
            with runners_errors():
                if self.backend.kill_background(params["job"]):
                    self.killed.add(params["job"])

        def list(self, params: Json) -> Json:
            with runners_errors():
                return {"jobs": [{"job": job.shell_id, **self.status(job)} for job in self.backend.list_background()]}

        def kill_all(self, params: Json) -> None:
            with runners_errors():
                self.backend.kill_all_background()

        close = kill_all

    class Sync(Jobs):
        def run(self, params: Json) -> Json:
            with runners_errors():
                return outcome(self.backend.execute(params["command"], whole_seconds(params)))

    class Async(Jobs):
        async def run(self, params: Json) -> Json:
            with runners_errors():
                return outcome(await self.backend.async_execute(params["command"], whole_seconds(params)))

    declares = {**DECLARES, "cancel": surface == "async", "parallel": surface == "async"}
    identity = {"name": PACKAGE, "version": version_of(PACKAGE), "surface": surface, "declares": declares}
    return identity, Async if surface == "async" else Sync


if __name__ == "__main__":
    serve(describe)
