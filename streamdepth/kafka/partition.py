"""Where a worker stands in one partition."""

import time
from bisect import bisect_left
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from confluent_kafka import Message, TopicPartition

from streamdepth.config.kafka import KafkaOptions
from streamdepth.kafka.checkpoint import CommitMetadata
from streamdepth.kafka.codec import Codec
from streamdepth.kafka.errors import StateError, accept_gap
from streamdepth.kafka.model_spec import ModelSpec
from streamdepth.kafka.models import Models
from streamdepth.kafka.outcome import Outcome
from streamdepth.kafka.processor import RecordProcessor
from streamdepth.kafka.unknown_schemas import UnknownSchemas


class Commit(NamedTuple):
    """A group's committed offset, and the service's metadata on it."""

    offset: int
    metadata: CommitMetadata | None


class Partition:
    """The models have seen every record below `position`; the output has those below `commit`.

    After a restore `position` starts at the checkpoint, and records are replayed in silence
    until it reaches the commit. Only then do the models change to `spec`, if that is new to them.
    """

    def __init__(
        self,
        options: KafkaOptions,
        codec: Codec,
        number: int,
        models: Models,
        spec: ModelSpec,
        position: int,
        commit: Commit,
    ) -> None:
        self.number = number
        self.models = models
        self.position = position
        self.commit = commit
        self._options = options
        self._spec = spec
        self._unknown = UnknownSchemas()
        if commit.metadata is not None:
            self._unknown = UnknownSchemas(commit.metadata.unknown_schemas, commit.offset)
        decode = partial(codec.decode, unknown=self._unknown)
        self._processor = RecordProcessor(options, models, decode)
        self._checkpoint_offset = position
        self._checkpoint_time = time.monotonic()
        self._records_since = 0

    @property
    def replaying(self) -> bool:
        """Whether the models are still behind the committed output."""
        return self.position < self.commit.offset

    @property
    def must_checkpoint(self) -> bool:
        """Whether a replay from the last checkpoint would not repeat what is scored next."""
        unclaimed = self.commit.metadata is None
        return not self.replaying and (unclaimed or self.models.spec is not self._spec)

    @property
    def unsaved(self) -> bool:
        """Whether a checkpoint now would spare the next owner a replay."""
        return not self.replaying and self.position > self._checkpoint_offset

    @property
    def checkpoint_due(self) -> bool:
        """Whether enough records, or enough time, have passed since the last checkpoint."""
        return self.unsaved and (
            self._records_since >= self._options.checkpoint_records
            or time.monotonic() - self._checkpoint_time >= self._options.checkpoint_seconds
        )

    def replay(self, messages: list[Message], end: int) -> list[Message]:
        """Learn from the records whose output is already committed, and return the others.

        `messages` are all the records from `position` up to the offset `end`.
        """
        if not self.replaying:
            return messages
        count = bisect_left(messages, self.commit.offset, key=Message.offset)  # type: ignore[arg-type]
        self._processor.learn(messages[:count])
        self._records_since += count
        self.position = min(end, self.commit.offset)
        metadata = self.commit.metadata
        if not self.replaying and metadata and metadata.records_since != self._records_since:
            raise StateError(
                f"{self._options.input_topic}[{self.number}]: found {self._records_since} records "
                f"between offsets {self._checkpoint_offset} and {self.position}, expected the "
                f"{metadata.records_since} that were scored, so compaction has removed some; "
                f"{accept_gap(self._options.generation)}"
            )
        return messages[count:]

    def score(self, messages: list[Message], end: int) -> Outcome:
        """Judge and learn new records, which are all those up to the offset `end`."""
        outcome = self._processor.score(messages)
        self._records_since += len(messages)
        self.position = end
        return outcome

    def checkpoint(self, partitions: int) -> Iterator[tuple[bytes, bytes | None]]:
        """The records of a checkpoint at `position`."""
        if self.models.spec is not self._spec:
            self.models.change_to(self._spec)
        self._checkpoint_offset = self.position
        self._checkpoint_time = time.monotonic()
        self._records_since = 0
        return self.models.checkpoint(self.position, partitions)

    def next_commit(self) -> TopicPartition:
        """The offset to commit. If the transaction fails, this object must be discarded."""
        metadata = CommitMetadata(
            self._options.generation,
            self._checkpoint_offset,
            self._records_since,
            self._unknown.note(self._checkpoint_offset),
        )
        self.commit = Commit(self.position, metadata)
        return TopicPartition(self._options.input_topic, self.number, self.position, str(metadata))
