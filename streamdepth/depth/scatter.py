"""Whitening by the sample covariance, or by the minimum covariance determinant estimate."""

import warnings
from typing import Literal

import numpy as np

from streamdepth.depth.cloud import Cloud
from streamdepth.depth.inputs import Floats, Request, one_of
from streamdepth.errors import InputError

Scatter = Literal["moment", "mcd"]


def full_rank(request: Request) -> Cloud:
    d = request.data.shape[1]
    request.need_rows(d + 1)
    cloud = Cloud(request.points, request.data)
    if cloud.rank < d:
        constant = np.flatnonzero(np.ptp(request.data, axis=0) == 0).tolist()
        cause = f"constant columns {constant}" if constant else "columns that follow from others"
        raise InputError(
            f"{request.place}: found singular data, of rank {cloud.rank}, expected rank {d}; "
            f"drop the {cause}, or use projection, halfspace or zonoid depth"
        )
    return cloud


def whitened(request: Request, scatter: str) -> tuple[Cloud, Floats]:
    """Coordinates in which the scatter matrix is the identity, and the location in them."""
    one_of(request.place, "scatter", scatter, ("moment", "mcd"))
    cloud = full_rank(request)
    if cloud.rank == 1:
        cloud.shift(np.median(cloud.data, axis=0))
    if scatter == "moment":
        return cloud, cloud.whiten_by_moments()
    cloud.resist_outliers()
    location, covariance = _minimum_determinant(request, cloud.data)
    cloud.shift(location)
    cloud.rewhiten(np.linalg.cholesky(covariance).T.astype(np.float64))
    return cloud, np.zeros(cloud.rank)


def _minimum_determinant(request: Request, rows: Floats) -> tuple[Floats, Floats]:
    from sklearn.covariance import MinCovDet

    n, d = rows.shape
    tied = (request.data == np.median(request.data, axis=0)).sum(axis=0).max()
    estimate = MinCovDet(random_state=request.seed % 2**32)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            estimate.fit(rows)
        spectra = np.linalg.eigvalsh([estimate.raw_covariance_, estimate.covariance_])
        if (
            2 * tied < n + d + 1
            and (spectra[:, 0] > 1e-13 * np.maximum(spectra[:, -1], 1e-10)).all()
        ):
            return estimate.location_, estimate.covariance_
    except ValueError:  # How scikit-learn reports that half of the rows are equal.
        pass
    raise InputError(
        f"{request.place}: found half of the rows or more on one hyperplane, expected them to "
        "spread in every direction, as scatter='mcd' needs; use scatter='moment'"
    )
