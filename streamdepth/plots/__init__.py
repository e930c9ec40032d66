"""Results and depth's pictures as Matplotlib figures. They need the extra `report`."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from streamdepth.batch import Batch
from streamdepth.errors import InputError, LimitError
from streamdepth.incidents.log import IncidentLog
from streamdepth.incidents.ranking import flattened
from streamdepth.monitor.times import read_times
from streamdepth.plots import canvas, depth_charts
from streamdepth.plots.against_band import sensor_figure
from streamdepth.plots.depth_over_time import timeline_figure
from streamdepth.report import geometry
from streamdepth.report.bins import single_rows
from streamdepth.report.geometry import MIN_ROWS, Array, Projection
from streamdepth.report.wording import distinct_labels
from streamdepth.wording import listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from streamdepth.results import Verdicts

__all__ = ["angles", "contours", "directions", "sensor", "timeline"]

_MAX_POINTS = 500


def sensor(
    verdicts: "Verdicts",
    X: Any,
    feature: Hashable,
    *,
    times: Any = None,
    keys: Sequence[Hashable] | None = None,
    key: Hashable = None,
) -> "Figure":
    """One feature's readings against its normal range, with the incidents shaded and numbered.

    A long run is thinned to bins that keep their lowest and highest reading.

    Parameters
    ----------
    verdicts, X
        What `observe_many(X, t, bands=True)` returned, and the table that it was given.
    feature
        A column's name in a data frame, or its position in an array.
    times
        One datetime or Unix time a row. By default a pandas `DatetimeIndex`, or else row numbers.
    keys, key
        For a fleet: each row's key, and the one to draw.
    """
    if (bands := getattr(verdicts, "bands", None)) is None:
        raise InputError("sensor: found no bands, expected the result of observe_many(bands=True)")
    if np.shape(X) != bands.shape[:2] or not len(bands):
        raise InputError(f"sensor: found X of shape {np.shape(X)}, expected {bands.shape[:2]}")
    names = list(getattr(X, "columns", range(bands.shape[1])))
    if feature not in names:
        raise InputError(f"sensor: found the feature {feature!r}, expected one of {listed(names)}")
    column = names.index(feature)
    try:
        values = np.asarray(
            X[feature] if hasattr(X, "columns") else np.asarray(X)[:, column], float
        )
    except (TypeError, ValueError):
        raise InputError(f"sensor: found text in {feature!r}, expected numbers") from None
    keys = None if keys is None else list(keys)
    rows = np.flatnonzero([key is None] * len(bands) if keys is None else [k == key for k in keys])
    if not len(rows) or (keys and len(keys) != len(bands)):
        raise InputError(f"sensor: found key={key!r}, expected one of `keys`, which has one a row")
    if times is None and getattr(getattr(getattr(X, "index", 0), "dtype", 0), "kind", "") == "M":
        times = X.index
    clock, offsets = read_times(times, len(bands))

    log = IncidentLog()
    log.add(0, Batch([feature], values[:, None], keys, clock=clock, utc_offsets=offsets), verdicts)
    incidents = [one for one in flattened(log.findings()) if one.key == key]
    bins = single_rows(
        values[rows, None],
        bands[rows, column, None],
        row=rows,
        time=np.nan if clock is None else clock[rows],
        abnormal=verdicts.anomaly[rows],
    )
    return sensor_figure(bins, feature, incidents)


def timeline(verdicts: "Verdicts", *, times: Sequence[Any] | None = None) -> "Figure":
    """Depth over time, with the threshold, the alerts and their episodes.

    A long run is thinned to bins that keep their lowest and highest depth.

    Parameters
    ----------
    verdicts
        What a monitor's `observe_many` returned.
    times
        One time a row, to label the axis. By default it shows row numbers.
    """
    if not hasattr(verdicts, "threshold"):
        raise InputError(
            f"timeline: found {type(verdicts).__name__}, expected the Verdicts of observe_many"
        )
    rows = len(verdicts.depth)
    if times is not None and len(times) != rows:
        raise InputError(f"timeline: found {len(times)} times, expected one a row ({rows})")
    return timeline_figure(verdicts, None if times is None else list(times))


def directions(
    points: ArrayLike, data: ArrayLike, *, names: Sequence[Hashable] | None = None
) -> "Figure":
    """The directions' plot: for each point, the data projected on its optimising direction.

    The points are listed from the most outlying down, each with its position in `points` and
    the feature that weighs most in its direction.

    Parameters
    ----------
    points
        Up to 500 anomalies, of shape (m, d) or (d,).
    data
        Normal rows, of shape (n, d). NaN and infinities count as missing, here and in `points`.
    names
        The features' names. By default they are a data frame's columns, or x0, x1 and so on.
    """
    projections = _projections("directions", *_tables("directions", points, data, names))
    order = sorted(range(len(projections)), key=lambda place: -projections[place].position)
    labels = _labels(projections)
    return depth_charts.directions_figure(
        [projections[i] for i in order], [labels[i] for i in order]
    )


def angles(
    points: ArrayLike, data: ArrayLike, *, names: Sequence[Hashable] | None = None
) -> "Figure":
    """The angles' heatmap: anomalies with one cause form a block of small angles.

    Angles between optimising directions are measured after whitening `data`, so that they do not
    depend on the features' units. The parameters are those of `directions`.
    """
    projections = _projections("angles", *_tables("angles", points, data, names))
    return depth_charts.angles_figure(
        projections, _labels(projections), [str(i) for i in range(len(projections))]
    )


def contours(
    points: ArrayLike, data: ArrayLike, *, names: Sequence[Hashable] | None = None
) -> "Figure":
    """The halfspace regions of `data` at depths 0.01, 0.05, 0.15 and 0.3, with `points` on top.

    Of more than two features, the two that weigh most in the points' optimising directions are
    shown. With exactly two, there may be any number of points, or none. Otherwise the parameters
    are those of `directions`.
    """
    anomalies, normal, names = _tables("contours", points, data, names)
    if len(names) < 2:
        raise InputError("contours: found 1 feature, expected at least 2; use directions")
    pair = [0, 1]
    if len(names) > 2:
        projections = _projections("contours", anomalies, normal, range(len(names)))
        weights = [
            sum(one.weights.get(j, 0.0) ** 2 for one in projections) for j in range(len(names))
        ]
        pair = np.argsort(np.negative(weights), kind="stable")[:2].tolist()
    figure = canvas.new_figure(5.5, 5)
    axes = figure.subplots()
    labels = distinct_labels(names, 90)
    titles = [labels[names[j]] for j in pair]
    depth_charts.draw_regions(axes, anomalies[:, pair], normal[:, pair], titles)
    canvas.draw_legend(axes)
    return figure


def _tables(
    place: str, points: Any, data: Any, names: Sequence[Hashable] | None
) -> tuple[Array, Array, Sequence[Hashable]]:
    columns = list(getattr(data, "columns", []))
    own = list(getattr(points, "columns", columns))
    if columns and own != columns:
        if set(own) != set(columns):
            raise InputError(f"{place}: found points with columns {own}, expected {columns}")
        points = points[columns]
    try:
        anomalies, normal = np.asarray(points, np.float64), np.asarray(data, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{place}: expected tables of numbers; {error}") from None
    if normal.ndim != 2 or len(normal) < MIN_ROWS or not normal.size:
        raise InputError(
            f"{place}: found data of shape {normal.shape}, expected (n, d) with n >= {MIN_ROWS}"
        )
    width = normal.shape[1]
    anomalies = np.atleast_2d(anomalies) if anomalies.size else np.empty((0, width))
    if anomalies.shape[1:] != (width,):
        raise InputError(f"{place}: found points of shape {anomalies.shape}, expected (m, {width})")
    names = (columns or [f"x{j}" for j in range(width)]) if names is None else list(names)
    if len(names) != width or len(set(names)) != width:
        raise InputError(f"{place}: found names {names}, expected {width} different ones")
    return anomalies, normal, names


def _projections(
    place: str, points: Array, data: Array, names: Sequence[Hashable]
) -> list[Projection]:
    if not len(points):
        raise InputError(f"{place}: found no points, expected at least one anomaly")
    if len(points) > _MAX_POINTS:
        raise LimitError(
            f"{place}: found {len(points)} points, expected at most {_MAX_POINTS}; pass the worst"
        )
    projections = []
    for number, point in enumerate(points):
        if (found := geometry.project(point, data, names)) is None:
            raise InputError(
                f"{place}: found no value in point {number} whose feature has {MIN_ROWS} "
                "values in data, expected at least one; leave that point out"
            )
        projections.append(found)
    return projections


def _labels(projections: Sequence[Projection]) -> list[str]:
    leading = [next(iter(one.weights)) for one in projections]
    labels = distinct_labels(leading, 24)
    return [f"{number}: {labels[name]}" for number, name in enumerate(leading)]
