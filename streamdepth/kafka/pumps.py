"""Simulated pumps, to feed the demonstration."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np

PUMPS = [f"pump-{number}" for number in range(1, 9)]
STEPS = 1440
FAULT_STEPS = 40
_START = datetime(2025, 3, 3, tzinfo=UTC)


class Fault(NamedTuple):
    """From step `start`, one sensor of one pump is off by `shift`; with no sensor, it is silent."""

    pump: str
    start: int
    sensor: str | None = None
    shift: float = 0


# Each shift is well within the sensor's everyday range, so no limit on it alone would do.
FAULTS = [
    Fault("pump-3", 960, "pressure", -0.5),
    Fault("pump-6", 1080, "current", 2.0),
    Fault("pump-1", 1200, "temperature", 4.0),
    Fault("pump-8", 1320),
]

# sensor -> (level, change with the load, noise)
_SENSORS = {
    "flow": (120.0, 15.0, 1.0),
    "pressure": (4.0, 0.5, 0.03),
    "current": (18.0, 2.0, 0.12),
    "temperature": (55.0, 4.0, 0.25),
}


def time_of(step: int) -> datetime:
    """The pumps report once a minute, for a day."""
    return _START + timedelta(minutes=step)


def steps() -> Iterator[dict[str, dict[str, float]]]:
    """Each step's readings, by pump."""
    random = np.random.default_rng(0)
    for step in range(STEPS):
        readings = {}
        for pump in PUMPS:
            load = random.normal()
            readings[pump] = {
                sensor: level + slope * load + noise * random.normal()
                for sensor, (level, slope, noise) in _SENSORS.items()
            }
        for fault in (fault for fault in FAULTS if 0 <= step - fault.start < FAULT_STEPS):
            if fault.sensor is None:
                del readings[fault.pump]
            else:
                readings[fault.pump][fault.sensor] += fault.shift
        yield readings
