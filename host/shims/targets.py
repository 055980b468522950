"""Finds what `--python` names: a function, a framework's tool, or a method of something made for each session."""

from __future__ import annotations

import ast
import asyncio
import contextlib
import functools
import importlib
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

from shell_contract import Refusal

# The first of these that an object has is its teardown.
CLOSERS = ("close", "aclose", "cleanup", "shutdown", "stop")
SCHEMA_TYPES = {"number": float, "integer": int, "array": list}


def settled(value: Any) -> Any:
    """The value, awaited if need be. No loop is running while a session opens or closes."""

    async def wait() -> Any:
        return await value

    return asyncio.get_event_loop().run_until_complete(wait()) if inspect.isawaitable(value) else value


def from_langchain(tool: Any) -> Callable[..., Any]:
    """The tool is invoked as an agent invokes it, so that its own validation and error handling apply."""

    def call(**arguments: Any) -> Any:
        return tool.invoke(arguments)

    async def call_async(**arguments: Any) -> Any:
        return await tool.ainvoke(arguments)

    def parameter(name: str, schema: dict[str, Any]) -> inspect.Parameter:
        kinds = [SCHEMA_TYPES.get(choice.get("type"), str) for choice in schema.get("anyOf", [schema])]
        default = schema.get("default", inspect.Parameter.empty)
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kinds[0].__name__)

    function: Any = call_async if getattr(tool, "func", call) is None else call
    function.__signature__ = inspect.Signature([parameter(name, schema) for name, schema in tool.args.items()])
    return function  # type: ignore[no-any-return]


def as_function(found: Any, name: str) -> Callable[..., Any]:
    if hasattr(found, "invoke") and isinstance(getattr(found, "args", None), dict):
        return from_langchain(found)
    # One of Pydantic AI's. There is no run of an agent to give it the context of.
    if hasattr(found, "takes_ctx") and hasattr(found, "function"):
        return functools.partial(found.function, None) if found.takes_ctx else found.function
    if inspect.isclass(found) or not callable(found):
        owner = f"{name}()" if inspect.isclass(found) else name
        methods = [it for it in dir(found) if not it.startswith("_") and callable(getattr(found, it, None))]
        kind = "class" if inspect.isclass(found) else type(found).__name__
        advice = f"Name the method that runs a command, as in '{owner}.METHOD'. It has: {', '.join(methods)}"
        raise Refusal("adapter", f"{name} is a {kind}. {advice}")
    return found  # type: ignore[no-any-return]


class Target:
    """`MODULE:NAME`, where the name may have dots and calls in it, as in `Workspace(root=".").execute`."""

    def __init__(self, text: str) -> None:
        self.text = text
        try:
            parts = re.fullmatch(r"(.+?):([\w.]+(?:\(.*)?)", text, re.DOTALL)
            expression = ast.parse(parts[2] if parts else "", mode="eval").body
        except SyntaxError as error:
            examples = "`tools:shell` or 'tools:Workspace(root=\".\").execute'"
            raise Refusal("adapter", f"cannot read {text}: {error.msg}. Write it as in {examples}") from error
        self.attributes: list[str] = []
        while isinstance(expression, ast.Attribute):
            self.attributes.insert(0, expression.attr)
            expression = expression.value
        self.is_made = not isinstance(expression, ast.Name)
        self.start = compile(ast.Expression(expression), "--python", "eval")
        self.module = self.load(parts[1] if parts else "")

    def load(self, name: str) -> Any:
        # The suite leaves nothing in the user's project.
        sys.dont_write_bytecode = True
        sys.path.insert(0, os.getcwd())
        if name.endswith(".py"):
            sys.path.insert(0, str(Path(name).resolve().parent))
            name = Path(name).stem
        try:
            return importlib.import_module(name)
        except ImportError as error:
            advice = "Run from the folder that holds it, and name its Python after `--`"
            raise Refusal("adapter", f"cannot load {self.text} with {sys.executable}: {error}. {advice}") from error

    def version(self) -> str:
        package = self.module.__name__.split(".")[0]
        try:
            return metadata.version(package)
        except metadata.PackageNotFoundError:
            return str(getattr(sys.modules[package], "__version__", "local"))

    @contextlib.contextmanager
    def opened(self) -> Iterator[Callable[..., Any]]:
        """The function to call. What had to be made for it is made in the current folder, and closed afterwards."""
        with contextlib.ExitStack() as teardown:
            try:
                found = settled(eval(self.start, vars(self.module)))
                if self.is_made:
                    found = enter(found, teardown)
                for attribute in self.attributes:
                    if inspect.isclass(found) and inspect.isfunction(inspect.getattr_static(found, attribute, None)):
                        raise TypeError(f"`{attribute}` needs an instance, so write {found.__name__}().{attribute}")
                    found = getattr(found, attribute)
            except Exception as error:
                raise Refusal("adapter", f"cannot load {self.text}: {type(error).__name__}: {error}") from error
            yield as_function(found, self.text)


def enter(made: Any, teardown: contextlib.ExitStack) -> Any:
    """Uses an object as a `with` statement would, or else sees to it that it is closed."""
    for begin, end in (("__enter__", "__exit__"), ("__aenter__", "__aexit__")):
        if hasattr(made, begin):
            entered = settled(getattr(made, begin)())
            teardown.callback(lambda end=end: settled(getattr(made, end)(None, None, None)))  # type: ignore[misc]
            return made if entered is None else entered
    closer = next((getattr(made, name) for name in CLOSERS if callable(getattr(made, name, None))), None)
    if closer:
        teardown.callback(lambda: settled(closer()))
    return made
