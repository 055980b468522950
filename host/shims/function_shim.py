"""The adapter for a plain Python function, named by the first argument as MODULE:FUNCTION."""

from __future__ import annotations

import functools
import importlib
import inspect
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from shell_contract import Json, Refusal, Session, excerpt, option, serve

# The names that tools use for each thing. The JavaScript shim reads the same file.
NAMES: dict[str, Any] = json.loads(Path(__file__).with_name("names.json").read_text())
# A field of one of these kinds says nothing when it is false.
EMPTY_KINDS = (bool, int, float, str, bytes, list, tuple, dict)


def load(target: str) -> tuple[Callable[..., Any], str]:
    """The function, and the version of the package that holds it."""
    module_name, _, attributes = target.rpartition(":")
    # The suite leaves nothing in the user's project.
    sys.dont_write_bytecode = True
    sys.path.insert(0, os.getcwd())
    if module_name.endswith(".py"):
        sys.path.insert(0, str(Path(module_name).resolve().parent))
        module_name = Path(module_name).stem
    try:
        found: Any = importlib.import_module(module_name)
        for attribute in attributes.split("."):
            found = getattr(found, attribute)
    except (ImportError, AttributeError) as error:
        advice = "Run from the folder that holds it, and name its Python after `--`"
        raise Refusal("adapter", f"cannot load {target} with {sys.executable}: {error}. {advice}") from error
    if not callable(found):
        raise Refusal("adapter", f"{target} is a {type(found).__name__}. Name the function itself")
    package = module_name.split(".")[0]
    try:
        return found, metadata.version(package)
    except metadata.PackageNotFoundError:
        return found, str(getattr(sys.modules[package], "__version__", "local"))


def plain(name: object) -> str:
    return str(name).lower().replace("_", "")


class Signature:
    """Which parameter takes what."""

    def __init__(self, function: Callable[..., Any], options: dict[str, str]) -> None:
        everything = inspect.signature(function).parameters.values()
        self.parameters = {it.name: it for it in everything if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)}
        self.takes_any = any(it.kind == it.VAR_KEYWORD for it in everything)
        required = [name for name, it in self.parameters.items() if it.default is it.empty]
        self.command = self.find("command", options) or next(iter(required + list(self.parameters)), None)
        self.timeout, self.cwd, self.env = (self.find(role, options) for role in ("timeout", "cwd", "env"))
        for name in required:
            if name not in (self.command, self.timeout, self.cwd, self.env):
                advice = "Say what it is with --option command=, timeout= or cwd=, or wrap the function"
                raise Refusal("adapter", f"the function needs `{name}`, which the suite cannot supply. {advice}")

        timeout = self.parameters.get(self.timeout or "")
        default = timeout.default if timeout else None
        is_ms = (
            bool(re.search("ms$|milli", plain(self.timeout))) or isinstance(default, (int, float)) and default >= 5000
        )
        self.unit = option(options, "timeout-unit", ("ms", "s") if is_ms else ("s", "ms"))
        # A tool that does not say that it takes fractions may round them down.
        self.takes_fractions = timeout is not None and (
            "float" in str(timeout.annotation) or isinstance(default, float)
        )
        command = self.parameters.get(self.command or "")
        annotation = str(command.annotation) if command else ""
        self.takes_list = plain(self.command) in NAMES["argv"] or bool(
            re.match(r"(typing\.)?(list|List|Sequence)", annotation)
        )

    def find(self, role: str, options: dict[str, str]) -> str | None:
        name = options.pop(role, None)
        if name is None:
            return next((name for wanted in NAMES[role] for name in self.parameters if plain(name) == wanted), None)
        if name and name not in self.parameters and not self.takes_any:
            raise Refusal("adapter", f"--option {role}={name}: the function takes {', '.join(self.parameters)}")
        return name or None

    def call(self, function: Callable[..., Any], params: Json, cwd: str) -> Any:
        values = {self.command: params.get("argv", params.get("command")), self.cwd: params.get("cwd", cwd)}
        if "timeoutMs" in params:
            ms = params["timeoutMs"]
            values[self.timeout] = ms if self.unit == "ms" else ms / 1000 if self.takes_fractions else ms // 1000
        if "env" in params:
            values[self.env] = params["env"]
        if self.cwd in self.parameters and "Path" in str(self.parameters[self.cwd].annotation):
            values[self.cwd] = Path(values[self.cwd])
        # A function that takes only `*args` gets the command there.
        positional = [] if self.command else [params.get("command")]
        for name, it in self.parameters.items():
            if it.kind == it.POSITIONAL_ONLY:
                positional.append(values.pop(name, None if it.default is it.empty else it.default))
            elif it.default is it.empty:
                values.setdefault(name, None)
        return function(*positional, **{name: value for name, value in values.items() if name})


def as_text(value: object) -> str:
    if isinstance(value, (bytes, bytearray)):
        return value.decode(errors="replace")
    return "" if value is None else str(value)


def entries_of(value: Any) -> Json:
    """The fields of a mapping or an object that hold data."""
    if isinstance(value, Mapping):
        return {str(key): item for key, item in value.items() if item is not None}
    found = {key: getattr(value, key, None) for key in dir(value) if not key.startswith(("_", "model_"))}
    return {key: item for key, item in found.items() if item is not None and not callable(item)}


