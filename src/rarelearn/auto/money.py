"""What decisions cost, beside flagging nothing."""

import numpy as np

from rarelearn.runtime.arrays import Floats, Ints
from rarelearn.validation.intervals import Estimate, estimate_total
from rarelearn.validation.scores import Outcomes

MONEY_NAMES = {"cost": "With the model", "cost_without_model": "With no model", "saving": "Saving"}


def estimate_money(outcomes: Outcomes, costs: Floats, decisions: Ints) -> dict[str, Estimate]:
    """Totals over the rows. `costs` has each row's, by the class that it might be given."""
    sizes = np.bincount(outcomes.y, outcomes.weight, outcomes.n_classes)
    sizes[outcomes.positive] = -1
    paid, unaided = costs[np.arange(len(costs)), decisions], costs[:, sizes.argmax()]
    totals = (estimate_total(outcomes, values) for values in (paid, unaided, unaided - paid))
    return dict(zip(MONEY_NAMES, totals, strict=True))
