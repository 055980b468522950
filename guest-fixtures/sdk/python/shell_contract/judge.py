"""Expecting, assuming, and the other ways for a case to end.

```python
text = token()
printed = run(probe("writer").print(text))
assume(printed.returns())
advise("Output is read twice.", "Keep one reader for each pipe.")
printed.check("stray-output", len(printed.find(text)) < 2, "the text comes once", "it came again")
```
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn, TypeVar

from wit_world.imports import events, findings

T = TypeVar("T")


@dataclass(frozen=True)
class Claim:
    """Something that the host can check. It does nothing until it is given to `expect`, `assume` or `holds`."""

    _claim: events.Claim

    def __bool__(self) -> NoReturn:
        # `assert child.ends()` would otherwise always pass.
        raise TypeError("a claim is not a truth value: give it to expect(), assume() or holds()")


def expect(claim: Claim) -> None:
    """Fails the rule unless the claim is true."""
    events.expect(claim._claim)


def assume(claim: Claim) -> None:
    """A step on the way. If it is false the rule is not judged, and the finding goes to the rule that owns its kind."""
    events.assume(claim._claim)


def holds(claim: Claim) -> bool:
    """Whether the claim is true. It settles nothing."""
    return events.holds(claim._claim)


def check(is_right: bool, expected: str, observed: str) -> None:
    """Fails the rule unless something that the fixture has worked out itself is true."""
    events.conclude(events.Verdict_Held() if is_right else events.Verdict_Wrong(events.Finding(expected, observed)))


def check_race(is_right: bool, expected: str, observed: str) -> None:
    """Like `check`, for what a race decides: it fails the rule only if it happens again on a fresh runner."""
    events.conclude(events.Verdict_Held() if is_right else events.Verdict_Late(events.Finding(expected, observed)))


def shown_by_claims() -> None:
    """Says that the next checks need no step of their own in a repro, because the claims show the same."""
    findings.shown_by("implied", None, None)


def eventually(expected: str, look: Callable[[], str | None]) -> None:
    """Like `check`, for what may take a moment. `look` returns what is wrong, or nothing once all is well."""
    while (observed := look()) is not None:
        if not events.keep_waiting():
            _end(events.Verdict_Late(events.Finding(expected, observed)))
    events.conclude(events.Verdict_Held())


def only_if(applies: bool, otherwise: str) -> None:
    """Ends the case as `unsupported`, with this reason, unless the scenario applies to the runner."""
    if not applies:
        unsupported(otherwise)


def promised(promise: T | None, key: str) -> T:
    """The value of a promise, or `unsupported` if the runner did not make it."""
    if promise is None:
        unsupported(f"the runner does not promise {key}")
    return promise


def unsupported(why: str) -> NoReturn:
    """Ends the case because it does not apply to this runner."""
    _end(events.Verdict_Unsupported(why))


def skip(why: str) -> NoReturn:
    """The rule has no meaning on this system."""
    _end(events.Verdict_Skip(why))


def unmet(why: str) -> NoReturn:
    """The set-up did not hold."""
    _end(events.Verdict_Unmet(why))


def _end(verdict: events.Verdict) -> NoReturn:
    events.conclude(verdict)
    raise AssertionError("the host ends the case")


def runner_survives() -> Claim:
    """From here on, the runner's death fails the rule."""
    return Claim(events.Claim_RunnerSurvives())


def terminal_untouched() -> Claim:
    """Nothing of the case has reached the runner's own terminal."""
    return Claim(events.Claim_TerminalUntouched())
