"""One row for each notion that a detector can use."""

from collections.abc import Callable
from typing import NamedTuple

from streamdepth.online.features import Names
from streamdepth.online.scorers.base import Scorer
from streamdepth.online.scorers.direct import BoxScorer, MahalanobisScorer, SpatialScorer
from streamdepth.online.scorers.directional import HalfspaceScorer, ProjectionScorer
from streamdepth.online.scorers.scales import BoxScale, DistanceScale, Scale, VanishingScale
from streamdepth.options import DetectorOptions


class StreamNotion(NamedTuple):
    scorer: Callable[[DetectorOptions, Names], Scorer]
    scale: Scale
    most_columns: int = 4096
    robust: bool = False  # whether scattered anomalies in the window still stand out


NOTIONS = {
    "projection": StreamNotion(ProjectionScorer, DistanceScale(), robust=True),
    "asymmetric_projection": StreamNotion(ProjectionScorer, DistanceScale(), robust=True),
    "halfspace": StreamNotion(HalfspaceScorer, VanishingScale()),
    "mahalanobis": StreamNotion(MahalanobisScorer, DistanceScale(power=2)),
    "spatial": StreamNotion(SpatialScorer, VanishingScale()),
    "box": StreamNotion(BoxScorer, BoxScale()),
}
