"""Simulated pumps, to feed the demonstrations."""

from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

import numpy as np

PUMPS = [f"pump-{number}" for number in range(1, 9)]
CYCLE_STEPS = 1500
FAULT_STEPS = 20


class Fault(NamedTuple):
    """From step `start` of each cycle, one sensor of one pump is off by `shift`."""

    pump: str
    start: int
    sensor: str
    shift: float


# Each shift is well within the sensor's everyday range, so no limit on it alone would do.
FAULTS = [
    Fault("pump-3", 1000, "pressure", -0.5),
    Fault("pump-6", 1150, "current", 2.0),
    Fault("pump-1", 1300, "temperature", 4.0),
]

# sensor -> (level, change with the load, noise)
_SENSORS = {
    "flow": (120.0, 15.0, 1.0),
    "pressure": (4.0, 0.5, 0.03),
    "current": (18.0, 2.0, 0.12),
    "temperature": (55.0, 4.0, 0.25),
}


def steps() -> Iterator[list[tuple[str, dict[str, Any]]]]:
    """Without end: a (pump, reading) pair for each pump."""
    random = np.random.default_rng(0)
    for step in count():
        readings = {}
        for pump in PUMPS:
            load = random.normal()
            readings[pump] = {
                sensor: level + slope * load + noise * random.normal()
                for sensor, (level, slope, noise) in _SENSORS.items()
            }
        for fault in FAULTS:
            if 0 <= step % CYCLE_STEPS - fault.start < FAULT_STEPS:
                readings[fault.pump][fault.sensor] += fault.shift
        yield [(pump, {"step": step, **reading}) for pump, reading in readings.items()]
