"""The adapter for mini-swe-agent's environments, each of which starts a new shell for every command."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from typing import Any

from containers import Container
from shell_contract import (
    Json,
    Refusal,
    Session,
    ended,
    excerpt,
    importing,
    initialize_params,
    option,
    runners_errors,
    serve,
    version_of,
    whole_seconds,
)

PACKAGE, KNOWN = "mini-swe-agent", "2.4.6"

DECLARES = {"timeoutStepMs": 1000, "cwdPerCall": True, "tty": "never", "keeps": []}
ON_THIS_MACHINE = {**DECLARES, "envPerSession": True, "streams": "ordered", "inheritsEnv": True}

# An environment's part of the result of `initialize`, and what gives a session its environment, given its variables.
Environment = tuple[Json, Callable[[dict[str, str]], Any]]


def docker(options: dict[str, str]) -> Environment:
    shell = option(options, "shell", ("bash", "sh"))
    container = Container(options)
    with importing(PACKAGE, KNOWN):
        from minisweagent.environments.docker import DockerEnvironment

    interpreter = {"interpreter": ["sh", "-c"]} if shell == "sh" else {}
    with container.starting():
        run_args = ["--rm", "--pull", "never", "--label", container.label]
        shared = DockerEnvironment(image=container.image, executable="docker", run_args=run_args, **interpreter)
    # Docker carries the two streams apart, so their order is lost before they are merged.
    declares = {**DECLARES, "shell": shell, "streams": "merged", "inheritsEnv": False}
    return {"declares": declares, "via": container.via()}, lambda _: shared


def bubblewrap(options: dict[str, str]) -> Environment:
    share = initialize_params.get("share")
    if not share:
        raise Refusal("adapter", "this sandbox is made anew for each call: name a folder to mount with --share DIR")
    with importing(PACKAGE, KNOWN):
        from minisweagent.environments.extra.bubblewrap import BubblewrapEnvironment, BubblewrapEnvironmentConfig

    defaults = BubblewrapEnvironmentConfig()
    if not shutil.which(defaults.executable):
        raise Refusal("adapter", f"cannot find {defaults.executable} on PATH. Install bubblewrap")
    wrapper_args = [*defaults.wrapper_args, "--bind", share, share]
    declares = {**ON_THIS_MACHINE, "shell": "bash"}
    return {"declares": declares}, lambda env: BubblewrapEnvironment(env=env, wrapper_args=wrapper_args)


def local(options: dict[str, str]) -> Environment:
    with importing(PACKAGE, KNOWN):
        from minisweagent.environments.local import LocalEnvironment

    return {"declares": ON_THIS_MACHINE}, lambda env: LocalEnvironment(env=env)


def describe(options: dict[str, str]) -> tuple[Json, type[Session]]:
    environments = {"docker": docker, "bubblewrap": bubblewrap, "local": local}
    surface = option(options, "environment", tuple(environments))
    identity, environment_with = environments[surface](options)

    class Commands(Session):
        def __init__(self, params: Json) -> None:
            super().__init__(params)
            with runners_errors():
                self.environment = environment_with(params.get("env", {}))

        def run(self, params: Json) -> Json:
            action = {"command": params["command"]}
            with runners_errors():
                result = self.environment.execute(action, self.cwd_of(params), timeout=whole_seconds(params))
            caught = result.get("extra", {}).get("exception_type")
            if caught not in (None, "TimeoutExpired"):
                raise Refusal("spawn", result["exception_info"])
            status = {"status": "timed_out"} if caught else ended(result["returncode"])
            return {**status, "stdout": {"text": result["output"]}, "raw": excerpt(result)}

        def close(self, params: Json) -> None:
            # Docker's `cleanup` would stop the container that the other sessions use. The local one has none.
            if surface == "bubblewrap":
                with runners_errors():
                    self.environment.cleanup()

    return {"name": PACKAGE, "version": version_of(PACKAGE), "surface": surface, **identity}, Commands


if __name__ == "__main__":
    serve(describe)
