"""Tables that flatter a careless fit, each beside its clean original and truly new rows.

The columns are called c0, c1, … in a drawn order, and the seed also draws each leak's variety.
"""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from rarelearn import SMOTE, RareClassifier

FAMILIES = ("copies", "smote", "duplicates", "relatives", "drift", "counter", "stray")
ALONE_AND_IN_PAIRS = [*((one,) for one in FAMILIES), *itertools.combinations(FAMILIES, 2)]
_FEATURES = list("abcdef")
_ROWS, _NEW_ROWS, _DAYS, _NEW_DAYS = 6000, 40_000, 900, 100


@dataclass(frozen=True)
class Leaky:
    X: pd.DataFrame
    y: np.ndarray
    original: pd.DataFrame
    new: pd.DataFrame
    # From a column's role to its neutral name.
    names: dict[str, str]

    def fit(self, **settings: Any) -> RareClassifier:
        return RareClassifier(random_state=0, **settings).fit(self.X, self.y)

    def fit_declared(self) -> RareClassifier:
        """On the original rows, told their time or else their groups."""
        table = self.original.rename(columns=self.names)
        role = "time" if "when" in self.names else "groups"
        column = self.names.get("when", self.names.get("who"))
        X = table[[name for name in self.X if name in table]]
        return RareClassifier(random_state=0).fit(X, table["y"], **{role: column})

    def real_ap(self, model: RareClassifier) -> float:
        new = self.new.rename(columns=self.names)
        at = model.classes_.tolist().index("bad")
        chances = model.predict_proba(new[model.feature_names_in_])[:, at]
        return average_precision_score(new["y"] == "bad", chances)


def make_leaky(families: tuple[str, ...], seed: int) -> Leaky:
    rng = np.random.default_rng(seed)
    variety = rng.integers(12, size=4)
    original = _rows(_ROWS, 0, _DAYS, families, variety, rng)
    new = _rows(_NEW_ROWS, _DAYS, _DAYS + _NEW_DAYS, families, variety, rng)
    table = original
    if "smote" in families:
        table = _smoted(table, seed, rng)
    if "copies" in families:
        rare = table[table["y"] == "bad"]
        extra = rare.sample(
            frac=rng.choice([1, 4, 10]) ** (1 - 0.7 * ("smote" in families)),
            replace=True,
            random_state=rng,
        )
        table = pd.concat([table, extra])
    if "duplicates" in families:
        table = pd.concat([table, table.sample(frac=rng.choice([0.3, 1]), random_state=rng)])
    if "counter" in families:
        # Sorted by label, as when two exports are joined, and numbered afterwards.
        table = table.sort_values("y", kind="stable").assign(row=np.arange(len(table)))
        new = new.assign(row=len(table) + np.arange(len(new)))
    elif "when" in table:
        table = table.sort_values("when", kind="stable")
    else:
        table = table.sample(frac=1, random_state=rng)
    y = table["y"].to_numpy(dtype=object, copy=True)
    if "stray" in families:
        y[rng.choice(len(y), 2)] = rng.choice(["Bad", "b", "total"])
    columns = rng.permutation(table.columns.drop("y")).tolist()
    names = {name: f"c{at}" for at, name in enumerate(columns)}
    return Leaky(table[columns].rename(columns=names), y, original, new, names)


def _rows(
    n_rows: int,
    start: int,
    stop: int,
    families: tuple[str, ...],
    variety: np.ndarray,
    rng: np.random.Generator,
) -> pd.DataFrame:
    size = 4 if "relatives" in families else 1
    n_people = n_rows if size == 1 else n_rows // 2
    who = np.repeat(np.arange(n_people), size if size == 1 else 1 + rng.poisson(size - 1, n_people))
    traits, day = rng.standard_normal((n_people, 6)), rng.uniform(start, stop, n_people)
    # With drift, the risky direction turns a full circle in 950 days.
    angle = day / 150 if "drift" in families else 0.6
    risk = -4.2 + 2 * (np.cos(angle) * traits[:, 0] + np.sin(angle) * traits[:, 1])
    luck = rng.logistic(size=n_people)[who]
    if size > 1 and variety[0] % 2:  # A customer's labels agree only in part.
        luck = 0.8 * luck + 0.6 * rng.logistic(size=len(who))
    noise = [0.02, 0.1, 0.3][variety[1] % 3] * rng.standard_normal((len(who), 6))
    table = pd.DataFrame((traits[who] + noise).round(4), columns=_FEATURES)
    if "relatives" in families:
        numbers = rng.permutation(n_people)[who] + 10 * start
        table["who"] = [numbers, 7919 * numbers % 1_000_003, np.char.add("p", numbers.astype(str))][
            variety[2] % 3
        ]
    if "drift" in families:
        days = (day[who] + rng.uniform(0, 5, len(who))).round()
        # A time is only known for one under a neutral name if the table is in its order.
        is_number = variety[3] % 2 and "counter" not in families
        table["when"] = (
            days if is_number else pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
        )
    return table.assign(y=np.where(luck < risk[who], "bad", "ok"))


def _smoted(table: pd.DataFrame, seed: int, rng: np.random.Generator) -> pd.DataFrame:
    """By our sampler or one of imbalanced-learn's; saved in full, or rounded like the original."""
    from imblearn.over_sampling import ADASYN, BorderlineSMOTE
    from imblearn.over_sampling import SMOTE as TheirSMOTE

    kind = [SMOTE, TheirSMOTE, BorderlineSMOTE, ADASYN][seed % 4]
    sampler = kind(sampling_strategy=float(rng.choice([0.2, 0.5, 1.0])), random_state=seed)
    if kind is SMOTE:
        X, y = sampler.fit_resample(table.drop(columns="y"), table["y"])
    else:
        X, y = sampler.fit_resample(table[_FEATURES], table["y"])
        # Their samplers take only numbers, so the other cells come from some rare row.
        rare = np.flatnonzero(table["y"] == "bad")
        donors = np.r_[: len(table), rng.choice(rare, len(y) - len(table))]
        X = table.iloc[donors].reset_index(drop=True).assign(**X)
    return X.assign(y=y).round(dict.fromkeys(_FEATURES, rng.choice([4, 15])))
