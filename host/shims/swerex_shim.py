"""The adapter for SWE-ReX's DockerDeployment: a server in the container, which runs single commands or keeps a bash."""

from __future__ import annotations

import asyncio
import shlex
import uuid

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
)

PACKAGE, KNOWN = "swe-rex", "1.4.0"

DECLARES: dict[str, Json] = {
    "execute": {
        "cwdPerCall": True,
        "envPerCall": "replace",
        "streams": "separate",
        "tty": "never",
        "inheritsEnv": False,
        "keeps": [],
    },
    "session": {
        "shell": "bash",
        # An interrupt tries Ctrl-C three times, 0.4 s apart, before `kill -9`.
        "killGraceMs": 1200,
        "stdin": "open",
        "streams": "ordered",
        "tty": "always",
        "inheritsEnv": False,
        "keeps": ["cwd", "env"],
    },
}
NOTES = {"execute": [], "session": ["After a timeout the adapter sends SWE-ReX's interrupt action, as SWE-agent does."]}


def describe(options: dict[str, str]) -> tuple[Json, type[Session]]:
    surface = option(options, "surface", ("execute", "session"))
    container = Container(options)
    # SWE-ReX imports aiohttp without requiring it.
    with importing(f"aiohttp {PACKAGE}", KNOWN):
        from swerex.deployment.docker import DockerDeployment
        from swerex.exceptions import BashIncorrectSyntaxError, CommandTimeoutError
        from swerex.runtime import abstract as rex

    with container.starting():
        deployment = DockerDeployment(image=container.image, pull="never", docker_args=["--label", container.label])
        asyncio.run(deployment.start())
    runtime = deployment.runtime

    class Execute(Session):
        def run(self, params: Json) -> Json:
            settings = {"cwd": self.cwd_of(params), "env": params.get("env"), "timeout": seconds(params)}
            with runners_errors():
                try:
                    result = asyncio.run(
                        runtime.execute(rex.Command(command=params["command"], shell=True, **settings))
                    )
                except CommandTimeoutError as error:
                    return {"status": "timed_out", "stdout": {"text": ""}, "raw": excerpt(error)}
                except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
                    raise Refusal("spawn", error) from error
            streams = {"stdout": {"text": result.stdout}, "stderr": {"text": result.stderr}}
            return {**ended(result.exit_code), **streams, "raw": excerpt(result)}

    class Bash(Session):
        def __init__(self, params: Json) -> None:
            super().__init__(params)
            self.name = uuid.uuid4().hex
            with runners_errors():
                # These are SWE-agent's settings, and it too enters its folder with a command.
                request = rex.CreateBashSessionRequest(
                    session=self.name, startup_source=["/root/.bashrc"], startup_timeout=10
                )
                asyncio.run(runtime.create_session(request))
                enter = rex.BashAction(session=self.name, command=f"cd {shlex.quote(self.cwd)}", check="silent")
                entered = asyncio.run(runtime.run_in_session(enter))
            if entered.exit_code:
                raise Refusal("runner", entered.output)

        def run(self, params: Json) -> Json:
            with runners_errors():
                # The default, `raise`, would turn every exit code but 0 into an exception.
                action = rex.BashAction(
                    session=self.name, command=params["command"], timeout=seconds(params), check="silent"
                )
                try:
                    seen = asyncio.run(runtime.run_in_session(action))
                    status = ended(seen.exit_code)
                except CommandTimeoutError:
                    seen = asyncio.run(runtime.run_in_session(rex.BashInterruptAction(session=self.name)))
                    status = {"status": "timed_out"}
                except BashIncorrectSyntaxError as error:
                    raise Refusal("spawn", error) from error
            return {**status, "stdout": {"text": seen.output}, "raw": excerpt(seen)}

        def close(self, params: Json) -> None:
            with runners_errors():
                asyncio.run(runtime.close_session(rex.CloseBashSessionRequest(session=self.name)))

    identity = {"name": PACKAGE, "version": version_of(PACKAGE), "surface": surface, "via": container.via()}
    session = Bash if surface == "session" else Execute
    return {**identity, "declares": DECLARES[surface], "notes": NOTES[surface]}, session


if __name__ == "__main__":
    serve(describe)
