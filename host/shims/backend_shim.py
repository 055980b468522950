"""The adapter for pydantic-ai-backend's LocalBackend, and for the Docker workspace of its later versions."""

from __future__ import annotations

import asyncio
from typing import Any

from containers import Container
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
    whole_seconds,
)

# LocalBackend is gone from later versions.
PACKAGE, KNOWN = "pydantic-ai-backend", "0.2.29"
KNOWN_WITH_DOCKER = "0.2.37"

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
DOCKER_DECLARES = {
    "cancel": True,
    "parallel": True,
    "envPerSession": True,
    "envPerCall": "merge",
    "killGraceMs": 2000,
    "killsAtOutputLimit": True,
    "streams": "separate",
    "tty": "never",
    "inheritsEnv": False,
    "keeps": [],
    "outputLimitBytes": 10 * 1024 * 1024,
    "truncation": "head",
}


def outcome(result: Any) -> Json:
    timed_out = result.exit_code == 124 and result.output == "Error: Command timed out"
    status = {"status": "timed_out", "exitCode": 124} if timed_out else ended(result.exit_code)
    return {**status, "stdout": {"text": result.output, "truncated": result.truncated}, "raw": excerpt(result)}


def streams(result: Any, **more: bool) -> Json:
    return {"stdout": {"text": result.stdout, **more}, "stderr": {"text": result.stderr, **more}}


def describe_docker(options: dict[str, str]) -> tuple[Json, type[Session]]:
    container = Container(options)
    with importing(f"{PACKAGE}[docker,workspaces]", KNOWN_WITH_DOCKER):
        from pydantic_ai.workspaces import WorkspaceOutputLimitError, WorkspaceTimeoutError
        from pydantic_ai_backends.workspaces import DockerWorkspace

    with container.starting(named=True):
        first = DockerWorkspace(image=container.image, container_name=container.name).backend()
        # A workspace starts its container when it is first used.
        asyncio.run(first.working_dir())

    class Workspace(Session):
        def __init__(self, params: Json) -> None:
            super().__init__(params)
            with runners_errors():
                workspace = DockerWorkspace(container_name=container.name, work_dir=self.cwd, env=params.get("env"))
                # With a ref it attaches, and never makes another container.
                self.backend = workspace.backend(first.ref)

        async def run(self, params: Json) -> Json:
            with runners_errors():
                try:
                    result = await self.backend.run(
                        params["command"], shell=True, env=params.get("env"), timeout=seconds(params)
                    )
                except WorkspaceTimeoutError as error:
                    return {"status": "timed_out", **streams(error), "raw": excerpt(error)}
                except WorkspaceOutputLimitError as error:
                    return {"status": "failed", **streams(error, truncated=True), "raw": excerpt(error)}
            return {**ended(result.exit_code), **streams(result), "raw": excerpt(result)}

    identity = {"name": PACKAGE, "version": version_of(PACKAGE), "surface": "docker", "declares": DOCKER_DECLARES}
    return {**identity, "via": container.via()}, Workspace


def describe(options: dict[str, str]) -> tuple[Json, type[Session]]:
    surface = option(options, "surface", ("sync", "async", "docker"))
    if surface == "docker":
        return describe_docker(options)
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
