"""Projection and halfspace depth along directions, from projections of the data.

Each rule takes `lines` (directions, rows) and `values` (directions, points), and overwrites the
values with their depths. `bounds` is empty, or holds for each point a depth above which the answer
does not matter; only the costly rules of `weighted` make use of it.
"""

import numpy as np

from streamdepth.depth.kernels.basics import Floats, Ints, count_below, sorting_space
from streamdepth.depth.kernels.medians import median_and_mad
from streamdepth.jit.compiler import kernel

# A scale under FLAT times the rounding noise counts as zero. Where the scale is zero, so does a
# distance from the centre under ON_FLAT times that noise.
FLAT = 16.0
ON_FLAT = 4096.0
_NORMAL_MAD = 0.6745


@kernel
def middle(ascending: Floats) -> float:
    n = len(ascending)
    return 0.5 * (ascending[(n - 1) // 2] + ascending[n // 2])


@kernel
def ratio_depth(gap: float, scale: float, noise: float) -> float:
    """1 / (1 + gap / scale), where 0 / 0 is 0."""
    if scale > FLAT * noise:
        return scale / (scale + gap)
    return 1.0 if gap <= ON_FLAT * noise else 0.0


@kernel
def projection_rule(lines: Floats, values: Floats, noise: float, bounds: Floats) -> None:
    spare, space, scale = np.empty(lines.shape[1]), sorting_space(lines.shape[1]), 0.0
    for k in range(len(lines)):
        centre, scale = median_and_mad(lines[k], scale or _NORMAL_MAD, spare, space)
        row = values[k]
        for q in range(len(row)):
            row[q] = ratio_depth(abs(row[q] - centre), scale, noise)


@kernel
def asymmetric_rule(lines: Floats, values: Floats, noise: float, bounds: Floats) -> None:
    """For sorted lines."""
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
    spare, space, mad = np.empty(lines.shape[1]), sorting_space(lines.shape[1]), 0.0
    for k in range(len(lines)):
        centre, mad = median_and_mad(lines[k], mad or _NORMAL_MAD, spare, space)
        scale = max(np.hypot(mad, floors[k]), 1e-150)
        for q in range(values.shape[1]):
            values[k, q] = -abs(values[k, q] - centre) / scale


@kernel
def halfspace_rule(lines: Floats, values: Floats, noise: float, bounds: Floats) -> None:
    """For sorted lines: the smaller side's count, plus a fraction that guides a search."""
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
            if row[q] < lowest[q]:
                lowest[q], winner[q] = row[q], first + k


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
