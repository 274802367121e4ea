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
_SHORT_NAMES |= {"fit_time": "Fit s", "predict_time": "Predict s"}


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """`trials` has a row per table, method and fold, with every measure, or with an `error`."""

    trials: pl.DataFrame
    metric: str
    # By table: what was found in it, and what was done.
    plans: dict[str, Plan] = field(default_factory=dict)

    @property
    def scores(self) -> pl.DataFrame:
        """Means over the folds, by table and method; null where any fold failed."""
        whole = pl.col("error").is_null().all()
        means = [pl.when(whole).then(pl.col(name).mean()) for name in MEASURES]
        return self.trials.group_by("table", "method", maintain_order=True).agg(means)

    def ranks(self, metric: str | None = None) -> Ranks:
        metric = metric or self.metric
        check_choice("metric", metric, MEASURES)
        return rank_methods(
            self._methods, self._grid(metric) * (-1 if metric in _LOWER_IS_BETTER else 1)
        )

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Every trial."""
        write_table([self.trials], Path(path))

    def page(self) -> Page:
        ranks, title = self.ranks(), MEASURES[self.metric]
        several = ranks.n_tables > 1 and len(ranks.names) > 1
        lead = [f"Methods: {len(ranks.names)}. Tables: {ranks.n_tables}. Ranked by: {title}."]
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
        across = [
            [float(rank), int(wins)] * several
            for rank, wins in zip(ranks.means, ranks.wins, strict=True)
        ]
        rows = [
            [name, *extra, *by_method[name]]
            for name, extra in zip(ranks.names, across, strict=True)
        ]
        header = ["Method", *["Rank", "Wins"] * several, *(MEASURES | _SHORT_NAMES).values()]
        return Sheet("Mean scores", header, rows)

    def _failures(self) -> list[Sheet]:
        failed = self.trials.drop_nulls("error").group_by("method", maintain_order=True)
        rows = failed.agg(pl.col("table").n_unique(), pl.col("error").first()).rows()
        note = "A method ranks last where it failed, and its means leave those tables out."
        return [
            Sheet("Failures", ["Method", "Tables", "First error"], list(map(list, rows)), note)
        ] * bool(rows)
