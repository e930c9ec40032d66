"""Input with evictions, tombstones, bad and keyless records: all that moves a partition."""

import json
from typing import NamedTuple

import numpy as np

PARTITIONS = 4
MAX_KEYS = 4
# A reservoir draws random numbers, and confirmation remembers recent rows.
DETECTOR = {"window": "reservoir", "window_size": 64, "warm_up": 20, "n_directions": 32, "lags": 1}
MONITOR = {"false_alarm_rate": 0.05, "confirm": [2, 3]}


class Input(NamedTuple):
    partition: int
    key: bytes | None
    value: bytes | None


def reading(random, shift=0.0):
    flow, noise, heat = random.normal(size=3).round(4).tolist()
    return {"flow": flow + shift, "motor": {"current": flow + 0.2 * noise, "heat": 40 + heat}}


def mixed(count=4000):
    random = np.random.default_rng(0)
    records = []
    for index in range(count):
        partition = index % PARTITIONS
        key = [f"pump-{partition}-a".encode(), f"pump-{partition}-b".encode(), None][
            random.integers(3)
        ]
        value = json.dumps(reading(random, shift=9.0 * (index % 700 > 640))).encode()
        chance = random.random()
        if chance < 0.1:
            key = f"visitor-{partition}-{random.integers(3)}".encode()
        elif chance < 0.11:
            value = b"{broken"
        elif chance < 0.114 and key:
            value = None
        records.append(Input(partition, key, value))
    return records


RECORDS = mixed()
HALF = len(RECORDS) // 2
