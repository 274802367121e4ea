"""What `evaluate` gives, and how it reads as a page."""

from dataclasses import dataclass, field, replace

import numpy as np

from rarelearn.auto.baselines import Baselines
from rarelearn.auto.model import FED_BACK
from rarelearn.auto.money import MONEY_NAMES
from rarelearn.evaluation.segments import Segments
from rarelearn.explaining.curves import risk_curve
from rarelearn.explaining.wording import rounded
from rarelearn.features.history.measures import describe_span
from rarelearn.methods.model import Model
from rarelearn.report.curves import Trend
from rarelearn.report.page import Page, Result
from rarelearn.report.sheets import Money, Sheet, percent
from rarelearn.runtime.arrays import Array, Floats
from rarelearn.validation.intervals import Estimate
from rarelearn.validation.metrics import ratio
from rarelearn.validation.scores import METRIC_NAMES, Outcomes

_TITLES = METRIC_NAMES | {
    FED_BACK: "Average precision, with labels fed back",
    "alert_rate": "Alert rate",
    "prevalence": "Share of positives",
    "saving": "Saving",
}
_SPLIT = ("alert_rate", "average_precision", "precision", "recall", "saving")
_PROMISES = ("average_precision", "precision", "recall")
_MOST_CURVES, _MOST_DRIFTING = 6, 12
_UNKNOWN = Estimate(np.nan, np.nan, np.nan)


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    """`estimates` maps each metric to its value and 95% interval; so does indexing.

    With no labels, `precision` and `recall` are those that the probabilities imply. `by` has the
    same for each period or segment, and `promised` what the fit reported. `drift` has each
    column's, from 0 to 1, and `weighted_drift` their mean by importance.
    """

    estimates: dict[str, Estimate]
    # None if there are no labels.
    outcomes: Outcomes | None
    classes: Array
    positive: int
    cutoff: float | None
    n_rows: int
    # False for a model's figures about itself.
    is_new: bool = False
    n_not_due: int = 0
    # Rows by classes: what each decision would cost.
    prices: Floats | None = None
    importances: dict[str, float] = field(default_factory=dict)
    members: dict[str, dict[str, float]] = field(default_factory=dict)
    model: Model | None = None
    baselines: Baselines | None = None
    promised: dict[str, Estimate] = field(default_factory=dict)
    drift: dict[str, float] = field(default_factory=dict)
    # What the guards would say of these rows.
    alarms: list[str] = field(default_factory=list)
    split: Segments | None = None
    by: dict[str, dict[str, Estimate]] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)

    def __getitem__(self, metric: str) -> Estimate:
        return self.estimates[metric]

    @property
    def weighted_drift(self) -> float:
        weights = np.array([self.importances[name] for name in self.drift])
        return float(ratio(weights @ list(self.drift.values()), weights.sum()))

    def page(self) -> Page:
        sheets = [self._metrics(), self._money(), self._split(), self._drift(), self._members()]
        label = str(self.classes[self.positive])
        lead = self._implied(label) if self.outcomes is None else self._lead(label, self.outcomes)
        if self.n_not_due:
            lead.append(
                f"Left out {self.n_not_due:,} rows whose labels are missing or not due yet."
            )
        return Page(
            "Does the model still work?" if self.outcomes is None else "How good is the model?",
            lead + self.alarms,
            list(filter(None, sheets)),
            self.outcomes,
            label,
            self.cutoff,
            self.importances,
            prices=self.prices if len(self.classes) == 2 else None,
        )

    def full_page(self) -> Page:
        trends = {f"By {self.split.name}": self._trends(self.split)} if self.split else {}
        if self.model and len(self.model.usual.rows):
            trends["How does risk move with each main column?"] = self._risks(self.model)
        return replace(self.page(), trends=trends)

    def _lead(self, label: str, outcomes: Outcomes) -> list[str]:
        shares = [outcomes.prevalence(at) for at in outcomes.scored_classes()]
        value = {name: estimate.value for name, estimate in self.estimates.items()}
        opening = f"Average precision is {value['average_precision']:.3f}, of a perfect 1."
        if self.baselines is None:
            lines = [f"{opening} Guessing scores the prevalence, {np.mean(shares):.3g}."]
        else:
            alone = f"For {label!r} alone: " if len(self.classes) > 2 else ""
            lines = [opening, f"{alone}{self.baselines}"]
        if "recall" in value and len(self.classes) == 2:
            opening = "The" if self.cutoff is None else f"At a cut-off of {self.cutoff:.3g}, the"
            lines.append(
                f"{opening} model catches {percent(value['recall'])} of the {label!r} rows "
                f"(recall), and {percent(value['precision'])} of its alerts are right (precision)."
            )
        if "saving" in value:
            saving, low, high = map(Money, self["saving"])
            lines.append(
                f"On {self.n_rows:,} rows it saves {saving} ({low} to {high}) of the "
                f"{Money(value['cost_without_model'])} that flagging nothing would cost."
            )
        if FED_BACK in value and self.model:
            horizon = describe_span(self.model.history.horizon, self.model.history.in_seconds, 2)
            lines.append(
                f"That holds for up to {horizon} if no label arrives after the fit. With labels "
                f"fed back through update, average precision is {value[FED_BACK]:.3f}."
            )
        return lines + self._kept_promises()

    def _kept_promises(self) -> list[str]:
        names = [name for name in _PROMISES if name in self.promised]
        short = [
            _TITLES[name].lower() for name in names if self[name].high < self.promised[name].low
        ]
        if short:
            return [f"It falls clearly short of what the fit promised in {' and '.join(short)}."]
        return ["It does not fall clearly short of what the fit promised."] if names else []

    def _implied(self, label: str) -> list[str]:
        line = f"The model flags {percent(self['alert_rate'].value)} of the rows as {label!r}."
        if "precision" in self.estimates:
            line += (
                f" Its probabilities imply a precision of {percent(self['precision'].value)} and a "
                f"recall of {percent(self['recall'].value)}."
            )
        return [
            line,
            "That holds only while the columns mean what they did. Labels alone can show that.",
        ]

    def _metrics(self) -> Sheet:
        header = ["Metric", "Value", "95% from", "to", *(["The fit's"] if self.promised else [])]
        rows = []
        for name, estimate in self.estimates.items():
            promised = [self.promised.get(name, _UNKNOWN).value] if self.promised else []
            if name not in MONEY_NAMES:
                rows.append([_TITLES[name], *estimate, *promised])
        title = f"On {self.n_rows:,} rows" if self.is_new else "On rows that the model never saw"
        if self.outcomes is None:
            return Sheet(
                f"{title}, with no labels", header, rows, "All but the alert rate are implied."
            )
        return Sheet(
            title, header, rows, "Averaged over the classes." if len(self.classes) > 2 else ""
        )

    def _money(self) -> Sheet | None:
        if "saving" not in self.estimates:
            return None
        rows = [[title, *map(Money, self[name])] for name, title in MONEY_NAMES.items()]
        return Sheet(f"What {self.n_rows:,} rows cost", ["", "Total", "95% from", "to"], rows)

    def _members(self) -> Sheet | None:
        rows = [
            [name, got["average_precision"], got["weight"]] for name, got in self.members.items()
        ]
        header = ["Method", "Average precision", "Weight"]
        return Sheet("Methods in the blend", header, rows) if len(rows) > 1 else None

    def _drift(self) -> Sheet | None:
        names = sorted(self.drift, key=lambda name: -self.drift[name] * self.importances[name])
        rows = [[name, self.drift[name], self.importances[name]] for name in names[:_MOST_DRIFTING]]
        mean = rounded(self.weighted_drift, 2)
        note = f"The share of the rows that have moved: {mean}, weighted by importance."
        note += " Ids and dates are expected to change."
        header = ["Column", "Drift", "Importance"]
        return Sheet("Drift from the training table", header, rows, note) if rows else None

    def _split(self) -> Sheet | None:
        if not self.split:
            return None
        names, rows = [name for name in _SPLIT if name in self.estimates], []
        for label, found in self.by.items():
            spelled = (
                _spell(found[name], name in MONEY_NAMES) if name in found else "–" for name in names
            )
            rows.append([label, self.sizes[label], *spelled])
        return Sheet(
            f"By {self.split.name}, with 95% intervals",
            [self.split.name, "Rows", *map(_TITLES.__getitem__, names)],
            rows,
        )

    def _trends(self, split: Segments) -> list[Trend]:
        trends = []
        for name in (name for name in _SPLIT if name in self.estimates):
            values, *bounds = np.array([found.get(name, _UNKNOWN) for found in self.by.values()]).T
            promised = self.promised.get(name, _UNKNOWN).value
            trends.append(
                Trend(
                    _TITLES[name],
                    list(self.by),
                    values,
                    split.is_ordered,
                    tuple(bounds),
                    promised,
                    name not in MONEY_NAMES,
                )
            )
        return trends

    def _risks(self, model: Model) -> list[Trend]:
        names, columns, explainer = model.schema.names, model.encoded_columns(), model.explainer(1)
        main = sorted(names, key=lambda name: -self.importances[name])[:_MOST_CURVES]
        curves = (
            risk_curve(explainer, names.index(name), columns)
            for name in main
            if self.importances[name]
        )
        return [Trend(one.name, one.labels, one.risks, one.is_ordered) for one in curves]


def _spell(estimate: Estimate, is_money: bool) -> str:
    return "{} ({} to {})".format(*map(Money, estimate)) if is_money else str(estimate)
