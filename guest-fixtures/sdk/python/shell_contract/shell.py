"""Shell forms. The host writes them out in the runner's dialect.

```python
text = token()
reader = probe("reader").read_line()
run(probe("writer").print(text).pipe(reader)).finish()
expect(reader.reads(text))
```
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

from wit_world.imports import script
from wit_world.imports.script import Canned

from .data import Folder, Text, Variable
from .kinds import of_kind


class Runnable(ABC):
    """What a runner can be given: a probe or a command."""

    @abstractmethod
    def _as_command(self) -> int: ...

    def then(self, following: Runnable) -> Command:
        """`self; following`"""
        return compose(script.Form_Sequence([self._as_command(), following._as_command()]))

    def then_line(self, following: Runnable) -> Command:
        """One command and then another, each on a line of its own."""
        return compose(script.Form_Lines([self._as_command(), following._as_command()]))

    def pipe(self, following: Runnable) -> Command:
        """`self | following`"""
        return compose(script.Form_Pipeline([self._as_command(), following._as_command()]))

    def in_background(self) -> Command:
        """`self &`"""
        return compose(script.Form_Background(self._as_command()))

    def commented(self) -> Command:
        """`self # comment`"""
        return compose(script.Form_Commented(self._as_command()))

    def in_dialect(self) -> Command:
        """Behind syntax that only the declared dialect has."""
        return compose(script.Form_InDialect(self._as_command()))


@dataclass(frozen=True)
class Command(Runnable):
    """A piece of shell, which can be used once."""

    _command: int

    def _as_command(self) -> int:
        return self._command


@dataclass(frozen=True)
class Argument:
    """A word for `Probe.with_arguments`."""

    _argument: script.Argument

    @staticmethod
    def quoted(text: Text) -> Argument:
        """The text in the dialect's strongest quotes."""
        return Argument(script.Argument_Quoted(text._text))

    @staticmethod
    def double_quoted(text: Text) -> Argument:
        """The text in double quotes."""
        return Argument(script.Argument_DoubleQuoted(text._text))

    @staticmethod
    def escaped(text: Text) -> Argument:
        """The text without quotes, and with each special character escaped."""
        return Argument(script.Argument_Escaped(text._text))

    @staticmethod
    def expanded(variable: Variable) -> Argument:
        """The variable's value, expanded by the shell."""
        return Argument(script.Argument_Expanded(variable._variable))


def compose(form: script.Form) -> Command:
    """@private"""
    return Command(script.compose(form))


def canned(form: Canned) -> Command:
    """A fixed piece of shell, such as `set -eu` or an unclosed quote."""
    return compose(script.Form_Canned(of_kind(Canned, form)))


def cd(folder: Folder) -> Command:
    """A command that changes to this folder."""
    return compose(script.Form_Cd(folder._folder))


def export(variable: Variable) -> Command:
    """A command that sets this variable."""
    return compose(script.Form_SetVariable(variable._variable))
