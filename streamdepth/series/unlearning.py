"""Taking a period out of what a model has already learned."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from streamdepth.jit.bfloat import pack_array, unpack_array
from streamdepth.jit.compiler import Array
from streamdepth.series.kernels.turns import PRESENT_TURN, PROFILE, TURNS
from streamdepth.series.kernels.views import LONGEST, MEAN_JUMP, MEAN_MISS, MEAN_ROOT, MEAN_UNLIKE
from streamdepth.series.kernels.window import BARRED, CLEAN
from streamdepth.series.model import SeriesModel
from streamdepth.series.tuning import GROWTH_ROWS, SPANS

_SPOILING_SHARE = 1 / 3


class Period(NamedTuple):
    """Which features an annotation names, and its ends in the kernels' local time."""

    chosen: Array
    start: float
    end: float


def unlearn(model: SeriesModel, period: Period, others: Sequence[Period]) -> None:
    """The `others` are no guide either to what the cycles should have held in the period."""
    chosen, start, end = period
    index, windows = model.archive["window"][0], model.memories["window"]
    overlap = np.ix_(chosen, (index["start"] < end) & (index["end"] >= start))
    windows["marks"][overlap] = BARRED
    windows["searchable"].transpose(0, 2, 1)[overlap] = np.nan
    offset, clock = model.shared["phase"]["offset"][0], model.shared["clock"][0]
    is_recent = clock["local"] - end < SPANS[LONGEST] * clock["pace"]
    cases = model.archive["precedents"][0]
    during = (cases["status"] > 0) & (cases["start"] < end) & (cases["end"] >= start)
    for j in np.flatnonzero(chosen):
        feature, memory = model.features[j], model.memories[j]
        spans = np.array([one[1:] for one in (period, *others) if one.chosen[j]])
        for cycle, table in zip(feature["cycles"], memory["cycles"], strict=True):
            _blank_turns(cycle, table, spans + offset * cycle["follows_calendar"] + cycle["lead"])
        if is_recent and not np.isnan(memory["precedents"]["miss"][during]).all():
            _take_back_new_normal(feature, memory["window"], index, start, end <= clock["local"])
        feature["excuses"]["trend"] = 0
    model.refresh()


def _blank_turns(cycle: Any, table: Array, spans: Array) -> None:
    """Forget some spans of time in a cycle's turns, and derive its profile from what is left."""
    slots = int(cycle["slots"])
    numbers = cycle["turn"] - np.arange(TURNS)[:, None]
    times = (numbers + (np.arange(slots) + 0.5) / max(slots, 1)) * cycle["period"]
    inside = ((spans[:, 0] <= times[..., None]) & (times[..., None] < spans[:, 1])).any(axis=2)
    if not inside.any():
        return
    # A turn is stored around its own median, so a long period has spoiled all of it.
    inside[inside.mean(axis=1) > _SPOILING_SHARE] = True
    turns = np.where(inside, np.nan, unpack_array(table[PRESENT_TURN:, :slots]))
    with warnings.catch_warnings(action="ignore"):  # of slots that no turn has
        left = np.nanmedian(turns[1:], axis=0)
    if (known := ~np.isnan(left)).any():
        # Blanks would leave the next turn to decide alone what is expected there.
        places, touched = np.arange(slots), inside[1:].any(axis=0)
        profile = np.interp(places, places[known], left[known], period=slots)
        turns[1:] = np.where(inside[1:], profile, turns[1:])
        table[PROFILE, :slots][touched] = pack_array(profile[touched])
    table[PRESENT_TURN:, :slots] = pack_array(turns)


def _take_back_new_normal(feature: Any, window: Any, index: Any, start: float, over: bool) -> None:
    """If the period's level was accepted, go back to the last one known from before it."""
    accepted = (index["accepted"] > 0) & (index["serial"] > 0) & (index["start"] >= start)
    before = (index["serial"] > 0) & (index["end"] < start) & (window["marks"] == CLEAN)
    has_settled = accepted.any() or not np.isnan(feature["excuses"]["former_level"])
    if not (has_settled and before.any()) or feature["forecast"]["slope"]:
        return
    slot = np.argmax(np.where(before, index["serial"], 0))
    level = window["base"][slot] + window["averages"][LONGEST, slot]
    averages, excursion = feature["running"]["averages"], feature["excursion"]
    averages[: LONGEST + 1], averages[[MEAN_MISS, MEAN_UNLIKE]] = level, 0
    averages[[MEAN_JUMP, MEAN_ROOT]] = window["averages"][[MEAN_JUMP, MEAN_ROOT], slot]
    excursion["held"], excursion["shift"] = level, 0
    feature["excuses"]["former_level"], feature["standstill"]["standing"] = np.nan, False
    # The profile may have changed too, and the averages of the cycles must follow it first.
    feature["depth"]["slow_wait"], feature["depth"]["fast_wait"] = 0, GROWTH_ROWS * over
