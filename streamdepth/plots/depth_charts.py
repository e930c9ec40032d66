"""The pictures that explain anomalies: directions, angles and halfspace regions."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from streamdepth.plots.canvas import ALERT, LITERAL, MUTED, NORMAL, new_figure
from streamdepth.report.geometry import (
    LEVELS,
    MIN_ROWS,
    Array,
    Projection,
    angles_between,
    complete_rows,
    regions,
)

MAX_DOTS = 500
MAX_LABELS = 40
WIDTH = 6.4

_VISIBLE_SHARE = 0.03


def directions_figure(projections: Sequence[Projection], labels: Sequence[str]) -> Figure:
    """One line an anomaly: the normal rows and the anomaly, along its optimising direction."""
    figure = new_figure(WIDTH, 1.2 + 0.2 * np.clip(len(projections), 4, MAX_LABELS))
    axes = figure.subplots()
    lines = np.arange(len(projections))
    dots = np.array([one.outline for one in projections])
    positions = [one.position for one in projections]
    axes.plot(dots.ravel(), lines.repeat(dots.shape[1]), "|", ms=6, c=NORMAL, alpha=0.4)
    axes.plot(positions, lines, "o", ms=5, c=ALERT)
    if max(np.abs(dots).max(), *positions) > 100:
        axes.set_xscale("symlog", linthresh=10, linscale=1.5)
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.set_xticks(_decades(*axes.get_xlim()))
    axes.set_ylim(len(projections) - 0.4, -0.6)
    axes.set_yticks(*_some(labels), **LITERAL)
    axes.set_xlabel("distance from the median, in MADs")
    axes.grid(axis="y", alpha=0.25)
    return figure


def angles_figure(
    projections: Sequence[Projection],
    labels: Sequence[str],
    tags: Sequence[str],
) -> Figure:
    """The angles between optimising directions; `tags` are short forms of `labels`."""
    degrees, order = angles_between(projections)
    figure = new_figure(WIDTH, 1.2 + 0.2 * np.clip(len(projections), 10, 20))
    axes = figure.subplots()
    cells = np.arange(len(projections) + 1) - 0.5
    mesh = axes.pcolormesh(cells, cells, degrees[np.ix_(order, order)], cmap="RdGy")
    mesh.set_clim(0, 180)
    axes.invert_yaxis()
    size = "small" if len(projections) <= 24 else "xx-small"
    axes.set_yticks(*_some([labels[i] for i in order]), size=size, **LITERAL)
    axes.set_xticks(*_some([tags[i] for i in order]), size=size, rotation=90, **LITERAL)
    figure.colorbar(mesh, ticks=[0, 45, 90, 135, 180], label="angle, in degrees")
    return figure


def draw_regions(axes: Axes, points: Array, data: Array, names: Sequence[str]) -> None:
    """Halfspace regions of two columns of normal rows, with the anomalies on top."""
    points, data = complete_rows(points), complete_rows(data)
    if len(data) >= MIN_ROWS:
        for region in regions(data):
            axes.fill(*region.T, fc=(NORMAL, 0.13), ec=(NORMAL, 0.8), lw=0.7)
    shown = data[:: len(data) // (MAX_DOTS + 1) + 1]
    axes.plot(*shown.T, ".", ms=2, c=MUTED, alpha=0.6, label="normal")
    axes.plot(*points.T, "o", ms=4, c=ALERT, mec="white", mew=0.4, label="anomalous")
    if len(data) and len(points):
        _point_out_if_tiny(axes, points, data)
    axes.set_xlabel(textwrap.fill(names[0], 36), **LITERAL)
    axes.set_ylabel(textwrap.fill(names[1], 30), **LITERAL)
    axes.xaxis.set_major_locator(MaxNLocator(4))


def _point_out_if_tiny(axes: Axes, points: Array, data: Array) -> None:
    """Beside a large fault, the regions shrink to a line or a dot."""
    spread = np.ptp(np.quantile(data, [LEVELS[1], 1 - LEVELS[1]], axis=0), axis=0)
    both = np.vstack([points, data])
    if (spread > _VISIBLE_SHARE * np.ptp(both, axis=0)).all():
        return
    x, y = centre = np.median(data, axis=0)
    east, north = np.where(2 * centre > both.min(axis=0) + both.max(axis=0), -1, 1)
    axes.plot(x, y, "o", ms=13, mfc="none", mec=NORMAL, mew=1.5)
    style: dict[str, Any] = {"c": NORMAL, "ha": "left" if east > 0 else "right", "va": "center"}
    axes.annotate("normal", (x, y), (8 * east, 12 * north), textcoords="offset points", **style)


def _decades(left: float, right: float) -> list[float]:
    """Zero, and powers of ten far enough apart for their labels."""
    highest = int(np.log10(max(-left, right)))
    powers = 10.0 ** np.arange(1, highest + 1, highest // 3 + 1)
    return [tick for tick in (*-powers[::-1], 0, *powers) if left <= tick <= right]


def _some(labels: Sequence[str]) -> tuple[range, Sequence[str]]:
    step = (len(labels) - 1) // MAX_LABELS + 1
    return range(0, len(labels), step), labels[::step]
