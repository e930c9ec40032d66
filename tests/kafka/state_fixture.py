"""A stored checkpoint, and the verdicts that followed it.

`python -m tests.kafka.state_fixture` writes the one for the current format.

`state-2-killed` was written by release 0.1.0: for wide and for long records, a checkpoint of seven
keys, a later commit, and every event up to that commit. Between the two, incidents open and close,
and a tombstone deletes a key with an open one.
"""

import gzip
import tempfile
from pathlib import Path

import msgspec
import numpy as np

from streamdepth import DepthDetector, DepthMonitor, SeriesMonitor, save
from streamdepth.batch import Batch
from streamdepth.incidents.annotations import Annotation
from streamdepth.kafka.checkpoint import FORMAT
from tests.kafka import hosts
from tests.kafka.partitions import as_messages, checkpointed, configuration, restored
from tests.kafka.workload import DETECTOR, MONITOR

FOLDER = Path(__file__).with_name("fixtures")
CURRENT = FOLDER / f"state-{FORMAT}.msgpack.gz"


def recorded(records, offsets, tables, monitor, *annotations):
    """A checkpoint, a later commit and the output after that, from a fitted start."""
    saved, committed, end = offsets
    messages = as_messages(records[:end])
    with tempfile.TemporaryDirectory() as folder:
        monitor.learn_batch(Batch(hosts.NAMES, hosts.healthy(np.random.default_rng(1), 200)))
        save(monitor, f"{folder}/model")
        kafka = {"initial_model": f"{folder}/model", "incident_topic": "incidents"}
        partition = restored(configuration(**tables, kafka=kafka))
    state = checkpointed(partition)[0] + partition.score(messages[:saved], saved).ledger
    partition.offer({f"0/{at}/0": annotation for at, annotation in enumerate(annotations)})
    state += checkpointed(partition)[0]
    state += partition.score(messages[saved:committed], committed).ledger
    metadata = partition.next_commit().metadata
    outcome = partition.score(messages[committed:], end)
    return {
        "tables": tables | {"kafka": kafka | {"initial_model": "gone.model"}},
        "offsets": offsets,
        "records": [record for record in dict(state).items() if record[1] is not None],
        "note": metadata,
        "input": records[saved:end],
        "verdicts": [value for _, value in outcome.verdicts],
        "incidents": [value for _, value in outcome.incidents],
    }


def write():
    """With every section: an initial model, half-filled intervals, an incident, an annotation."""
    records = [record[1:] for record in hosts.long_records() if record.partition == 0]
    tables = {"detector": DETECTOR, "monitor": MONITOR, "input": hosts.LONG_INPUT}
    monitor = DepthMonitor(DepthDetector(**DETECTOR), **MONITOR)
    fixture = recorded(records, [301, 350, 500], tables, monitor)
    in_fault = 4 * hosts.FAULT[10] + 1  # two hosts, with two records a step
    offsets = [in_fault, in_fault + 9, in_fault + 200]
    tables = {"series": {}, "input": hosts.LONG_INPUT}
    stop = hosts.START + 60 * hosts.FAULT.stop
    planned = Annotation.of("maintenance", stop, stop + 600, "quiet-*")
    fixture["series"] = recorded(records, offsets, tables, SeriesMonitor(), planned)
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
