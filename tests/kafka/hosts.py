"""Hosts that report once a minute. In each partition one has a fault, and one falls silent."""

import itertools
import json
from typing import NamedTuple

import numpy as np

from streamdepth import KeyedMonitor, SeriesMonitor, save
from streamdepth.batch import Batch
from tests.kafka.workload import PARTITIONS

STEPS = 900
START = 1_700_000_040
FAULT, SILENCE = range(600, 625), range(680, 800)
NAMES = ["cpu", "memory"]
LONG_INPUT = {"pivot": "tag", "time": "at", "interval": "1m"}


class Timed(NamedTuple):
    partition: int
    key: bytes | None
    value: bytes | None
    timestamp: int


def healthy(random, count):
    return (random.normal(size=(count, 2)) + np.array([30, 60])).round(3)


def readings(steps=range(STEPS), fault=FAULT.__contains__, silence=SILENCE.__contains__):
    """(partition, host, Unix time, fields), in the order of time."""
    random = np.random.default_rng(0)
    for step in steps:
        for partition in range(PARTITIONS):
            for role, row in zip(("faulty", "quiet"), healthy(random, 2).tolist(), strict=True):
                row[0] += 25 * (role == "faulty" and fault(step))
                if role == "faulty" or not silence(step):
                    fields = dict(zip(NAMES, row, strict=True))
                    yield partition, f"{role}-{partition}", START + 60 * step, fields


def wide_records():
    """Their only clock is the records' timestamps."""
    return [
        Timed(partition, host.encode(), json.dumps(fields).encode(), 1000 * at)
        for partition, host, at, fields in readings()
    ]


def long_records():
    return list(as_long(readings()))


def endless_long_records():
    """After `FAULT.start` steps, the fault and the silence come again and again."""

    def recurring(every, length):
        return lambda step: step >= FAULT.start and step % every < length

    return as_long(readings(itertools.count(), recurring(100, 15), recurring(330, 60)))


def as_long(rows):
    """One record for each reading, some seconds apart."""
    for partition, host, at, fields in rows:
        for index, (tag, value) in enumerate(fields.items()):
            record = json.dumps({"tag": tag, "at": at + 7 * index, "value": value})
            yield Timed(partition, host.encode(), record.encode(), 1000 * at)


def fitted(path, level=0, keys=None):
    """Save a model of a healthy day, raised by `level`, and return its path."""
    model = SeriesMonitor() if keys is None else KeyedMonitor(SeriesMonitor())
    for index, key in enumerate(keys or [None]):
        values = healthy(np.random.default_rng(1 + index), 1440) + level
        clock = START + 60.0 * np.arange(-1440, 0)
        model.learn_batch(Batch(NAMES, values, keys and [key] * 1440, clock=clock))
    save(model, path)
    return str(path)
