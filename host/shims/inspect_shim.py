"""The adapter for inspect_ai's sandboxes, called as its bash tool calls them."""

from __future__ import annotations

import asyncio
import json
import tempfile
from pathlib import Path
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
    serve,
    version_of,
    whole_seconds,
)

PACKAGE, KNOWN = "inspect_ai", "0.3.298"
TASK = "contract"

# The bash tool's command line, and one for an image that has no bash.
SHELLS = {"bash": ["bash", "--login", "-c"], "sh": ["sh", "-c"]}
DECLARES = {
    "timeoutStepMs": 1000,
    "cancel": True,
    "parallel": True,
    "cwdPerCall": True,
    "envPerCall": "merge",
    "stdinPerCall": True,
    "streams": "separate",
    "tty": "never",
    "keeps": [],
    "outputLimitBytes": 10 * 1024 * 1024,
    "truncation": "tail",
}
# The service that inspect_ai writes for a task that has no compose file.
SERVICE = {"command": "tail -f /dev/null", "init": True, "network_mode": "none", "stop_grace_period": "1s"}


async def start(provider: Any, config: str | None) -> Any:
    await provider.task_init(TASK, config)
    return (await provider.sample_init(TASK, config, {}))["default"]


def docker(options: dict[str, str]) -> tuple[Json, Any]:
    container = Container(options)
    with importing(PACKAGE, KNOWN):
        from inspect_ai.util._sandbox.docker.docker import DockerSandboxEnvironment

    # With no network, the container is all that the compose project has.
    service = {
        **SERVICE,
        "image": container.image,
        "x-local": True,
        "pull_policy": "never",
        "labels": [container.label],
    }
    config = Path(tempfile.mkdtemp(), "compose.yaml")
    config.write_text(json.dumps({"services": {"default": service}}))
    with container.starting():
        sandbox = asyncio.run(start(DockerSandboxEnvironment, str(config)))
    return {"declares": {"killGraceMs": 5000, "inheritsEnv": False}, "via": container.via()}, sandbox


def local(options: dict[str, str]) -> tuple[Json, Any]:
    with importing(PACKAGE, KNOWN):
        from inspect_ai.util._sandbox.local import LocalSandboxEnvironment

    with runners_errors():
        sandbox = asyncio.run(start(LocalSandboxEnvironment, None))
    return {"declares": {"killGraceMs": 2000, "inheritsEnv": True}}, sandbox


def describe(options: dict[str, str]) -> tuple[Json, type[Session]]:
    surface = option(options, "sandbox", ("docker", "local"))
    shell = option(options, "shell", tuple(SHELLS))
    identity, sandbox = docker(options) if surface == "docker" else local(options)

    class Commands(Session):
        async def run(self, params: Json) -> Json:
            with runners_errors():
                try:
                    result = await sandbox.exec(
                        cmd=[*SHELLS[shell], params["command"]],
                        input=params.get("stdin"),
                        cwd=self.cwd_of(params),
                        env=params.get("env"),
                        timeout=whole_seconds(params),
                    )
                except TimeoutError as error:
                    so_far = getattr(error, "truncated_output", None) or ""
                    return {"status": "timed_out", "stdout": {"text": so_far}, "raw": excerpt(error)}
                except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
                    raise Refusal("spawn", error) from error
            streams = {"stdout": {"text": result.stdout}, "stderr": {"text": result.stderr}}
            return {**ended(result.returncode), **streams, "raw": excerpt(result)}

    identity["declares"].update(DECLARES, shell=shell)
    return {"name": PACKAGE, "version": version_of(PACKAGE), "surface": surface, **identity}, Commands


if __name__ == "__main__":
    serve(describe)
