"""Rules, their scenarios, and the pack that exports them.

```python
from shell_contract import *

pack = Pack("example", version="1.0.0", authors=["The example project"], license="MIT")
rule = pack.must("code-kept", "A command's exit code is reported.", owns=["wrong-status"], builds_on=["exit-code"])

@rule.scenario("exit 3")
def exit_3() -> None:
    expect(run(probe("failing").exit(3)).exits(3))

Fixtures = pack.exported()
```
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TypedDict, TypeVar, Unpack

from wit_world import exports
from wit_world.exports import fixtures
from wit_world.imports import about, findings
from wit_world.imports.runner import Way

from . import crashes

T = TypeVar("T")
Plain = Callable[[], None]
Given = Callable[[T], None]

_HOW = {
    Way.FOREGROUND: "in the foreground",
    Way.JOB: "as a job",
    Way.DEADLINE: "at a deadline",
    Way.CANCEL: "on a cancel",
    Way.JOB_DEADLINE: "at a job's deadline",
    Way.DETACH: "detached at a deadline",
    Way.ANY_STOP: "at a deadline (failing that, a cancel or a kill)",
}


class Details(TypedDict, total=False):
    """What a report says about a rule."""

    topic: str
    """The heading that it is listed under."""
    because: str
    """Why the rule matters."""
    likely: str
    """The usual cause of a failure."""
    fix: str
    """The usual remedy."""
    seen_in: list[str]
    """Public reports, as `owner/repo#number`."""
    builds_on: list[str]
    """Rules, of this pack or built in, whose failure would explain a failure of this one."""
    owns: list[str]
    """Kinds of finding that this rule is about, such as `"survivor deadline"`. If a step of another rule goes wrong in
    such a way, that rule is blocked, and the finding is this one's."""
    revision: int
    """Raise it whenever the rule changes what it accepts."""


class Rule:
    """One rule. Its methods are decorators, which add scenarios."""

    def __init__(self, id: str, rule: str, level: fixtures.Level, details: Details) -> None:
        if unknown := details.keys() - Details.__optional_keys__:
            raise TypeError(f"a rule has no `{min(unknown)}`: use {', '.join(sorted(Details.__optional_keys__))}")
        self._owns = details.get("owns", [])
        self._bodies: list[Callable[[int], object]] = []
        self._fixture = fixtures.Fixture(
            id=id,
            revision=details.get("revision", 1),
            topic=details.get("topic", ""),
            level=level,
            rule=rule,
            reason=details.get("because", ""),
            likely=details.get("likely", ""),
            fix=details.get("fix", ""),
            sources=details.get("seen_in", []),
            builds_on=details.get("builds_on", []),
            scenarios=[],
        )

    def scenario(self, name: str) -> Callable[[Plain], Plain]:
        """Adds a scenario: one way to provoke the rule."""

        def add(body: Plain) -> Plain:
            self.race(name, 1)(lambda _: body())
            return body

        return add

    def race(self, name: str, rounds: int) -> Callable[[Given[int]], Given[int]]:
        """A scenario for a race that cannot be forced. The body is given the round, from 0."""

        def add(body: Given[int]) -> Given[int]:
            self._fixture.scenarios.append(fixtures.Scenario(name, rounds))
            self._bodies.append(body)
            return body

        return add

    def each(self, values: Mapping[str, T]) -> Callable[[Given[T]], Given[T]]:
        """A scenario for each named value."""

        def add(body: Given[T]) -> Given[T]:
            for name, value in values.items():
                self.scenario(name)(functools.partial(body, value))
            return body

        return add

    def ways(self, name: str, ways: Sequence[Way]) -> Callable[[Given[Way]], Given[Way]]:
        """A scenario for each way to run or stop a command. The name may be empty."""
        return self.each({f"{name}, {_HOW[way]}".removeprefix(", "): way for way in ways})


class Pack:
    """A name, what the pack says about itself, and its rules."""

    def __init__(
        self, name: str, *, version: str = "", authors: Sequence[str] = (), license: str = "", homepage: str = ""
    ) -> None:
        self._name = name
        self._about = [("version", version), ("license", license), ("homepage", homepage)]
        self._about += [("author", author) for author in ([authors] if isinstance(authors, str) else authors)]
        self._rules: list[Rule] = []

    def must(self, id: str, rule: str, **details: Unpack[Details]) -> Rule:
        """Adds a rule that is wrong to break in every runner that it applies to."""
        self._rules.append(Rule(id, rule, fixtures.Level.MUST, details))
        return self._rules[-1]

    def should(self, id: str, rule: str, **details: Unpack[Details]) -> Rule:
        """Adds a rule of good practice."""
        self._rules.append(Rule(id, rule, fixtures.Level.SHOULD, details))
        return self._rules[-1]

    def exported(self) -> type[exports.Fixtures]:
        """What the host calls. End pack.py with `Fixtures = pack.exported()`."""
        crashes.prepare()
        name, facts, rules = self._name, self._about, self._rules

        class Exported(exports.Fixtures):
            def describe(self) -> fixtures.Pack:
                for key, value in facts:
                    about.state(key, value)
                for rule in rules:
                    for kind in rule._owns:
                        findings.owns(rule._fixture.id, kind)
                return fixtures.Pack(name, [rule._fixture for rule in rules])

            def run(self, fixture: int, scenario: int, round: int) -> None:
                with crashes.reported():
                    # The body of a coroutine or a generator would never run, and a claim would go unchecked.
                    if (result := rules[fixture]._bodies[scenario](round)) is not None:
                        raise TypeError(f"a scenario is a plain function that returns nothing, not {result!r}")

        return Exported
