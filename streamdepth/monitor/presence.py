"""How often, and how lately, each feature had a value."""

import numpy as np

from streamdepth.jit.compiler import Array, kernel

PRESENCE = np.dtype([("count", "i8"), ("last_row", "i8")])
ESTABLISHED = 16  # values


@kernel(_nrt=False)
def count_values(presence: Array, counted: int, before: int, rows: Array) -> int:
    """Count rows that follow `before` others, of which those past `counted` had every value.

    Returns the number of features that are not established.
    """
    young, whole = 0, len(rows) > 0 and not has_gaps(rows)
    for j in range(len(presence)):
        feature = presence[j]
        count = feature.count + before - counted
        last_row = before if before > counted else feature.last_row
        if whole:
            count, last_row = count + len(rows), before + len(rows)
        for row in range(0 if whole else len(rows)):
            if rows[row, j] == rows[row, j]:
                count, last_row = count + 1, before + row + 1
        feature.count, feature.last_row = count, last_row
        young += count < ESTABLISHED
    return young


@kernel(_nrt=False)
def has_gaps(rows: Array) -> bool:
    gaps = 0
    for value in rows.flat:
        gaps += value != value
    return gaps > 0
