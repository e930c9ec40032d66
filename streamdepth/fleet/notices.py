"""Incidents that the fleet opens or closes for a key, with no row of that key."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Protocol

from streamdepth.incidents.annotations import AnnotationKind, Time
from streamdepth.incidents.events import BlamedFeature, IncidentEvent, Reason
from streamdepth.monitor.attendance import Attendance
from streamdepth.monitor.features import Names, as_name
from streamdepth.monitor.protocol import Monitor
from streamdepth.monitor.stage import Stage, State


class TimedMonitor(Monitor, Protocol):
    """A monitor of rows in time. Only such a one has incidents, and takes annotations."""

    @property
    def attendance(self) -> Attendance: ...

    def open_silent(self, now: datetime, start: datetime) -> IncidentEvent: ...

    def close_silent(self, now: datetime, reason: Reason) -> IncidentEvent: ...

    def close_incidents(self, now: datetime | None, reason: Reason) -> list[IncidentEvent]: ...

    def in_maintenance(self, t: datetime) -> bool: ...

    def annotate(
        self, kind: AnnotationKind, start: Time, end: Time | None, features: Names | None
    ) -> bool: ...


@dataclass(frozen=True)
class Notice:
    """What to do to a key's monitor, once that has judged all the key's earlier rows."""

    key: Hashable
    monitor: TimedMonitor
    now: datetime | None
    silent_since: datetime | None = None  # opens a `silent` incident
    close_silent: Reason | None = None
    close_others: Reason | None = None

    def deliver(self) -> list[IncidentEvent]:
        monitor, events = self.monitor, []
        is_silent = any(event.kind == "silent" for event in monitor.open_incidents)
        if self.now and self.silent_since and not is_silent and _opens_silent(monitor):
            events.append(monitor.open_silent(self.now, self.silent_since))
        if self.now and self.close_silent and is_silent:
            events.append(monitor.close_silent(self.now, self.close_silent))
        if self.close_others:
            events += monitor.close_incidents(self.now, self.close_others)
        return [replace(event, key=self.key) for event in events]


def _opens_silent(monitor: TimedMonitor) -> bool:
    kinds = monitor.settings["series"].kinds
    return kinds is None or "silent" in kinds


class WaitingEvents(Stage):
    """Events from between two rows, which come with the second."""

    def __init__(self) -> None:
        self.events: list[IncidentEvent] = []

    def deliver(self, notices: list[Notice]) -> None:
        """This empties `notices`."""
        self.events += [event for notice in notices for event in notice.deliver()]
        notices.clear()

    def take(self) -> list[IncidentEvent]:
        events, self.events = self.events, []
        return events

    def state(self) -> State:
        return {"events": [event.to_dict() for event in self.events]}

    def restore(self, state: State) -> None:
        self.events = [*map(_event_from, state["events"]), *self.events]


def _event_from(fields: dict[str, Any]) -> IncidentEvent:
    times = {
        name: datetime.fromisoformat(fields[name])
        for name in ("time", "start", "end")
        if isinstance(fields.get(name), str)
    }
    blamed = tuple(
        BlamedFeature(**one | {"name": as_name(one["name"])}) for one in fields["features"]
    )
    read: dict[str, Any] = {"key": as_name(fields["key"]), "features": blamed, **times}
    return IncidentEvent(**fields | read)
