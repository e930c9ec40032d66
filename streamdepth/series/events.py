"""The incidents that are open, and the events that open and close them."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

import numpy as np

from streamdepth.incidents.events import BlamedFeature, IncidentEvent, Kind, Reason
from streamdepth.jit.compiler import Array
from streamdepth.monitor.features import as_name
from streamdepth.monitor.stage import Stage, State
from streamdepth.monitor.times import as_datetime
from streamdepth.series.kernels.blame import EXPECTED, SHARE
from streamdepth.series.kernels.incidents import NEW_NORMAL
from streamdepth.series.kernels.sensors import MISSING, STUCK
from streamdepth.series.model import SeriesModel
from streamdepth.wording import counted, lasting, listed, shown, told_apart

_CRITICAL = 3.0  # the outlyingness of one feature
_LEAST_SHARE, _MOST_BLAMED = 0.05, 10
_SENSOR_FAULTS: dict[int, tuple[Kind, str]] = {
    STUCK: ("stuck", "repeats"),
    MISSING: ("missing", "blanks"),
}


class OpenIncidents(Stage):
    """Keeps each open incident's opening event, by its number."""

    def __init__(self, model: SeriesModel) -> None:
        self._model = model
        self.events: dict[int, IncidentEvent] = {}

    def update(self, readings: Array, explained: Array) -> list[IncidentEvent]:
        """The events of the row that the model has just taken."""
        return [*self._deviations(readings, explained), *self._sensor_faults()]

    def involves(self, name: Hashable) -> bool:
        return any(name == f.name for event in self.events.values() for f in event.features)

    def open_silent(self, now: datetime, start: datetime) -> IncidentEvent:
        summary = f"nothing has arrived for {_between(start, now)}, while other keys go on"
        row, episode = self._model.rows, self._model.next_episode()
        event = IncidentEvent(
            "opened", episode, None, "silent", row, now, start, "critical", (), summary
        )
        self.events[episode] = event
        return event

    def close_silent(self, now: datetime, reason: Reason) -> IncidentEvent:
        (episode,) = (number for number, event in self.events.items() if event.kind == "silent")
        return self._close(episode, reason, self._model.rows, now)

    def close_all(self, now: datetime | None, reason: Reason) -> list[IncidentEvent]:
        self._model.forget_incidents()
        return [self._close(number, reason, self._model.rows, now) for number in list(self.events)]

    def resume(self, events: Sequence[IncidentEvent], last_episode: int) -> None:
        self._model.forget_incidents()
        self.events = {event.episode: replace(event, key=None) for event in events}
        deviations = [event.episode for event in events if event.kind == "deviation"]
        incidents = self._model.shared["incidents"][0]
        incidents["episodes"], incidents["count"] = last_episode, len(deviations)
        incidents["open"][: len(deviations)] = 0
        incidents["open"]["episode"][: len(deviations)] = deviations
        incidents["open"]["opened_at"] = self._model.shared["clock"][0]["elapsed"]

    def _deviations(self, readings: Array, explained: Array) -> list[IncidentEvent]:
        model, events = self._model, []
        for incident in model.deviations():
            episode, critical = int(incident["episode"]), incident["peak"] >= _CRITICAL
            if episode not in self.events:
                blamed = self._blamed(readings, explained)
                start = self._moment(int(incident["start_row"]), incident["start_time"])
                summary = self._deviation_summary(blamed)
                events.append(self._open(episode, "deviation", start, blamed, summary, critical))
            if incident["closed"]:
                reason: Reason = "new_normal" if incident["closed"] == NEW_NORMAL else "recovered"
                event = self._close(episode, reason, model.rows - 1, self._now())
                events.append(replace(event, severity="critical") if critical else event)
        model.drop_closed()
        return events

    def _sensor_faults(self) -> list[IncidentEvent]:
        """Sensors that fail on the same row, as behind one gateway, share an incident."""
        model, events = self._model, []
        sensors = dict(zip(model.names, model.features["sensor"], strict=True))
        for fault, (kind, run) in _SENSOR_FAULTS.items():
            faulty = [
                model.names[j] for j in np.flatnonzero(model.features["sensor"]["fault"] == fault)
            ]
            for event in [event for event in self.events.values() if event.kind == kind]:
                names = {feature.name for feature in event.features}
                if names.isdisjoint(faulty):
                    lasts = any(sensors[name]["blanks"] or sensors[name][run] for name in names)
                    reason: Reason = "new_normal" if lasts else "recovered"
                    events.append(self._close(event.episode, reason, model.rows - 1, self._now()))
                faulty = [name for name in faulty if name not in names]
            if faulty:
                first = sensors[faulty[0]]
                start = self._moment(model.rows - int(first[run]), first["odd_since"])
                blamed = tuple(_faulty(name, sensors[name], 1 / len(faulty)) for name in faulty)
                summary = _fault_summary(blamed, _between(start, self._now() or model.rows - 1))
                events.append(self._open(model.next_episode(), kind, start, blamed, summary, False))
        return events

    def _open(
        self,
        episode: int,
        kind: Kind,
        start: datetime | int,
        blamed: tuple[BlamedFeature, ...],
        summary: str,
        critical: bool,
    ) -> IncidentEvent:
        row = self._model.rows - 1
        severity: Literal["warning", "critical"] = "critical" if critical else "warning"
        self.events[episode] = event = IncidentEvent(
            "opened", episode, None, kind, row, self._now(), start, severity, blamed, summary
        )
        return event

    def _close(self, episode: int, reason: Reason, row: int, now: datetime | None) -> IncidentEvent:
        opened = self.events.pop(episode)
        subject = listed([feature.name for feature in opened.features]) or "the key"
        after = _between(opened.start, now or row)
        if reason == "recovered":
            summary = f"{subject}: back to normal after {after}"
        else:
            summary = f"{subject}: not recovered after {after}, and now taken as the new normal"
        return replace(opened, event="closed", row=row, time=now, summary=summary, reason=reason)

    def _now(self) -> datetime | None:
        clock = self._model.shared["clock"][0]
        return as_datetime(clock["local"], clock["utc_offset"]) if clock["timed"] else None

    def _moment(self, row: int, local: float) -> datetime | int:
        clock = self._model.shared["clock"][0]
        return as_datetime(local, clock["utc_offset"]) if clock["timed"] else row

    def _blamed(self, readings: Array, explained: Array) -> tuple[BlamedFeature, ...]:
        shares = explained[:, SHARE]
        order = np.argsort(-shares, kind="stable")[:_MOST_BLAMED].tolist()
        return tuple(
            BlamedFeature(
                self._model.names[j], *map(float, (readings[j], explained[j, EXPECTED], shares[j]))
            )
            for rank, j in enumerate(order)
            if shares[j] >= (_LEAST_SHARE if rank else 0)
        )

    def _deviation_summary(self, blamed: tuple[BlamedFeature, ...]) -> str:
        parts = []
        for feature in blamed[:2]:
            sensor = self._model.features["sensor"][self._model.names.index(feature.name)]
            both = np.array([feature.reading, feature.expected])
            reading, expected = told_apart(*((both - sensor["base"]) / sensor["gain"]).tolist())
            state = f"rises by {reading} a second" if sensor["counter"] else f"is {reading}"
            parts.append(f"{shown(feature.name)} {state}, expected {expected}")
        return "; ".join(parts) + f"; and {len(blamed) - 2} more" * (len(blamed) > 2)

    def state(self) -> State:
        return {"events": [event.to_dict() for event in self.events.values()]}

    def restore(self, state: State) -> None:
        for fields in state.get("events", ()):
            times = {
                name: datetime.fromisoformat(fields[name])
                for name in ("time", "start")
                if isinstance(fields[name], str)
            }
            blamed = [
                {**feature, "name": as_name(feature["name"])} for feature in fields["features"]
            ]
            features = tuple(BlamedFeature(**feature) for feature in blamed)
            self.events[fields["episode"]] = IncidentEvent(
                **fields | times | {"features": features}
            )


def _faulty(name: Hashable, sensor: Any, share: float) -> BlamedFeature:
    reading = float(sensor["reading"]) if sensor["fault"] == STUCK else None
    return BlamedFeature(name, reading, None, share)


def _fault_summary(blamed: tuple[BlamedFeature, ...], duration: str) -> str:
    subject = (
        f"{listed([feature.name for feature in blamed])} {'has' if len(blamed) == 1 else 'have'}"
    )
    if blamed[0].reading is None:
        return f"{subject} not reported for {duration}"
    value = f"{blamed[0].reading:.10g}" if len(blamed) == 1 else "the same values"
    return f"{subject} been stuck at {value} for {duration}"


def _between(start: datetime | int, end: datetime | int) -> str:
    if isinstance(start, datetime) and isinstance(end, datetime):
        if None in (start.tzinfo, end.tzinfo):
            start, end = start.replace(tzinfo=None), end.replace(tzinfo=None)
        return lasting(math.fabs((end - start).total_seconds()))
    if isinstance(start, int) and isinstance(end, int):
        return counted(end - start + 1, "row")
    return "some time"
