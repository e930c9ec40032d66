"""What a series monitor says when an incident opens or closes."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, Self

Kind = Literal["deviation", "stuck", "missing", "silent"]
Reason = Literal["recovered", "new_normal", "annotated", "forgotten"]


@dataclass(frozen=True)
class BlamedFeature:
    """A feature's part in an incident. `reading` is None for a sensor that gave none."""

    name: Hashable
    reading: float | None
    expected: float | None
    share: float

    def __getitem__(self, field: str) -> Any:
        return vars(self)[field]


@dataclass(frozen=True)
class IncidentEvent:
    """An incident opening or closing. Fields are read by attribute or by name in brackets.

    Attributes
    ----------
    event, reason
        "opened", or "closed" with the reason "recovered", "new_normal", "annotated" or "forgotten".
    episode, key
        The incident's number, from 1 for each key.
    kind, severity
        What happened, and whether it is a "warning" or "critical".
    row, time
        Where the event happened. Without a clock, `time` is None.
    start, end
        When the abnormal stretch began, and in a closing event when it ended: times, or without
        a clock rows.
    features
        The blamed features, the largest share first. A closing event has their worst readings.
    summary
        One sentence for a person.
    """

    event: Literal["opened", "closed"]
    episode: int
    key: Hashable
    kind: Kind
    row: int
    time: datetime | None
    start: datetime | int
    severity: Literal["warning", "critical"]
    features: tuple[BlamedFeature, ...]
    summary: str
    reason: Reason | None = None
    end: datetime | int | None = None

    def __getitem__(self, field: str) -> Any:
        return vars(self)[field]

    def to_dict(self) -> dict[str, Any]:
        """The object that `--incidents` writes, with times in ISO 8601."""
        record = {
            name: value.isoformat() if isinstance(value, datetime) else value
            for name, value in vars(self).items()
        }
        record["features"] = [dict(vars(feature)) for feature in self.features]
        if self.reason is None:
            del record["reason"], record["end"]
        return record

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        """From what `to_dict` gave. Other fields are ignored."""
        fields = {name: record[name] for name in cls.__dataclass_fields__ if name in record}
        for name in ("time", "start", "end"):
            if isinstance(fields.get(name), str):
                fields[name] = datetime.fromisoformat(fields[name])
        fields["features"] = tuple(BlamedFeature(**feature) for feature in record["features"])
        return cls(**fields)
