"""The page of a running service: its keys, its open incidents, and one key's recent readings."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Any, Literal
from urllib.parse import parse_qs

import numpy as np

from streamdepth.incidents.gaps import Gaps
from streamdepth.incidents.incident import Incident
from streamdepth.incidents.moment import Moment
from streamdepth.incidents.ranking import flattened, gravity, worst_first
from streamdepth.report.bins import Bins, single_rows
from streamdepth.report.chart_data import Charts
from streamdepth.report.evidence import Evidence
from streamdepth.report.glance import Fleets, Glance, KeyGlance, glance
from streamdepth.report.page import Page
from streamdepth.report.states import States

Ask = Callable[[Callable[[Fleets], Glance]], Glance | None]
State = Literal["critical", "warning", "warming", "away", "maintenance", "healthy"]
STATES: tuple[State, ...] = ("critical", "warning", "warming", "away", "maintenance", "healthy")

_KEYS_LISTED, _FINDINGS_LISTED = 200, 100
_SENSORS_AT_FIRST = 6
_MAX_BYTES = 2_000_000


def live_page(title: str, query: str, ask: Ask, notes: Sequence[str] = ()) -> str:
    """The answer to `GET /?query`. `ask` has the scoring loop take a glance; None if it is busy.

    The page refreshes itself by asking for `bare=1`, which leaves out the scripts. `key` is the
    key to draw, and `find` is a part of the names of the keys to list.
    """
    asked = {name: values[0] for name, values in parse_qs(query, errors="replace").items()}
    seen = ask(partial(glance, wanted=asked.get("key")))
    run = seen and Situation(seen, asked.get("find", ""))
    page = Page("live", run.names if run else ())
    data = run.charts.data(page.labels, _MAX_BYTES) if run and run.charts else {}
    facts = {"title": title, "notes": notes, "run": run, "asked": asked}
    data["asked"] = asked.get("key")
    data["unknown"] = bool(seen and "key" in asked and not seen.chosen)
    return page.render(facts, data, bare="bare" in asked)


@dataclass(frozen=True)
class KeyStatus:
    """One row of the table of keys."""

    seen: KeyGlance
    incidents: list[Incident]  # those that are open, the worst first

    @property
    def worst(self) -> Incident | None:
        return next(iter(self.incidents), None)

    @property
    def latest(self) -> Moment | None:
        return Moment.of(self.seen.latest) if self.seen.latest else None

    @property
    def state(self) -> State:
        if self.worst:
            return "critical" if self.worst.critical else "warning"
        if self.seen.away or self.seen.in_maintenance:
            return "maintenance" if self.seen.in_maintenance else "away"
        return "warming" if self.seen.rows_until_warm else "healthy"


class Situation:
    """A glance in order: `findings` and `fleet` are what the page lists, the worst first."""

    def __init__(self, seen: Glance, find: str) -> None:
        self.keyed = any(one.key is not None for one in seen.keys)
        statuses = [KeyStatus(one, _open_incidents(one)) for one in seen.keys]
        newest = max(statuses, key=_heard, default=None)
        self.now = newest.latest if newest else None
        self.utc = newest and newest.seen.latest and newest.seen.latest.utcoffset() == timedelta()
        for status in statuses:
            for incident in status.incidents:
                incident.now = self.now if incident.kind == "silent" else status.latest
            status.incidents.sort(key=gravity)
        self.everything = worst_first(one for status in statuses for one in status.incidents)
        self.findings = self.everything[:_FINDINGS_LISTED]
        self.open_count = sum(map(len, self.everything))

        statuses.sort(key=_place_in_table)
        self.states = Counter(one.state for one in statuses)
        self.matching = [one for one in statuses if find.casefold() in str(one.seen.key).casefold()]
        self.fleet = self.matching[:_KEYS_LISTED]

        self.names = [one.key for one in flattened(self.findings)]
        self.names += [one.seen.key for one in self.fleet]
        self.charts: Charts | None = None
        if seen.recent is not None and len(seen.recent.values):
            chosen = next(one for one in statuses if one.seen is seen.chosen)
            self.charts = _charts(seen, chosen.incidents)
            self.names += [chosen.seen.key, *self.charts.sensors]


def _open_incidents(seen: KeyGlance) -> list[Incident]:
    return [Incident.of(replace(event, key=seen.key)) for event in seen.openings]


def _heard(status: KeyStatus) -> float:
    return (status.latest and status.latest.instant) or 0


def _place_in_table(status: KeyStatus) -> tuple[Any, ...]:
    name = str(status.seen.key)
    return STATES.index(status.state), status.worst and gravity(status.worst), len(name), name


def _charts(seen: Glance, still_open: list[Incident]) -> Charts:
    assert seen.chosen
    assert seen.recent
    key, recent, states = seen.chosen.key, seen.recent, States()
    rows = np.arange(len(recent.values))
    judged = ~np.isnan(recent.bands).all(axis=(1, 2))
    bins = single_rows(
        recent.values,
        recent.bands,
        row=rows,
        input_row=np.nan,
        time=recent.clock,
        warming=~judged & ~np.isnan(recent.values).all(axis=1),
    )
    sensors = {name: column for column, name in enumerate(recent.names)}
    states.renumber(bins.low, np.arange(len(sensors)), seen.state_texts)
    gaps = Gaps()
    gaps.add(None, recent.clock, np.broadcast_to(recent.utc_offset, len(rows)))

    incidents = {one.number: one for one in still_open}
    for number in np.unique(recent.episode[recent.episode > 0]).tolist()[::-1]:
        own = np.flatnonzero(recent.episode == number)
        if number not in incidents:
            incidents[number] = _ended(key, number, bins, own, recent.names)
        elif not bins.clocked:
            incidents[number].opened = Moment(int(own[0]))
    return Charts(
        bins,
        {key: 0},
        sensors,
        seen.context,
        states,
        [Evidence(one, 0, bins, sensors) for one in incidents.values()],
        [gap._replace(key=key) for gap in gaps.of_each_key()],
        {key: list(sensors)[:_SENSORS_AT_FIRST]},
    )


def _ended(
    key: Hashable, number: int, bins: Bins, rows: np.ndarray, names: Sequence[Hashable]
) -> Incident:
    """A model keeps no events of an incident that has closed, so its readings must tell of it."""
    incident = Incident(key, number, bins.period(rows[0], rows[0])[0])
    readings, expected = bins.low[rows], bins.expected[rows]
    beyond = np.fmax(readings - bins.ceiling[rows], bins.floor[rows] - readings)
    with np.errstate(all="ignore"):
        excess = np.nan_to_num(beyond / (bins.ceiling - bins.floor)[rows]).clip(0, 1e9)
    for row, reading, usual, own in zip(
        rows, readings.tolist(), expected.tolist(), excess, strict=True
    ):
        outside = np.argsort(-own)[: np.count_nonzero(own)].tolist()
        shares = {names[j]: own[j] / own.sum() for j in outside}
        for j in outside:
            incident.add_departure(names[j], reading[j], usual[j])
        incident.add_alert(bins.period(row, row)[0], np.nan, np.nan, shares)
    incident.reason, incident.critical = "recovered", True  # so that it is drawn as standing out
    return incident
