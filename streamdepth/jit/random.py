"""Random numbers with no generator to store: a hash of the seed and a count."""

import numpy as np

from streamdepth.jit.compiler import kernel


@kernel(_nrt=False)
def uniform(seed: int, count: int) -> float:
    """A number in [0, 1), from the SplitMix64 mixing function."""
    bits = (np.uint64(count) + (np.uint64(seed) << np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53
