"""The directions in the plane at which a median, a MAD or a quantile changes course."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamdepth.depth.cloud import Cloud, lengths
from streamdepth.depth.inputs import Floats
from streamdepth.depth.kernels.levels import TWO_SIDED, probe_gaps

_QUARTER_TURN = np.array([[0.0, 1.0], [-1.0, 0.0]])
_NO_GAP = 1e-13


class Corners(NamedTuple):
    """Both ends of each arc on which the centre and the scale are linear in the direction."""

    slabs: Floats  # The unit direction, the centre and the scale, as limits from within the arc.
    inward: Floats  # A direction just inside the arc.
    rows: NDArray[np.int64]  # The centre's row, and the row that meets it there or -1.


def sweep_seconds(n: int) -> float:
    return 4e-7 * n**2.05


def _pieces(rows: Floats, kind: int, rank: int, noise: float) -> Floats:
    xs, ys = np.ascontiguousarray(rows.T)
    gaps, found = np.array([[-1.0, 1.0]]), []
    while len(gaps):
        pieces = probe_gaps(xs, ys, kind, rank, gaps, noise)
        found.append(pieces)
        gaps = np.column_stack([gaps[:, 0], pieces[:, :2], gaps[:, 1]]).reshape(-1, 2)
        gaps = gaps[gaps[:, 1] - gaps[:, 0] > _NO_GAP]
    return np.vstack(found)


def corners(cloud: Cloud, kind: int, rank: int = 0) -> Corners:
    """Walk once round the circle, a quarter at a time."""
    parts, frame = [], np.eye(2)
    for _ in range(2 if kind == TWO_SIDED else 4):
        pieces = _pieces(cloud.data @ frame.T, kind, rank, 4 * cloud.noise)
        # Where a far outlier is the median or the MAD, the ends are blurred: err on the safe side.
        blur = np.abs(pieces[:, 4:8]).sum(axis=1)
        blur = np.outer(np.where(blur > 100, 1e-15 * blur, 0.0), [0, 0, 1, 1])
        for end in (0, 1):
            t = pieces[:, end]
            step = np.clip((pieces[:, 1 - end] - t) / 2, -1e-9, 1e-9)
            centre, scale = pieces[:, 4] + t * pieces[:, 5], pieces[:, 6] + t * pieces[:, 7]
            directions = frame[0] + t[:, None] * frame[1]
            slabs = np.column_stack([directions, centre, scale]) / lengths(directions)[:, None]
            inward = directions + step[:, None] * frame[1]
            rows = pieces[:, [8, 2 + end]].astype(np.int64)
            parts.append((slabs + blur, inward, rows))
            if kind == TWO_SIDED:
                parts.append((slabs * [-1, -1, -1, 1] + blur, -inward, rows))
        frame = frame @ _QUARTER_TURN
    return Corners(*(np.vstack(each) for each in zip(*parts, strict=True)))
