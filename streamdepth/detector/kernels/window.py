"""Which rows the reference window keeps, and which of them a refresh looks at.

Every random choice is a hash of the seed and a row count, so there is no generator to store, and
nothing depends on where batches end.
"""

from typing import NamedTuple

import numpy as np

from streamdepth.jit.binding import Pinned, unpin
from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.random import uniform

SLIDING, RESERVOIR, FIXED = range(3)

# Overflow marks such as 1e300 are no measurements, and their squares would overflow.
OFF_SCALE = 1e200


class Window(NamedTuple):
    rows: Array
    kind: int
    seed: int
    recency: float


@kernel(_nrt=False, forceinline=True)
def admit(window: Window, learned: int, row: Array) -> None:
    """Offer one row to a window that has been offered `learned` rows before."""
    size = len(window.rows)
    if learned < size or window.kind == SLIDING:
        slot = learned % size
    elif window.kind == RESERVOIR:
        # Each kept row is replaced with chance 1 / recency, so that is its mean age.
        slot = int(uniform(window.seed, learned) * min(learned + 1, window.recency))
    else:
        return
    if slot < size:
        for column in range(len(row)):
            window.rows[slot, column] = row[column]


@kernel(_nrt=False)
def admit_rows(window: Window, learned: int, rows: Array) -> None:
    for row in range(len(rows)):
        admit(window, learned + row, rows[row])


@kernel
def pick_rows(count: int, size: int, seed: int, draw: int) -> Array:
    """One random row of `count` from each of `size` equal stretches."""
    picked = np.empty(size, np.uintp)
    stretch = count / size
    start = 0
    for i in range(size):
        stop = int((i + 1) * stretch + 1e-6)
        picked[i] = start + int(uniform(seed + 1, draw * size + i) * (stop - start))
        start = stop
    return picked


@kernel
def draw_sample(rows: Array, size: int, seed: int, draw: int) -> Array:
    """Up to `size` picked rows, with NaN for every unusable value."""
    count, width = rows.shape
    picked = pick_rows(count, min(size, count), seed, draw)
    sample = np.empty((len(picked), width))
    for i in range(len(picked)):
        for column in range(width):
            value = rows[picked[i], column]
            sample[i, column] = value if abs(value) < OFF_SCALE else np.nan
    return sample


@kernel(_nrt=False, forceinline=True)
def unpack(packed: bytes, row: Array) -> None:
    """Copy packed doubles, which Python makes more quickly than an array, into a row."""
    target = row.view(np.uint8)
    for i in range(len(target)):
        target[i] = packed[np.uintp(i)]


@kernel(_nrt=False, nogil=False)
def admit_packed(pinned: Pinned, learned: int, packed: bytes) -> None:
    """`admit` for packed doubles. Pinned are the window and a scratch row."""
    window, row = unpin(pinned)
    unpack(packed, row)
    admit(window, learned, row)
