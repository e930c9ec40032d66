"""A sensor's stretches run through the views again, sixteen at a time."""

from typing import Any

import numpy as np

from streamdepth.jit.bfloat import load_packed
from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.lanes import load, spread, store
from streamdepth.series.kernels import views
from streamdepth.series.kernels.views import (
    LEVEL,
    LONG_SWING,
    ROUGHNESS,
    SIMILAR,
    SWING,
    TERMS,
    VALUE,
)
from streamdepth.series.kernels.window import BARRED, BROKEN, GROUPS, ONSET, is_usable
from streamdepth.series.tuning import (
    ACCEPTED_STRETCHES,
    LEVEL_LAG_STRETCHES,
    ONSET_WEIGHT,
    STRETCH_ROWS,
    STRETCHES,
)

SIGNAL_LANES = STRETCH_ROWS * GROUPS
REGRESSION = -1  # in place of a view: the forecast's terms, and then the change to foretell


@kernel(_nrt=False)
def replay(window: Any, index: Any, forecast: Any, view: int, out: Array, gains: Array) -> None:
    """Fill `out` with a view's signal, which is NaN where the sensor had no value."""
    if view == SIMILAR:  # The window that the search saw is gone, so its results were kept.
        for at in range(SIGNAL_LANES):
            store(out, at, load_packed(window.unlike, at // (2 * GROUPS) * GROUPS + at % GROUPS))
        return
    by_hour = forecast.by_hour[2 if view == ROUGHNESS else 1 if view in (SWING, LONG_SWING) else 0]
    for row in range(STRETCH_ROWS if 0 <= view <= LONG_SWING or view == ROUGHNESS else 0):
        for slot in range(STRETCHES):
            gains[row, slot] = by_hour[index.hours[row, slot]]
    for group in range(GROUPS):
        averages = _starting_averages(window.averages, group)
        base = load(window.base, group) * (view in (LEVEL, VALUE))
        for row in range(STRETCH_ROWS):
            at = row * GROUPS + group
            value, cycle = load(window.values, at), load_packed(window.cycles, at)
            if view == REGRESSION:
                each = views.terms(averages, cycle)
                for term in range(TERMS):
                    store(out, term * SIGNAL_LANES + at, each[term])
                store(out, TERMS * SIGNAL_LANES + at, value - cycle - averages[0])
            miss, gain = value - cycle - views.expect(forecast, averages, cycle), load(gains, at)
            averages = views.follow(averages, value, cycle, miss * gain, 0.0, 0.0)
            if view != REGRESSION:
                signal = views.signals(forecast, averages, miss, gain, gain, gain)[view]
                store(out, at, signal + base + (value - value))


@kernel(_nrt=False, forceinline=True)
def _starting_averages(table: Any, group: int) -> Any:
    return (
        load(table, group),
        load(table, GROUPS + group),
        load(table, 2 * GROUPS + group),
        load(table, 3 * GROUPS + group),
        load(table, 4 * GROUPS + group),
        load(table, 5 * GROUPS + group),
        load(table, 6 * GROUPS + group),
        load(table, 7 * GROUPS + group),
        load(table, 8 * GROUPS + group),
        load(table, 9 * GROUPS + group),
        spread(np.float32(0)),
    )


@kernel(_nrt=False)
def weigh(window: Any, index: Any, shared: Any, view: int, weights: Array) -> None:
    """What each stretch counts for in a view of a sensor."""
    cursor, elapsed = shared.cursor, shared.clock.elapsed
    renewed = elapsed >= window.outdated_at and cursor.serial - window.outdated >= STRETCHES // 6
    oldest = window.outdated if renewed and view not in (LEVEL, SIMILAR, VALUE, ROUGHNESS) else 0
    # A slow creep must not become the reference by which it is judged.
    newest = cursor.serial - min(cursor.serial / 4, LEVEL_LAG_STRETCHES) * (view in (LEVEL, VALUE))
    for slot in range(STRETCHES):
        serial, mark = index.serial[slot], window.marks[slot]
        counts = is_usable(index, cursor, slot)
        counts &= serial > oldest and (serial <= newest or index.accepted[slot])
        # If a new normal has lasted, later stretches show how it moves. If not, it must not deafen.
        stale = index.accepted[slot] and cursor.serial - serial > ACCEPTED_STRETCHES
        counts &= views.is_about_level(view) or not stale
        weights[slot] = np.float32(counts * share(mark, view))


@kernel(_nrt=False, forceinline=True)
def share(mark: int, view: int) -> float:
    if mark == BARRED or (mark == BROKEN and not views.is_about_level(view)):
        return 0.0
    return ONSET_WEIGHT if mark == ONSET else 1.0
