"""What to expect of a sensor, from the normal rows before an episode.

This is for a model that gives no ranges itself.
"""

from dataclasses import dataclass

import numpy as np

from streamdepth.report.bins import Array

MIN_NORMAL_ROWS = 5
_ROWS_TO_FIT = 40
# A partner sensor is used if it narrows the range to this share, on rows that it was not fitted to.
_NARROWED = 0.4
# With this share of its abnormal readings outside its usual range, a fault shows without a partner.
_PLAINLY_OUTSIDE = 1 / 3


@dataclass(frozen=True)
class ExpectedRange:
    """Expected is `centre + slope * x`, and the range lies `below` and `above` that.

    `x` is the reading of the sensor `partner`, kept within `limits`: a fault in the partner must
    not make this sensor's fault look expected.
    """

    centre: float
    below: float
    above: float
    partner: int | None = None
    slope: float = 0.0
    limits: tuple[float, float] = (0.0, 0.0)


def expected_range(normal: Array, abnormal: Array, column: int) -> ExpectedRange | None:
    """The central 98% of this column, or a narrower range that follows another column."""
    normal, readings = normal[~np.isnan(normal[:, column])], abnormal[:, column]
    if len(normal) < MIN_NORMAL_ROWS:
        return None
    low, median, high = np.quantile(normal[:, column], [0.01, 0.5, 0.99], method="nearest").tolist()
    outside = np.count_nonzero((readings < low) | (readings > high))
    hidden = outside < _PLAINLY_OUTSIDE * len(readings) and len(normal) >= _ROWS_TO_FIT
    following = _following(normal, column) if hidden else None
    return following or ExpectedRange(median, median - low, high - median)


def _following(normal: Array, column: int) -> ExpectedRange | None:
    early, late = np.array_split(normal, 2)
    with np.errstate(all="ignore"):  # Constant, patchy and huge columns give NaN, and drop out.
        means = early.mean(axis=0)
        centred = early - means
        slopes = centred[:, column] @ centred / (centred**2).sum(axis=0)
        errors = late[:, [column]] - means[column] - slopes * (late - means)
        misses = np.sqrt((errors**2).mean(axis=0)) / late[:, column].std()
    misses[column] = np.nan
    if not (misses < _NARROWED).any():
        return None
    partner = int(np.nanargmin(misses))
    slope, guide = float(slopes[partner]), normal[:, partner]
    low, centre, high = np.quantile(normal[:, column] - slope * guide, [0.01, 0.5, 0.99]).tolist()
    limits = float(guide.min()), float(guide.max())
    return ExpectedRange(centre, centre - low, high - centre, partner, slope, limits)
