"""The incidents that are open, and the events that open and close them."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Literal

import numpy as np

from streamdepth.incidents.events import BlamedFeature, IncidentEvent, Kind, Reason
from streamdepth.monitor.features import as_name
from streamdepth.monitor.stage import Stage, State
from streamdepth.monitor.times import as_datetime
from streamdepth.series import deviations, summaries
from streamdepth.series.kernels.sensors import GIVEN_UP, MISSING, STUCK
from streamdepth.series.model import SeriesModel

_SENSOR_FAULTS: dict[int, Kind] = {STUCK: "stuck", MISSING: "missing"}


class OpenIncidents(Stage):
    """Keeps each open incident's opening event, by its number."""

    def __init__(self, model: SeriesModel) -> None:
        self._model = model
        self.events: dict[int, IncidentEvent] = {}
        self._waiting: list[IncidentEvent] = []  # closings between rows, which go with the next

    def update(self) -> list[IncidentEvent]:
        """The events of the row that the model has just taken."""
        row, now = self._model.rows - 1, self._now()
        waited = [replace(event, row=row, time=now) for event in self._waiting]
        self._waiting = []
        return [*waited, *self._deviations(), *self._sensor_faults()]

    def involves(self, name: Hashable) -> bool:
        return any(name == f.name for event in self.events.values() for f in event.features)

    def open_silent(self, now: datetime, start: datetime) -> IncidentEvent:
        summary = f"nothing has arrived for {summaries.between(start, now)}, while other keys go on"
        event = self._open(self._model.next_episode(), "silent", start, (), summary, True)
        self.events[event.episode] = event = replace(event, row=self._model.rows, time=now)
        return event

    def close_silent(self, now: datetime, reason: Reason) -> IncidentEvent:
        (episode,) = (number for number, event in self.events.items() if event.kind == "silent")
        return self._close(episode, reason, self._model.rows, now)

    def close_all(self, now: datetime | None, reason: Reason) -> list[IncidentEvent]:
        rows, waited = self._model.rows, self._waiting
        closed = [self._close(number, reason, rows, now) for number in list(self.events)]
        self.forget()
        return [*waited, *closed]

    def close_by_annotation(self, episodes: Iterable[int]) -> None:
        for episode in episodes:
            self._waiting.append(self._close(episode, "annotated", self._model.rows, self._now()))
            self._model.shared["attention"] = True

    def forget(self) -> None:
        self.events, self._waiting = {}, []
        self._model.forget_incidents()

    def resume(self, events: Sequence[IncidentEvent], last_episode: int) -> None:
        """Make exactly these the open incidents. Each then closes by the usual rules."""
        self.events = {event.episode: replace(event, key=None) for event in events}
        self._waiting = []
        deviations.resume(self._model, [event for event in events if event.kind == "deviation"])
        self._model.shared["incidents"]["episodes"] = last_episode
        self._model.shared["attention"] = True

    def _deviations(self) -> list[IncidentEvent]:
        model, events = self._model, []
        members = model.features["member"]
        paging = set(members["episode"][members["paging"]].tolist())
        for episode in sorted(set(members["episode"].tolist()) - {0, *self.events}):
            account = deviations.opening(model, episode)
            start = self._moment(account.row, account.time)
            summary = summaries.deviation(account.symptoms)
            events.append(
                self._open(episode, "deviation", start, account.blamed, summary, account.critical)
            )
        for episode, event in list(self.events.items()):
            if event.kind == "deviation" and episode not in paging:
                reason = deviations.outcome(model, episode)
                events.append(self._close(episode, reason, model.rows - 1, self._now()))
        return events

    def _sensor_faults(self) -> list[IncidentEvent]:
        """Sensors that fail on the same row, as behind one gateway, share an incident."""
        model, events = self._model, []
        sensors, kinds = model.features["sensor"], model.options.kinds
        given_up = {model.names[j] for j in np.flatnonzero(sensors["fault"] == GIVEN_UP)}
        for fault, kind in _SENSOR_FAULTS.items():
            faulty = {model.names[j]: sensors[j] for j in np.flatnonzero(sensors["fault"] == fault)}
            for event in [event for event in self.events.values() if event.kind == kind]:
                names = {feature.name for feature in event.features}
                if names.isdisjoint(faulty):
                    reason: Reason = "new_normal" if names & given_up else "recovered"
                    events.append(self._close(event.episode, reason, model.rows - 1, self._now()))
                faulty = {name: faulty[name] for name in faulty if name not in names}
            if faulty and (kinds is None or kind in kinds):
                first = next(iter(faulty.values()))
                start = self._moment(int(first["odd_row"]), first["odd_time"])
                blamed = tuple(
                    BlamedFeature(
                        name,
                        float(own["reading"]) if fault == STUCK else None,
                        None,
                        1 / len(faulty),
                    )
                    for name, own in faulty.items()
                )
                lasted = summaries.between(start, self._now() or model.rows)
                summary = summaries.dead_sensors(blamed, lasted)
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
        event, model = self.events.pop(episode), self._model
        end = now or row
        if event.kind == "silent":
            what = "nothing arrived"
        elif event.kind != "deviation":
            what = summaries.dead_sensors_ended(event.features)
        elif account := deviations.closing(model, episode):
            what = summaries.deviation(account.symptoms, at_worst=True)
            end = self._moment(account.row, account.time) if reason == "recovered" else end
            severity = "critical" if account.critical else event.severity
            event = replace(event, features=account.blamed, severity=severity)
        else:  # Its sensors have gone on into a worse incident.
            what = event.summary
        summary = summaries.ending(what, reason, summaries.between(event.start, end))
        return replace(
            event, event="closed", row=row, time=now, summary=summary, reason=reason, end=end
        )

    def _now(self) -> datetime | None:
        clock = self._model.shared["clock"][0]
        return as_datetime(clock["local"], clock["utc_offset"]) if clock["timed"] else None

    def _moment(self, row: int, local: float) -> datetime | int:
        clock = self._model.shared["clock"][0]
        return as_datetime(local, clock["utc_offset"]) if clock["timed"] else row

    def state(self) -> State:
        return {
            "events": [event.to_dict() for event in self.events.values()],
            "waiting": [event.to_dict() for event in self._waiting],
        }

    def restore(self, state: State) -> None:
        self.events = {event.episode: event for event in map(stored_event, state["events"])}
        self._waiting = list(map(stored_event, state["waiting"]))


def stored_event(fields: State) -> IncidentEvent:
    features = [feature | {"name": as_name(feature["name"])} for feature in fields["features"]]
    return IncidentEvent.from_dict(fields | {"features": features})
