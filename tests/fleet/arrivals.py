"""Fleets' rows in their order of arrival: each is a key and a time."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd

from streamdepth import KeyedMonitor, SeriesMonitor

STEP, HOUR, DAY = 300, 3600, 86_400
MONDAY = datetime(2024, 3, 4, tzinfo=UTC).timestamp()


def at(step):
    return MONDAY + STEP * step


def in_turn(keys, steps, absent=lambda key, step: False):
    keys = range(keys) if isinstance(keys, int) else keys
    steps = range(steps) if isinstance(steps, int) else steps
    return [(key, at(step)) for step in steps for key in keys if not absent(key, step)]


def pods(steps, life, names=("web-{}",) * 3):
    """Each is replaced after `life` steps."""
    return [
        (name.format(step // life * len(names) + place), at(step))
        for step in range(steps)
        for place, name in enumerate(names)
    ]


def in_time_order(*streams):
    return sorted((row for rows in streams for row in rows), key=lambda row: row[1])


def readings(rows):
    """Steady noise that depends only on the row's place."""
    return pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(rows))})


def observe(fleet, rows, values=None):
    keys, times = zip(*rows, strict=True)
    return fleet.observe_many(keys, readings(rows) if values is None else values, times)


def series_fleet(**options):
    return KeyedMonitor(SeriesMonitor(**options))


def silences(rows, fleet=None):
    events = observe(series_fleet() if fleet is None else fleet, rows).events
    return [event for event in events if event.kind == "silent"]


def openings(rows, fleet=None):
    """The key and the step of each `silent` incident."""
    opened = (event for event in silences(rows, fleet) if event.event == "opened")
    return [(event.key, round((event.time.timestamp() - MONDAY) / STEP)) for event in opened]
