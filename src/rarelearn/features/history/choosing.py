"""Which history a pilot wants, if any. A model that keeps none is simpler to run."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rarelearn.features import ranking
from rarelearn.features.derivation import Derivation
from rarelearn.features.history.measures import EVENTS, LABELS, Measure
from rarelearn.features.pilot import Errors, Pilot

# In standard errors: what history must gain in all, and what each further pass must.
_CLEAR_GAIN, _LEAST_GAIN = 2.5, 1.0
_MOST_PASSES, _MOST_HITS = 3, 8


def choose_history(
    pilot: Pilot,
    stateless: Derivation,
    errors: Errors,
    candidates: Mapping[int, Measure],
    rng: np.random.Generator,
) -> tuple[Derivation, Errors]:
    """`candidates` are by their column in the pilot's rows."""
    best, best_errors, waiting = stateless, errors, dict(candidates)
    for _ in range(_MOST_PASSES):
        columns = list(waiting)
        hits = ranking.best_splits(
            pilot.X[:, columns].T, ranking.alone(len(columns)), best_errors, rng, _MOST_HITS
        )
        # The measures of one family say little apart, and a mean or a rate says little without
        # its count. So they come together.
        for family in dict.fromkeys(_family(waiting[columns[at]]) for at in hits):
            wanted = (family, (family[0], EVENTS))
            joining = [at for at, one in candidates.items() if _family(one) in wanted]
            trial = replace(best, kept=np.union1d(best.kept, joining))
            if family[1] == LABELS:
                # A category's rate counts later labels too, and would crowd out the earlier ones.
                trial = trial.without(family[0])
            trial_errors = pilot.errors(trial)
            if trial_errors.gain_over(best_errors) > _LEAST_GAIN:
                best, best_errors = trial, trial_errors
            waiting = {at: one for at, one in waiting.items() if _family(one) != family}
    if best is stateless or best_errors.gain_over(errors) < _CLEAR_GAIN:
        return stateless, errors
    bare = replace(best, kept=np.setdiff1d(best.kept, list(candidates)))
    if len(bare.kept) and bare.width < stateless.width:
        bare_errors = pilot.errors(bare)
        if best_errors.gain_over(bare_errors) < _CLEAR_GAIN:
            return bare, bare_errors
    return best, best_errors


def _family(measure: Measure) -> tuple[tuple[int, ...], int]:
    return measure.entity, measure.source
