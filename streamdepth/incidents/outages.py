"""Incidents that begin together on many keys, as when a site trips."""

from collections.abc import Sequence

import numpy as np

from streamdepth.incidents.incident import Incident

MIN_KEYS = 5
TOGETHER_SECONDS = 15 * 60
_TIMES_THE_USUAL = 5  # A large fleet always has some incidents that begin together by chance.


def group_outages(incidents: Sequence[Incident]) -> list[list[Incident]]:
    """Each outage's incidents, and every other incident alone. Each group keeps the given order."""
    timed = sorted(
        (start, place)
        for place, incident in enumerate(incidents)
        if (start := incident.start.instant) is not None
    )
    group_of = np.arange(len(incidents))
    if len(timed) >= MIN_KEYS:
        starts, places = map(np.array, zip(*timed, strict=True))
        least = MIN_KEYS + _TIMES_THE_USUAL * _usual_count(starts)
        stops = np.searchsorted(starts, starts + TOGETHER_SECONDS, "right")
        counts = stops - np.arange(len(starts))
        free = np.ones(len(starts), bool)
        for first in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= least)]:
            if not free[first]:
                continue
            members = first + np.flatnonzero(free[first : stops[first]])
            if len({incidents[place].key for place in places[members]}) >= least:
                group_of[places[members]], free[members] = places[first], False
    groups: dict[int, list[Incident]] = {}
    for group, incident in zip(group_of.tolist(), incidents, strict=True):
        groups.setdefault(group, []).append(incident)
    return list(groups.values())


def _usual_count(starts: np.ndarray) -> int:
    """How many incidents begin in the median period, counting an empty one on each side."""
    periods = (starts - starts[0]) // TOGETHER_SECONDS
    counts = np.sort(np.unique(periods, return_counts=True)[1])[::-1]
    middle = (int(periods[-1]) + 3) // 2
    return int(counts[middle]) if middle < len(counts) else 0
