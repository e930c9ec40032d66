"""Exact expected convex hull and geometrical depth, inside the hull and on its faces.

With k rows on a face, these depths can change like the k-th root of the distance to it, which is
faster than floats can follow. So a point on a face is recognised first, and treated on its own.
"""

import numpy as np

from streamdepth.depth.cloud import lengths, unit
from streamdepth.depth.inputs import Floats
from streamdepth.depth.kernels.linear_program import total_weight
from streamdepth.depth.kernels.weighted import GEOMETRICAL, least_level, level_along

# A point is on a face if a move outwards by this many times the rounding noise leaves the hull.
_FACE_MARGIN = 128.0
_TILT = 1e-4  # How far a face's normal leans towards the best direction within the face.


def weighted_mean_depth(
    kind: int, point: Floats, rows: Floats, noise: float, n: int
) -> tuple[float, Floats]:
    """The depth of a point in the hull of `rows`, and its direction.

    `rows` are whitened, with mean 0. They are all `n` rows of the data, or those on one face: at
    levels up to 1 / (n - k + 1), only the k rows farthest along a direction have any weight.
    """
    (k, d), ceiling = rows.shape, 1 / (n - len(rows) + 1)
    if d == 0 or lengths(point) <= noise:
        return ceiling, np.zeros(d)
    away = np.empty(d)
    errors = noise * (1 + lengths(rows))
    inside = total_weight(point * (1 + _FACE_MARGIN * noise), rows, errors, noise, away) > 0
    away = unit((point if inside else away)[None])[0]
    gaps = (rows - point) @ away
    if inside:
        if d == 1:
            return level_along(kind, -np.sort(-gaps), n, np.empty(k), ceiling), away
        return least_level(kind, point, rows, n, ceiling, away), away
    if kind == GEOMETRICAL:
        return 0.0, away
    face = rows[gaps >= gaps.max() - _FACE_MARGIN * errors]
    centre = face.mean(axis=0)
    _, sizes, turn = np.linalg.svd((face - centre) / np.sqrt(len(face)), full_matrices=False)
    rank = min(d - 1, int((sizes > _FACE_MARGIN * noise * (1 + lengths(face).max())).sum()))
    basis = turn[:rank].T / sizes[:rank]
    noise *= (1 + lengths(centre)) / sizes[:rank].min(initial=1.0)
    depth, within = weighted_mean_depth(
        kind, (point - centre) @ basis, (face - centre) @ basis, noise, n
    )
    return depth, away + _TILT * sizes[:rank].min(initial=1.0) * (basis @ within)
