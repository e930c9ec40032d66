"""Outlyingness along one direction: asymmetric projection depth, with a scale taken from the tail.

On each side of the centre, the *edge* is the distance that one stretch in twenty passes, and there
the outlyingness is 1. Beyond, it grows by 1 for each *tail* length, which is short where the
stretches' peaks lie close together and long where they scatter.
"""

import math
from typing import Any

import numpy as np

from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.elementwise import at_least, at_most, if_less, known_or, magnitude, square_root
from streamdepth.jit.lanes import LANES, largest, load, spread, store, total
from streamdepth.series.kernels.window import GROUPS
from streamdepth.series.tuning import (
    COMPRESSION,
    EDGE_SHARE,
    FOOT_SHARE,
    STRETCH_ROWS,
    STRETCHES,
    TAIL_BY_EDGE,
    TAIL_BY_EXCESS,
    TAIL_CLIP,
)

# A table of edges has these rows, and a lane for each view.
CENTRE, BELOW, ABOVE, TAIL_BELOW, TAIL_ABOVE = range(5)
EDGE_TABLE = (5, LANES)
FEWEST_STRETCHES = 3
SCRATCH_SHAPE = (5, STRETCHES)


@kernel(_nrt=False, forceinline=True)
def outlyingness(edges: Any, deviation: Any, size: Any) -> Any:
    """In each view, for a distance `size` on the side of `deviation`."""
    edge = if_less(deviation, 0.0, load(edges, BELOW), load(edges, ABOVE))
    tail = if_less(deviation, 0.0, load(edges, TAIL_BELOW), load(edges, TAIL_ABOVE))
    share = if_less(size, edge, size, size - edge) / if_less(size, edge, edge, tail)
    beyond = (square_root(1.0 + COMPRESSION * share) - 1.0) * (2 / COMPRESSION)
    return at_least(if_less(size, edge, share, 1.0 + beyond), 0.0)


@kernel(_nrt=False, forceinline=True)
def reach(edges: Any, view: int, side: int, height: float) -> float:
    """The distance on a side, BELOW or ABOVE, at which the outlyingness is `height`."""
    beyond = max(height - 1, 0.0)
    return edges[side, view] + (beyond + COMPRESSION * beyond * beyond / 4) * edges[side + 2, view]


@kernel(_nrt=False)
def fit(edges: Any, view: int, signal: Array, weights: Array, floor: float, scratch: Array) -> int:
    """Set a view's edges from its signal. Returns the stretches used, or 0 if they are too few."""
    lows, highs, samples, shares = scratch[0], scratch[1], scratch[2], scratch[3]
    counts = weighed = movements = spread(np.float32(0))
    for group in range(GROUPS):
        lowest, highest = spread(np.float32(np.inf)), spread(np.float32(-np.inf))
        for row in range(STRETCH_ROWS):
            values = load(signal, row * GROUPS + group)
            lowest, highest = at_most(values, lowest), at_least(values, highest)
        share = if_less(highest, lowest, 0.0, load(weights, group))
        sample = load(signal, (5 * group + 2) * GROUPS + group)
        store(lows, group, lowest * -1.0)
        store(highs, group, highest)
        store(samples, group, known_or(sample, lowest if group % 2 else highest))
        store(shares, group, share)
        counts, weighed = counts + if_less(0.0, share, 1.0, 0.0), weighed + share
        movements = movements + if_less(0.0, share, highest - lowest, 0.0)
    stretches = total(weighed)
    if stretches < FEWEST_STRETCHES:
        return 0
    _rank(samples, shares, scratch[4])
    centre = edges[CENTRE, view] = _passed_by(stretches / 2, samples, shares, scratch[4])
    movement = total(movements) / total(counts)
    for side in (BELOW, ABOVE):
        peaks, offset = (highs, centre) if side == ABOVE else (lows, -centre)
        edge, tail = _side(peaks, shares, scratch[4], offset, stretches)
        # A signal that hardly moves within a stretch has shown the window little of what it can do.
        tail *= math.sqrt(max(edge / (2 * movement + 2 * floor), 1.0))
        edges[side, view], edges[side + 2, view] = edge + floor, tail + floor / 2
    return int(total(counts))


@kernel(_nrt=False)
def body(scratch: Array, centre: float) -> float:
    """After `fit`: the distance from the centre within which half of the stretches stay."""
    reaches, shares, stretches = scratch[2], scratch[3], 0.0
    for slot in range(STRETCHES):
        reaches[slot] = max(scratch[0, slot] + centre, scratch[1, slot] - centre)
        stretches += shares[slot]
    _rank(reaches, shares, scratch[4])
    return _passed_by(stretches / 2, reaches, shares, scratch[4])


@kernel(_nrt=False)
def _rank(values: Array, shares: Array, ranks: Array) -> None:
    """For each stretch, the weight of those with higher values. Counting beats sorting."""
    for group in range(GROUPS):
        own = load(values, group)
        even = odd = spread(np.float32(0))  # Two sums do not wait for each other.
        for slot in range(0, STRETCHES, 2):
            even = even + if_less(own, values[slot], shares[slot], 0.0)
            odd = odd + if_less(own, values[slot + 1], shares[slot + 1], 0.0)
        store(ranks, group, even + odd)


@kernel(_nrt=False)
def _passed_by(rank: float, values: Array, shares: Array, ranks: Array) -> float:
    """The value that stretches of this weight reach or pass."""
    lowest = spread(np.float32(np.inf))
    for group in range(GROUPS):
        candidates = if_less(load(ranks, group), rank, load(values, group), np.inf)
        lowest = at_most(if_less(0.0, load(shares, group), candidates, np.inf), lowest)
    return np.float64(-largest(lowest * -1.0))


@kernel(_nrt=False)
def _side(
    peaks: Array, shares: Array, ranks: Array, centre: float, stretches: float
) -> tuple[float, float]:
    # A lone burst touches two stretches, and must not set the edge even in a young window.
    edge_rank = max(stretches * EDGE_SHARE, min(FEWEST_STRETCHES - 0.5, stretches / 4))
    _rank(peaks, shares, ranks)
    edge = max(_passed_by(edge_rank, peaks, shares, ranks) - centre, 0.0)
    foot = max(_passed_by(max(stretches * FOOT_SHARE, 2 * edge_rank), peaks, shares, ranks), centre)
    excess = counted = spread(np.float32(0))
    for group in range(GROUPS):  # The start of an incident may count for the edge, but not here.
        share = if_less(load(shares, group), 1.0, 0.0, 1.0)
        beyond = at_least(at_most(load(peaks, group), centre + TAIL_CLIP * edge) - foot, 0.0)
        excess, counted = excess + beyond * share, counted + if_less(0.0, beyond, share, 0.0)
    tail = TAIL_BY_EXCESS * total(excess) / max(total(counted), 1.0) + TAIL_BY_EDGE * edge
    return edge, tail


@kernel(_nrt=False, forceinline=True)
def in_edges(deviation: Any, below: Any, above: Any) -> Any:
    """The distance from the centre, as a multiple of the edge on its side."""
    return magnitude(deviation) / if_less(deviation, 0.0, below, above)
