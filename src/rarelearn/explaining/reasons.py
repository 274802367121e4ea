"""A row's strongest parts as sentences that a reviewer can act on."""

import math
import re
from functools import cache

import numpy as np

from rarelearn.explaining.shapley import Explainer
from rarelearn.explaining.wording import LONGEST_QUOTE, listed, quoted, rounded, shown, usual_range
from rarelearn.features.extras import Extras
from rarelearn.features.history.measures import Measure, describe_span
from rarelearn.features.text import Corpus, TextModel
from rarelearn.runtime.arrays import Floats, Ints, Matrix
from rarelearn.tables.columns import as_text, factorize, is_gap
from rarelearn.tables.containers import Table
from rarelearn.tables.schema import Schema

# A part is no reason if it is less than this in log-odds, or than this share of the strongest.
_LEAST_PART, _LEAST_SHARE = 0.05, 0.1
_MOST_WORDS, _READ_CHARACTERS = 3, 5000
# By statistic.
_OF_HISTORY = {
    "count": "this {entity} had {number} event{s} in the last {window}",
    "since": "this {entity} was last seen {span} ago",
    "mean": "this {entity}'s mean {amount} over the last {window} is {value}",
    "ratio": "{amount} is {own}, {times} times this {entity}'s mean over the last {window}",
    "excess": "{amount} is {own}, {value} from this {entity}'s mean over the last {window}",
    "rate": "{share} of this {entity}'s labels in the last {window} were positive",
    "rare count": "this {entity} had {number} positive label{s} in the last {window}",
    "since rare": "this {entity} was last positive {span} ago",
    "since common": "this {entity} was last negative {span} ago",
    "last label": "this {entity}'s last known label was {label}",
}
_LACKING = {"rate": "label", "last label": "label", "since common": "negative"}
_LACKING |= {"since rare": "positive", "rare count": "positive"}


