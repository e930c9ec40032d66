"""The page's own pictures: the overview, an episode's features, and the keys."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from scipy.ndimage import maximum_filter1d

from streamdepth.report.canvas import ALERT, EXPECTED, LITERAL, NORMAL, apart, label, new_figure
from streamdepth.report.cases import Case
from streamdepth.report.depth_charts import draw_regions
from streamdepth.report.envelope import Envelope
from streamdepth.report.geometry import Array
from streamdepth.report.timeline import (
    draw_depth,
    draw_legend,
    draw_series,
    draw_time_axis,
    shade,
)
from streamdepth.run.episodes import Episode

WIDTH = 11.5
BLAME = "#f0908a"
FAINT_SHARE = 0.15
# A browser drops stripes that are thinner than a pixel.
BLAME_STRIPES = 700
PANELS = 3
MINOR_SHARE = 0.05
BADGE = {
    "color": "white",
    "weight": "bold",
    "ha": "center",
    "va": "center",
    "bbox": {"boxstyle": "round,pad=0.25", "fc": ALERT, "ec": "white"},
}


def overview_figure(
    envelope: Envelope, readings: Envelope, marked: Mapping[int, Episode], names: Sequence[str]
) -> Figure:
    """Depth with the episodes `marked` by rank and, below it, a lane for each of `names`."""
    heights = [1.7] + [0.5 if readings.names else 0.25] * len(names)
    figure = new_figure(WIDTH, sum(heights) + 1)
    top, *lanes = figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[
        :, 0
    ]
    draw_depth(top, envelope)
    _mark_episodes(top, envelope, marked)
    draw_legend(top)
    # Averaged over all rows, stray alerts stay faint.
    blame = [
        envelope["share", name].total / np.maximum(envelope["depth"].size, 1) for name in names
    ]
    darkest = max([FAINT_SHARE, *(one.max() for one in blame)])
    for axes, name, own in zip(lanes, names, blame, strict=True):
        _draw_trend(axes, readings, name)
        _draw_blame(axes, envelope, own / darkest)
        draw_time_axis(axes, envelope)
    for axes in figure.axes[:-1]:
        axes.set_xlabel("")
    return figure


def case_figure(case: Case) -> Figure:
    """The leading features against their expected values, and the first two in their plane."""
    shares = case.episode.contributions
    pair = list(shares)[:2]
    names = pair[:1] + [name for name in list(shares)[1:PANELS] if shares[name] >= MINOR_SHARE]
    figure = new_figure(WIDTH, max(1.15 * len(names) + 0.9, 2.8))
    grid = figure.add_gridspec(len(names), 2, width_ratios=[2.3, 1])
    plane = len(pair) == 2
    for place, name in enumerate(names):
        axes = figure.add_subplot(grid[place, 0] if plane else grid[place, :])
        _draw_feature(axes, case, name)
        if place < len(names) - 1:
            axes.tick_params(labelbottom=False)
            axes.set_xlabel("")
    draw_legend(figure.axes[0])
    if plane:
        points = np.array([alert.columns(pair) for alert in case.alerts]).reshape(-1, 2)
        draw_regions(figure.add_subplot(grid[:, 1]), points, case.normal(pair), pair)
    return figure


def keys_figure(timelines: Mapping[Hashable, Envelope], marked: Mapping[int, Episode]) -> Figure:
    figure = new_figure(WIDTH, 1.55 * len(timelines) + 0.4)
    grid = figure.subplots(len(timelines), squeeze=False)
    for axes, (key, envelope) in zip(grid[:, 0], timelines.items(), strict=True):
        draw_depth(axes, envelope)
        _mark_episodes(axes, envelope, {n: one for n, one in marked.items() if one.key == key})
        axes.set(ylabel="depth", xlabel="")
        axes.set_title(label(key, 80), loc="left", size="medium", weight="bold", **LITERAL)
    draw_legend(grid[0, 0])
    return figure


def _mark_episodes(axes: Axes, envelope: Envelope, marked: Mapping[int, Episode]) -> None:
    """Shade and number the episodes."""
    shade(axes, [(episode.start_row, episode.end_row) for episode in marked.values()])
    taken: list[float] = []
    for rank, episode in marked.items():
        middle = (max(episode.start_row, envelope.first_row) + episode.end_row) / 2
        # Where numbers would overlap, the worse episode keeps its own.
        room = (envelope.last_row - envelope.first_row) / 45
        if middle >= envelope.first_row and all(abs(middle - x) > room for x in taken):
            taken.append(middle)
            axes.text(middle, 0.92, str(rank), BADGE, transform=axes.get_xaxis_transform())


def _draw_blame(axes: Axes, envelope: Envelope, strength: Array) -> None:
    left = envelope.first_row - 0.5
    axes.imshow(
        maximum_filter1d(strength, len(strength) // BLAME_STRIPES + 1)[None],
        cmap=LinearSegmentedColormap.from_list("blame", ["white", BLAME]),
        vmin=0,
        vmax=1,
        aspect="auto",
        interpolation="none",
        extent=(left, left + len(strength) * envelope.width, *axes.get_ylim()),
    )


def _draw_trend(axes: Axes, readings: Envelope, name: str) -> None:
    series = readings[name]
    axes.set_ylabel(label(name, 24), rotation=0, ha="right", va="center", weight="bold", **LITERAL)
    axes.set_yticks([])
    if series.size.any():
        draw_series(axes, readings, series, "reading")
        low, high = np.nanmin(series.low), np.nanmax(series.high)
        margin = max(high - low, abs(high) * 1e-9) / 8 or 1
        axes.set_ylim(low - margin, high + margin)
        axes.yaxis.tick_right()
        axes.set_yticks([low, high], [apart(low, high), apart(high, low)], size="x-small")


def _draw_feature(axes: Axes, case: Case, name: str) -> None:
    trace, episode = case.trace, case.episode
    x = trace.centres
    draw_series(axes, trace, trace["value", name], "reading")
    flagged, expected = trace["alert", name], trace["expected", name].mean
    farthest = np.where(flagged.high - expected > expected - flagged.low, flagged.high, flagged.low)
    at = flagged.size > 0
    size = 3.5 if episode.alerts > 20 else 7
    axes.plot(x[at], farthest[at], ".", ms=size, c=ALERT, label="reading at an alert")
    axes.plot(x, expected, "_-", ms=size, lw=1, c=EXPECTED, label="expected, given the others")
    if usual := case.usual_range(name):
        axes.axhspan(*usual, color=NORMAL, alpha=0.1, lw=0, label="usual range before")
    shade(axes, [(episode.start_row, episode.end_row)])
    title = f"{label(name, 60)} · {episode.contributions[name]:.0%}"
    axes.set_title(title, loc="left", size="medium", weight="bold", pad=3, **LITERAL)
    draw_time_axis(axes, trace, ticks=4)
