"""Explanations under the user's own feature names and units."""

from collections.abc import Hashable, Iterator

import numpy as np

from streamdepth.kernels.jit import Array
from streamdepth.kernels.stream import frame as frames
from streamdepth.kernels.stream.blame import blame
from streamdepth.online.features import arranged
from streamdepth.online.reference import Reference

ByFeature = dict[Hashable, float]


def causes(
    reference: Reference, rows: Array, trends: Array | None
) -> Iterator[tuple[ByFeature, ByFeature]]:
    """The contributions and the expected values of each row."""
    scorer = reference.scorer
    assert scorer is not None
    names = scorer.names
    span = scorer.width // len(names)
    shares, expected = blame(reference.for_scorer(rows), scorer.frame, scorer.forgiving, span)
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

    scorer = reference.scorer
    assert scorer is not None
    frame, row = scorer.frame, reference.for_scorer(row)
    point = scorer.standardised(row)[0]
    used = (frame[frames.INVERSE] > 0) & ~np.isnan(row[0])
    weights = used.astype(float)
    if point[used].any():
        point /= max(1.0, np.abs(point).max() / 1e6)
        sample = scorer.sample(reference.for_scorer(reference.rows), reference.learned)
        starts = np.array([frame[frames.PRECISION :] @ point, point])
        floor = frames.MAD_PER_SIGMA * np.sqrt(frame[frames.NOISE] + scorer.shrinkage)
        weights[used] = refine_direction(
            point[used], sample[:, used], starts[:, used], floor[used], seed
        )
    by_lag = (weights * frame[frames.INVERSE]).reshape(len(scorer.names), -1)
    summed = by_lag.sum(axis=1)
    if not summed.any():
        return {}
    summed /= np.abs(summed).max()
    return dict(zip(scorer.names, (summed / np.linalg.norm(summed)).tolist(), strict=True))
