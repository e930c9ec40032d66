"""A stored checkpoint, and the verdicts that followed it.

`python -m tests.kafka.state_fixture` writes the one for the current format.
"""

import gzip
import tempfile
from pathlib import Path

import msgspec
import numpy as np

from streamdepth import DepthDetector, DepthMonitor, save
from streamdepth.batch import Batch
from streamdepth.kafka.checkpoint import FORMAT
from tests.kafka import hosts
from tests.kafka.partitions import as_messages, configuration, restored
from tests.kafka.workload import DETECTOR, MONITOR

FOLDER = Path(__file__).with_name("fixtures")
CURRENT = FOLDER / f"state-{FORMAT}.msgpack.gz"


def write():
    """With every section: an initial model, and intervals that are half filled."""
    records = [record[1:] for record in hosts.long_records() if record.partition == 0]
    saved, committed, end = 301, 350, 500
    messages = as_messages(records[:end])
    tables = {"detector": DETECTOR, "monitor": MONITOR, "input": hosts.LONG_INPUT}
    with tempfile.TemporaryDirectory() as folder:
        model, monitor = f"{folder}/model", DepthMonitor(DepthDetector(**DETECTOR), **MONITOR)
        monitor.learn_batch(Batch(hosts.NAMES, hosts.healthy(np.random.default_rng(1), 200)))
        save(monitor, model)
        partition = restored(configuration(**tables, kafka={"initial_model": model}))
    partition.score(messages[:saved], saved)
    state = list(partition.checkpoint(1))
    partition.score(messages[saved:committed], committed)
    metadata = partition.next_commit().metadata
    outcome = partition.score(messages[committed:], end)
    fixture = {
        "tables": tables | {"kafka": {"initial_model": "gone.model"}},
        "offsets": [saved, committed, end],
        "records": state,
        "note": metadata,
        "input": records[saved:end],
        "verdicts": [value for _, value in outcome.verdicts],
    }
    CURRENT.write_bytes(gzip.compress(msgspec.msgpack.encode(fixture), mtime=0))


def read(version):
    path = FOLDER / f"state-{version}.msgpack.gz"
    fixture = msgspec.msgpack.decode(gzip.decompress(path.read_bytes()))
    if version == 1:
        tables = {name: fixture[name] for name in ("detector", "monitor")}
        fixture |= {"tables": tables, "offsets": [300, 340, 420]}
    return fixture


if __name__ == "__main__":
    write()
