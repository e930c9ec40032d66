"""The reference window: the latest stretches of rows, and a reservoir of earlier ones.

A stretch holds its values, what the cycles and the similar rows said of them, and the running
averages at its start, so a refresh can replay it alone. Arrays have a column for each stretch.
"""

import math
from typing import Any

import numpy as np

from streamdepth.jit.bfloat import PACKED_NAN, pack, unpack
from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.lanes import LANES
from streamdepth.jit.random import uniform
from streamdepth.series.kernels.views import LONG, LONGEST, MEAN_MISS, MEAN_UNLIKE, SHORT, SIMILAR
from streamdepth.series.tuning import EDGE_SHARE, RECENT_STRETCHES, STRETCH_ROWS, STRETCHES

GROUPS = STRETCHES // LANES
# A sensor's mark on a stretch. In a broken one the averages were moved, so only its levels count.
# A barred one lies in an incident or an annotated period, and an onset holds an incident's start.
CLEAN, BROKEN, BARRED, ONSET = range(4)
CONVINCING = math.ceil(EDGE_SHARE * STRETCHES) + 1  # stretches that are enough to move an edge
_SETTLING_STRETCHES = 25  # the first, while the longest average still catches up
SEARCHED_ROWS = 3  # of each stretch, in the search for similar rows
SEARCH_STEP = STRETCH_ROWS // SEARCHED_ROWS
_UNSEARCHED = 2  # the latest stretches are always similar, and prove nothing

