"""The two steps of a round of refined search on the sphere, for many points at once."""

import numpy as np

from streamdepth.depth.kernels.basics import Floats, dot
from streamdepth.jit.compiler import kernel


@kernel
def propose(centres: Floats, steps: Floats, trials: Floats) -> None:
    """Fill `trials` (points, steps, d) with unit vectors: each centre, moved by each step."""
    for q in range(len(centres)):
        for k in range(len(steps)):
            trial, along = trials[q, k], dot(steps[k], centres[q])
            for j in range(len(trial)):
                trial[j] = centres[q, j] * (1.0 - along) + steps[k, j]
            shrink = 1.0 / np.sqrt(dot(trial, trial))
            for j in range(len(trial)):
                trial[j] *= shrink


@kernel
def select(
    trials: Floats, depths: Floats, weights: Floats, centres: Floats, best: Floats, lowest: Floats
) -> None:
    """Record each point's best trial, and move its centre to a mean of trials weighted by rank."""
    count, d = trials.shape[1:]
    for q in range(len(centres)):
        centre = centres[q]
        for j in range(d):
            centre[j] = 0.0
        for k in range(count):
            rank = 0
            for other in range(count):
                tied = depths[q, other] == depths[q, k] and other < k
                rank += depths[q, other] < depths[q, k] or tied
            for j in range(d):
                centre[j] += weights[rank] * trials[q, k, j]
            if depths[q, k] < lowest[q]:
                lowest[q] = depths[q, k]
                for j in range(d):
                    best[q, j] = trials[q, k, j]
        shrink = 1.0 / np.sqrt(dot(centre, centre))
        for j in range(d):
            centre[j] *= shrink
