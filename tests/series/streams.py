"""Five-minute series, and what a monitor makes of them."""

import numpy as np
import pandas as pd

from streamdepth import SeriesMonitor

STEP, DAY = 300, 288
START = 1_704_067_200  # a Monday at midnight


def clock(rows):
    return START + STEP * np.arange(rows, dtype=float)


def noise(rows, columns=None, seed=0):
    return np.random.RandomState(seed).standard_normal(rows if columns is None else (rows, columns))


def daily(days, seed=0):
    cycle = 550 - 450 * np.cos(2 * np.pi * np.arange(days * DAY) / DAY)
    return cycle * (1 + 0.03 * noise(len(cycle), seed=seed))


def pump(rows, seed=0):
    """Whether it runs, and its sensors. It stops and starts at random."""
    random = np.random.RandomState(seed)
    running = np.repeat(np.arange(rows) % 2 == 0, random.randint(20, 200, rows))[:rows]
    levels = {"flow": 100, "amps": 12, "bar": 4}
    return running, {
        name: level * (running + 0.015 * random.standard_normal(rows))
        for name, level in levels.items()
    }


def watch(columns, times=None, monitor=None, **options):
    """The verdicts on one column, which is called "x", or on a dict of them."""
    frame = pd.DataFrame(columns if isinstance(columns, dict) else {"x": columns})
    monitor = monitor or SeriesMonitor(**options)
    return monitor.observe_many(frame, clock(len(frame)) if times is None else times)


def opened(verdicts, first=0, stop=np.inf, kind="deviation"):
    return [
        event
        for event in verdicts.events
        if event.event == "opened" and event.kind == kind and first <= event.row < stop
    ]


def closing(verdicts, opening):
    events = verdicts.events
    return next((e for e in events if e.event == "closed" and e.episode == opening.episode), None)


def assert_quiet(verdicts, besides=0):
    """Within the default budget, rounded up."""
    openings = [event for event in verdicts.events if event.event == "opened"]
    assert len(openings) - besides <= np.ceil(len(verdicts) / 2000), openings
