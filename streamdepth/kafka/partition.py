"""Where a worker stands in one partition."""

import math
from bisect import bisect_left
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from confluent_kafka import Message, TopicPartition

from streamdepth.config.kafka import KafkaOptions
from streamdepth.errors import InputError
from streamdepth.incidents.annotations import Annotation
from streamdepth.incidents.events import IncidentEvent
from streamdepth.kafka.annotations import records
from streamdepth.kafka.checkpoint import CommitMetadata, Record
from streamdepth.kafka.codec import Codec
from streamdepth.kafka.errors import StateError, accept_gap
from streamdepth.kafka.ledger import Account, Ledger, forgotten
from streamdepth.kafka.model_spec import ModelSpec
from streamdepth.kafka.models import Models
from streamdepth.kafka.outcome import Outcome
from streamdepth.kafka.processor import RecordProcessor
from streamdepth.kafka.schedule import CheckpointSchedule
from streamdepth.kafka.stored import Stage
from streamdepth.kafka.unknown_schemas import UnknownSchemas

STAGE_BYTES = 64 * 2**20  # of a checkpoint in one transaction, which has a time limit


class Commit(NamedTuple):
    """A group's committed offset, and the service's metadata on it."""

    offset: int
    metadata: CommitMetadata | None


class Start(NamedTuple):
    """Where a partition goes on. Without a `ledger`, the replay is trusted to repeat the output."""

    number: int
    partitions: int
    position: int
    commit: Commit
    ledger: Ledger | None
    migrated: bool = False  # whether the checkpoint is of an earlier format


class Partition:
    """The models have seen every record below `position`; the output has those below `commit`.

    After a restore `position` starts at the checkpoint, and records are replayed in silence until
    it reaches the commit. Whatever else changes the models, such as a new `spec` or an annotation,
    waits for that, and is committed with a checkpoint. So a replay needs nothing but the records.
    """

    def __init__(
        self, options: KafkaOptions, codec: Codec, models: Models, spec: ModelSpec, start: Start
    ) -> None:
        self.number, self.position, self.commit = start.number, start.position, start.commit
        self.models = models
        self.ledger = start.ledger or Ledger(options.generation)
        self._options, self._spec, self._start = options, spec, start
        self._unknown = UnknownSchemas()
        if (metadata := self.commit.metadata) is not None:
            self._unknown = UnknownSchemas(metadata.unknown_schemas, self.commit.offset)
        self._decode = partial(codec.decode, unknown=self._unknown)
        self._processor = RecordProcessor(options, models, self._decode)
        self._schedule = CheckpointSchedule(options)
        self._checkpoint_offset = self.position
        self._records_since = 0
        self._migrated = start.migrated
        self._disagreeing: list[Account] = []
        self._annotations: dict[str, Annotation | InputError] = {}  # not yet taken
        self._annotations_offered = 0
        if not self.replaying:
            self._compare_with_ledger()

    @property
    def replaying(self) -> bool:
        """Whether the models are still behind the committed output."""
        return self.position < self.commit.offset

    @property
    def must_checkpoint(self) -> bool:
        """Whether a replay from the last checkpoint would not repeat what is scored next."""
        unclaimed = self.commit.metadata is None or self._migrated
        changes = self.models.spec is not self._spec or self._disagreeing or self._annotations
        return not self.replaying and bool(unclaimed or changes)

    @property
    def unsaved(self) -> bool:
        """Whether a checkpoint now would spare the next owner a replay."""
        return not self.replaying and self.position > self._checkpoint_offset

    @property
    def checkpoint_due(self) -> bool:
        """Whether enough records, or enough time, have passed since the last checkpoint."""
        return self.unsaved and self._schedule.is_due(self._records_since, len(self.models.fleet))

    def offer(self, annotations: Mapping[str, Annotation | InputError]) -> None:
        """Show it all that the annotation topic has had so far, by the identity of each record."""
        if len(annotations) > self._annotations_offered:
            taken, self._annotations_offered = self.models.annotations_taken, len(annotations)
            self._annotations = {name: a for name, a in annotations.items() if name not in taken}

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
        if not self.replaying:
            self._compare_with_ledger()
        return messages[count:]

    def score(self, messages: list[Message], end: int) -> Outcome:
        """Judge and learn new records, which are all those up to the offset `end`."""
        outcome = self._processor.score(messages)
        self._records_since += len(messages)
        self.position = end
        changed = self.models.take_changed_keys()
        with_events = [event.key for event in outcome.events]
        outcome.ledger = self.ledger.update(self.models.fleet, with_events, changed, end)
        return outcome

    def begin_checkpoint(self) -> Outcome:
        """Make the changes that wait. Their outcome belongs in the checkpoint's last stage."""
        outcome = Outcome(self._options, records=0)
        if self.must_checkpoint:
            events = self._follow_ledger()
            if self.models.spec is not self._spec:
                self.models.change_to(self._spec)
                self._processor = RecordProcessor(self._options, self.models, self._decode)
            outcome.receipts = [self._annotate(*pair) for pair in self._annotations.items()]
            events += self.models.fleet.take_events()
            outcome.add_events(events, self.number, max(self.position - 1, 0))
            outcome.ledger = self.ledger.update_all(self.models.fleet, self.position)
            self._migrated, self._disagreeing, self._annotations = False, [], {}
        self.models.begin_checkpoint()
        return outcome

    def next_stage(self) -> Stage:
        """The checkpoint's next records. From the last on, commits refer to this checkpoint."""
        # The commit of an earlier stage would claim that there is a checkpoint to go back to.
        stage = self.models.next_stage(STAGE_BYTES if self.commit.metadata else math.inf)
        if stage.is_last:
            stage.records.extend(
                self.models.finish_checkpoint(self.position, self._start.partitions)
            )
            self._checkpoint_offset, self._records_since = self.position, 0
            self._schedule.restart()
        return stage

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

    def _compare_with_ledger(self) -> None:
        if self._start.ledger is None:
            self.ledger.update_all(self.models.fleet, self.position)
        self._disagreeing = self.ledger.disagreeing(self.models.fleet)

    def _follow_ledger(self) -> list[IncidentEvent]:
        """What was committed stands, unless the offset was moved back to have it written again."""
        closings: list[IncidentEvent] = []
        for account in self._disagreeing:
            if account.key not in self.models.fleet:
                closings += map(forgotten, account.events)
            elif account.position <= self.position:
                self.models.resume_incidents(account.key, account.events, account.last_episode)
        return closings

    def _annotate(self, identity: str, annotation: Annotation | InputError) -> Record:
        self.models.annotations_taken.add(identity)
        result = records.apply(annotation, self.models.fleet)
        group, partitions = self._options.group_id, self._start.partitions
        return records.Receipt(identity, group, self.number, partitions, result).record()
