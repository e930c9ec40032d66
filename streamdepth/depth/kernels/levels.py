"""Follow order statistics of planar projections as the direction turns.

Along u = (1, t), row i projects to the line xs[i] + t * ys[i]. A median, a MAD or a quantile is
made of a few such lines, and stays so until another line crosses one of them. A probe finds the
lines at one t and the piece of [-1, 1] on which they hold; what is left on either side is probed in
turn. A tie can therefore cost an extra probe, but cannot derail the walk.
"""

import numpy as np

from streamdepth.depth.kernels.basics import Floats, Ints, rank_order, sorting_space
from streamdepth.jit.compiler import kernel

QUANTILE, TWO_SIDED, ONE_SIDED = 0, 1, 2
_NARROW = 1e-14
# Where a gap is probed. Not at a simple fraction, at which data on a grid has its crossings.
_PROBE_AT = 0.4817263545178291


@kernel
def _narrow(
    xs: Floats, ys: Floats, x: float, y: float, t: float, noise: float, piece: Floats
) -> None:
    """Shrink piece[:2] round t until no line crosses (x, y); piece[2:4] name the lines that do."""
    for i in range(len(xs)):
        rise, run = x - xs[i], ys[i] - y
        if run == 0.0 or abs(rise) + abs(run) <= noise:
            continue
        crossing = rise / run
        if piece[0] <= crossing <= t + _NARROW:
            piece[0], piece[2] = min(crossing, t), i
        if t - _NARROW <= crossing <= piece[1]:
            piece[1], piece[3] = max(crossing, t), i


@kernel
def _probe(
    xs: Floats,
    ys: Floats,
    kind: int,
    rank: int,
    t: float,
    noise: float,
    keys: Floats,
    space: Ints,
    piece: Floats,
) -> None:
    n = len(xs)
    for i in range(n):
        keys[i] = xs[i] + t * ys[i]
    order = rank_order(keys, n, space)
    ranks = (rank, rank) if kind == QUANTILE else ((n - 1) // 2, n // 2)
    p, q = order[ranks[0]], order[ranks[1]]
    x, y = 0.5 * (xs[p] + xs[q]), 0.5 * (ys[p] + ys[q])
    piece[4], piece[5], piece[6], piece[7], piece[8] = x, y, 0.0, 0.0, p
    _narrow(xs, ys, xs[p], ys[p], t, noise, piece)
    if q != p:
        _narrow(xs, ys, xs[q], ys[q], t, noise, piece)
    if kind == QUANTILE:
        return
    first = n // 2 if kind == ONE_SIDED else n
    if kind == ONE_SIDED:
        while first < n and abs(xs[order[first]] - x) + abs(ys[order[first]] - y) <= noise:
            first += 1
        if first == n:
            return
        ranks = ((first + n - 1) // 2, (first + n) // 2)
    else:
        for i in range(n):
            keys[i] = abs(keys[i] - (x + t * y))
        order = rank_order(keys, n, space)
    for position in ranks:
        r = order[position]
        sign = 0.5 if xs[r] - x + t * (ys[r] - y) >= 0 else -0.5
        piece[6] += sign * (xs[r] - x)
        piece[7] += sign * (ys[r] - y)
        _narrow(xs, ys, xs[r], ys[r], t, noise, piece)
        if kind == TWO_SIDED:
            _narrow(xs, ys, 2 * x - xs[r], 2 * y - ys[r], t, noise, piece)
    # Where collinear rows pass the median, rounding can put them in an order that no direction
    # gives. Such a sliver gets a scale so large that it never decides.
    inner = 0.5 * (piece[0] + piece[1])
    for position in range(first, n):
        rise, run = xs[order[position]] - x, ys[order[position]] - y
        if rise + inner * run <= noise * (1.0 + abs(rise) + abs(run)):
            piece[6], piece[7] = 1e200, 0.0


@kernel
def probe_gaps(xs: Floats, ys: Floats, kind: int, rank: int, gaps: Floats, noise: float) -> Floats:
    """One piece inside each gap (low, high).

    Its columns: both ends; the rows that cross there, or -1; the centre's line; the scale's line;
    the centre's row.
    """
    pieces, keys, space = np.empty((len(gaps), 9)), np.empty(len(xs)), sorting_space(len(xs))
    for g in range(len(gaps)):
        piece, low, high = pieces[g], gaps[g, 0], gaps[g, 1]
        piece[0], piece[1], piece[2], piece[3] = low, high, -1.0, -1.0
        _probe(xs, ys, kind, rank, low + _PROBE_AT * (high - low), noise, keys, space, piece)
    return pieces


@kernel
def clip_polygon(polygon: Floats, halfplanes: Floats, slack: float) -> Floats:
    """Cut a convex polygon by each (u, c): u'x <= c. It may shrink to a segment or a point."""
    size = len(polygon)
    for h in range(len(halfplanes)):
        a, b, c = halfplanes[h, 0], halfplanes[h, 1], halfplanes[h, 2]
        cut, kept = np.empty((2 * size, 2)), 0
        for i in range(size):
            here, ahead = polygon[i], polygon[(i + 1) % size]
            over, next_over = a * here[0] + b * here[1] - c, a * ahead[0] + b * ahead[1] - c
            if over <= slack:
                cut[kept, 0], cut[kept, 1] = here[0], here[1]
                kept += 1
            if min(over, next_over) < -slack and max(over, next_over) > slack:
                for j in range(2):
                    cut[kept, j] = (over * ahead[j] - next_over * here[j]) / (over - next_over)
                kept += 1
        polygon, size = cut, kept
    return polygon[:size]
