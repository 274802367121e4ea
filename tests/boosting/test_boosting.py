from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit
from support import as_task, blobs, seeds

from rarelearn.boosting import adaptive, gradient
from rarelearn.boosting.defaults import Census
from rarelearn.boosting.importance import ImportanceDraw, level_for
from rarelearn.boosting.rows import LocalRows, Shard, make_shards
from rarelearn.boosting.schedule import ImportancePlan
from rarelearn.trees.binning import fit_features
from rarelearn.trees.growing import Grower, TreeSettings


class Scripted:
    """A learner that votes as it is told, and remembers what it was given."""

    def __init__(self, votes):
        self.votes, self.seen = iter(np.array(votes) > 0), []

    def train(self, rows, weights):
        self.seen.append((rows, weights.copy()))
        return next(self.votes)


def run(votes, y, rule):
    learner = Scripted(votes)
    y = np.array(y, dtype=bool)
    return *adaptive.boost(
        learner, y, np.ones(len(y)), rule, len(votes), np.random.default_rng(0)
    ), learner.seen


def test_adaboost_by_hand():
    alphas, errors, seen = run(
        [[1, 1, -1, -1], [1, -1, 1, -1]], [1, 0, 0, 0], adaptive.Rule(balanced=False)
    )
    assert_allclose(seen[1][1], [1 / 6, 1 / 2, 1 / 6, 1 / 6], rtol=1e-6)
    assert_allclose([*errors, *alphas], [1 / 4, 1 / 6, np.log(3) / 2, np.log(5) / 2], rtol=1e-6)


@given(
    seeds,
    st.sampled_from([None, adaptive.UNIFORM, adaptive.BY_WEIGHT, adaptive.HEAVIEST]),
    st.booleans(),
)
def test_the_loop_matches_a_literal_one(seed, pick, has_costs):
    rng, y = np.random.default_rng(seed), np.where(np.arange(200) < 40, 1, -1)
    votes, cost = y * rng.choice([1, -1], (4, 200), p=[0.85, 0.15]), rng.uniform(0.25, 1, 200)
    alphas, _, seen = run(
        votes, y > 0, adaptive.Rule(True, pick, pick, cost if has_costs else None)
    )
    D = np.where(y > 0, 0.5 / 40, 0.5 / 160)
    for vote, alpha, (rows, weights) in zip(votes, alphas, seen, strict=True):
        if pick is None:
            assert_allclose(weights, D, rtol=1e-5)
        else:
            assert (rows[:40].tolist(), len(set(rows[40:]))) == (list(range(40)), 40)
            shares = np.ones(40) if pick is adaptive.BY_WEIGHT else D[rows[40:]]
            assert_allclose(weights, np.r_[D[:40], shares / shares.sum() * D[40:].sum()], rtol=1e-5)
            assert pick is not adaptive.HEAVIEST or shares.min() >= np.sort(D[40:])[-40] * (
                1 - 1e-5
            )
        error = D[vote != y].sum()
        assert alpha == pytest.approx(np.log((1 - error) / error) / 2, rel=1e-4)
        D = D * np.exp(-alpha * y * vote * (0.5 - 0.5 * y * vote * cost if has_costs else 1))
        D /= D.sum()


def test_a_round_worse_than_chance_counts_but_only_stops_a_fixed_rule():
    votes, y = [[-1, 1, 1, 1], [1, -1, -1, -1]], [1, 0, 0, 0]
    random_rule = adaptive.Rule(first=adaptive.UNIFORM, later=adaptive.UNIFORM)
    assert_allclose(run(votes, y, random_rule)[0], [0, np.log(1e6 - 1) / 2])
    assert run(votes, y, adaptive.Rule())[0].tolist() == [0]


def test_a_weighted_draw_follows_its_chances():
    rng = np.random.default_rng(0)
    drawn = [adaptive.draw_by(np.array([0.1, 0.0, 0.6, 0.3]), 1, rng)[0] for _ in range(4000)]
    assert_allclose(np.bincount(drawn) / 4000, [0.1, 0, 0.6, 0.3], atol=0.025)