class Reader:
    """Makes an outcome of any usual kind of result."""

    def __init__(self, options: dict[str, str]) -> None:
        paths = {"stdout": options.pop("output", ""), "code": options.pop("exit-code", "")}
        self.paths = {field: path.split(".") for field, path in paths.items() if path}

    def sort(self, result: Any) -> tuple[Json, Json]:
        """The result's stdout, stderr, error, code, timedOut and truncated; and its other fields."""
        if isinstance(result, (str, bytes, bytearray)):
            return {"stdout": result}, {}
        if isinstance(result, (tuple, list)) and not hasattr(result, "_fields"):
            texts = [item for item in result if isinstance(item, (str, bytes, bytearray))]
            codes = [item for item in result if type(item) is int]
            named = [*zip(("stdout", "stderr"), texts), *zip(["code"], codes)]  # noqa: B905
            return dict(named), {f"[{at}]": item for at, item in enumerate(result) if type(item) is bool}
        rest = entries_of(result)
        fields: Json = {}
        for field, path in self.paths.items():
            holder = functools.reduce(lambda outer, name: entries_of(outer.get(name)), path[:-1], entries_of(result))
            if path[-1] in holder:
                fields[field] = holder.pop(path[-1])
                rest.pop(path[0], None)
                # What stands beside a nested field, such as stderr, is read too.
                rest.update(holder if len(path) > 1 else {})
        for field, names in NAMES["result"].items():
            kind = int if field == "code" else (str, bytes, bytearray) if field in ("stdout", "stderr") else object
            for key in [key for name in names for key in rest if plain(key) == name and isinstance(rest[key], kind)]:
                fields.setdefault(field, rest.pop(key))
        return fields, {key: item for key, item in rest.items() if plain(key) not in NAMES["asides"]}

    def outcome(self, result: Any, is_overdue: bool, timed_out: bool = False) -> Json:
        """`is_overdue` says that the call has lasted as long as its timeout."""
        fields, rest = self.sort(result)
        if not fields and not timed_out:
            raise Refusal("adapter", f"cannot read the function's result, {excerpt(repr(result))}")
        stdout, stderr = as_text(fields.get("stdout")), as_text(fields.get("stderr")) + as_text(fields.get("error"))
        remarks = [item for item in rest.values() if isinstance(item, str)]
        edges = "\n".join(text[:300] + "\n" + text[-300:] for text in (stdout, stderr, *remarks))
        said_code = re.search(NAMES["codeInText"], edges, re.IGNORECASE)
        code = fields.get("code", int(said_code[1]) if said_code else None)
        # A negative code may be a signal, or the tool's own mark for some failure, so it is passed on as it is.
        status: Json = (
            {"status": "ended"} if code is None else {"status": "failed" if code else "done", "exitCode": code}
        )
        unread = [key for key, item in rest.items() if not isinstance(item, EMPTY_KINDS) or item]
        if timed_out or fields.get("timedOut", re.search(NAMES["timeoutInText"], edges, re.IGNORECASE | re.MULTILINE)):
            status["status"] = "timed_out"
        elif is_overdue and unread and "timedOut" not in fields:
            status["inferred"] = ["status"]
        truncated = {"truncated": True} if fields.get("truncated") else {}
        raw = {
            key: excerpt(it[:3000] if isinstance(it, (str, bytes)) else it) for key, it in {**fields, **rest}.items()
        }
        streams = {"stdout": {"text": stdout, **truncated}, "stderr": {"text": stderr}}
        from_text = (
            "code" not in fields or status["status"] == "timed_out" and "timedOut" not in fields and not timed_out
        )
        return {**status, **streams, "raw": raw, "unread": unread, "fromText": from_text}

    def outcome_of_error(self, error: BaseException) -> Json:
        if any("Timeout" in kind.__name__ for kind in type(error).__mro__):
            return self.outcome(error, True, timed_out=True)
        if isinstance(error, subprocess.CalledProcessError):
            return self.outcome(error, False)
        if re.search(NAMES["timeoutInText"], str(error), re.IGNORECASE):
            return self.outcome(str(error), True, timed_out=True)
        kind = "spawn" if isinstance(error, OSError) else "runner"
        raise Refusal(kind, f"{type(error).__name__}: {error}") from error


def describe(options: dict[str, str]) -> tuple[Json, type[Session]]:
    function, version = load(sys.argv[1])
    signature = Signature(function, options)
    reader = Reader(options)
    is_async = inspect.iscoroutinefunction(inspect.unwrap(function))

    async def awaited(result: Any, due: float) -> Json:
        try:
            value = await result
        except (Exception, SystemExit) as error:
            return reader.outcome_of_error(error)
        return reader.outcome(value, time.monotonic() >= due)

    class Function(Session):
        def __init__(self, params: Json) -> None:
            super().__init__(params)
            # The folder may be only at a site.
            if os.path.isdir(self.cwd):
                os.chdir(self.cwd)

        def run(self, params: Json) -> Any:
            due = time.monotonic() + (params.get("timeoutMs") or float("inf")) / 1000
            try:
                result = signature.call(function, params, self.cwd)
            except (Exception, SystemExit) as error:
                return reader.outcome_of_error(error)
            if inspect.isawaitable(result):
                return awaited(result, due)
            return reader.outcome(result, time.monotonic() >= due)

    declares = {
        "shell": "none" if signature.takes_list else "cmd" if os.name == "nt" else "sh",
        "timeout": "kills" if signature.timeout else "none",
        "timeoutStepMs": 1 if signature.unit == "ms" or signature.takes_fractions else 1000,
        "cwdPerCall": signature.cwd is not None,
        "envPerCall": "merge" if signature.env else "none",
        "cancel": is_async,
    }
    roles = {"command": signature.command, f"timeout ({signature.unit})": signature.timeout, "cwd": signature.cwd}
    inferred = ", ".join(f"{role} is `{name}`" if name else f"no {role.split()[0]}" for role, name in roles.items())
    notes = [f"Parameters: {inferred}. --option command=, timeout=, timeout-unit= and cwd= change that."]
    return {"name": sys.argv[1], "version": version, "declares": declares, "notes": notes}, Function


if __name__ == "__main__":
    serve(describe)
