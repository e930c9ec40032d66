"""The views of a sensor: what is left of its value once something expected is taken away.

The formulas take a number for a new row, or sixteen stretches of the window at once for a refresh.
So a row is compared with the past in exactly the terms in which the past was measured.
"""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import kernel
from streamdepth.jit.elementwise import at_least, at_most, known_or, magnitude, square_root
from streamdepth.series.tuning import JITTER_ROWS, MEAN_MISS_ROWS, SPANS

CHANGE = 0  # the miss of the forecast, over its usual size at this hour
PLAIN_CHANGE = 1  # the same at any hour
RUN = 2  # the mean of the last few misses
SWING = 3  # the last few values against the long-term level and the cycles
LONG_SWING = 4  # the same for more of them
LEVEL = 5  # the recent values themselves
SIMILAR = 6  # against the most similar rows of the window
JITTER = 7  # the mean change from row to row
ROUGHNESS = 8  # the same by square roots, which a few jumps hardly move, against the hour's
VALUE = 9  # the value itself
VIEWS = 10

# The running averages. The first five are of the value without its cycles.
LATEST, SHORT, MEDIUM, LONG, LONGEST = range(5)
CYCLE_LATEST, CYCLE_MEDIUM, MEAN_MISS, MEAN_JUMP, MEAN_ROOT, MEAN_UNLIKE = range(5, 11)
AVERAGES = 11
TERMS = 6
HOURS = 24

FORECAST = np.dtype(
    [
        ("weights", "f8", TERMS),
        ("intercept", "f8"),
        ("cycle_reach", "f8"),  # the largest move of the cycles that the weights were fitted to
        ("slope", "f8"),  # per row, of a steady ramp, or 0
        ("swing_centre", "f8"),  # by how much the long-term level trails the values
        ("low", "f8"),  # the range that several stretches have reached
        ("high", "f8"),
        ("plain_low", "f8"),  # the same without the cycles
        ("plain_high", "f8"),
        ("wandering", "f8"),  # from 0 for a sensor that is steady but for noise, towards 1
        ("spread", "f8"),  # of the values
        ("noise", "f8"),  # the usual change from row to row
        ("floor", "f8"),  # the least change that means anything
        # The mean size of CHANGE, and of SWING, over that hour's; and the hour's mean ROUGHNESS.
        ("by_hour", "f4", (3, HOURS)),
        ("stretches", "i8"),  # that it rests on
    ],
    align=True,
)


@kernel(_nrt=False, forceinline=True)
def terms(averages: Any, cycle: Any) -> Any:
    """What the forecast of the next change is made of."""
    latest = averages[LATEST]
    return (
        averages[SHORT] - latest,
        averages[MEDIUM] - latest,
        averages[LONG] - latest,
        averages[LONGEST] - latest,
        cycle - averages[CYCLE_LATEST],
        cycle - averages[CYCLE_MEDIUM],
    )


@kernel(_nrt=False, forceinline=True)
def _fitted(forecast: Any, move: Any) -> Any:
    """The weights may cancel the noise of a profile, but not a job that the window has missed."""
    return at_most(at_least(move, -forecast.cycle_reach), forecast.cycle_reach)


@kernel(_nrt=False, forceinline=True)
def expect(forecast: Any, averages: Any, cycle: Any) -> Any:
    """The next value without its cycles."""
    each, weights = terms(averages, cycle), forecast.weights
    change = each[0] * weights[0] + each[1] * weights[1] + each[2] * weights[2]
    change = change + each[3] * weights[3] + _fitted(forecast, each[4]) * weights[4]
    change = change + _fitted(forecast, each[5]) * weights[5]
    return averages[LATEST] + change + forecast.intercept


@kernel(_nrt=False, forceinline=True)
def _towards(average: Any, value: Any, rate: float) -> Any:
    return known_or(average + (value - average) * rate, average)


@kernel(_nrt=False, forceinline=True)
def follow(averages: Any, value: Any, cycle: Any, miss: Any, unlike: Any, haste: float) -> Any:
    """The averages after one more value; unchanged by a NaN. `haste` is 1 / the values so far."""
    plain, cycle = value - cycle, cycle + (value - value)
    jump = magnitude(plain - averages[LATEST])
    root = square_root(magnitude(value - averages[LATEST] - averages[CYCLE_LATEST]))
    return (
        known_or(plain, averages[LATEST]),
        _towards(averages[SHORT], plain, at_least(haste, 1 / SPANS[SHORT])),
        _towards(averages[MEDIUM], plain, at_least(haste, 1 / SPANS[MEDIUM])),
        _towards(averages[LONG], plain, at_least(haste, 1 / SPANS[LONG])),
        _towards(averages[LONGEST], plain, at_least(haste, 1 / SPANS[LONGEST])),
        known_or(cycle, averages[CYCLE_LATEST]),
        _towards(averages[CYCLE_MEDIUM], cycle, at_least(haste, 1 / SPANS[MEDIUM])),
        _towards(averages[MEAN_MISS], miss, 1 / MEAN_MISS_ROWS),
        _towards(averages[MEAN_JUMP], jump, at_least(haste, 1 / JITTER_ROWS)),
        _towards(averages[MEAN_ROOT], root, at_least(haste, 1 / SPANS[MEDIUM])),
        _towards(averages[MEAN_UNLIKE], unlike + (value - value), 1 / MEAN_MISS_ROWS),
    )


@kernel(_nrt=False, forceinline=True)
def signals(
    forecast: Any, after: Any, miss: Any, change_gain: Any, swing_gain: Any, usual_root: Any
) -> Any:
    """Each view, in the sensor's unit, from the averages after a value and the miss of that."""
    usual = after[LONGEST] + forecast.swing_centre
    return (
        miss * change_gain,
        miss,
        after[MEAN_MISS],
        (after[SHORT] + (SPANS[SHORT] - 1) * forecast.slope - usual) * swing_gain,
        (after[MEDIUM] + (SPANS[MEDIUM] - 1) * forecast.slope - usual) * swing_gain,
        after[MEDIUM] + after[CYCLE_MEDIUM],
        after[MEAN_UNLIKE],
        after[MEAN_JUMP],
        after[MEAN_ROOT] - usual_root,
        after[LATEST] + after[CYCLE_LATEST],
    )


@kernel(_nrt=False, forceinline=True)
def is_beyond_window(forecast: Any, cycle: float) -> bool:
    """Whether the cycles lead to a level that the window has missed, such as a short job's."""
    usual = (forecast.plain_low + forecast.plain_high) / 2 + cycle
    margin = (forecast.high - forecast.low) / 2
    return usual > forecast.high + margin or usual < forecast.low - margin


@kernel(_nrt=False, forceinline=True)
def strangeness(forecast: Any, plain: float) -> float:
    """How far a value without its cycles lies outside its usual range, in widths of that."""
    beyond = max(forecast.plain_low - plain, plain - forecast.plain_high)
    return beyond / (forecast.plain_high - forecast.plain_low + forecast.floor)


@kernel(_nrt=False, forceinline=True)
def unsteadiness(forecast: Any) -> float:
    """0 for steady noise, and 1 for any sensor that plainly wanders."""
    return min(3 * forecast.wandering, 1.0)


@kernel(_nrt=False, forceinline=True)
def is_about_level(view: int) -> bool:
    """Whether a view is of where the value lies, whatever came before it."""
    return view in (LEVEL, SIMILAR, VALUE)
