"""One row for each notion that a detector can use."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from streamdepth.detector.scorers.base import Scorer
from streamdepth.detector.scorers.direct import BoxScorer, MahalanobisScorer, SpatialScorer
from streamdepth.detector.scorers.directional import HalfspaceScorer, ProjectionScorer
from streamdepth.detector.scorers.sampled import SampledScorer
from streamdepth.monitor.features import Names
from streamdepth.monitor.scales import BoxScale, DistanceScale, Scale, VanishingScale
from streamdepth.options import DetectorOptions


class StreamNotion(NamedTuple):
    scorer: Callable[[DetectorOptions, Names], Scorer]
    scale: Scale
    most_columns: int = 4096
    robust: bool = False  # whether scattered anomalies in the window still stand out


def _sampled(
    scale: DistanceScale | VanishingScale, most_columns: int, effort: str | None = None
) -> StreamNotion:
    return StreamNotion(partial(SampledScorer, scale=scale, effort=effort), scale, most_columns)


# Past its `most_columns`, a notion is too slow for a stream, or 0 for nearly every new row.
NOTIONS = {
    "projection": StreamNotion(ProjectionScorer, DistanceScale(), robust=True),
    "asymmetric_projection": StreamNotion(ProjectionScorer, DistanceScale(), robust=True),
    "halfspace": StreamNotion(HalfspaceScorer, VanishingScale()),
    "mahalanobis": StreamNotion(MahalanobisScorer, DistanceScale(squared=True)),
    "spatial": StreamNotion(SpatialScorer, VanishingScale()),
    "box": StreamNotion(BoxScorer, BoxScale()),
    "simplicial": _sampled(VanishingScale(), 6, "n_subsets"),
    "simplicial_volume": _sampled(DistanceScale(), 10, "n_subsets"),
    "majority": _sampled(VanishingScale(), 10, "n_subsets"),
    "convex_hull_peeling": _sampled(VanishingScale(), 6),
    "zonoid": _sampled(VanishingScale(), 20),
    "expected_convex_hull": _sampled(VanishingScale(), 20, "n_directions"),
    "geometrical": _sampled(VanishingScale(), 20, "n_directions"),
    "lp": _sampled(DistanceScale(), 200),
    "lens": _sampled(VanishingScale(), 200, "n_subsets"),
}
