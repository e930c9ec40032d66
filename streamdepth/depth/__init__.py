"""The depth of points in a data set: one function for each notion.

Each takes `points`, of shape (m, d) or (d,), and `data`, of shape (n, d), and returns m depths in
[0, 1]. The same call always gives the same result. Options are keyword-only, and share their names:

method : {"auto", "exact", "random", "refined"}
    "auto" is exact where that is cheap, and otherwise takes the best approximation. "random" draws
    directions or subsets; "refined" searches among directions. An exact computation that would
    take more than about 15 minutes raises `LimitError`.
n_directions : int, optional
    Directions tried for each point by "random" (default 1,000) and "refined".
n_subsets : int, optional
    Subsets drawn by "random" (default 20,000).
scatter : {"moment", "mcd"}
    The sample mean and covariance, or the robust minimum covariance determinant estimates.
subsample : int, optional
    Use only this many rows, drawn without replacement.
seed : int
    Fixes every random draw.
threads : int, optional
    By default, as many cores as the job is worth. The result does not depend on it.
"""

from streamdepth.depth.combinatorial import lens, majority, simplicial, simplicial_volume
from streamdepth.depth.directional import optimal_directions
from streamdepth.depth.distances import lp, mahalanobis, spatial
from streamdepth.depth.peeling import convex_hull_peeling
from streamdepth.depth.quantiles import asymmetric_projection, halfspace, projection
from streamdepth.depth.region import halfspace_region
from streamdepth.depth.weighted_means import expected_convex_hull, geometrical, zonoid

__all__ = [
    "asymmetric_projection",
    "convex_hull_peeling",
    "expected_convex_hull",
    "geometrical",
    "halfspace",
    "halfspace_region",
    "lens",
    "lp",
    "mahalanobis",
    "majority",
    "optimal_directions",
    "projection",
    "simplicial",
    "simplicial_volume",
    "spatial",
    "zonoid",
]
