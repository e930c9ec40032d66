"""What to expect of a sensor, from the normal rows before an episode.

`DepthMonitor` gives expected values only at alerts, and no range.
"""

from dataclasses import dataclass

import numpy as np

from streamdepth.report.bins import Array

MIN_NORMAL_ROWS = 5
_ROWS_TO_FIT = 40
# A partner sensor is used if it narrows the range to this share, on rows that it was not fitted to.
_NARROWED = 0.4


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


def usual_range(values: Array) -> tuple[float, float] | None:
    """The central 98% of the readings; None if they are too few."""
    values = values[~np.isnan(values)]
    if len(values) < MIN_NORMAL_ROWS:
        return None
    low, high = np.quantile(values, [0.01, 0.99], method="nearest").tolist()
    return low, high


def expected_range(normal: Array, column: int, seek_partner: bool) -> ExpectedRange | None:
    """The usual range of this column, or a narrower one that follows another column."""
    normal = normal[~np.isnan(normal[:, column])]
    usual = usual_range(normal[:, column])
    if usual is None:
        return None
    median = float(np.median(normal[:, column]))
    following = _following(normal, column) if seek_partner and len(normal) >= _ROWS_TO_FIT else None
    return following or ExpectedRange(median, median - usual[0], usual[1] - median)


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
