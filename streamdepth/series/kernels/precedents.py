"""A few rows of each past excursion, so that one declared normal can excuse the like of it."""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import Array, kernel
from streamdepth.series.kernels.blame import noise
from streamdepth.series.kernels.excuses import NORMAL
from streamdepth.series.tuning import GROWTH_ROWS, LIKENESS

PRECEDENTS = 40
_MOST_FOR_ONE = 8  # of one excursion
_RECORDING_SLACK = 0.5  # The other half of the tolerance is left for how the next one differs.
FREE, UNJUDGED, HARMLESS = range(3)

# A spell lasts while any sensor is in an excursion.
SPELL = np.dtype([("serial", "i8"), ("start", "f8"), ("rows", "i8")])
INDEX = np.dtype(
    [
        ("status", "i1", PRECEDENTS),
        ("serial", "i8", PRECEDENTS),  # of the spell of excursions that it comes from
        ("start", "f8", PRECEDENTS),  # local times of that spell, and its length
        ("end", "f8", PRECEDENTS),
        ("rows", "i8", PRECEDENTS),
        ("score", "f8", PRECEDENTS),
    ],
    align=True,
)
# The miss is NaN for a sensor that had no part in it.
READINGS = np.dtype([("value", "f4", PRECEDENTS), ("miss", "f4", PRECEDENTS)])


@kernel(_nrt=False, forceinline=True)
def count_row(spell: Any, active: bool, time: float) -> None:
    if active and not spell.rows:
        spell.serial, spell.start = spell.serial + 1, time
    spell.rows = spell.rows + 1 if active else 0


@kernel(_nrt=False)
def resembles(index: Any, at: int, features: Array, memories: Array, slack: float) -> bool:
    """Whether each sensor that had a part reads as it did then, or is off by as much."""
    parts = 0
    for j in range(len(features)):
        feature, readings = features[j], memories[j].precedents
        value, then = feature.sensor.value, readings.miss[at]
        if then == then and value == value:
            miss = value - feature.excursion.expected
            tolerance = slack * (LIKENESS * abs(then) + 1.5 * noise(feature))
            apart = min(abs(value - readings.value[at]), abs(miss - then))
            # A small miss says little, so there the score must be alike too.
            subtle = abs(then) < 2 * noise(feature)
            if apart > tolerance or (subtle and feature.blame.score > 2 * index.score[at]):
                return False
            parts += 1
    return parts > 0


@kernel(_nrt=False)
def compare(index: Any, features: Array, memories: Array) -> None:
    """Set `precedented` for sensors that do what was declared normal, and not for far longer."""
    for j in range(len(features)):
        feature = features[j]
        feature.precedented = feature.precedented and _goes_on(index, feature, memories[j])
    for at in range(PRECEDENTS):
        if index.status[at] == HARMLESS and resembles(index, at, features, memories, 1.0):
            for j in range(len(features)):
                features[j].precedented |= _applies(index, at, features[j], memories[j])


@kernel(_nrt=False, forceinline=True)
def _applies(index: Any, at: int, feature: Any, memory: Any) -> bool:
    took_part = memory.precedents.miss[at] == memory.precedents.miss[at]
    return took_part and feature.excursion.rows <= 2 * index.rows[at] + GROWTH_ROWS


@kernel(_nrt=False)
def _goes_on(index: Any, feature: Any, memory: Any) -> bool:
    """What began like a precedent stays excused while it goes no further, on either side."""
    excursion, miss = feature.excursion, feature.sensor.value - feature.excursion.expected
    for at in range(PRECEDENTS if excursion.active and not excursion.began else 0):
        if index.status[at] == HARMLESS and _applies(index, at, feature, memory):
            then, margin = memory.precedents.miss[at], 1.5 * noise(feature)
            then *= 1 + LIKENESS
            if min(then, 0.0) - margin <= miss <= max(then, 0.0) + margin:
                return True
    return False


@kernel(_nrt=False)
def record(index: Any, shared: Any, features: Array, memories: Array, status: int) -> None:
    """Keep the present row, unless one of the same spell is like it."""
    spell, time = shared.spell, shared.clock.local
    count, known, room = 0, False, 0
    for at in range(PRECEDENTS):
        if index.status[at] and index.serial[at] == spell.serial:
            index.end[at], index.rows[at] = time, spell.rows
            index.status[at] = max(index.status[at], status)
            count += 1
            if not known and _covers(at, features, memories, status, shared.healthy):
                known = resembles(index, at, features, memories, _RECORDING_SLACK)
        lesser = (
            index.status[at] - index.status[room]
        )  # Declared ones go last, and the oldest first.
        if lesser < 0 or (not lesser and index.serial[at] < index.serial[room]):
            room = at
    if known or count >= _MOST_FOR_ONE:
        return
    index.status[room], index.serial[room], index.rows[room] = status, spell.serial, spell.rows
    index.start[room], index.end[room], index.score[room] = spell.start, time, 0.0
    for j in range(len(features)):
        feature, readings = features[j], memories[j].precedents
        miss = feature.sensor.value - feature.excursion.expected
        readings.value[room] = feature.sensor.value
        readings.miss[room] = miss if _has_part(feature, status, shared.healthy) else np.nan
        index.score[room] = max(index.score[room], feature.blame.score)


@kernel(_nrt=False, forceinline=True)
def _has_part(feature: Any, status: int, healthy: bool) -> bool:
    """An annotation vouches only for the features that it names."""
    vouched = healthy or feature.excuses.verdict == NORMAL
    return feature.excursion.abnormal and (vouched or status != HARMLESS)


@kernel(_nrt=False)
def _covers(at: int, features: Array, memories: Array, status: int, healthy: bool) -> bool:
    for j in range(len(features)):
        miss = memories[j].precedents.miss[at]
        if _has_part(features[j], status, healthy) and miss != miss:
            return False
    return True
