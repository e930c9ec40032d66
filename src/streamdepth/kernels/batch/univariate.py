"""Projection and halfspace depth along directions, from sorted projections of the data.

Each rule takes `lines` (directions, rows), sorted along the rows, and `values` (directions,
points), and overwrites the values with their depths. `bounds` is empty, or holds for each point a
depth above which the answer does not matter; only the costly rules of `weighted` make use of it.
"""

import numpy as np

from streamdepth.kernels.batch.basics import Floats, Ints, count_below
from streamdepth.kernels.jit import kernel

# A scale under FLAT times the noise is zero. Over such a scale, so is a gap under ON_FLAT times it.
FLAT = 16.0
ON_FLAT = 4096.0


@kernel
def middle(ascending: Floats) -> float:
    n = len(ascending)
    return 0.5 * (ascending[(n - 1) // 2] + ascending[n // 2])


@kernel
def _nearest(line: Floats, centre: float, count: int) -> float:
    """The radius round `centre` that holds `count` values."""
    low, high = 0, len(line) - count
    while low < high:
        start = (low + high) // 2
        if centre - line[start] > line[start + count] - centre:
            low = start + 1
        else:
            high = start
    return max(centre - line[low], line[low + count - 1] - centre)


@kernel
def deviation(line: Floats, centre: float) -> float:
    """The median absolute deviation of sorted values, in O(log n)."""
    n = len(line)
    return 0.5 * (_nearest(line, centre, (n + 1) // 2) + _nearest(line, centre, n // 2 + 1))


@kernel
def ratio_depth(gap: float, scale: float, noise: float) -> float:
    """1 / (1 + gap / scale), where 0 / 0 is 0."""
    if scale > FLAT * noise:
        return scale / (scale + gap)
    return 1.0 if gap <= ON_FLAT * noise else 0.0


@kernel
def projection_rule(lines: Floats, values: Floats, noise: float, bounds: Floats) -> None:
    for k in range(len(lines)):
        centre = middle(lines[k])
        scale, row = deviation(lines[k], centre), values[k]
        for q in range(len(row)):
            row[q] = ratio_depth(abs(row[q] - centre), scale, noise)


@kernel
def asymmetric_rule(lines: Floats, values: Floats, noise: float, bounds: Floats) -> None:
    for k in range(len(lines)):
        line, row, centre = lines[k], values[k], middle(lines[k])
        below = count_below(line, centre - noise)
        above = count_below(line, np.nextafter(centre + noise, np.inf))
        lower = centre - middle(line[:below]) if below else 0.0
        upper = middle(line[above:]) - centre if above < len(line) else 0.0
        for q in range(len(row)):
            row[q] = ratio_depth(abs(row[q] - centre), upper if row[q] > centre else lower, noise)


@kernel
def floored_rule(lines: Floats, values: Floats, floors: Floats) -> None:
    """Minus the outlyingness, with a floor under each direction's scale."""
    for k in range(len(lines)):
        centre = middle(lines[k])
        scale = max(np.hypot(deviation(lines[k], centre), floors[k]), 1e-150)
        for q in range(values.shape[1]):
            values[k, q] = -abs(values[k, q] - centre) / scale


@kernel
def halfspace_rule(lines: Floats, values: Floats, noise: float, bounds: Floats) -> None:
    """The count on the smaller side, plus a fraction that leads a search across the plateaus."""
    n = lines.shape[1]
    for k in range(len(lines)):
        line = lines[k]
        for q in range(values.shape[1]):
            value = values[k, q]
            slack = 2.0 * noise * (1.0 + abs(value))
            below = above = count_below(line, value - slack)
            if above < n and line[above] <= value + slack:
                above = count_below(line, np.nextafter(value + slack, np.inf))
            down = value - line[below - 1] if below else 1.0
            up = line[above] - value if above < n else 1.0
            outward = up if n - below < above else down
            values[k, q] = min(n - below, above) + 0.5 * outward / (up + down)


@kernel
def keep_lowest(depths: Floats, first: int, lowest: Floats, winner: Ints) -> None:
    for k in range(len(depths)):
        row = depths[k]
        for q in range(len(row)):
            better = row[q] < lowest[q]
            winner[q] = first + k if better else winner[q]
            lowest[q] = row[q] if better else lowest[q]


@kernel
def lowest_over_slabs(points: Floats, slabs: Floats, noise: float, out: Floats, won: Ints) -> None:
    """The least depth over one-sided slabs, each a row of (direction, centre, scale)."""
    d = points.shape[1]
    for q in range(len(points)):
        lowest, winner = np.inf, 0
        for k in range(len(slabs)):
            gap = -slabs[k, d]
            for j in range(d):
                gap += slabs[k, j] * points[q, j]
            depth = ratio_depth(max(gap, 0.0), slabs[k, d + 1], noise)
            if depth < lowest:
                lowest, winner = depth, k
        out[q], won[q] = lowest, winner
