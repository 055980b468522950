"""Serves the tools of what `--python` names: it lists them, calls one, cancels a call and closes the set.

The suite decides what each tool and parameter is for, and reads the results.
"""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import inspect
import math
import os
import reprlib
import sys
import uuid
from collections.abc import Mapping
from typing import IO, Any

from shell_contract import Json, Refusal, Session, excerpt, initialize_params, is_safe_to_fork, runners_errors, serve
from signatures import Tool, methods_of, tools_of
from targets import Target

# How much of a result is passed on: more than any tool's has.
DEEPEST, MOST_ITEMS, LONG_TEXT = 4, 64, 1000
# A worker exits with this to be replaced.
RENEW = 75


def as_data(value: Any, long_texts: list[str], depth: int = 0) -> Any:
    """Any value as JSON. A long text is sent once, under the name that the suite would read first."""
    if isinstance(value, (bytes, bytearray)):
        value = value.decode(errors="replace")
    if isinstance(value, enum.Enum):
        value = value.value
    if isinstance(value, str) and len(value) > LONG_TEXT:
        if value in long_texts:
            return None
        long_texts.append(value)
    if value is None or isinstance(value, (str, bool, int)):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, (tuple, list)) and not hasattr(value, "_fields") and depth < DEEPEST:
        return [as_data(item, long_texts, depth + 1) for item in value[:MOST_ITEMS]]
    is_record = isinstance(value, (Mapping, tuple)) or hasattr(value, "__dict__") or dataclasses.is_dataclass(value)
    if depth >= DEEPEST or depth > 0 and not is_record:
        return reprlib.repr(value)
    entries = {str(key): item for key, item in value.items()} if isinstance(value, Mapping) else attributes_of(value)
    first, apart = initialize_params["outputNames"], initialize_params["stderrNames"]
    data = {
        # stderr is no copy of stdout, even if they are equal.
        key: as_data(entries[key], [] if plain(key) in apart else long_texts, depth + 1)
        for key in sorted(entries, key=lambda key: [*first, plain(key)].index(plain(key)))
    }
    return {key: item for key, item in data.items() if item is not None or entries[key] is None}


def plain(name: str) -> str:
    return name.lower().replace("_", "")


def attributes_of(value: object) -> Json:
    found: Json = {}
    for name in dir(value):
        if not name.startswith(("_", "model_")):
            # A property may raise anything.
            with contextlib.suppress(Exception):
                found[name] = getattr(value, name)
    return {name: item for name, item in found.items() if not callable(item)}


def thrown(error: BaseException) -> Json:
    classes = [kind.__name__ for kind in type(error).__mro__]
    about = {"classes": classes, "message": excerpt(error), "isFromSystem": "OSError" in classes}
    return {"value": as_data(error, []), "shown": reprlib.repr(error), "thrown": about}


def whole(parts: list[Any]) -> Any:
    """What a tool that streams its result comes to."""
    return "".join(parts) if all(isinstance(part, str) for part in parts) else parts[-1]


class Tools(Session):
    def __init__(self, params: Json, target: Target) -> None:
        super().__init__(params)
        self.enter_folder()
        self.teardown = contextlib.ExitStack()
        found, self.has_teardown = self.teardown.enter_context(target.opened())
        self.tools = tools_of(found, target.name, initialize_params["holders"])
        self.handles: dict[str, Any] = {}

    def enter_folder(self) -> None:
        # The folder may be only at a site.
        with contextlib.suppress(OSError):
            os.chdir(self.cwd)

    def tools_on(self, params: Json) -> dict[str, Tool]:
        if "handle" not in params:
            return self.tools
        if params["handle"] not in self.handles:
            raise Refusal("unsupported", "a job is reached only through its handle")
        handle = self.handles[params["handle"]]
        return {**methods_of(handle), "": Tool(lambda _: handle, {})}

    def list(self, params: Json) -> Json:
        tools = [{"name": name, **tool.listed()} for name, tool in self.tools_on(params).items() if name]
        return {"tools": tools, "hasTeardown": self.has_teardown}

    def run(self, params: Json) -> Any:
        tool = self.tools_on(params)[params["tool"]]
        if params.get("enters"):
            self.enter_folder()
        try:
            result = tool.call(params["arguments"])
            if inspect.isgenerator(result):
                result = whole([*result])
        except (Exception, SystemExit) as error:
            return thrown(error)
        is_later = inspect.isawaitable(result) or inspect.isasyncgen(result)
        return self.awaited(params, result) if is_later else self.got(params, result)

    async def awaited(self, params: Json, result: Any) -> Json:
        try:
            result = await result if inspect.isawaitable(result) else result
            result = whole([part async for part in result]) if inspect.isasyncgen(result) else result
        except (Exception, SystemExit) as error:
            return thrown(error)
        return self.got(params, result)

    def got(self, params: Json, result: Any) -> Json:
        got = {"value": as_data(result, []), "shown": reprlib.repr(result)}
        if params.get("keeps") and type(result).__module__ != "builtins":
            got["handle"] = uuid.uuid4().hex
            self.handles[got["handle"]] = result
        return got

    def close(self, params: Json) -> None:
        with runners_errors():
            self.teardown.close()


class Library:
    def __init__(self) -> None:
        self.target: Target | Exception | None = None
        self.can_renew = self.is_used = False

    def preload(self) -> str:
        """Imports the module, and gives its package's name."""
        self.target = Target(sys.argv[1])
        return str(self.target.module.__name__.split(".")[0])

    def load(self, replies: IO[bytes]) -> None:
        """Imports the module. What is not made for each session gets fresh state from a fork, if that is safe."""
        try:
            target = self.target = self.target if isinstance(self.target, Target) else Target(sys.argv[1])
        except Refusal as refusal:
            self.target = refusal
            return
        self.can_renew = not target.is_made and is_safe_to_fork()
        while self.can_renew and (worker := os.fork()):
            code = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
            if code != RENEW:
                os._exit(code if code >= 0 else 128 - code)
            replies.write(b'{"jsonrpc": "2.0", "method": "renewed"}\n')
            replies.flush()

    def describe(self, _options: dict[str, str]) -> tuple[Json, Any]:
        target = self.target
        if not isinstance(target, Target):
            raise target or RuntimeError("nothing has been imported")
        if self.is_used:
            os._exit(RENEW)
        self.is_used = True
        about = {"version": target.version(), "isMade": target.is_made, "canRenew": self.can_renew}
        return about, lambda params: Tools(params, target)


library = Library()
describe, prepare, preload = library.describe, library.load, library.preload

if __name__ == "__main__":
    serve(describe, prepare)
