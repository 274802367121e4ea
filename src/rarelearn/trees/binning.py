"""Columns to bytes. Bin 0 holds the gaps; the other bins are in order of value."""

from dataclasses import dataclass, replace

import numpy as np

from rarelearn.runtime.arrays import Array, Bools, Bytes, Floats, Int32s, Ints, Matrix, flat_view
from rarelearn.runtime.errors import require
from rarelearn.runtime.kernels import kernel
from rarelearn.runtime.threads import map_blocks, thread_map
from rarelearn.task import Task
from rarelearn.trees.categories import N_FOLDS, category_rates, is_well_known, slots_of

MAX_BINS = 255
# Edges are placed on this many rows of each class, so the rare class gets half of them.
_EDGE_ROWS_PER_CLASS = 4096
# A category is frequent with this many of those rows, and this share of them.
_FREQUENT_ROWS, _FREQUENT_SHARE, _MOST_FREQUENT = 50, 0.015, 40
_COLUMNS_PER_JOB = 16
_BLOCK_CELLS = 1 << 19
_NO_FOLDS = np.zeros(0, dtype=np.uint8)


@dataclass(frozen=True)
class Binning:
    """One entry per feature, which is a column that trees may split on."""

    columns: Int32s
    # A number's bin is 1 plus the count of its edges below it. Rows are padded with infinity to a
    # power of two, with at least one pad, so that the search needs no bounds.
    edges: Floats
    # A category's bins, by fold and slot, lie between its start and the next. Numbers have none.
    starts: Ints
    category_bins: Bytes

    def transform(
        self, X: Matrix, n_threads: int, folds: Bytes = _NO_FOLDS, rows: slice = slice(None)
    ) -> Bytes:
        """Features by rows. Training rows bring their category `folds`."""
        first, last, _ = rows.indices(len(X))
        bins = np.empty((len(self.columns), last - first), dtype=np.uint8)
        arrays = *flat_view(X), self.columns, self.edges, self.starts, self.category_bins, folds
        map_blocks(
            lambda start, stop: _bin_rows(*arrays, first + start, bins, start, stop),
            last - first,
            max(256, _BLOCK_CELLS // len(self.columns)),
            n_threads,
        )
        return bins

    def select(self, features: Array) -> "Binning":
        """Only these features."""
        tables = [self.category_bins[:, self.starts[at] : self.starts[at + 1]] for at in features]
        return _assemble(self.columns[features], self.edges[features], tables)

    def for_new_rows(self) -> "Binning":
        return replace(self, category_bins=self.category_bins[:1].copy())

    def check(self, n_categories: Ints) -> None:
        n_features = self.columns.size
        require(self.columns.ndim == 1 and n_features, "its binning has no columns")
        inside = self.columns.min() >= 0 and self.columns.max() < len(n_categories)
        require(inside, "its binning names a column that is not there")
        require(self.edges.ndim == 2 and len(self.edges) == n_features, "its edges are misshapen")
        width = self.edges.shape[1]
        require(width <= 256 and width.bit_count() == 1, "its edges are misshapen")
        require(np.isposinf(self.edges[:, -1]).all(), "its edges are not padded")
        slots = n_categories[self.columns] + (n_categories[self.columns] > 0)
        matched = np.array_equal(self.starts, np.r_[0, slots.cumsum()])
        matched &= self.category_bins.shape == (1, slots.sum())
        require(matched, "its category bins do not match its columns")


@dataclass(frozen=True)
class Features:
    """A fitted binning, with what growing needs to know of each feature."""

    binning: Binning
    # Bin 0 included.
    n_bins: Ints
    # True where every category has a bin of its own, which a split may single out.
    isolates: Bools
    # True for two values and no gaps.
    is_flag: Bools

    def select(self, features: Array) -> "Features":
        kept = self.n_bins[features], self.isolates[features], self.is_flag[features]
        return Features(self.binning.select(features), *kept)


def fit_features(
    task: Task,
    max_bins: int,
    folds: Bytes,
    per_class: int = _EDGE_ROWS_PER_CLASS,
    singles_out: bool = False,
) -> Features:
    """Place up to `max_bins` bins per column. Rows of fold 0 take no part.

    With `singles_out`, a column of many categories gets a second feature, for the frequent ones.
    """
    sample = _edge_rows(task, folds, per_class)
    n_columns = task.X.shape[1]
    edges = np.full((n_columns, 1 << (max_bins - 1).bit_length()), np.inf)
    sampled = task.X[sample]

    def place(start: int, stop: int) -> None:
        values = np.array(sampled[:, start:stop].T, dtype=np.float64, order="C")
        values.sort(axis=1)
        _place_edges(values, max_bins, edges[start:stop])

    map_blocks(place, n_columns, _COLUMNS_PER_JOB, task.n_threads)
    tables = [np.zeros((N_FOLDS + 1, 0), dtype=np.uint8)] * n_columns
    categorical = np.flatnonzero(task.n_categories)
    weight = task.weights() if len(categorical) else np.zeros(0)

    def rank(column: int) -> None:
        rates = category_rates(task.X[:, column], task.n_categories[column], task.y, weight, folds)
        seen = np.sort(rates[folds[sample], slots_of(sampled[:, column])])
        edges[column] = np.inf
        _place_edges(seen[None], max_bins, edges[column : column + 1])
        tables[column] = (1 + np.searchsorted(edges[column], rates)).astype(np.uint8)

    thread_map(
        rank, categorical.tolist(), task.n_threads if len(task.y) > _EDGE_ROWS_PER_CLASS else 1
    )
    n_bins = np.isfinite(edges).sum(axis=1) + 2
    gaps = np.isnan(sampled)
    varies = (n_bins > 2) | (gaps.any(axis=0) & ~gaps.all(axis=0) & (task.n_categories == 0))
    kept = np.flatnonzero(varies) if varies.any() else np.zeros(1, dtype=np.int64)
    n_rare = task.n_rare
    isolates = [2 < n < max_bins and is_well_known(n, n_rare) for n in task.n_categories[kept]]
    binning = _assemble(kept, edges[kept], [tables[column] for column in kept])
    is_flag = (n_bins == 3) & (~gaps.any(axis=0) | (task.n_categories > 0))
    features = Features(binning, n_bins[kept], np.array(isolates), is_flag[kept])
    lumped = np.setdiff1d(np.flatnonzero(task.n_categories > 2), kept[features.isolates])
    for column in lumped.tolist() if singles_out else ():
        features = _with_frequent(
            features, column, sampled[:, column], task.n_categories[column], max_bins
        )
    return features


def _with_frequent(
    features: Features, column: int, codes: Array, n_categories: int, max_bins: int
) -> Features:
    """A bin for each frequent category. Two of one rare rate may differ in what else matters."""
    counts = np.bincount(slots_of(codes), minlength=n_categories + 1)
    frequent = np.argsort(-counts, kind="stable")[: min(max_bins - 1, _MOST_FREQUENT)]
    frequent = frequent[counts[frequent] >= max(_FREQUENT_ROWS, _FREQUENT_SHARE * len(codes))]
    if len(frequent) < 3:
        return features
    table = np.ones((N_FOLDS + 1, n_categories + 1), dtype=np.uint8)
    table[:, frequent] = 2 + np.arange(len(frequent))
    old = features.binning
    binning = Binning(
        np.append(old.columns, np.int32(column)),
        np.vstack([old.edges, np.full(old.edges.shape[1], np.inf)]),
        np.append(old.starts, old.starts[-1] + table.shape[1]),
        np.hstack([old.category_bins, table]),
    )
    known = (
        (features.n_bins, len(frequent) + 2),
        (features.isolates, True),
        (features.is_flag, False),
    )
    return Features(binning, *(np.append(*pair) for pair in known))


def _assemble(columns: Array, edges: Floats, tables: list[Bytes]) -> Binning:
    starts = np.cumsum([0, *(table.shape[1] for table in tables)], dtype=np.int64)
    joined = np.ascontiguousarray(np.concatenate(tables, axis=1))
    return Binning(columns.astype(np.int32), edges, starts, joined)


def _edge_rows(task: Task, folds: Bytes, per_class: int) -> Ints:
    rng = task.rng("bin edges")
    n_rows = len(task.y)
    rare = np.flatnonzero(task.y)
    if len(rare) > per_class:
        rare = rng.choice(rare, per_class, replace=False, shuffle=False)
    others = rng.choice(n_rows, min(n_rows, per_class), replace=False, shuffle=False)
    rows = np.sort(np.concatenate([rare, others[~task.y[others]]]))
    return rows[folds[rows] > 0]


@kernel
def _place_edges(values: Floats, max_bins: int, edges: Floats) -> None:
    """Bins of equal counts over each sorted row of values. A repeated value is never cut."""
    for column in range(len(values)):
        row = values[column]
        present, distinct = 0, 0
        while present < len(row) and not np.isnan(row[present]):
            distinct += present == 0 or row[present] != row[present - 1]
            present += 1
        n_edges, bin_start = 0, 0
        for at in range(1, present):
            if row[at] == row[at - 1]:
                continue
            distinct -= 1
            bins_left = max_bins - n_edges
            full = (at - bin_start) * bins_left >= present - bin_start
            if bins_left > 1 and (full or distinct < bins_left):
                middle = row[at - 1] / 2 + row[at] / 2
                edges[column, n_edges] = middle if middle < row[at] else row[at - 1]
                n_edges += 1
                bin_start = at


@kernel
def _bin_rows(
    cells: Array,
    row_step: int,
    column_step: int,
    columns: Int32s,
    edges: Floats,
    starts: Ints,
    category_bins: Bytes,
    folds: Bytes,
    first_row: int,
    bins: Bytes,
    start: int,
    stop: int,
) -> None:
    # Unsigned indices spare each access a test for negative ones.
    index = np.uint64
    chunk = 512
    values = np.empty(chunk)
    below = np.empty(chunk, dtype=np.uint64)
    for at in range(start, stop, chunk):
        size = min(chunk, stop - at)
        row = first_row + at - start
        for feature in range(len(columns)):
            offset = row * row_step + columns[feature] * column_step
            for i in range(size):
                values[i] = cells[index(offset + i * row_step)]
            out = bins[feature, at : at + size]
            n_slots = starts[feature + 1] - starts[feature]
            if n_slots:
                for i in range(size):
                    slot = int(values[i]) + 1 if 0 <= values[i] < n_slots - 1 else 0
                    fold = folds[row + i] if len(folds) else 0
                    out[i] = category_bins[index(fold), index(starts[feature] + slot)]
                continue
            cuts = edges[feature]
            step = len(cuts) // 2
            while step > 1 and cuts[step - 1] == np.inf:
                step //= 2
            middle = cuts[step - 1]
            for i in range(size):
                below[i] = step if values[i] > middle else 0
            # One halving at a time for all the rows, so that no row waits on its previous load.
            while step > 1:
                step //= 2
                for i in range(size):
                    passed = values[i] > cuts[below[i] + index(step - 1)]
                    below[i] += index(step) * index(passed)
            for i in range(size):
                out[i] = 0 if np.isnan(values[i]) else np.uint8(below[i] + index(1))
