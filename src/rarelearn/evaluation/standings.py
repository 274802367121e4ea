"""A comparison's result."""

import math
import os
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl

from rarelearn.planning.plan import Plan
from rarelearn.report.page import Page, Result
from rarelearn.report.sheets import Sheet
from rarelearn.report.writing import write_table
from rarelearn.runtime.errors import check_choice
from rarelearn.validation.paired import p_against_best
from rarelearn.validation.ranks import Ranks, rank_methods
from rarelearn.validation.scores import METRIC_NAMES

MEASURES = METRIC_NAMES | {"fit_time": "Seconds to fit", "predict_time": "Seconds to predict"}
_LOWER_IS_BETTER = ("brier", "fit_time", "predict_time")
_SHORT_NAMES = {
    "average_precision": "AP",
    "roc_auc": "AUC",
    "specificity": "Specif.",
    "brier": "Brier",
}
_SHORT_NAMES |= {"fit_time": "Fit s", "predict_time": "Predict s", "balanced_accuracy": "Bal. acc."}
_HEADINGS = list((MEASURES | _SHORT_NAMES).values())


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """`trials` has a row per table, method and fold, with every measure, or with an `error`."""

    trials: pl.DataFrame
    metric: str
    # By table: what was found in it, and what was done.
    plans: dict[str, Plan] = field(default_factory=dict)
    # By table: a fold's tested rows over those that it trains on.
    overlaps: dict[str, float] = field(default_factory=dict)

    @property
    def scores(self) -> pl.DataFrame:
        """Means over the folds, by table and method; null where any fold failed."""
        whole = pl.col("error").is_null().all()
        means = [pl.when(whole).then(pl.col(name).mean()) for name in MEASURES]
        return self.trials.group_by("table", "method", maintain_order=True).agg(means)

    def ranks(self, metric: str | None = None) -> Ranks:
        """Of the methods that have a score on every table."""
        metric = metric or self.metric
        return rank_methods(self._methods, _sign(metric) * self._grid(metric))

    def paired_tests(self, metric: str | None = None) -> pl.DataFrame:
        """By table and method: the mean, its spread over the folds, and `p` against the best."""
        metric, frames = metric or self.metric, []
        sign = _sign(metric)
        for (table,), trials in self.trials.group_by("table", maintain_order=True):
            scores = trials[metric].to_numpy().reshape(len(self._methods), -1)
            spread = scores.std(axis=1, ddof=1) if scores.shape[1] > 1 else np.nan
            columns = {"table": table, "method": self._methods, "mean": scores.mean(axis=1)}
            p_values = p_against_best(sign * scores, self.overlaps[table])
            frames.append(pl.DataFrame(columns | {"spread": spread, "p": p_values}))
        return pl.concat(frames)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Every trial."""
        write_table([self.trials], Path(path))

    def page(self) -> Page:
        ranks, title = self.ranks(), MEASURES[self.metric]
        several = ranks.n_tables > 1 and len(ranks.names) > 1
        lead = [f"Methods: {len(self._methods)}. Tables: {ranks.n_tables}. Ranked by: {title}."]
        if several and not math.isnan(ranks.friedman_p):
            lead.append(
                f"Friedman's test of equal ranks gives p = {ranks.friedman_p:.2g}. Mean ranks "
                f"over {ranks.critical_difference:.2f} apart differ by Nemenyi's test, at 5%."
            )
        for table, plan in self.plans.items():
            # Of shuffled folds on a whole table there is nothing to tell.
            findings = plan.findings if len(plan.findings) > 1 else ()
            lead += [
                f"{table}: {found}" if len(self.plans) > 1 else str(found) for found in findings
            ]
        sheets = [self._standings(ranks, several), *self._failures()]
        if ranks.n_tables == 1:
            sheets[1:1] = [self._spreads(ranks), self._against_best(ranks)]
        return Page("Which method is best?", lead, sheets, ranks=ranks if several else None)

    def full_page(self) -> Page:
        page = self.page()
        return replace(page, sheets=[*page.sheets, self._by_table()]) if page.ranks else page

    def _by_table(self) -> Sheet:
        tables = self.trials["table"].unique(maintain_order=True)
        rows = [
            [name, *row] for name, row in zip(tables, self._grid(self.metric).tolist(), strict=True)
        ]
        return Sheet(f"{MEASURES[self.metric]}, by table", ["Table", *self._methods], rows)

    @property
    def _methods(self) -> list[str]:
        return self.trials["method"].unique(maintain_order=True).to_list()

    def _grid(self, measure: str) -> np.ndarray:
        return self.scores[measure].to_numpy().reshape(-1, len(self._methods))

    def _standings(self, ranks: Ranks, several: bool) -> Sheet:
        means = self.scores.group_by("method").agg(pl.col(*MEASURES).mean().fill_null(math.nan))
        by_method = {row[0]: row[1:] for row in means.rows()}
        across = {
            name: [float(rank), int(wins)]
            for name, rank, wins in zip(ranks.names, ranks.means, ranks.wins, strict=True)
        }
        rows = [
            [name, *(across.get(name, [math.nan] * 2) if several else ()), *by_method[name]]
            for name in self._in_order(ranks)
        ]
        return Sheet(
            "Mean scores", ["Method", *(["Rank", "Wins"] if several else ()), *_HEADINGS], rows
        )

    def _spreads(self, ranks: Ranks) -> Sheet:
        spreads = self.trials.group_by("method").agg(pl.col(*MEASURES).std().fill_null(math.nan))
        by_method = {row[0]: list(row) for row in spreads.rows()}
        rows = [by_method[name] for name in self._in_order(ranks)]
        return Sheet("Standard deviations over the folds", ["Method", *_HEADINGS], rows)

    def _against_best(self, ranks: Ranks) -> Sheet:
        by_method = {row[0]: list(row) for row in self.paired_tests().drop("table").rows()}
        note = "A paired t-test, corrected for overlapping folds and for the count of methods."
        header = ["Method", MEASURES[self.metric], "Spread", "p"]
        return Sheet("Against the best", header, [by_method[name] for name in ranks.names], note)

    def _in_order(self, ranks: Ranks) -> list[str]:
        return [*ranks.names, *(name for name in self._methods if name not in ranks.names)]

    def _failures(self) -> list[Sheet]:
        failed = self.trials.drop_nulls("error").group_by("method", "error", maintain_order=True)
        rows = failed.agg(pl.col("table").n_unique()).select("method", "table", "error").rows()
        note = "A method that failed is left out of the ranks and tests."
        header = ["Method", "Tables", "Error"]
        return [Sheet("Failures", header, list(map(list, rows)), note)] if rows else []


def _sign(metric: str) -> int:
    check_choice("metric", metric, MEASURES)
    return -1 if metric in _LOWER_IS_BETTER else 1