def test_importance_draws_are_unbiased_and_keep_the_hard_rows():
    rng = np.random.default_rng(0)
    scores, y = rng.normal(-5, 2, 50_000).astype(np.float32), rng.random(50_000) < 0.01
    shard = Shard((0, 0), np.zeros((1, 50_000), np.uint8), y, np.zeros_like(y), None, scores)
    level = level_for(5000, -7.0, np.where(y, -scores, scores), np.ones(50_000))
    gradients = (y - expit(scores)) * ~y
    draws = [ImportanceDraw(level, -7.0, 0.0, key)(shard) for key in range(200)]
    assert np.mean([len(rows) for rows, _ in draws]) == pytest.approx(5000, rel=0.05)
    assert np.mean([counts.sum() for _, counts in draws]) == pytest.approx(50_000, rel=0.01)
    assert np.mean([gradients[rows] @ counts for rows, counts in draws]) == pytest.approx(
        gradients.sum(), rel=0.005
    )
    assert set(np.flatnonzero(y & (scores < -1))) <= set(draws[0][0])


@pytest.mark.parametrize(("n_rows", "n_rare"), [(4 * 10**7, 40_000), (10**9, 10**6), (10**9, 1000)])
def test_a_huge_tables_sample_is_not_swamped_by_easy_rows(n_rows, n_rare):
    census = Census(n_rows, n_rare, np.log(n_rare / n_rows))
    draw = ImportancePlan(census, 100, 0.1, False, 0).next_batch().draw
    y = np.arange(65_536) % 2 == 0
    shard = Shard((0, 0), None, y, None, None, np.zeros(len(y), dtype=np.float32))
    rows, counts = draw(shard)
    drawn_rare, drawn_common = n_rare / counts[y[rows]][0], n_rows / counts[~y[rows]][0]
    assert drawn_rare + drawn_common == pytest.approx(census.sample_size, rel=0.1)
    assert drawn_rare >= 1000


@given(st.integers(10, 10**6), st.integers(2, 1000))
def test_a_longer_table_draws_more_rows_but_never_a_larger_share(n_rare, rows_per_rare):
    short, long = (Census(n_rare * rows_per_rare * times, n_rare, 0.0) for times in (1, 3))
    assert short.sample_size <= long.sample_size <= 3 * short.sample_size + 1e-6


@pytest.mark.parametrize("one_step", [False, True])
def test_gradient_boosting_matches_literal_newton_steps(one_step):
    task, folds = as_task(*blobs()), np.ones(300, dtype=np.uint8)
    features = fit_features(task, 16, folds)
    shards = make_shards(features.binning, task.X, task.y, folds, None, 1, shard_rows=100)

    def every_row(shard):
        return np.arange(100), np.ones(100, dtype=np.float32)

    repeats = np.random.default_rng(0).integers(3, size=(2, 300)).astype(np.float32)
    batch = gradient.Batch(every_row, 2, 0.5, 1.0, one_step_per_tree=one_step, repeats=repeats)
    batches = iter([batch] * 3)
    plan = SimpleNamespace(start=0, next_batch=lambda: next(batches, None), observe=lambda *_: True)
    trees = gradient.boost(LocalRows(shards, 2), plan, Grower(features, TreeSettings(1)), 0)
    bins, scores = features.binning.transform(task.X, 1), np.zeros(300)
    assert len(trees.leaves) == 6
    for feature, high, leaves, counts in zip(
        trees.features[:, 0], trees.high[:, 0], trees.leaves, [*repeats] * 3, strict=True
    ):
        side, p = 1 * (bins[feature] <= high), expit(scores)
        g, h = counts * (task.y - p), counts * p * (1 - p)
        values = np.bincount(side, g) / (np.bincount(side, counts if one_step else h) + 1)
        values *= 0.5 * (values[side] @ g / (values[side] ** 2 @ h) if one_step else 1)
        assert_allclose(leaves, values, atol=1e-4)
        scores += values[side]
