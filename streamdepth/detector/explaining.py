"""Explanations under the user's own feature names and units."""

from collections.abc import Hashable, Iterator

import numpy as np

from streamdepth.detector.kernels.columns import MAD_PER_SIGMA
from streamdepth.detector.reference import Reference
from streamdepth.jit.compiler import Array
from streamdepth.monitor.features import arranged

ByFeature = dict[Hashable, float]


def causes(
    reference: Reference, rows: Array, trends: Array | None
) -> Iterator[tuple[ByFeature, ByFeature]]:
    """The contributions and the expected values of each row."""
    scorer = reference.scorer
    assert scorer is not None
    names = scorer.names
    shares, expected, _ = scorer.blame(reference.for_scorer(rows))
    if trends is not None:
        expected += arranged(reference.names, trends, names)
    orders = (-shares).argsort(axis=1, kind="stable").tolist()  # NaN, for not judged, sorts last
    for order, share, value in zip(orders, shares.tolist(), expected.tolist(), strict=True):
        while order and share[order[-1]] != share[order[-1]]:
            order.pop()
        yield {names[i]: share[i] for i in order}, {names[i]: value[i] for i in order}


def optimising_direction(reference: Reference, row: Array, seed: int) -> ByFeature:
    """The direction of the greatest projection outlyingness, with a feature's lags summed."""
    from streamdepth.depth.search import refine_direction  # only this method needs the package

    assert reference.scorer is not None
    row = reference.for_scorer(row)
    part, scorer = max(
        reference.scorer.blocks, key=lambda block: block[1].outlyingness(row[:, block[0]].copy())[0]
    )
    row, inverse = row[:, part].copy(), scorer.columns["inverse"]
    point = scorer.standardised(row)[0]
    used = (inverse > 0) & ~np.isnan(row[0])
    weights = used.astype(float)
    if point[used].any():
        point /= max(1.0, np.abs(point).max() / 1e6)
        sample = scorer.sample(
            reference.for_scorer(reference.rows)[:, part].copy(), reference.learned
        )
        starts = np.array([scorer.precision @ point, point])
        floor = MAD_PER_SIGMA * np.sqrt(scorer.noise + scorer.shrinkage)
        weights[used] = refine_direction(
            point[used], sample[:, used], starts[:, used], floor[used], seed
        )
    by_lag = (weights * inverse).reshape(len(scorer.names), -1)
    summed = by_lag.sum(axis=1)
    if not summed.any():
        return {}
    summed /= np.abs(summed).max()
    direction = zip(scorer.names, (summed / np.linalg.norm(summed)).tolist(), strict=True)
    return dict.fromkeys(reference.scorer.names, 0.0) | dict(direction)
