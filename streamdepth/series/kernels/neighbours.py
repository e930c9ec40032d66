"""Local depth: a row is compared with the most similar of the rows that are remembered.

That covers operating modes, stop and start, and curved relations between sensors.
"""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.random import uniform

REMEMBERED, NEAREST = 512, 4
DELAY = 16  # rows; the ones just before are always similar, and prove nothing
_MOST_WITHHELD = 32  # enough for a new mode, and too few to crowd out the others
_NEVER = 2**62
_INFINITE_BITS = 0x7F800000
_FARTHEST = 1e4  # standard deviations, beyond which float32 cannot tell rows apart

NEIGHBOURS = np.dtype(
    [
        ("count", "i8"),
        ("withheld", "i8"),  # rows of an open incident, which must not explain it
        ("found", "i8"),
        ("nearest", "i8", NEAREST),
        ("usable_from", "i8", REMEMBERED),
        ("distances", "f4", REMEMBERED),
    ]
)


@kernel(_nrt=False, fastmath={"contract"})
def add_distances(neighbours: Any, remembered: Any, sensor: Any) -> None:
    """Count one feature in the distance to each remembered row."""
    scale = sensor.spread + min(sensor.harmless_rise, sensor.harmless_fall)
    deviation = min(max(sensor.value - sensor.mean, -_FARTHEST * scale), _FARTHEST * scale)
    value, weight = np.float32(sensor.mean + deviation), np.float32(min(1 / scale, 1e30))
    distances = neighbours.distances
    for slot in range(REMEMBERED):
        difference = (remembered[slot] - value) * weight
        distances[slot] += difference * difference


@kernel(_nrt=False, forceinline=True)
def _bits(distance: float) -> Any:
    """These sort as the distances do, and a minimum of integers needs no care for NaN."""
    return np.float32(distance).view(np.uint32)


@kernel(_nrt=False)
def find_nearest(neighbours: Any, row: int) -> None:
    """Pick the nearest rows, the earlier slot among equals, and clear the distances.

    Whole passes without branches become vector code, and beat one pass that keeps a ranking.
    """
    distances, usable_from, count = neighbours.distances, neighbours.usable_from, neighbours.count
    for slot in range(REMEMBERED):
        usable = (slot < count) & (usable_from[slot] <= row)
        distances[slot] = distances[slot] if usable else np.float32(np.inf)
    for rank in range(NEAREST):
        least = np.uint32(_INFINITE_BITS)
        for slot in range(REMEMBERED):
            least = min(least, _bits(distances[slot]))
        nearest = np.uint32(REMEMBERED - 1)
        for slot in range(REMEMBERED):
            nearest = min(
                nearest, np.uint32(slot if _bits(distances[slot]) == least else REMEMBERED)
            )
        neighbours.nearest[rank], distances[nearest] = nearest, np.inf
        neighbours.found = least < _INFINITE_BITS
    for slot in range(REMEMBERED):
        distances[slot] = 0


@kernel(_nrt=False, forceinline=True)
def similar_value(neighbours: Any, remembered: Any, value: float) -> float:
    """The neighbours' mean, or their closest value if the mean lies in a gap between them."""
    total, closest = 0.0, np.inf
    for rank in range(NEAREST):
        other = np.float64(remembered[neighbours.nearest[rank]])
        total += other
        closest = other if abs(other - value) < abs(closest - value) else closest
    mean = total / NEAREST if neighbours.found else np.nan
    return closest if abs(mean - value) < abs(closest - value) else mean


@kernel(_nrt=False)
def remember(
    neighbours: Any, features: Array, row: int, chance: float, seed: int, abnormal: bool
) -> None:
    """Keep the row with this chance, in place of a random one once the memory is full."""
    slot = neighbours.count
    if abnormal and neighbours.withheld >= _MOST_WITHHELD:
        return
    if slot == REMEMBERED:
        draw = uniform(seed, row)
        if draw >= chance:
            return
        slot = int(draw / min(chance, 1.0) * REMEMBERED)
    for j in range(len(features)):
        sensor, remembered = features[j].sensor, features[j].remembered
        value = sensor.value
        if not features[j].learnable:
            value = similar_value(neighbours, remembered, np.nan)
        remembered[slot] = value if value == value else sensor.mean
    neighbours.usable_from[slot] = _NEVER if abnormal else row + DELAY
    neighbours.withheld += abnormal
    neighbours.count = max(neighbours.count, slot + 1)


@kernel(_nrt=False)
def release(neighbours: Any, row: int) -> None:
    """An incident is over, so the rows kept from it count from now on."""
    neighbours.withheld = 0
    for slot in range(REMEMBERED):
        neighbours.usable_from[slot] = min(neighbours.usable_from[slot], row + DELAY)
