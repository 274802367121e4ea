"""The measures and the memory, against a slow and obvious twin."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from support import seeds

from rarelearn import InputError
from rarelearn.features.history import memory
from rarelearn.features.history.events import COMMON, RARE, UNKNOWN, Events
from rarelearn.features.history.history import History
from rarelearn.features.history.keys import NOBODY
from rarelearn.features.history.measures import EVENTS, LABELS, Measure

AMOUNT = 2
OF_LABELS = ("rate", "rare count", "since rare", "since common", "last label")
MEASURES = (
    *(Measure(name, (0,), EVENTS, window) for name in ("count", "since") for window in (2.0, 9.0)),
    *(Measure(name, (0, 1), EVENTS, 9.0) for name in ("count", "since")),
    *(Measure(name, (0,), AMOUNT, 5.0, 0.25) for name in ("mean", "ratio", "excess")),
    *(Measure(name, (1,), LABELS, 7.0) for name in OF_LABELS),
)


def draw_events(seed, n_rows=60, n_times=25):
    """With tied times, and gaps in the times, the keys, the amounts and the labels."""
    rng = np.random.default_rng(seed)
    times, amounts = rng.integers(n_times, size=n_rows) * 1.0, rng.integers(1, 40, (n_rows, 1)) / 4
    times[rng.random(n_rows) < 0.05] = amounts[rng.random(n_rows) < 0.1] = np.nan
    # Keys that share their low bits meet in the hash table.
    keys = rng.integers(5, size=(n_rows, 2)) << 20
    events = Events.unlabelled(times, rng.permutation(n_rows), keys, amounts)
    return events.labelled(rng.random(n_rows) < 0.3, rng.random(n_rows) < 0.8)


def slow_value(measure, events, row, gap):
    keys, now = events.keys[:, list(measure.entity)], events.times[row]
    if (keys[row] == NOBODY).any() or np.isnan(now):
        return np.nan
    now -= gap * (measure.source == LABELS)
    is_inside = (events.times < now) & (events.times >= now - measure.window)
    past = events.take(is_inside & (keys == keys[row]).all(axis=1))
    rare, common = past.times[past.labels == RARE], past.times[past.labels == COMMON]
    amounts, n_labelled = past.amounts[~np.isnan(past.amounts)], len(rare) + len(common)
    mean = amounts.mean() if len(amounts) else np.nan
    is_last_rare = max(rare, default=-1) >= max(common, default=-1)
    return {
        "count": len(past),
        "since": now - max(past.times, default=np.nan),
        "mean": mean,
        "ratio": events.amounts[row, 0] / mean,
        "excess": events.amounts[row, 0] - mean,
        "rate": len(rare) / n_labelled if n_labelled else np.nan,
        "rare count": len(rare),
        "since rare": now - max(rare, default=np.nan),
        "since common": now - max(common, default=np.nan),
        "last label": is_last_rare if n_labelled else np.nan,
    }[measure.statistic]


def slow_values(events, gap):
    return [[slow_value(one, events, row, gap) for one in MEASURES] for row in range(len(events))]


def unlabelled(events):
    return replace(events, labels=np.full(len(events), UNKNOWN, dtype=np.uint8))


@given(seeds, st.sampled_from([0.0, 3.0]))
def test_each_measure_is_its_definition(seed, gap):
    events = draw_events(seed)
    history = History(MEASURES, gap=gap, memory=memory.Memory.of(events))
    assert_allclose(history.values(events, 1), slow_values(events, gap), rtol=1e-6)


@given(seeds, st.integers(1, 30))
def test_any_batches_with_repeats_and_late_or_corrected_labels_make_one_memory(seed, n_batches):
    events, rng = draw_events(seed, n_times=9), np.random.default_rng(seed)
    wrong = events.labelled(rng.random(len(events)) < 0.5, events.labels != UNKNOWN)
    history = History(MEASURES)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(memory, "_TINY", 2)
        for version in (unlabelled(events), wrong, events, unlabelled(events)):
            for rows in np.array_split(rng.permutation(len(events)), n_batches):
                history = history.updated(version.take(rows))
            assert history.updated(version) is history
    assert_allclose(history.values(events, 1), slow_values(events, 0), rtol=1e-6)


def stream(times):
    keys, ids = np.ones((len(times), 2), dtype=np.int64), (1000 * times).astype(np.int64)
    return Events.unlabelled(times * 1.0, ids, keys, np.ones((len(times), 1)))


def test_memory_is_bounded_by_the_longest_window_and_loses_nothing_inside_it():
    history, sizes = History(MEASURES), []
    for start in range(200):
        history = history.updated(stream(start + np.arange(100) / 100))
        sizes.append(len(history.memory))
        count = history.values(stream(np.array([start + 1])), 1)[0, 1]
        assert count == 100 * min(start + 1, 9)
    assert max(sizes) < 1.4 * 900


def test_a_wrong_date_does_not_erase_the_memory():
    history, asked = History(MEASURES).updated(stream(np.arange(90) / 10)), stream(np.array([9]))
    later = history.updated(stream(np.array([500])))
    assert_array_equal(later.values(asked, 1), history.values(asked, 1))
    with pytest.raises(InputError, match="would erase the model's history"):
        history.updated(stream(np.arange(90) + 1e6))
