"""Sessions and calls."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypedDict, Unpack

from wit_world.imports import events, output, runner
from wit_world.imports.output import Remains, Size, Source
from wit_world.imports.runner import Answer, SessionRequest, Way
from wit_world.imports.types import Status

from .data import Flood, Folder, Text, Variable, workspace
from .judge import Claim
from .kinds import of_kind
from .shell import Runnable


class Options(TypedDict, total=False):
    """The options of `run`, other than the way."""

    session: Session | None
    cwd: Folder | None
    env: Iterable[Variable]
    tty: bool
    timeout_ms: int | None


def run(
    command: Runnable,
    way: Way = Way.FOREGROUND,
    *,
    session: Session | None = None,
    cwd: Folder | None = None,
    env: Iterable[Variable] = (),
    tty: bool = False,
    timeout_ms: int | None = None,
) -> Call:
    """Sends a command. For a job it waits for the handle; otherwise it returns at once."""
    folder = None if cwd is None else cwd._folder
    options = runner.LaunchOptions(of_kind(Way, way), folder, _handles(env), tty, timeout_ms)
    return Call(runner.launch((session or usual_session())._session, command._as_command(), options))


def start(command: Runnable, **options: Unpack[Options]) -> Call:
    """Starts a job."""
    return run(command, Way.JOB, **options)


def stopped(way: Way, command: Runnable, **options: Unpack[Options]) -> Call:
    """Sends a command, lets all its probes come to rest, and has the runner stop it."""
    return run(command, way, **options).stop()


@functools.cache
def usual_session() -> Session:
    """The session that calls go to unless they name another. It is in the workspace."""
    return Session.open(workspace())


def _handles(variables: Iterable[Variable]) -> list[int]:
    return [variable._variable for variable in variables]


@dataclass(frozen=True)
class Session:
    """One of the runner's sessions. Calls name it with `session=`."""

    _session: int

    @staticmethod
    def open(cwd: Folder, env: Iterable[Variable] = ()) -> Session:
        return Session(runner.open(cwd._folder, _handles(env)))

    def list_jobs(self) -> Answer:
        """Asks for the list of jobs, which `Call.listed` then looks in."""
        return runner.ask_session(self._session, SessionRequest.LIST_JOBS)

    def kill_all(self) -> Answer:
        return runner.ask_session(self._session, SessionRequest.KILL_ALL)

    def close(self) -> Answer:
        return runner.ask_session(self._session, SessionRequest.CLOSE)

    def unknown_job(self) -> Call:
        """A handle to a job that the runner never started."""
        return Call(runner.unknown_job(self._session))


@dataclass(frozen=True)
class Call:
    """A command that the runner has been given, in the foreground or as a job."""

    _call: int

    # Requests.

    def stop(self) -> Call:
        """Lets all its probes come to rest, and has the runner end it in the way that it was sent for."""
        runner.stop(self._call)
        return self

    def finish(self) -> Answer:
        """Waits for its end."""
        return runner.finish(self._call)

    def read(self) -> Answer:
        return runner.ask(self._call, runner.Request_Read())

    def kill(self) -> Answer:
        return runner.ask(self._call, runner.Request_Kill())

    def wait(self) -> Answer:
        return runner.ask(self._call, runner.Request_Wait())

    def cancel(self) -> Answer:
        return runner.ask(self._call, runner.Request_Cancel())

    def write(self, line: Text) -> Answer:
        return runner.ask(self._call, runner.Request_Write(line._text))

    def end_input(self) -> Answer:
        return runner.ask(self._call, runner.Request_EndInput())

    def interrupt(self) -> Answer:
        return runner.ask(self._call, runner.Request_Interrupt())

    def begin_wait(self) -> None:
        """Sends `wait`. `finish` collects the reply."""
        runner.begin_wait(self._call)

    def peek(self) -> Answer | None:
        """The reply, if it has come."""
        return runner.peek(self._call)

    def listed(self) -> Status | None:
        return runner.listed(self._call)

    # Measures of its output.

    def size(self, source: Source = Source.ANYWHERE) -> Size:
        return output.measure(self._call, of_kind(Source, source))

    def remains(self, flood: Flood, source: Source = Source.ANYWHERE) -> Remains:
        return output.remains_of(self._call, of_kind(Source, source), flood._flood)

    def find(self, text: Text, source: Source = Source.ANYWHERE) -> list[int]:
        """Where the text is in the output, each time that it is."""
        return output.find(self._call, of_kind(Source, source), text._text)

    # Claims, for `expect`, `assume` and `holds`. wit/events.wit says what each means.

    def returns(self) -> Claim:
        return Claim(events.Claim_Returns(self._call))

    def exits(self, code: int) -> Claim:
        return Claim(events.Claim_Exits(events.CallCode(self._call, code)))

    def has_status(self, status: Status) -> Claim:
        return Claim(events.Claim_HasStatus(events.CallStatus(self._call, of_kind(Status, status))))

    def shows(self, text: Text, source: Source = Source.ANYWHERE) -> Claim:
        return Claim(events.Claim_Shows(events.CallText(self._call, of_kind(Source, source), text._text)))

    def omits(self, text: Text, source: Source = Source.ANYWHERE) -> Claim:
        return Claim(events.Claim_Omits(events.CallText(self._call, of_kind(Source, source), text._text)))
