"""The error for a user's mistake, and the checks that raise it."""

import math
from collections.abc import Collection
from importlib import import_module
from numbers import Integral, Real
from types import ModuleType


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the remedy.

    Examples
    --------
    >>> import rarelearn
    >>> try:
    ...     rarelearn.RareClassifier().fit([[1], [2]], ["fine", "fine"])
    ... except rarelearn.InputError as error:
    ...     remedy = str(error)
    """


class MissingExtraError(ImportError):
    """A feature needs an optional package that is not installed."""


def count_rows(count: int, kind: str = "") -> str:
    """As in "1 row" or "1,200 empty rows"."""
    return " ".join(filter(None, [f"{count:,}", kind, "row" if count == 1 else "rows"]))


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs the package {module}. Install rarelearn with its '{extra}' extra: "
            f'pip install ".[{extra}]" in a clone.'
        ) from error


def require(condition: object, problem: str) -> None:
    if not condition:
        raise InputError(problem)


def check_integer(name: str, value: object, low: int, high: float = math.inf) -> None:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not (whole and low <= value <= high):  # type: ignore[operator]
        raise InputError(f"{name}={value!r} is not valid; use a whole number {_span(low, high)}.")


def check_number(
    name: str, value: object, low: float, high: float = math.inf, *, exclusive: bool = False
) -> None:
    number = float(value) if isinstance(value, Real) else math.nan
    inside = low < number < high if exclusive else low <= number <= high
    if not (inside and math.isfinite(number)):
        raise InputError(
            f"{name}={value!r} is not valid; use a number {_span(low, high, exclusive)}."
        )


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        listed = ", ".join(map(repr, choices))
        raise InputError(f"{name}={value!r} is not valid; use one of {listed}.")


def _span(low: float, high: float, exclusive: bool = False) -> str:
    if high == math.inf:
        return f"above {low}" if exclusive else f"of at least {low}"
    return f"above {low} and below {high}" if exclusive else f"from {low} to {high}"