class Reasons:
    """For the rows of `table`, which has the schema's columns, and which `X` encodes."""

    def __init__(
        self,
        explainer: Explainer,
        schema: Schema,
        extras: Extras,
        table: Table,
        X: Matrix,
        positive_task: int,
    ) -> None:
        self._explainer, self._schema, self._extras, self._X = explainer, schema, extras, X
        self._first_past, self._task = X.shape[1] - len(extras.history.measures), positive_task
        self._cells = cache(lambda at: factorize(table.cells(at), schema.names[at]))
        self._range = cache(lambda at: usual_range(explainer.usual.rows[:, at]))
        self._word_scores = cache(self._score_words)

    def strongest(self, count: int, text_sign: float) -> list[list[str]]:
        """Those that took each row away from the usual. `text_sign` orients the texts' scores."""
        parts = self._explainer.parts(self._X)
        signs = np.where(parts.sum(axis=1) < 0, -1.0, 1.0)
        picks = np.argsort(-parts * signs[:, None], axis=1, kind="stable")[:, :count]
        sizes = np.take_along_axis(parts, picks, axis=1) * signs[:, None]
        is_reason = sizes >= np.maximum(_LEAST_PART, _LEAST_SHARE * sizes[:, :1])
        sentences = np.full(picks.shape, "", dtype=object)
        for source in np.unique(picks[is_reason]).tolist():
            rows, ranks = np.nonzero(is_reason & (picks == source))
            for row, rank, at in zip(rows, ranks, self._telling(source, rows, signs), strict=True):
                fact = self._fact(int(row), source, at, signs[row] * text_sign)
                sentences[row, rank] = f"{fact} ({_effect(parts[row, source])})"
        return [list(filter(None, own)) for own in sentences.tolist()]

    def _telling(self, source: int, rows: Ints, signs: Floats) -> Ints:
        """Of a column and its extra ones, the one that moves each row furthest by itself."""
        members = np.flatnonzero(self._explainer.sources == source)
        if len(members) == 1:
            return np.full(len(rows), source)
        plain, scores = self._X[rows].astype(np.float64), []
        usual = np.sort(self._explainer.usual.rows[:, members], axis=0)
        plain[:, members] = usual[len(usual) // 2]
        for at in members:
            alone = plain.copy()
            alone[:, at] = self._X[rows, at]
            scores.append(self._explainer.log_odds(alone) * signs[rows])
        return members[np.argmax(scores, axis=0)]

    def _fact(self, row: int, source: int, at: int, text_sign: float) -> str:
        if at >= self._first_past:
            return self._of_history(row, at, self._extras.history.measures[at - self._first_past])
        column, value = self._schema.columns[source], self._X[row, source]
        cell = self._cell(row, source) if column.kind in ("category", "text") else ""
        if column.kind == "text" or (at != source and len(cell) > LONGEST_QUOTE):
            return self._of_text(row, source, text_sign)
        if cell and np.isnan(value):
            return f"{column.name} is {quoted(cell)}, which is new"
        fact = f"{column.name} is {shown(value, column, 4)}"
        usual = self._explainer.usual.rows[:, source]
        if np.isnan(value) or column.kind in ("category", "boolean"):
            share = np.mean(np.isnan(usual) if np.isnan(value) else usual == value)
            return f"{fact}, as in {f'{share:.0%}' if share else 'few'} of the rows"
        if column.kind == "date" or np.isnan(self._range(source)[0]):
            return fact
        ends = dict.fromkeys(shown(end, column, 4) for end in self._range(source))
        return f"{fact}, where {' to '.join(ends)} is usual"

    def _of_history(self, row: int, at: int, measure: Measure) -> str:
        names = self._schema.names
        value = self._X[row, at]
        in_seconds = self._extras.history.in_seconds
        known = 0.0 if np.isnan(value) else value
        terms = {
            "entity": " at this ".join(names[one] for one in measure.entity),
            "window": describe_span(measure.window, in_seconds).removeprefix("1 "),
            "value": rounded(known),
            "times": rounded(known, 2),
            "number": f"{known:,.0f}",
            "span": describe_span(known, in_seconds, 2),
            "s": "" if known == 1 else "s",
            "share": f"{known:.0%}",
            "label": "positive" if known else "negative",
        }
        if measure.source >= 0:
            column = self._schema.columns[measure.source]
            terms |= {"amount": column.name, "own": shown(self._X[row, measure.source], column, 4)}
        if not np.isnan(value):
            return _OF_HISTORY[measure.statistic].format(**terms)
        lacking = terms.get("amount") or _LACKING.get(measure.statistic, "event")
        return f"this {terms['entity']} had no {lacking} in the last {terms['window']}"

    def _of_text(self, row: int, source: int, sign: float) -> str:
        name, scores = self._schema.names[source], self._word_scores(source)
        words = sorted(_words(self._cell(row, source)), key=lambda word: -sign * scores[word])
        # All digits count as one, so a second number would say nothing more.
        numbers = [word for word in words if re.search(r"\d", word)]
        words = [word for word in words if word not in numbers[1:]]
        if not words:
            return f"{name} has no words"
        return f"{name} says {listed([quoted(word) for word in words[:_MOST_WORDS]])}"

    def _score_words(self, source: int) -> dict[str, float]:
        """Each word of the column, as if it were a whole text."""
        model: TextModel = next(text for text in self._extras.texts if text.column == source)
        cells = (as_text(cell) for cell in self._cells(source)[1] if not is_gap(cell))
        words = list({word: None for cell in cells for word in _words(cell)}) or [""]
        corpus = Corpus.of(np.array(words, dtype=object), source, "", model.alphabet)
        return dict(zip(words, model.read(corpus, 1)[:, 1 + self._task].tolist(), strict=True))

    def _cell(self, row: int, source: int) -> str:
        codes, values = self._cells(source)
        return "" if codes[row] < 0 or is_gap(values[codes[row]]) else as_text(values[codes[row]])


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"\w+", text[:_READ_CHARACTERS].lower())))


def _effect(part: float) -> str:
    factor, way = math.exp(min(abs(part), 20)), "up" if part > 0 else "down"
    if factor >= 2:
        return f"odds {way} {rounded(float(f'{factor:.2g}'), 2)}-fold"
    return f"odds {way} {abs(math.expm1(part)):.0%}"
