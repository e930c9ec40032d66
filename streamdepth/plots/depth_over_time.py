"""Depth over time, with its threshold and its episodes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from streamdepth.plots import canvas
from streamdepth.plots.canvas import ALERT, LITERAL, MUTED, NORMAL, THRESHOLD
from streamdepth.report.geometry import Array
from streamdepth.report.wording import label
from streamdepth.results import Verdicts

_BINS = 2000
_TICKS = 7


def timeline_figure(verdicts: Verdicts, times: Sequence[Any] | None) -> Figure:
    """Each bin's mean depth as a line and, where bins hold several rows, its extremes as a band."""
    figure = canvas.new_figure(10, 3.2)
    axes = figure.subplots()
    rows = len(verdicts.depth)
    width = max(-(-rows // _BINS), 1)

    def binned(values: Array) -> np.ma.MaskedArray:
        padded = np.pad(values, (0, -rows % width), constant_values=np.nan)
        return np.ma.masked_invalid(padded.reshape(-1, width))

    x = binned(np.arange(float(rows))).mean(axis=1).filled()
    depth = binned(verdicts.depth)
    if width > 1:
        axes.fill_between(x, depth.min(axis=1), depth.max(axis=1), color=NORMAL, alpha=0.3, lw=0.5)
    mean = depth.mean(axis=1).filled(np.nan)
    axes.plot(x, mean, c=NORMAL, lw=0.8, label="depth")
    # A line needs two points, so a value between gaps would not show.
    present = np.pad(~np.isnan(mean), 1)
    alone = present[1:-1] & ~present[:-2] & ~present[2:]
    axes.plot(x[alone], mean[alone], ".", ms=2, c=NORMAL)
    threshold = binned(verdicts.threshold).mean(axis=1).filled(np.nan)
    axes.plot(x, threshold, c=THRESHOLD, lw=1.3, label="threshold", zorder=3)
    if verdicts.anomaly.any():
        lowest = np.ma.min(binned(np.where(verdicts.anomaly, verdicts.depth, np.nan)), axis=1)
        # In a long run, false alarms alone reach nearly every bin.
        style: dict[str, Any] = {"ms": 4 if width < 16 else 2, "c": ALERT, "clip_on": False}
        axes.plot(x[~np.ma.getmaskarray(lowest)], lowest.compressed(), ".", label="alert", **style)
        _shade_episodes(axes, verdicts, width)
    if rows and np.isnan(mean[0]):
        end = x[np.argmax(present) - 1]
        axes.axvspan(0, end, color=MUTED, alpha=0.1, lw=0, label="warming up")
    axes.set(xlim=(-0.5, max(rows, 1) - 0.5), ylabel="depth\n(low is abnormal)")
    axes.set_ylim(bottom=0)
    _label_axis(axes, times)
    canvas.draw_legend(axes)
    return figure


def _shade_episodes(axes: Axes, verdicts: Verdicts, width: int) -> None:
    alerts = np.flatnonzero(verdicts.anomaly)
    episodes = np.split(alerts, np.flatnonzero(np.diff(verdicts.episode[alerts])) + 1)
    # An episode within one bin is already marked by its dot.
    boxes = [(one[0] - 0.5, one[-1] - one[0] + 1) for one in episodes if len(one) > width]
    axes.broken_barh(
        boxes, (0, 1), transform=axes.get_xaxis_transform(), color=ALERT, alpha=0.11, lw=1, zorder=0
    )


def _label_axis(axes: Axes, times: Sequence[Any] | None) -> None:
    """The axis runs over rows. Times are never parsed: they label it as they were written."""
    timed = [row for row, time in enumerate(times or ()) if time is not None]
    if not times or not timed:
        axes.xaxis.set_major_locator(MaxNLocator(_TICKS, integer=True))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.set_xlabel("row")
        return
    places = np.unique(np.linspace(0, len(timed) - 1, 2 * _TICKS + 1)[1::2].round().astype(int))
    ticks = [timed[place] for place in places]
    texts = [label(times[row], 36).replace(" ", "\n", 1) for row in ticks]
    axes.set_xticks(ticks, texts, size="small", **LITERAL)
