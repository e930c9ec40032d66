"""What a batch of input records gives: verdicts, incident events and dead letters."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import msgspec
from confluent_kafka import Message

from streamdepth.batch import Batch
from streamdepth.config.kafka import KafkaOptions
from streamdepth.incidents.events import IncidentEvent
from streamdepth.input.values import MAX_KEY_LENGTH
from streamdepth.kafka.checkpoint import CHUNK_BYTES, Record
from streamdepth.results import Verdicts
from streamdepth.run.records import incident_record, verdict_objects
from streamdepth.service.unjudged import unjudged_rows

MAX_KEY_BYTES = 4 * MAX_KEY_LENGTH
_MAX_REASON_LENGTH = 2000
_MOST_FEATURES_IF_LARGE = 20

_encode = msgspec.json.Encoder().encode


class DeadLetter(NamedTuple):
    """The input record as it was, with its origin and the reason in headers."""

    record: Record
    headers: dict[str, str]


@dataclass
class Outcome:
    """The output for consecutive records of one partition, and the counts for the metrics."""

    options: KafkaOptions
    records: int
    verdicts: list[Record] = field(default_factory=list)
    incidents: list[Record] = field(default_factory=list)
    events: list[IncidentEvent] = field(default_factory=list)
    ledger: list[Record] = field(default_factory=list)
    receipts: list[Record] = field(default_factory=list)  # for annotations
    alerts: int = 0
    evictions: int = 0
    unjudged: Counter[str] = field(default_factory=Counter)  # records and rows, by reason
    _refused: dict[Any, DeadLetter] = field(default_factory=dict)  # by offset

    @property
    def dead_letters(self) -> list[DeadLetter]:
        """In the order of the input, whichever stage refused each record."""
        return [self._refused[offset] for offset in sorted(self._refused)]

    def add(self, messages: list[Message], rows: Batch, verdicts: Verdicts) -> None:
        """Take the verdicts on some rows. `messages` has the record that gave each row."""
        count, problems = len(messages), verdicts.refused | rows.problems
        place: dict[str, Sequence[Any]] = {
            "topic": [self.options.input_topic] * count,
            "partition": [messages[0].partition()] * count,
            "offset": list(map(Message.offset, messages)),
        }
        keys: Any = rows.keys
        if None in keys:
            keys = [msgspec.UNSET if key is None else key for key in keys]
        origin = place | {"key": keys} | ({} if rows.times is None else {"time": rows.times})
        positions, objects = verdict_objects(verdicts, origin, alerts_only=self.options.alerts_only)
        values = list(map(_encode, objects))
        if len(values) == count and not problems and max(map(len, values)) <= CHUNK_BYTES:
            self.verdicts += zip(map(Message.key, messages), values, strict=True)
        else:
            for at, value in zip(positions, values, strict=True):
                if len(value) > CHUNK_BYTES:
                    problems.setdefault(at, f"its verdict is too large to send: {len(value)} bytes")
                elif at not in problems:
                    self.verdicts.append((messages[at].key(), value))
        for at, reason in problems.items():
            self.refuse(messages[at], reason)
        for event, at in zip(verdicts.events, verdicts.event_positions, strict=True):
            self.add_events([event], messages[at].partition(), messages[at].offset())
        self.alerts += int(verdicts.anomaly.sum())
        self.evictions += len(verdicts.evicted)
        self.unjudged.update(unjudged_rows(rows, verdicts))

    def add_events(self, events: Iterable[IncidentEvent], partition: Any, offset: Any) -> None:
        """Take events that happened at this place of the input."""
        place = {"topic": self.options.input_topic, "partition": partition, "offset": offset}
        for event in events:
            self.events.append(event)
            self.incidents.append(_incident(incident_record(event, place)))

    def refuse(self, message: Message, reason: str) -> None:
        """Make a record a dead letter."""
        headers = {
            "streamdepth.topic": cast(str, message.topic()),
            "streamdepth.partition": str(message.partition()),
            "streamdepth.offset": str(message.offset()),
            "streamdepth.reason": reason[:_MAX_REASON_LENGTH],
        }
        key, value = message.key(), message.value()
        record = key and key[:MAX_KEY_BYTES], value and value[:CHUNK_BYTES]
        if record != (key, value):
            headers["streamdepth.truncated"] = "true"
        self._refused[message.offset()] = DeadLetter(record, headers)


def _incident(event: dict[str, Any]) -> Record:
    """Keyed by the incident's own key: a silence is noticed at the record of another."""
    value = _encode(event)
    if len(value) > CHUNK_BYTES:
        features = event["features"][:_MOST_FEATURES_IF_LARGE]
        summary = event["summary"][:_MAX_REASON_LENGTH]
        value = _encode(event | {"features": features, "summary": summary})
    return event["key"] and event["key"].encode(), value