CURSOR = np.dtype([("slot", "i8"), ("row", "i8"), ("serial", "i8"), ("favoured", "i8")])
INDEX = np.dtype(
    [
        ("serial", "i8", STRETCHES),  # from 1, or 0 while it is empty or being filled
        ("start", "f8", STRETCHES),  # local times of its first and last rows
        ("end", "f8", STRETCHES),
        ("luck", "f4", STRETCHES),  # Gumbel noise: keeping the best is a weighted sample
        ("accepted", "u1", STRETCHES),  # whether it shows a new normal
        ("hours", "u1", (STRETCH_ROWS, STRETCHES)),
    ],
    align=True,
)
WINDOW = np.dtype(
    [
        ("base", "f4", STRETCHES),  # values and averages count from here
        ("searchable", "f4", (SEARCHED_ROWS, STRETCHES)),  # values for the search, or NaN
        ("values", "f4", (STRETCH_ROWS, STRETCHES)),
        ("averages", "f4", (MEAN_UNLIKE, STRETCHES)),
        ("cycles", "u2", (STRETCH_ROWS, STRETCHES)),
        ("unlike", "u2", (STRETCH_ROWS // 2, STRETCHES)),  # the view SIMILAR, in every other row
        ("marks", "u1", STRETCHES),
        # Stretches up to this serial came before a cycle was known. They count until it has turned.
        ("outdated", "i8"),
        ("outdated_at", "f8"),  # the clock's `elapsed`
    ],
    align=True,
)


@kernel(_nrt=False, forceinline=True)
def write(window: Any, cursor: Any, value: float, running: Any, mark: int) -> None:
    """Add a sensor's value to the present stretch, before its averages follow it."""
    slot, row = cursor.slot, cursor.row
    if not row:
        window.base[slot], window.marks[slot] = running.averages[0], CLEAN
        for index in range(MEAN_UNLIKE):
            base = window.base[slot] if index <= LONGEST else 0.0
            window.averages[index, slot] = running.averages[index] - base
    window.values[row, slot] = value - window.base[slot]
    window.cycles[row, slot] = pack(running.cycle)
    if value == value or not row % 2:
        window.unlike[row // 2, slot] = pack(running.signals[SIMILAR])
    window.marks[slot] = max(window.marks[slot], mark)


@kernel(_nrt=False)
def end_row(index: Any, cursor: Any, local: float, hour: int) -> bool:
    """Returns whether the stretch is full."""
    if not cursor.row:
        index.start[cursor.slot] = local
    index.end[cursor.slot], index.hours[cursor.row, cursor.slot] = local, hour
    cursor.row += 1
    return cursor.row == STRETCH_ROWS


@kernel(_nrt=False)
def end_stretch(index: Any, cursor: Any, memories: Array, memory_rows: float, seed: int) -> None:
    """File the full stretch, and choose the one that makes room. Older ones go more readily."""
    cursor.serial += 1
    span = _span(cursor, memory_rows)
    index.serial[cursor.slot], index.accepted[cursor.slot] = cursor.serial, False
    index.luck[cursor.slot] = -math.log(-math.log(max(uniform(seed, cursor.serial), 1e-300)))
    for j in range(len(memories)):
        if memories[j].window.marks[cursor.slot] == BARRED:
            index.luck[cursor.slot] -= 3 / len(memories)
    if cursor.favoured:
        cursor.favoured -= 1
        _favour(index, cursor.slot, span)
    least = np.inf
    for slot in range(STRETCHES):
        age = cursor.serial - index.serial[slot]
        claim = index.luck[slot] - age / span if is_usable(index, cursor, slot) else -1e9 - age
        if (age >= RECENT_STRETCHES or not index.serial[slot]) and claim < least:
            least, cursor.slot = claim, slot
    index.serial[cursor.slot] = cursor.row = 0


@kernel(_nrt=False, forceinline=True)
def _span(cursor: Any, memory_rows: float) -> float:
    """The mean age of the reservoir, in stretches."""
    return min(cursor.serial, memory_rows / STRETCH_ROWS) / 2


@kernel(_nrt=False)
def _favour(index: Any, slot: int, span: float) -> None:
    index.luck[slot] = math.log(max(span / STRETCHES, 1.0)) + 1.5
    index.accepted[slot] = True


@kernel(_nrt=False, forceinline=True)
def is_usable(index: Any, cursor: Any, slot: int) -> bool:
    return index.serial[slot] > min(cursor.serial // 4, _SETTLING_STRETCHES)


@kernel(_nrt=False)
def publish(window: Any, index: Any, cursor: Any, in_incident: bool) -> None:
    """Say which stretches a search for similar rows may find."""
    for slot in range(STRETCHES):
        serial, mark = index.serial[slot], window.marks[slot]
        known = 0 < serial <= cursor.serial - _UNSEARCHED or (serial and index.accepted[slot])
        normal = mark <= BROKEN or (mark == ONSET and not in_incident)
        base = window.base[slot] if known and normal else np.float32(np.nan)
        for row in range(SEARCHED_ROWS):
            # Each stretch offers other rows, or a sensor that skips rows could have none there.
            at = row * SEARCH_STEP + slot % SEARCH_STEP
            window.searchable[row, slot] = base + window.values[at, slot]


@kernel(_nrt=False)
def favour_next(cursor: Any) -> None:
    """The coming stretches show something new that is normal, so the reservoir must take them."""
    cursor.favoured = max(cursor.favoured, CONVINCING)


@kernel(_nrt=False)
def accept(window: Any, index: Any, cursor: Any, rows: int, memory_rows: float) -> None:
    """A sensor's last `rows` are its new normal. Replay them as if that had been known."""
    favour_next(cursor)
    for slot in range(STRETCHES):
        age = cursor.serial - index.serial[slot]
        inside = (age + 1) * STRETCH_ROWS + cursor.row <= rows and age < RECENT_STRETCHES
        if not (index.serial[slot] and inside):
            continue
        _favour(index, slot, _span(cursor, memory_rows))
        total = count = 0.0
        for row in range(STRETCH_ROWS):
            plain = window.values[row, slot] - unpack(window.cycles[row, slot])
            if plain == plain:
                total, count = total + plain, count + 1
            window.unlike[row // 2, slot] = PACKED_NAN
        if count and window.marks[slot] != ONSET:
            window.marks[slot] = CLEAN
            shift = total / count - window.averages[SHORT, slot]
            for average in range(LONGEST + 1):
                window.averages[average, slot] += shift
            window.averages[LONGEST, slot] = window.averages[LONG, slot] = total / count
            window.averages[MEAN_MISS, slot] = 0.0


@kernel(_nrt=False)
def outdate(window: Any, cursor: Any, when: float) -> None:
    window.outdated, window.outdated_at = cursor.serial + 1, when
