"""A stored checkpoint, and the verdicts that followed it.

`python -m tests.kafka.state_fixture` writes the one for the current format.
"""

import gzip
from pathlib import Path

import msgspec
from confluent_kafka import Message

from streamdepth.config.loading import Config
from streamdepth.kafka.checkpoint import FORMAT
from streamdepth.kafka.recipe import Recipe
from streamdepth.kafka.starting_point import ClusterState, start_partition
from tests.kafka.workload import DETECTOR, MAX_KEYS, MONITOR, RECORDS

FOLDER = Path(__file__).with_name("fixtures")
CURRENT = FOLDER / f"state-{FORMAT}.msgpack.gz"
SAVED, COMMITTED, END = 300, 340, 420


def configuration(**tables):
    kafka = {"bootstrap_servers": "unused", "input_topic": "in", "output_topic": "out"}
    defaults = {"detector": DETECTOR, "monitor": MONITOR, "kafka": kafka | {"max_keys": MAX_KEYS}}
    return Config.checked(defaults | tables, "test")


def as_messages(pairs, start=0):
    return [
        Message(topic="in", partition=0, offset=offset, key=key, value=value)
        for offset, (key, value) in enumerate(pairs, start)
    ]


def restored(config, records=(), commit=None):
    """Partition 0 of 1, from the records of its state partition in the order written."""
    latest = {key: value for key, value in dict(records).items() if value is not None}
    return start_partition(
        config.kafka, Recipe.of(config), ClusterState(0, 1, 0, 10**6, commit, latest)
    )


def write():
    pairs = [(key, value) for partition, key, value in RECORDS if partition == 0][:END]
    messages, partition = as_messages(pairs), restored(configuration())
    partition.score(messages[:SAVED], SAVED)
    records = list(partition.checkpoint(1))
    partition.score(messages[SAVED:COMMITTED], COMMITTED)
    fixture = {
        "detector": DETECTOR,
        "monitor": MONITOR,
        "records": records,
        "note": partition.next_commit().metadata,
        "input": pairs[SAVED:],
        "verdicts": [value for _, value in partition.score(messages[COMMITTED:], END).verdicts],
    }
    FOLDER.mkdir(exist_ok=True)
    CURRENT.write_bytes(gzip.compress(msgspec.msgpack.encode(fixture), mtime=0))


def read(path):
    return msgspec.msgpack.decode(gzip.decompress(path.read_bytes()))


if __name__ == "__main__":
    write()
