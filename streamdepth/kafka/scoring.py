"""Input records in, verdicts and dead letters out."""

import logging
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, cast

import numpy as np
from confluent_kafka import Message

from streamdepth.batch import Batch
from streamdepth.config.kafka import KafkaOptions
from streamdepth.input.names import TEXT, quoted
from streamdepth.input.records import RecordReader
from streamdepth.input.values import MAX_KEY_LENGTH
from streamdepth.kafka.checkpoint import CHUNK_BYTES, Key
from streamdepth.kafka.codec import Codec, JsonCodec
from streamdepth.kafka.models import Models
from streamdepth.kafka.transactions import Record
from streamdepth.results import Verdicts
from streamdepth.run.engine import verdict_records

logger = logging.getLogger(__name__)

_MAX_WARNINGS = 100
_MAX_REASON_LENGTH = 2000
_MAX_KEY_BYTES = 4 * MAX_KEY_LENGTH


class DeadLetter(NamedTuple):
    """The input record as it was, with its origin and the reason in headers."""

    record: Record
    headers: dict[str, str]


@dataclass
class Outcome:
    """What a batch of one partition's records gives."""

    records: int
    verdicts: list[Record] = field(default_factory=list)
    dead_letters: list[DeadLetter] = field(default_factory=list)
    alerts: int = 0
    evictions: int = 0


class _Run(NamedTuple):
    """Consecutive records that were judged together."""

    messages: list[Message]
    message_keys: list[bytes | None]
    keys: Sequence[Key]
    times: list[Any] | None
    verdicts: Verdicts
    problems: dict[int, str]


class RecordProcessor:
    """Runs one partition's records through its models."""

    def __init__(self, options: KafkaOptions, models: Models) -> None:
        self._options = options
        self._models = models
        self._codec: Codec = JsonCodec()
        self._reader = RecordReader(models.recipe.input_options())
        self._warned: set[str] = set()

    def learn(self, messages: list[Message]) -> None:
        """Change the models exactly as `score` would, but make no output."""
        for _ in self._runs(messages):
            pass

    def score(self, messages: list[Message]) -> Outcome:
        """Judge and learn each record in order."""
        outcome = Outcome(len(messages))
        for run in self._runs(messages):
            self._report(run, outcome)
        return outcome

    def _runs(self, messages: list[Message]) -> Iterator[_Run]:
        values: list[Any] = list(map(Message.value, messages))
        start = 0
        for stop in [*self._tombstones(messages, values), len(messages)]:
            objects, undecodable = self._codec.decode([v or b"" for v in values[start:stop]])
            first = 0
            for rows in self._reader.read_in_parts(objects) if objects else ():
                size = len(rows.values)
                for at in rows.problems:
                    rows.problems[at] = undecodable.get(first + at, rows.problems[at])
                yield self._judge(messages[start + first : start + first + size], rows)
                first += size
            if stop < len(messages):
                self._models.fleet.forget(_text(messages[stop].key()))
            start = stop + 1

    @staticmethod
    def _tombstones(messages: list[Message], values: list[bytes | None]) -> list[int]:
        """Without a key, a null value is only a record that cannot be read."""
        return [at for at, value in enumerate(values) if value is None and messages[at].key()]

    def _judge(self, messages: list[Message], rows: Batch) -> _Run:
        raw_keys = list(map(Message.key, messages))
        texts = {raw: _text(raw) for raw in set(raw_keys)}
        keys: Any = rows.keys or list(map(texts.__getitem__, raw_keys))
        if too_long := {raw for raw in texts if raw and len(raw) > _MAX_KEY_BYTES}:
            for at in (at for at, raw in enumerate(raw_keys) if raw in too_long):
                rows.problems[at] = f"found a message key of over {_MAX_KEY_BYTES} bytes"
                rows.values[at] = np.nan
        verdicts = self._models.fleet.judge(replace(rows, keys=keys))
        self._models.changed.update(keys)
        if len(self._models.changed) > 2 * self._options.max_keys:
            self._models.changed.intersection_update(self._models.fleet)
        self._warn_of_text(rows)
        return _Run(
            messages, raw_keys, keys, rows.times, verdicts, verdicts.refused | rows.problems
        )

    def _warn_of_text(self, rows: Batch) -> None:
        for name, reason in rows.left.items():
            if reason == TEXT and name not in self._warned and len(self._warned) < _MAX_WARNINGS:
                self._warned.add(name)
                logger.warning(
                    "field %s holds text, which is not scored; input.ignore silences this",
                    quoted(name),
                )

    def _report(self, run: _Run, outcome: Outcome) -> None:
        messages, problems, count = run.messages, run.problems, len(run.messages)
        offsets: list[Any] = list(map(Message.offset, messages))
        origin: dict[str, Sequence[Any]] = {
            "topic": [self._options.input_topic] * count,
            "partition": [messages[0].partition()] * count,
            "offset": offsets,
            "key": run.keys,
        }
        if run.times is not None:
            origin["time"] = run.times
        verdicts = verdict_records(run.verdicts, origin, alerts_only=self._options.alerts_only)
        if None in run.keys:
            for verdict in verdicts:
                if verdict.get("key") is None:
                    verdict.pop("key", None)
        values = self._codec.encode(verdicts)
        if len(values) == count and not problems and max(map(len, values)) <= CHUNK_BYTES:
            outcome.verdicts += zip(run.message_keys, values, strict=True)
        else:
            for verdict, value in zip(verdicts, values, strict=True):
                at = bisect_left(offsets, verdict["offset"])
                if len(value) > CHUNK_BYTES:
                    problems.setdefault(at, f"its verdict is too large to send: {len(value)} bytes")
                elif at not in problems:
                    outcome.verdicts.append((run.message_keys[at], value))
        outcome.dead_letters += [
            _dead_letter(messages[at], problems[at]) for at in sorted(problems)
        ]
        outcome.alerts += int(run.verdicts.anomaly.sum())
        outcome.evictions += len(run.verdicts.evicted)


def _text(key: bytes | None) -> Key:
    return key.decode(errors="backslashreplace") if key else None


def _dead_letter(message: Message, reason: str) -> DeadLetter:
    headers = {
        "streamdepth.topic": cast(str, message.topic()),
        "streamdepth.partition": str(message.partition()),
        "streamdepth.offset": str(message.offset()),
        "streamdepth.reason": reason[:_MAX_REASON_LENGTH],
    }
    key, value = message.key(), message.value()
    record = key and key[:_MAX_KEY_BYTES], value and value[:CHUNK_BYTES]
    if record != (key, value):
        headers["streamdepth.truncated"] = "true"
    return DeadLetter(record, headers)
