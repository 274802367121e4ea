"""Particle swarm optimisation (Kennedy and Eberhart) over rates in [0, 1] and a mask of bits."""

from collections.abc import Callable

import numpy as np

from rarelearn.runtime.arrays import Bools, Floats, sigmoid
from rarelearn.runtime.threads import checkpoint

# Clerc and Kennedy's constriction values.
_INERTIA, _PULL = 0.7298, 1.49618
_MAX_RATE_SPEED, _MAX_BIT_SPEED = 0.5, 4.0


def swarm(
    fitness: Callable[[Floats, Bools], Floats],
    start: Floats,
    n_bits: int,
    lead: float,
    n_particles: int,
    n_iterations: int,
    rng: np.random.Generator,
) -> tuple[Floats, Bools, Floats]:
    """The rates, the mask, and the best fitness after each iteration.

    `fitness` takes a row per particle, and is at most 1. One particle starts at `start` with every
    bit set, and is kept unless another beats it by `lead`.
    """
    n_rates = len(start)
    is_bit = np.arange(n_rates + n_bits) >= n_rates
    limits = np.where(is_bit, _MAX_BIT_SPEED, _MAX_RATE_SPEED)
    # Bits start mostly set: dropping half the columns at once rarely helps.
    speeds = (
        rng.uniform(-1, 1, (n_particles, len(is_bit))) * np.where(is_bit, 1, 0.25) + 1.5 * is_bit
    )
    places = _move(rng.uniform(size=(n_particles, len(is_bit))), speeds, is_bit, rng)
    places[0] = first = np.r_[start, np.ones(n_bits)]
    own_best, own_scores, history = places.copy(), np.full(n_particles, -np.inf), []
    for iteration in range(n_iterations):
        checkpoint()
        scores = fitness(places[:, :n_rates], places[:, n_rates:] > 0)
        if iteration == 0:
            to_beat = scores[0] + lead
        better = scores > own_scores
        own_best[better], own_scores[better] = places[better], scores[better]
        best = own_best[own_scores.argmax()]
        history.append(own_scores.max())
        if to_beat >= 1:  # No fitness is above 1, so the start cannot lose.
            break
        to_own, to_best = _PULL * rng.random((2, *places.shape))
        speeds = _INERTIA * speeds + to_own * (own_best - places) + to_best * (best - places)
        speeds = speeds.clip(-limits, limits)
        places = _move(places, speeds, is_bit, rng)
    chosen = best if history[-1] > to_beat else first
    return chosen[:n_rates], chosen[n_rates:] > 0, np.array(history)


def _move(places: Floats, speeds: Floats, is_bit: Bools, rng: np.random.Generator) -> Floats:
    bits = rng.random(places.shape) < sigmoid(speeds)
    return np.where(is_bit, bits, (places + speeds).clip(0, 1))
