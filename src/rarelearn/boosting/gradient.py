"""The one gradient-boosting loop, on log loss. A plan says which rows each batch of trees sees."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rarelearn.boosting.rows import TRAINS, Draw, Rows, Sample
from rarelearn.runtime.arrays import Bools, Ints, Singles
from rarelearn.runtime.draws import mix
from rarelearn.runtime.kernels import inner_kernel, vector_kernel
from rarelearn.runtime.threads import checkpoint
from rarelearn.trees.ensemble import Trees
from rarelearn.trees.growing import Grower, grow_tree
from rarelearn.trees.histograms import Workspace
from rarelearn.trees.monotone import hold_directions

# Odds stay within float32 between these log-odds.
_MAX_LOGIT = 40.0
_FREE = np.zeros(0, dtype=np.int64)


@dataclass(frozen=True)
class Batch:
    draw: Draw
    n_trees: int
    learning_rate: float
    l2: float
    # Whether held-out rows train too, once they have served their purpose.
    trains_on_held: bool = False
    # Scale each tree by one Newton step, with leaves that are mean gradients.
    one_step_per_tree: bool = False
    # By tree and drawn row, how often it counts. None counts each once in every tree.
    repeats: Singles | None = None


class Plan(Protocol):
    start: float

    def next_batch(self) -> Batch | None:
        """None ends the fit."""

    def observe(self, sample: Sample, before: Singles, after: Singles) -> bool:
        """See the sample's odds before and after the batch, and say whether to keep its trees."""


def boost(rows: Rows, plan: Plan, grower: Grower, seed: int, directions: Ints = _FREE) -> Trees:
    """`directions` has 1 or -1 for each feature that scores may only rise or fall with, else 0."""
    batches = [Trees.blank(0, grower.settings.depth)]
    while batch := plan.next_batch():
        checkpoint()
        sample = rows.refresh(batches[-1], batch.draw)
        before = np.exp((sample.scores + np.float32(plan.start)).clip(-_MAX_LOGIT, _MAX_LOGIT))
        odds = before.copy()
        weight = sample.weight if batch.trains_on_held else sample.weight * (sample.roles == TRAINS)
        trees = Trees.blank(batch.n_trees, grower.settings.depth)
        _grow_batch(
            grower.workspace(sample.bins, batch.l2),
            sample.y,
            weight[None] if batch.repeats is None else weight * batch.repeats,
            odds,
            float(batch.learning_rate),
            batch.one_step_per_tree,
            seed * 1_000_003 + len(batches),
            directions,
            trees,
        )
        batches.append(trees if plan.observe(sample, before, odds) else batches[0])
    return Trees.join(batches)


@vector_kernel
def _grow_batch(
    space: Workspace,
    y: Bools,
    weights: Singles,
    odds: Singles,
    learning_rate: float,
    one_step_per_tree: bool,
    key: int,
    directions: Ints,
    trees: Trees,
) -> None:
    """Rows carry odds, not scores, so a tree costs an exponential per leaf instead of per row."""
    gradients, hessians = np.empty_like(odds), np.empty_like(odds)
    factors = np.empty(trees.leaves.shape[1], dtype=np.float32)
    leaf_of, one = space.leaf_of, np.float32(1)
    for tree in range(len(trees.leaves)):
        weight = weights[tree % len(weights)]
        for row in range(len(odds)):
            common = one / (one + odds[row])
            rare = odds[row] * common
            gradients[row] = weight[row] * (common if y[row] else -rare)
            hessians[row] = weight[row] * rare * common
        curvature = weight if one_step_per_tree else hessians
        grow_tree(space, gradients, curvature, np.int64(mix(key, tree)), trees, tree)
        if len(directions):
            hold_directions(trees, tree, directions, leaf_of, curvature)
        leaves, step = trees.leaves[tree], learning_rate
        if one_step_per_tree:
            step *= _newton_step(leaves, leaf_of, gradients, hessians)
        for leaf in range(len(leaves)):
            leaves[leaf] *= step
            factors[leaf] = np.exp(leaves[leaf])
        for row in range(len(odds)):
            moved = odds[row] * factors[leaf_of[row]]
            odds[row] = min(max(moved, np.float32(1e-18)), np.float32(1e18))


@inner_kernel
def _newton_step(
    leaves: Singles, leaf_of: np.ndarray, gradients: Singles, hessians: Singles
) -> float:
    slope, curvature = 0.0, 1e-12
    for row in range(len(leaf_of)):
        value = leaves[leaf_of[row]]
        slope += value * gradients[row]
        curvature += value * value * hessians[row]
    return slope / curvature
