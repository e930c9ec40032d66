"""A stored checkpoint, and the output that followed it.

`python -m tests.kafka.state_fixture` writes the one for the current format.
"""

import gzip
import tempfile
from pathlib import Path

import msgspec

from streamdepth.kafka.checkpoint import FORMAT
from tests.kafka.partitions import as_messages, configuration, restored

FOLDER = Path(__file__).with_name("fixtures")
CURRENT = FOLDER / f"state-{FORMAT}.msgpack.gz"


def write():
    """With every section: an initial model, and intervals that are half filled."""
    from tests.kafka import hosts

    records = [record[1:] for record in hosts.long_records() if record.partition == 0]
    faulty = hosts.FAULT.start * len(records) // hosts.STEPS
    saved, committed, end = faulty + 21, faulty + 50, faulty + 900
    messages = as_messages(records[:end])
    tables = {"series": {}, "input": hosts.LONG_INPUT}
    with tempfile.TemporaryDirectory() as folder:
        model = hosts.fitted(Path(folder, "healthy.model"))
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
        "incidents": [value for _, value in outcome.incidents],
    }
    CURRENT.write_bytes(gzip.compress(msgspec.msgpack.encode(fixture), mtime=0))


def read(version):
    path = FOLDER / f"state-{version}.msgpack.gz"
    fixture = msgspec.msgpack.decode(gzip.decompress(path.read_bytes()))
    if version == 1:
        tables = {name: fixture[name] for name in ("detector", "monitor")}
        fixture |= {"tables": tables, "offsets": [300, 340, 420], "incidents": []}
    return fixture


if __name__ == "__main__":
    write()
