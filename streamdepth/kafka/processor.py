"""Runs one partition's records through the stages: decode, read, pivot and judge."""

import logging
from collections.abc import Callable, Iterator

import numpy as np
from confluent_kafka import TIMESTAMP_NOT_AVAILABLE, Message

from streamdepth.batch import Batch
from streamdepth.config.kafka import KafkaOptions
from streamdepth.input.context import RecordBatch
from streamdepth.input.names import TEXT, quoted
from streamdepth.input.records import RecordReader
from streamdepth.kafka.checkpoint import Key
from streamdepth.kafka.codec import Decoded
from streamdepth.kafka.models import Models
from streamdepth.kafka.outcome import MAX_KEY_BYTES, Outcome

logger = logging.getLogger(__name__)

_MAX_WARNINGS = 100
_LATE = "some records come after their interval has closed; late_records_total counts them"
_MISDATED = "some sensors have a wrong clock, so their records are placed by when they arrive"
_NO_ROOM = "a partition has too many keys, so some give only dead letters; raise kafka.max_keys"
_CLASH = "some sensors have two values for one time; does input.key or input.pivot lack a field?"


class RecordProcessor:
    """If `decode` raises `Unavailable`, no model has changed, and the call can be repeated."""

    def __init__(
        self, options: KafkaOptions, models: Models, decode: Callable[[list[Message]], Decoded]
    ) -> None:
        self._options = options
        self._models = models
        self._decode = decode
        settings = models.spec.settings
        reading = settings.input_options()
        format_1 = models.first_format == 1
        self._reader = RecordReader(reading, format_1=format_1, context=settings.context)
        needs_clock = models.fleet.monitor.follows_time or bool(reading.pivots)
        self._by_timestamps = needs_clock and reading.time is None
        self._warned: set[str] = set()

    def learn(self, messages: list[Message]) -> None:
        """Change the models exactly as `score` would, but make no output."""
        self._run(messages, None)

    def score(self, messages: list[Message]) -> Outcome:
        """Judge and learn each record in order."""
        outcome = Outcome(self._options, len(messages))
        self._run(messages, outcome)
        return outcome

    def _run(self, messages: list[Message], outcome: Outcome | None) -> None:
        for sources, rows in self._read(messages, outcome):
            for origins, wide in self._pivoted(sources, rows, outcome):
                verdicts = self._models.judge(wide)
                if outcome is not None:
                    outcome.add(origins, wide, verdicts)
        if messages and not np.isnan(seconds := _timestamps(messages[-1:])[0]):
            self._models.last_record = float(seconds)

    def _read(
        self, messages: list[Message], outcome: Outcome | None
    ) -> Iterator[tuple[list[Message], RecordBatch]]:
        """Consecutive records and their rows. A tombstone takes effect in its turn."""
        objects, undecodable = self._decode(messages)
        # Without a key, a null value is only a record that cannot be read.
        tombstones = [
            at for at in sorted(undecodable) if messages[at].value() is None and messages[at].key()
        ]
        start = 0
        for stop in [*tombstones, len(messages)]:
            for rows in self._reader.read_in_parts(objects[start:stop]) if start < stop else ():
                for at in rows.problems:
                    rows.problems[at] = undecodable.get(start + at, rows.problems[at])
                sources = messages[start : start + len(rows.values)]
                self._complete(rows, sources)
                self._warn_about(rows)
                yield sources, rows
                start += len(sources)
            if stop < len(messages):
                self._forget(messages[stop], outcome)
            start = stop + 1

    def _forget(self, tombstone: Message, outcome: Outcome | None) -> None:
        events = self._models.forget(_text(tombstone.key()))
        if outcome is not None:
            outcome.add_events(events, tombstone.partition(), tombstone.offset())

    def _complete(self, rows: Batch, messages: list[Message]) -> None:
        """Where the values name no key or time, those of the messages serve."""
        raw_keys = list(map(Message.key, messages))
        texts = {raw: _text(raw) for raw in set(raw_keys)}
        rows.keys = rows.keys or list(map(texts.__getitem__, raw_keys))
        if too_long := {raw for raw in texts if raw and len(raw) > MAX_KEY_BYTES}:
            for at in (at for at, raw in enumerate(raw_keys) if raw in too_long):
                rows.problems[at] = f"found a message key of over {MAX_KEY_BYTES} bytes"
                rows.values[at] = np.nan
        if self._by_timestamps:
            rows.clock, rows.utc_offsets = _timestamps(messages), np.zeros(len(messages))
            if self._models.pivot is not None:  # The offset alone would not tell a row's interval.
                rows.times = rows.clock.tolist()

    def _pivoted(
        self, messages: list[Message], rows: RecordBatch, outcome: Outcome | None
    ) -> list[tuple[list[Message], Batch]]:
        """The rows to judge, with the record that gave or completed each."""
        if self._models.pivot is None:
            return [(messages, rows)]
        pivoted = self._models.pivot.add(rows)
        if outcome is not None:
            outcome.unjudged.update(pivoted.unjudged())
            for at, reason in pivoted.problems.items():
                outcome.refuse(messages[at], reason)
            for positions, sentence in [
                (pivoted.late, _LATE),
                (pivoted.clashes, _CLASH),
                (pivoted.misdated, _MISDATED),
                (pivoted.no_room, _NO_ROOM),
            ]:
                if positions:
                    self._warn_once(sentence)
        return [([messages[at] for at in closers], wide) for wide, closers in pivoted.parts]

    def _warn_about(self, rows: Batch) -> None:
        for name in (quoted(name) for name, reason in rows.left.items() if reason == TEXT):
            self._warn_once(
                f"field {name} holds text, which is not scored; if it is a state such as RUN or "
                "IDLE, name it in series.context, and otherwise input.ignore silences this"
            )
        for sentence in self._reader.notes():
            self._warn_once(sentence)

    def _warn_once(self, sentence: str) -> None:
        if sentence not in self._warned and len(self._warned) < _MAX_WARNINGS:
            self._warned.add(sentence)
            logger.warning("%s", sentence)


def _text(key: bytes | None) -> Key:
    return key.decode(errors="backslashreplace") if key else None


def _timestamps(messages: list[Message]) -> np.ndarray:
    """In Unix seconds, or NaN for a record without one."""
    return np.array(
        [
            np.nan if kind == TIMESTAMP_NOT_AVAILABLE or stamp < 0 else stamp / 1000
            for kind, stamp in map(Message.timestamp, messages)
        ]
    )
