"""Finds the one container that an adapter's runner starts, and removes it when the adapter exits."""

from __future__ import annotations

import contextlib
import shlex
import subprocess
import threading
import time
import uuid
from collections.abc import Iterator

from shell_contract import Refusal, before_exit, refuse_other_options, runners_errors

# The suite allows 20 s for an exit, and the removal needs some of them.
LONGEST_WAIT_FOR_START = 15.0


def docker(*arguments: str) -> str:
    try:
        result = subprocess.run(["docker", *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    except FileNotFoundError as error:
        raise Refusal("adapter", "cannot find docker on PATH") from error
    if result.returncode:
        raise Refusal("adapter", f"`docker {shlex.join(arguments)}` failed: {result.stderr.strip()}")
    return result.stdout


class Container:
    def __init__(self, options: dict[str, str]) -> None:
        """Take the other options first, so that a wrong one is refused before anything starts."""
        self.image = options.pop("image", "")
        if not self.image:
            raise Refusal("adapter", "this runner starts a container: name its image with --option image=NAME")
        refuse_other_options(options)
        try:
            docker("image", "inspect", "--", self.image)
        except Refusal as refusal:
            advice = "The adapter never pulls an image, and needs --env DOCKER_HOST for an engine that is elsewhere"
            raise Refusal("adapter", f"{refusal}. {advice}") from refusal
        self.name = f"shell-contract-{uuid.uuid4().hex}"
        self.label = f"shell-contract={self.name}"
        self._filter = f"label={self.label}"
        self._start_is_over = threading.Event()

    @contextlib.contextmanager
    def starting(self, named: bool = False) -> Iterator[None]:
        """In this, have the runner start a container with `label`, or else with `name`."""
        if named:
            self._filter = f"name={self.name}"
        before_exit(self._remove)
        try:
            with runners_errors():
                yield
        except BaseException:
            self._start_is_over.set()
            self._remove()
            raise
        self._start_is_over.set()

    def via(self) -> str:
        found = self._find()
        if len(found) != 1:
            raise Refusal("runner", f"after its start, the runner has {len(found)} containers of {self.image}")
        return shlex.join(["docker", "exec", "-i", *found])

    def _find(self) -> list[str]:
        return docker("ps", "--all", "--quiet", "--filter", self._filter).split()

    def _remove(self) -> None:
        # A start that is under way would make its container after the adapter had gone.
        deadline = time.monotonic() + LONGEST_WAIT_FOR_START
        while not self._start_is_over.wait(0.2) and time.monotonic() < deadline and not self._find():
            pass
        # With `--rm`, the engine may be removing it already.
        with contextlib.suppress(Refusal):
            for container in self._find():
                docker("rm", "--force", "--volumes", container)
