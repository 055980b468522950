"""Refusing an argument of the wrong kind, which the bindings would misread, or trap on without a traceback."""

from typing import TypeVar

T = TypeVar("T")


def of_kind(kind: type[T], value: T) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"expected a {kind.__name__}, but got {value!r}")
    return value
