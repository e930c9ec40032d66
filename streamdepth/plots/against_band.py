"""One sensor against its normal range, with its incidents."""

from collections.abc import Hashable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from streamdepth.incidents.gaps import Gaps
from streamdepth.incidents.incident import Incident
from streamdepth.incidents.moment import Moment
from streamdepth.plots import canvas
from streamdepth.plots.canvas import ALERT, BAND, LITERAL, MUTED, NORMAL
from streamdepth.report.bins import Array, Bins
from streamdepth.report.packing import axis
from streamdepth.report.wording import label

_MOST_BINS = 4000
_NUMBERS_ACROSS = 25
_DAY_MS = 86_400_000  # Matplotlib counts days.


def sensor_figure(bins: Bins, name: Hashable, incidents: Sequence[Incident]) -> Figure:
    """`bins` has single rows of the one sensor, and `incidents` are the worst first."""
    figure = canvas.new_figure(10, 3.4)
    axes = figure.subplots()
    clocked, unit = bins.clocked, _DAY_MS if bins.clocked else 1
    places = axis(bins, clocked)[0] / unit

    def place(at: Moment) -> float:
        if clocked and at.time is not None:
            return at.time * 1000 / unit
        return places[np.searchsorted(bins.row, at.row or 0).clip(max=len(bins) - 1)]

    spans = {}
    for one in incidents:
        start, end = one.start, one.end or one.now or one.start
        if not clocked:  # The model may have had times that the figure was not given.
            start = one.opened if start.row is None else start
            end = (one.closed or end) if end.row is None else end
        spans[one] = place(start), place(end)
    _draw_readings(axes, bins, unit)
    _shade(axes, spans, name, np.ptp(places) / _NUMBERS_ACROSS)
    axes.set_ylabel(label(name, 40), **LITERAL)
    axes.margins(x=0)
    if clocked:
        axes.xaxis.set_major_locator(dates := AutoDateLocator())
        axes.xaxis.set_major_formatter(ConciseDateFormatter(dates))
    else:
        axes.set_xlabel("row")
    canvas.draw_legend(axes)
    return figure


def _draw_readings(axes: Axes, rows: Bins, unit: int) -> None:
    gaps = Gaps()
    gaps.add(None, rows.time, None)
    bins = rows.thinned(_MOST_BINS, np.zeros(len(rows), bool))
    places = axis(bins, rows.clocked)[0] / unit
    breaks = np.searchsorted(bins.time, [gap.end.time or 0 for gap in gaps.of_each_key()])
    x = np.insert(places, breaks, np.nan)

    def broken(values: Array) -> Array:
        return np.insert(values[:, 0], breaks, np.nan)

    low, high, floor, ceiling = map(broken, (bins.low, bins.high, bins.floor, bins.ceiling))
    if not np.isnan(floor).all():
        axes.fill_between(x, floor, ceiling, color=BAND, alpha=0.25, lw=0, label="normal range")
    if len(bins) < len(rows):
        axes.fill_between(x, low, high, color=NORMAL, alpha=0.8, lw=0.6, label="reading")
    else:
        axes.plot(x, broken(bins.expected), ":", c=BAND, lw=1, label="expected")
        axes.plot(x, low, c=NORMAL, lw=0.9, label="reading")
    outside = np.select([high > ceiling, low < floor], [high, low], np.nan)
    outside[~np.insert(bins.abnormal, breaks, False)] = np.nan
    if not np.isnan(outside).all():
        axes.plot(x, outside, ".", ms=3, c=ALERT, label="outside it")


def _shade(
    axes: Axes, spans: dict[Incident, tuple[float, float]], name: Hashable, apart: float
) -> None:
    """Red where this sensor is blamed, and grey for the other incidents."""
    numbered: list[float] = []
    for incident, (start, end) in spans.items():
        colour = ALERT if name in incident.blame else MUTED
        axes.axvspan(start, end, color=colour, alpha=0.13, lw=1, zorder=0)
        if all(abs(start - other) > apart for other in numbered):
            numbered.append(start)
            top = axes.get_xaxis_transform()
            axes.text(start, 1.01, f"#{incident.number}", c=colour, size="small", transform=top)
