"""The named sets of tables, and the protocol's folds. A file's last column is its label."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import make_classification
from sklearn.model_selection import StratifiedKFold

from rarelearn import read_table

LARGE = ("cover", "donors", "celeba", "campaign", "aloi", "million")
MULTISET_SOURCE = ("pc1", "ecoli3", "pima", "haberman", "cleveland-0_vs_4")


@dataclass(frozen=True)
class Tables:
    folder: Path | None
    only: list[str]

    def wants(self, name: str) -> bool:
        return not self.only or name in self.only

    def files(self, *patterns: str) -> list[Path]:
        if self.folder is None:
            raise SystemExit("This suite needs --data FOLDER.")
        return [path for pattern in patterns for path in sorted(self.folder.glob(pattern))]

    def paper(self) -> dict[str, tuple[pl.DataFrame, np.ndarray]]:
        return {path.stem: load(path) for path in self.files("keel/*", "arff/*")}

    def small(self) -> dict[str, tuple[pl.DataFrame, np.ndarray]]:
        others = self.files("tables/*", "large/mammography.*")
        return self.paper() | {path.stem: load(path) for path in others}

    def multiclass(self) -> dict[str, tuple[pl.DataFrame, np.ndarray]]:
        return {path.stem: load(path) for path in self.files("multiclass/*")}

    def whole(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        if name == "million":
            return make_classification(
                1_250_000,
                30,
                n_informative=12,
                n_redundant=4,
                n_clusters_per_class=4,
                weights=[0.995],
                flip_y=0,
                random_state=0,
            )
        X, y = load(self.files(f"large/{name}.*")[0])
        return np.ascontiguousarray(X.to_numpy()), y

    def first_fold(self, name: str) -> tuple[np.ndarray, ...]:
        X, y = self.whole(name)
        train, test = next(folds(y))
        return X[train], y[train], X[test], y[test]


def load(path: Path) -> tuple[pl.DataFrame, np.ndarray]:
    """With two classes, the rarer is 1."""
    table = read_table(path)
    _, y, counts = np.unique(table[:, -1].to_numpy(), return_inverse=True, return_counts=True)
    return table[:, :-1], (y == counts.argmin()).astype(int) if len(counts) == 2 else y


def folds(y: np.ndarray, seed: int = 0) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    return StratifiedKFold(5, shuffle=True, random_state=seed).split(y, y)


def one_hot(X: pl.DataFrame) -> np.ndarray:
    """What the peers get on small tables: dummies for text, and medians for gaps."""
    text = [name for name, dtype in X.schema.items() if not dtype.is_numeric()]
    values = (X.to_dummies(text) if text else X).cast(pl.Float64).to_numpy()
    return np.where(np.isnan(values), np.nanmedian(values, axis=0), values)
