"""Verdicts and incident events as the objects that files and topics get."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import msgspec
import numpy as np

from streamdepth.incidents.events import IncidentEvent
from streamdepth.results import Verdicts

Origin = Mapping[str, Sequence[Any]]  # field -> its value on each row of the batch

ALWAYS = ("status", "score", "depth", "p_value", "anomaly")


def verdict_columns(
    verdicts: Verdicts, origin: Origin, *, alerts_only: bool = False
) -> tuple[Sequence[int], dict[str, Sequence[Any]]]:
    """The positions of the rows to write, and the fields that all of them have.

    A number that does not apply is NaN, which JSON writes as null.
    """
    if not alerts_only:
        always = {name: getattr(verdicts, name).tolist() for name in ALWAYS}
        return range(len(verdicts)), {**origin, **always}
    rows = np.flatnonzero(verdicts.anomaly | verdicts.adapted)
    positions = rows.tolist()
    chosen = {name: [column[at] for at in positions] for name, column in origin.items()}
    return positions, {
        **chosen,
        **{name: getattr(verdicts, name)[rows].tolist() for name in ALWAYS},
    }


def verdict_objects(
    verdicts: Verdicts, origin: Origin, *, alerts_only: bool = False
) -> tuple[Sequence[int], list[Any]]:
    """The positions of the rows to write, and for each an object for msgspec to encode.

    The fields of `origin` come first; a value of `msgspec.UNSET` is left out.
    """
    positions, columns = verdict_columns(verdicts, origin, alerts_only=alerts_only)
    objects: list[Any] = list(map(_record_type(tuple(columns)), *columns.values()))
    details = verdicts.details
    detailed = enumerate(positions) if alerts_only else zip(details, details, strict=True)
    for index, position in detailed:
        objects[index] = msgspec.to_builtins(objects[index]) | details.get(position, {})
    return positions, objects


def incident_records(verdicts: Verdicts, place: Origin) -> list[dict[str, Any]]:
    """An object for each event, in which the fields of `place` stand for the event's `row`."""
    return [
        incident_record(event, {field: column[position] for field, column in place.items()})
        for event, position in zip(verdicts.events, verdicts.event_positions, strict=True)
    ]


def incident_record(event: IncidentEvent, place: Mapping[str, Any]) -> dict[str, Any]:
    """The same for one event."""
    record: dict[str, Any] = {}
    for name, value in event.to_dict().items():
        record |= place if name == "row" else {name: value}
    return record


@cache
def _record_type(fields: tuple[str, ...]) -> type:
    """A struct is made and encoded several times faster than a dict."""
    return msgspec.defstruct("Record", fields, gc=False)
