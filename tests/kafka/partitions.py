"""One partition without a broker: its messages, its state topic, and crashes."""

import json
from collections import Counter

from confluent_kafka import TIMESTAMP_CREATE_TIME, Message

from streamdepth.config.loading import Config
from streamdepth.kafka.annotations.records import read
from streamdepth.kafka.codec import codec_for
from streamdepth.kafka.model_spec import ModelSpec
from streamdepth.kafka.starting_point import ClusterState, start_partition
from tests.kafka.workload import DETECTOR, MAX_KEYS, MONITOR


def configuration(kafka=(), **tables):
    topics = {"bootstrap_servers": "unused", "input_topic": "in", "output_topic": "out"}
    model = {} if "series" in tables else {"detector": DETECTOR, "monitor": MONITOR}
    own = {"kafka": topics | {"max_keys": MAX_KEYS} | dict(kafka)}
    return Config.checked(model | tables | own, "test")


def as_messages(records, start=0):
    """From (key, value) or (key, value, timestamp in milliseconds)."""
    return [
        Message(
            topic="in",
            partition=0,
            offset=offset,
            key=key,
            value=value,
            timestamp=(TIMESTAMP_CREATE_TIME, *(stamp or [0])),
        )
        for offset, (key, value, *stamp) in enumerate(records, start)
    ]


def restored(config, records=(), commit=None, incidents=()):
    """Partition 0 of 1, from the records of its state partition in the order written."""
    latest = {key: value for key, value in dict(records).items() if value is not None}
    found = ClusterState(0, 1, 0, 10**6, commit, latest, lambda: incidents)
    spec = ModelSpec.of(config, config.kafka)
    return start_partition(config.kafka, spec, codec_for(config), found)


def saved(partition):
    return checkpointed(partition)[0]


def checkpointed(partition):
    """The records for the state topic, and the outcome that is committed with them."""
    outcome, records, is_last = partition.begin_checkpoint(), [], False
    while not is_last:
        more, is_last = partition.next_stage()
        records += more
        partition.next_commit()
    return records + outcome.ledger, outcome


class Run:
    """Does what a worker does with one partition, and keeps what it would commit."""

    def __init__(self, config, messages):
        self.messages, self.state, self.annotations, self.results = messages, [], {}, []
        self.verdicts, self.incidents, self.dead_letters = [], [], []
        self.partition, self.unjudged = restored(config), Counter()

    @property
    def output(self):
        return self.verdicts, self.incidents, self.dead_letters

    def advance(self, end=None):
        partition, end = (
            self.partition,
            min(len(self.messages) if end is None else end, len(self.messages)),
        )
        partition.offer(self.annotations)
        new = partition.replay(self.messages[partition.position : end], end)
        if partition.must_checkpoint:
            self.checkpoint()
        if not partition.replaying:
            outcome = partition.score(new, end)
            partition.next_commit()
            self.state += outcome.ledger
            self._keep(outcome)
        return self

    def checkpoint(self):
        records, outcome = checkpointed(self.partition)
        self.state += records
        self._keep(outcome)
        return self

    def annotate(self, **fields):
        self.annotations[str(len(self.annotations))] = read(json.dumps(fields).encode())
        return self

    def _keep(self, outcome):
        self.verdicts += [json.loads(value) for _, value in outcome.verdicts]
        self.incidents += [json.loads(value) for _, value in outcome.incidents]
        self.dead_letters += outcome.dead_letters
        self.unjudged += outcome.unjudged
        self.results += [json.loads(value)["result"] for _, value in outcome.receipts]

    def crash(self, config):
        published = [json.dumps(event).encode() for event in self.incidents]
        self.partition = restored(config, self.state, self.partition.commit, published)
        return self

    def stumble(self, config, random, most, after_checkpoint=lambda: None):
        """Finish in batches of up to `most`, with checkpoints and crashes at random."""
        while self.partition.position < len(self.messages):
            self.advance(self.partition.position + int(random.integers(1, most)))
            if self.partition.unsaved and random.random() < 0.3:
                self.checkpoint()
                after_checkpoint()
            if random.random() < 0.2:
                self.crash(config)
        return self


def assert_each_opens_once_and_closes_once(events):
    sequences = {}
    for event in events:
        sequences.setdefault((event["key"], event["episode"]), []).append(event)
    for pair in sequences.values():
        assert [event["event"] for event in pair] == ["opened", "closed"], pair
        assert pair[0]["kind"] == pair[1]["kind"]
