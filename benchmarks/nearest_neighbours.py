"""A peer: the distance from each row to its k-th nearest neighbour among the rows just before it.

This is SWKNN, the best streaming detector of the StrAD benchmark (github.com/magaliparrino/StrAD).
StrAD takes Euclidean distances of standardised rows, tries windows of 64 to 1,024 rows with k from
5 to 40, and settles on 64 and 40. It standardises by a training part. A monitor has none, so here
all rows so far set the scales. A missing reading repeats the one before.
"""

import numba
import numpy as np

# Both were fixed before any result was seen: StrAD's own choice, and the far corner of its search.
SETTINGS = {"short": {"window": 64, "k": 40}, "long": {"window": 1024, "k": 5}}


@numba.njit(cache=True, fastmath={"contract"})
def neighbour_distances(values, window, k, first=0):
    """A score for each row from `first` on, from earlier rows alone; 0 until there are k."""
    rows, width = values.shape
    scores = np.zeros(rows - first)
    recent, latest = np.full((width, window), np.nan), np.zeros(width)
    seen, mean, squares = np.zeros(width), np.zeros(width), np.zeros(width)
    distances, nearest = np.empty(window), np.empty(k)
    for row in range(rows):
        for j in range(width):
            if np.isfinite(values[row, j]):
                latest[j] = values[row, j]
                if not seen[j]:
                    recent[j] = latest[j]
                seen[j] += 1
                change = latest[j] - mean[j]
                mean[j] += change / seen[j]
                squares[j] += change * (latest[j] - mean[j])
        if row >= max(first, k):
            held = min(row, window)
            distances[:] = 0
            for j in range(width):
                if squares[j] > 0:
                    weight, reading, column = seen[j] / squares[j], latest[j], recent[j]
                    for i in range(held):
                        distances[i] += weight * (column[i] - reading) ** 2
            scores[row - first] = np.sqrt(_kth_smallest(distances[:held], nearest))
        for j in range(width):
            recent[j, row % window] = latest[j]
    return scores


@numba.njit(cache=True)
def _kth_smallest(values, nearest):
    """`nearest` is scratch, k long."""
    nearest[:] = np.inf
    for value in values:
        at = len(nearest) - 1
        if value < nearest[at]:
            while at and nearest[at - 1] > value:
                nearest[at] = nearest[at - 1]
                at -= 1
            nearest[at] = value
    return nearest[-1]
