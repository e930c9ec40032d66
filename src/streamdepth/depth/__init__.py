"""The depth of points in a data set."""

from streamdepth.depth.directional import optimal_directions
from streamdepth.depth.quantiles import asymmetric_projection, halfspace, projection
from streamdepth.depth.region import halfspace_region

__all__ = [
    "asymmetric_projection",
    "halfspace",
    "halfspace_region",
    "optimal_directions",
    "projection",
]
