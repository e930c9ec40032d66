"""Coordinates in which the data is whitened and of full rank, with a known rounding error.

Affine invariant depths are the same in any coordinates. In these, random directions are spread
evenly, and one number says when two things differ by no more than the rounding of the input. That
is how (0.1, 0.1), (0.2, 0.3) and (0.3, 0.5) count as collinear, although their floats are not.
"""

import numpy as np

from streamdepth.depth.inputs import Floats, Request
from streamdepth.depth.kernels.basics import Ints, project

ROUNDING = 16 * float(np.finfo(np.float64).eps)
_FAR = 1e100  # Squares and products of coordinates must not overflow.


def product(rows: Floats, matrix: Floats) -> Floats:
    """`rows @ matrix`, in which equal rows give equal results wherever they stand."""
    out = np.empty((matrix.shape[1], len(rows)))
    project(np.ascontiguousarray(matrix.T), np.ascontiguousarray(rows.T), out)
    return np.ascontiguousarray(out.T)


def lengths(rows: Floats) -> Floats:
    return np.sqrt(np.square(rows).sum(axis=-1))


def unit(rows: Floats) -> Floats:
    """Rows of length 1. A row of zeros becomes the first axis."""
    largest = np.abs(rows).max(axis=1, keepdims=True)
    rows = np.where(largest > 0, rows, np.eye(1, rows.shape[1])) / np.where(largest, largest, 1.0)
    return rows / lengths(rows)[:, None]


def _typical(sizes: Floats) -> Floats:
    """The median of the positive entries of each column, or 0."""
    ordered = np.sort(sizes, axis=0)
    zeros = (ordered == 0).sum(axis=0)
    return ordered[(len(sizes) - 1 + zeros) // 2, np.arange(sizes.shape[1])]


def evenly_scaled(request: Request) -> tuple[Floats, Floats, float]:
    """The points and the data over one power of two, at which squares are safe; and that power."""
    scale = float(np.ldexp(1.0, np.frexp(np.abs(request.data).max())[1] - 1))
    with np.errstate(over="ignore"):
        return np.clip(request.points / scale, -_FAR, _FAR), request.data / scale, scale


class Columns:
    """Centres each column, and scales it so that all have the same rounding error."""

    def __init__(self, data: Floats) -> None:
        self.centre = np.sort(data, axis=0)[len(data) // 2]
        spread, offset = _typical(np.abs(data - self.centre)), np.abs(self.centre) / 8
        # Whole numbers, such as timestamps, are exact however far from zero they lie.
        exact = (data == np.rint(data)).all(axis=0) & (spread > 0) & (offset < 2.0**50)
        size = spread + np.where(exact & (offset / 1e6 > spread), spread * 1e3, offset)
        self.scale = np.ldexp(1.0, np.frexp(np.maximum(size, 1e-300) + (size == 0))[1])
        self.spread = np.where(spread > 0, spread / self.scale, 1.0)

    def __call__(self, rows: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.clip((rows - self.centre) / self.scale, -_FAR, _FAR)


def winsorised(rows: Floats, radii: Floats) -> tuple[Floats, Floats]:
    """A centre, and the rows round it over sqrt(n), with far rows drawn in."""
    limit = 2 * _typical(radii[:, None])[0] or 1.0
    weights = limit / np.maximum(radii, limit)
    centre = weights @ rows / weights.sum()
    return centre, (rows - centre) * (weights / np.sqrt(len(rows)))[:, None]


class Cloud:
    """The data and the points in whitened coordinates of the flat that the data spans.

    `points` holds only those in the flat, which `within` marks. A row's rounding error is at most
    `noise * (1 + length)`.
    """

    def __init__(self, points: Floats, data: Floats) -> None:
        self.columns = columns = Columns(data)
        if data.shape[1] == 1 and data.min() < data.max():
            self._keep_line(points, data)
            return
        rows, queries = columns(data), columns(points)
        self.origin, drawn_in = winsorised(rows, lengths(rows / columns.spread))
        _, sizes, turn = np.linalg.svd(drawn_in, full_matrices=False)
        spanned = sizes > 2 * ROUNDING * max(sizes[0], 1.0)
        sizes, turn = sizes[spanned], turn[spanned]
        self.rank = len(sizes)
        self.basis, self.axes = turn.T / sizes, turn.T * sizes
        self.noise = ROUNDING / min(sizes[-1], 1.0) if self.rank else ROUNDING
        rows, queries = rows - self.origin, queries - self.origin
        self.data, self.points = product(rows, self.basis), product(queries, self.basis)
        self.within = np.ones(len(points), dtype=bool)
        self._away = queries
        if self.rank < data.shape[1]:
            self._away = queries - product(product(queries, turn.T), turn)
            reach = 1 + lengths(queries) + lengths(np.clip(self.points, -_FAR, _FAR))
            self.within = lengths(self._away) <= 16 * ROUNDING * reach
            self.points = self.points[self.within]

    def resist_outliers(self) -> None:
        """Whiten again, for the outliers that only show against the correlations."""
        for _ in range(2):
            rows = winsorised(self.data, lengths(self.data))[1]
            variances, turn = np.linalg.eigh(rows.T @ rows)
            self._turn(turn.T, np.sqrt(np.maximum(variances, 1e-12 * variances[-1])))

    def _keep_line(self, points: Floats, data: Floats) -> None:
        """On a line, comparisons are exact, and any shift would only blur them."""
        self.columns.centre = self.origin = np.zeros(1)
        self.data, self.points = self.columns(data), self.columns(points)
        self.rank, self.noise, self.basis, self.axes = 1, 0.0, np.ones((1, 1)), np.ones((1, 1))
        self.within, self._away = np.ones(len(points), dtype=bool), self.points

    def rewhiten(self, rows: Floats) -> None:
        """Change coordinates so that `rows.T @ rows` is the identity."""
        _, sizes, turn = np.linalg.svd(rows, full_matrices=False)
        self._turn(turn, np.maximum(sizes, ROUNDING * sizes[0]))

    def _turn(self, turn: Floats, sizes: Floats) -> None:
        change = turn.T / sizes
        self.data, self.points = product(self.data, change), product(self.points, change)
        self.basis, self.axes = self.basis @ change, self.axes @ (turn.T * sizes)
        self.noise /= min(sizes.min(), 1.0)

    def whiten_by_moments(self) -> Floats:
        """Make the covariance the identity, and return the mean."""
        self.rewhiten((self.data - self.data.mean(axis=0)) / np.sqrt(len(self.data) - 1))
        return self.data.mean(axis=0)

    def shift(self, origin: Floats) -> None:
        self.data, self.points = self.data - origin, self.points - origin
        self.origin = self.origin + self.axes @ origin

    def counts_beyond(self) -> tuple[Ints, Ints]:
        """On a line: how many rows lie strictly below each point, and strictly above."""
        line, values = np.sort(self.data[:, 0]), self.points[:, 0]
        slack = 2 * self.noise * (1 + np.abs(values))
        above = len(line) - np.searchsorted(line, values + slack, side="right")
        return np.searchsorted(line, values - slack), above

    def errors(self) -> Floats:
        return self.noise * (1 + lengths(self.data))

    def everywhere(self, depths: Floats | float) -> Floats:
        """Depths for all the points: 0 off the flat."""
        out = np.zeros(len(self.within))
        out[self.within] = depths
        return out

    def input_directions(self, directions: Floats) -> Floats:
        """Unit directions in input units for all the points: off the flat, its normal."""
        out = self._away.copy()
        out[self.within] = product(directions, self.basis.T)
        return unit(unit(out) / self.columns.scale)
