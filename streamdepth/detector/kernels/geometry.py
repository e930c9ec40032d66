"""What every notion of depth first learns of a window: its columns' scales and their scatter."""

from typing import NamedTuple

import numpy as np

from streamdepth.detector.kernels.columns import fit_columns
from streamdepth.detector.kernels.scaling import (
    FARTHEST,
    Scaling,
    centres_and_inverses,
    standardise_rows,
)
from streamdepth.detector.kernels.whitening import precision_of, robust_scatter, whitener
from streamdepth.detector.kernels.window import OFF_SCALE, draw_sample, pick_rows
from streamdepth.jit.compiler import Array, kernel

# Little shrinkage shows a broken physical relation; more keeps noise in the scatter from showing.
TIGHT_SHRINKAGE, LOOSE_SHRINKAGE = 1e-4, 0.2


class Geometry(NamedTuple):
    scaling: Scaling
    tight: Array  # whitenings of the scatter, hardly shrunk and much shrunk
    loose: Array
    shrinkage: Array  # one number: the variance added to every column for the tight whitening
    discrete: Array  # one flag: whether a column moves in steps, which leaves gaps in the scores
    sample_size: int
    seed: int


@kernel
def to_float32(points: Array) -> Array:
    narrow = np.empty(points.size, np.float32)
    wide = points.reshape(points.size)
    for i in range(points.size):
        narrow[i] = wide[i]
    return narrow.reshape(points.shape)


@kernel
def _standardise_as_read(geometry: Geometry, sample: Array) -> Array:
    """Tolerances forgive a row that is judged, but must not narrow the reference."""
    columns, precision, _ = geometry.scaling
    return standardise_rows(Scaling(columns, precision, False), sample)


@kernel
def sample_points(geometry: Geometry, rows: Array, size: int, draw: int) -> Array:
    """Standardised rows of the window. `draw` picks them."""
    return _standardise_as_read(geometry, draw_sample(rows, size, geometry.seed, draw))


@kernel
def sample_narrow(geometry: Geometry, rows: Array, draw: int) -> Array:
    """`sample_points` in float32, and in one pass unless a value is missing or wild."""
    columns, count = geometry.scaling.columns, min(geometry.sample_size, len(rows))
    width = len(columns)
    narrow, odd = np.empty((count, width), np.float32), False
    centres, inverses = centres_and_inverses(columns)
    picked = pick_rows(len(rows), count, geometry.seed, draw)
    for i in range(count):
        for j in range(width):
            value = rows[picked[i], j]
            narrow[i, j] = standard = (value - centres[j]) * inverses[j]
            odd |= not (abs(standard) < FARTHEST) & (abs(value) < OFF_SCALE)
    return to_float32(sample_points(geometry, rows, count, draw)) if odd else narrow


@kernel(_nrt=False)
def _copy(target: Array, source: Array) -> None:
    for j in range(len(source)):
        for k in range(len(source)):
            target[j, k] = source[j, k]


@kernel
def fit_geometry(geometry: Geometry, rows: Array, draw: int) -> Array:
    """Estimate the scaling and the whitenings from a sample, and return that, standardised."""
    columns = geometry.scaling.columns
    sample = draw_sample(rows, geometry.sample_size, geometry.seed, draw)
    count, width = sample.shape
    geometry.discrete[0] = fit_columns(sample, columns)
    points, noise = _standardise_as_read(geometry, sample), np.empty(width)
    for j in range(width):
        noise[j] = columns[j].noise
    # With few rows to a column, the smallest variances of a sample are far too small.
    shrinkage = geometry.shrinkage[0] = min(max(TIGHT_SHRINKAGE, 0.1 * (width / count) ** 2), 1.0)
    scatter = robust_scatter(points, noise, shrinkage)
    _copy(geometry.tight, whitener(scatter, noise, shrinkage))
    _copy(geometry.loose, whitener(scatter, noise, max(LOOSE_SHRINKAGE, shrinkage)))
    _copy(geometry.scaling.precision, precision_of(geometry.tight))
    return points
