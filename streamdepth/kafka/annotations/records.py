"""The annotation topic's records: annotations, and the receipts with which partitions answer.

An annotation is a JSON object with the columns of a file of annotations. No partition knows the
keys of another, so only all receipts together tell whether it has matched any.
"""

from collections.abc import Iterable
from typing import Literal, get_args

import msgspec
from confluent_kafka import Message

from streamdepth.errors import InputError
from streamdepth.fleet.keyed import KeyedMonitor
from streamdepth.incidents.annotations import Annotation
from streamdepth.input.records import decode
from streamdepth.kafka.checkpoint import Record

RECEIPT_KEY = b"streamdepth/receipt"

Result = Literal["applied", "too_old", "unmatched", "unsupported", "unreadable"]  # best first
_SENTENCES: dict[Result, str] = {
    "applied": "is applied",
    "too_old": "changes nothing, as it is too old to matter or names no feature of its keys",
    "unmatched": "matches no key so far; it is kept for keys that come later",
    "unsupported": "changes nothing, as only SeriesMonitor takes annotations",
    "unreadable": "cannot be read",
}


class Receipt(msgspec.Struct):
    """What one of `partitions` made of an annotation. It is committed with the checkpoint."""

    annotation: str  # as `identity` gives it
    group: str
    partition: int
    partitions: int
    result: Result

    def record(self) -> Record:
        return RECEIPT_KEY, msgspec.json.encode(self)


class Tally:
    """Gathers one consumer group's receipts."""

    def __init__(self, group: str) -> None:
        self._group = group
        self._results: dict[str, dict[int, Result]] = {}

    def add(self, message: Message) -> tuple[str, Result] | None:
        """The annotation and the whole service's result, if this receipt was the last one due."""
        try:
            receipt = msgspec.json.decode(message.value() or b"", type=Receipt)
        except msgspec.DecodeError:
            return None
        if receipt.group != self._group:
            return None
        results = self._results.setdefault(receipt.annotation, {})
        results[receipt.partition] = receipt.result
        if len(results) < receipt.partitions:
            return None
        return receipt.annotation, _best(self._results.pop(receipt.annotation).values())


def identity(message: Message) -> str:
    """With the timestamp, so that a topic that was made again does not repeat one."""
    return f"{message.partition()}/{message.offset()}/{message.timestamp()[1]}"


def encode(annotation: Annotation) -> bytes:
    return msgspec.json.encode(annotation.to_dict())


def read(value: bytes | None) -> Annotation | InputError:
    """The annotation in a record, or why there is none."""
    try:
        fields = decode(value or b"")
        if not isinstance(fields, dict):
            raise InputError("expected a JSON object with a kind and a start")
        # A misspelt key or features would make it apply to everything.
        if unknown := fields.keys() - Annotation.__dataclass_fields__.keys():
            expected = ", ".join(Annotation.__dataclass_fields__)
            raise InputError(f"found the field {min(unknown)!r}, expected only {expected}")
        return Annotation.from_dict(fields)
    except InputError as error:
        return error


def apply(annotation: Annotation | InputError, fleet: KeyedMonitor) -> Result:
    """Give an annotation to one partition's keys."""
    if isinstance(annotation, InputError):
        return "unreadable"
    if not fleet.monitor.follows_time:
        return "unsupported"
    matched = any(map(annotation.matches, fleet))
    if fleet.add_annotation(annotation) is None:
        return "applied"
    return "too_old" if matched else "unmatched"


def describe(annotation: Annotation | InputError, result: Result) -> str:
    """A sentence for the log or the terminal."""
    if isinstance(annotation, InputError):
        return f"the annotation {_SENTENCES[result]}: {annotation}"
    return f'the annotation "{annotation}" {_SENTENCES[result]}'


def _best(results: Iterable[Result]) -> Result:
    return min(results, key=get_args(Result).index)
