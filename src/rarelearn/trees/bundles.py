"""Yes/no features share a byte while trees grow, so one histogram serves up to six of them."""

from typing import NamedTuple

import numpy as np

from rarelearn.runtime.arrays import Bools, Bytes, Ints
from rarelearn.runtime.kernels import kernel
from rarelearn.trees.binning import Features

_WIDTH = 6
# The bin that sets a flag's bit.
RAISED = 2


class Bundles(NamedTuple):
    """A bundle is one ordinary feature, or several flags with flag k in bit k."""

    members: Ints
    # 0 for an ordinary feature.
    n_flags: Ints
    n_bins: Ints
    isolates: Bools


def plan_bundles(features: Features) -> Bundles:
    plain, flags = np.flatnonzero(~features.is_flag), np.flatnonzero(features.is_flag)
    n_shared = -(-len(flags) // _WIDTH)
    members = np.full((len(plain) + n_shared, _WIDTH), -1)
    members[: len(plain), 0] = plain
    members[len(plain) :].flat[: len(flags)] = flags
    first = members[:, 0]
    n_flags = (members >= 0).sum(axis=1) * features.is_flag[first]
    n_bins = np.where(n_flags > 0, 1 << n_flags, features.n_bins[first])
    return Bundles(members, n_flags, n_bins, features.isolates[first])


def bundle(bins: Bytes, bundles: Bundles) -> Bytes:
    return _bundle(bins, bundles.members, bundles.n_flags) if bundles.n_flags.any() else bins


@kernel
def _bundle(bins: Bytes, members: Ints, n_flags: Ints) -> Bytes:
    codes = np.zeros((len(members), bins.shape[1]), dtype=np.uint8)
    for at in range(len(members)):
        target = codes[at]
        for flag in range(max(1, n_flags[at])):
            source, bit = bins[members[at, flag]], np.uint8(1 << flag)
            if n_flags[at]:
                for row in range(len(target)):
                    target[row] |= bit if source[row] == RAISED else np.uint8(0)
            else:
                for row in range(len(target)):
                    target[row] = source[row]
    return codes
