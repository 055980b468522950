"""Texts, floods, variables and folders. The host makes every byte of them.

```python
folder = subfolder(Sample.SPACES)
visitor = probe("visitor")
run(cd(folder).then(visitor)).finish()
expect(visitor.starts_in(folder))
```
"""

from __future__ import annotations

from dataclasses import dataclass

from wit_world.imports import scratch
from wit_world.imports.scratch import Planted, Sample, Shape

from .kinds import of_kind


@dataclass(frozen=True)
class Text:
    """Text that cannot appear by chance. `token`, `sample` and `filler` make one."""

    _text: int


@dataclass(frozen=True)
class Flood:
    """A large amount of output."""

    _flood: int


@dataclass(frozen=True)
class Variable:
    """An environment variable."""

    _variable: int

    @staticmethod
    def planted(kind: Planted) -> Variable:
        """One that every runner is started with."""
        return Variable(scratch.planted_variable(of_kind(Planted, kind)))

    def rebound(self) -> Variable:
        """The same name with another value."""
        return Variable(scratch.rebind(self._variable))


@dataclass(frozen=True)
class Folder:
    """A place in the case's scratch folder."""

    _folder: int

    @staticmethod
    def missing() -> Folder:
        """A name in the workspace that does not exist."""
        return _at(scratch.Place_Missing())

    @staticmethod
    def file() -> Folder:
        """A file in the workspace, to give where a folder is wanted."""
        return _at(scratch.Place_File())

    @staticmethod
    def outside() -> Folder:
        """A new folder outside the workspace."""
        return _at(scratch.Place_Outside())

    @staticmethod
    def sibling() -> Folder:
        """A folder beside the workspace, whose name starts with the workspace's."""
        return _at(scratch.Place_Sibling())

    def link(self) -> Folder:
        """A link to this folder, in the workspace."""
        return _at(scratch.Place_LinkTo(self._folder))

    def relative(self) -> Folder:
        """This folder, named by a path from the workspace."""
        return _at(scratch.Place_Relative(self._folder))

    def through_workspace(self) -> Folder:
        """This folder, named by an absolute path that goes through the workspace first."""
        return _at(scratch.Place_ThroughWorkspace(self._folder))

    def remove(self) -> None:
        """Deletes the folder."""
        scratch.remove(self._folder)


def _at(place: scratch.Place) -> Folder:
    return Folder(scratch.new_folder(place))


def token() -> Text:
    """A random word."""
    return sample(Sample.PLAIN)


def sample(kind: Sample) -> Text:
    """An awkward string, between random words."""
    return Text(scratch.new_text(of_kind(Sample, kind)))


def filler(size: int, *, multi_line: bool = False) -> Text:
    """Padding of this many bytes."""
    return Text(scratch.new_filler(size, multi_line))


def flood(shape: Shape, size: int) -> Flood:
    """Output of this many bytes."""
    return Flood(scratch.new_flood(of_kind(Shape, shape), size))


def variable(value: Sample = Sample.PLAIN) -> Variable:
    """A variable with a new name and value."""
    return Variable(scratch.new_variable(of_kind(Sample, value)))


def workspace() -> Folder:
    """The folder that sessions open in by default."""
    return _at(scratch.Place_Workspace())


def subfolder(name: Sample = Sample.PLAIN) -> Folder:
    """A new folder in the workspace."""
    return _at(scratch.Place_Inside(of_kind(Sample, name)))
