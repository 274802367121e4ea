"""Random numbers inside kernels."""

import numpy as np

from rarelearn.runtime.kernels import inner_kernel


@inner_kernel
def mix(key: int, position: int) -> np.uint64:
    """SplitMix64: random bits that depend on a key and a position, never on the thread."""
    bits = np.uint64(key) + np.uint64(position + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inner_kernel
def uniform(key: int, position: int) -> float:
    """A draw from [0, 1)."""
    return np.int64(mix(key, position) >> np.uint64(11)) * 2.0**-53
