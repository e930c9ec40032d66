"""Depth over time, with its threshold and its episodes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from numpy.typing import NDArray

from streamdepth.report.canvas import ALERT, LITERAL, MUTED, NORMAL, THRESHOLD, label
from streamdepth.report.envelope import Envelope, Series

BINS = 2000


def trace_depth(
    envelope: Envelope,
    rows: NDArray[np.int64],
    depth: NDArray[np.float64],
    threshold: NDArray[np.float64],
    anomaly: NDArray[np.bool_],
) -> None:
    """Add the series that `draw_depth` shows."""
    series = np.column_stack([depth, threshold, np.where(anomaly, depth, np.nan)])
    envelope.add(rows, ["depth", "threshold", "alert"], series)


def draw_depth(axes: Axes, envelope: Envelope) -> None:
    x, depth = envelope.centres, envelope["depth"]
    draw_series(axes, envelope, depth, "depth")
    axes.plot(x, envelope["threshold"].mean, c=THRESHOLD, lw=1.3, label="threshold", zorder=3)
    lowest = envelope["alert"].low
    flagged = ~np.isnan(lowest)
    if flagged.any():
        # In a long run, false alarms alone reach nearly every bin.
        size = 4 if envelope.width < 16 else 2
        axes.plot(x[flagged], lowest[flagged], ".", ms=size, c=ALERT, label="alert", clip_on=False)
    axes.set_ylim(bottom=0)
    axes.set_ylabel("depth\n(low is abnormal)")
    scored = np.flatnonzero(depth.size)
    if len(x) and (not len(scored) or scored[0] > 0):
        end = x[scored[0]] if len(scored) else x[-1]
        axes.axvspan(envelope.first_row, end, color=MUTED, alpha=0.1, lw=0, label="warming up")
    draw_time_axis(axes, envelope)


def draw_series(axes: Axes, envelope: Envelope, series: Series, name: str) -> None:
    """Each bin's mean as a line and, where bins hold several rows, its extremes as a band."""
    x = envelope.centres
    if series.size.max(initial=0) > 1:
        axes.fill_between(x, series.low, series.high, color=NORMAL, alpha=0.3, lw=0.5)
    axes.plot(x, series.mean, c=NORMAL, lw=0.8, label=name)
    # A line needs two points, so a value between gaps would not show.
    present = np.pad(series.size > 0, 1)
    alone = present[1:-1] & ~present[:-2] & ~present[2:]
    axes.plot(x[alone], series.mean[alone], ".", ms=2, c=NORMAL)


def shade(axes: Axes, spans: Iterable[tuple[float, float]]) -> None:
    """Mark episodes, given by their first and last rows; an edge keeps the briefest in sight."""
    boxes = [(start - 0.5, end - start + 1) for start, end in spans]
    axes.broken_barh(
        boxes, (0, 1), transform=axes.get_xaxis_transform(), color=ALERT, alpha=0.11, lw=1, zorder=0
    )


def draw_time_axis(axes: Axes, envelope: Envelope, ticks: int = 7) -> None:
    """The axis runs over rows. Times are never parsed: they label it as they were written."""
    axes.set_xlim(envelope.first_row - 0.5, envelope.last_row + 0.5)
    marks: list[tuple[int, Any]] = [mark for mark in envelope.marks if mark[1] is not None]
    if not marks:
        axes.xaxis.set_major_locator(MaxNLocator(ticks, integer=True))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.set_xlabel("row")
        return
    wanted = np.linspace(envelope.first_row, envelope.last_row, 2 * ticks + 1)[1::2]
    places = np.unique(np.searchsorted([row for row, _ in marks], wanted).clip(max=len(marks) - 1))
    times = [label(marks[place][1], 36).replace(" ", "\n", 1) for place in places]
    axes.set_xticks([marks[place][0] for place in places], times, size="small", **LITERAL)


def draw_legend(axes: Axes) -> None:
    """Below the figure, where it hides nothing."""
    handles, names = axes.get_legend_handles_labels()
    axes.figure.legend(handles, names, loc="outside lower center", ncols=5, frameon=False)
