"""Refusing a batch that the model cannot read, and warning of one that has moved far."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rarelearn.auto.watch import BY_CODE, BY_PRESENCE
from rarelearn.explaining.wording import listed, quoted, shown, usual_range
from rarelearn.features.history.keys import name_of
from rarelearn.runtime.arrays import Floats, Ints, Matrix
from rarelearn.runtime.errors import InputError
from rarelearn.tables.columns import factorize
from rarelearn.tables.containers import Table

if TYPE_CHECKING:
    from rarelearn.auto.model import CalibratedModel

GUARDS = ("refuse", "warn", "off")
# Fewer rows say nothing of their source.
FEWEST_ROWS = 10
_GLANCED_ROWS, _COUNTED_ROWS = 100, 500
# A column had few gaps if it had at most this share.
_FEW_GAPS = 0.2
# A column has moved far if this share of the rows has, beyond what chance does to a batch.
_FAR, _BY_CHANCE = 0.3, 1.8
# The alert rate has if its odds are clearly this many times higher or lower.
_FAR_ODDS = 4.0
_MOST_NAMED = 5


class DriftWarning(UserWarning):
    """A column that matters, or the alert rate, is far from what it was in training."""


@dataclass(frozen=True)
class Seen:
    """What the guards know of a batch. Those of a file's batches add up."""

    n_rows: int
    n_alerts: int
    counts: Floats
    # The columns with no value that the model knows; and one that it does not, or "" for gaps.
    unknown: dict[int, str]

    @staticmethod
    def of(
        model: "CalibratedModel",
        table: Table,
        X: Matrix,
        decisions: Ints,
        most_rows: int = _COUNTED_ROWS,
    ) -> "Seen":
        watch, unknown = model.watch, {}
        counts = watch.count(X, most_rows)
        for at in np.flatnonzero(counts[:, -1] > len(X) * (1 - 1e-9)).tolist():
            values = X[:, watch.columns[at]]
            if (np.isnan(values) | (values == watch.blanks[at])).all():
                is_worded = model.schema.columns[at].kind == "category"
                cells = factorize(model.schema.select(table).cells(at), "")[1] if is_worded else []
                unknown[at] = next(filter(None, map(name_of, cells)), "")
        return Seen(len(X), int(np.count_nonzero(decisions == model.positive)), counts, unknown)

    def __add__(self, other: "Seen") -> "Seen":
        both = self.unknown.keys() & other.unknown.keys()
        unknown = {at: self.unknown[at] or other.unknown[at] for at in sorted(both)}
        return Seen(
            self.n_rows + other.n_rows,
            self.n_alerts + other.n_alerts,
            self.counts + other.counts,
            unknown,
        )


def guard(
    model: "CalibratedModel", table: Table, X: Matrix, probabilities: Floats, guards: str
) -> None:
    """A glance at a few rows clears nearly every batch, far more cheaply than a full count."""
    watch, decisions = model.watch.of_what_matters, model.decide(probabilities, X)
    largest = watch.drift(watch.count(X, _GLANCED_ROWS), len(X)).max(initial=0)
    may_have_moved = largest >= min(_bar(len(X)), 1 - _FEW_GAPS - 1e-9)
    n_alerts = int(np.count_nonzero(decisions == model.positive))
    if may_have_moved or _is_far(n_alerts, len(X), model.alert_share):
        enforce(model, Seen.of(model, table, X, decisions), guards)


def enforce(model: "CalibratedModel", seen: Seen, guards: str) -> None:
    problems = unusable(model, seen)
    if problems and guards != "warn":
        raise InputError(
            f"{' '.join(problems)} Correct the table; or, to score it as it is, set "
            'guards="warn" or pass --guards warn.'
        )
    if problems := problems + moved(model, seen):
        warnings.warn(" ".join(problems), DriftWarning, stacklevel=6)


def unusable(model: "CalibratedModel", seen: Seen) -> list[str]:
    """A sentence for each column that matters, and holds nothing that the model can use."""
    watch, found = model.watch, []
    for at, value in seen.unknown.items() if seen.n_rows >= FEWEST_ROWS else ():
        column, rows = model.schema.columns[at], f"all {seen.n_rows:,} rows"
        if not watch.matters[at] or watch.shares[at, -1] > _FEW_GAPS:
            continue
        if not value:
            found.append(f"Column {column.name!r} is empty in {rows}, but was filled in training.")
        elif watch.binnings[at] == BY_CODE:
            codes = [int(code) for code in watch.cuts[at, :3] if 0 <= code < len(column.categories)]
            known = listed([quoted(column.categories[code]) for code in codes])
            found.append(
                f"Column {column.name!r} has values that training never saw in {rows}, such as "
                f"{quoted(value)} where it had {known}."
            )
    return found[:_MOST_NAMED]


def moved(model: "CalibratedModel", seen: Seen) -> list[str]:
    if seen.n_rows < FEWEST_ROWS:
        return []
    shares, found = drift(model, seen), []
    has_moved = (shares > _bar(seen.n_rows)) & model.watch.matters
    for at in np.flatnonzero(has_moved).tolist()[:_MOST_NAMED]:
        if at not in seen.unknown:
            found.append(_describe_move(model, at, shares[at]))
    if _is_far(seen.n_alerts, seen.n_rows, model.alert_share):
        rate = seen.n_alerts / seen.n_rows
        found.append(
            f"The alert rate is {rate:.1%}, where it was {model.alert_share:.1%} in testing."
        )
    return found


def drift(model: "CalibratedModel", seen: Seen) -> Floats:
    """A new id is encoded as a gap is, and is no drift."""
    watch = model.watch
    is_id = (watch.binnings == BY_PRESENCE) & (model.schema.n_categories[: len(watch.columns)] > 0)
    return watch.drift(seen.counts, seen.n_rows) * ~is_id


def _bar(n_rows: int) -> float:
    return float(_FAR + _BY_CHANCE / min(n_rows, _COUNTED_ROWS) ** 0.5)


def _describe_move(model: "CalibratedModel", at: int, share: float) -> str:
    column = model.schema.columns[at]
    text = f"Column {column.name!r} has moved far: {share:.0%} of its values are unlike training's"
    low, high = usual_range(model.usual.rows[:, at])
    if column.kind in ("number", "time") and low < high:
        return f"{text}, where {shown(low, column)} to {shown(high, column)} was usual."
    return f"{text}."


def _is_far(n_alerts: int, n_rows: int, share: float) -> bool:
    """A share below zero is not known. The root of a count has a standard deviation of a half."""
    if share < 0:
        return False
    share = max(share, 1e-4)
    low, high = (n_rows * share * k / (share * k + 1 - share) for k in (1 / _FAR_ODDS, _FAR_ODDS))
    return not low**0.5 - 1.5 <= n_alerts**0.5 <= high**0.5 + 1.5
