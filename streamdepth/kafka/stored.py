"""What one partition of the state topic holds, and the records that bring it up to date."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from streamdepth.kafka import checkpoint
from streamdepth.kafka.checkpoint import Entry, Manifest, Record

Writers = Mapping[str, Callable[[], bytes]]  # by the name of a model or a section


class Stage(NamedTuple):
    """As much of a checkpoint as one transaction should carry."""

    records: list[Record]
    is_last: bool


class StoredParts:
    """The models and sections of a checkpoint, by name.

    Records count as stored once they are handed out: if they are not committed, discard this
    object. `leftovers` are keys in the state partition that the next checkpoint deletes.
    """

    def __init__(
        self, generation: int, entries: Mapping[str, Entry], leftovers: Iterable[bytes]
    ) -> None:
        self.entries = dict(entries)  # those that are up to date
        self._generation = generation
        self._listed = dict(entries)  # those of the last manifest
        self._leftovers = set(leftovers)

    def outdate(self, names: Iterable[str]) -> None:
        """Note parts that have changed."""
        for name in names:
            self.entries.pop(name, None)

    def next_stage(self, writers: Writers, most_bytes: float) -> Stage:
        """The records of parts that are not up to date.

        Only the last stage is committed with the manifest. The earlier ones go beside the records
        that the old manifest lists, so that a crash between stages leaves that checkpoint whole.
        """
        parts, size = {}, 0
        waiting = [name for name in writers if name not in self.entries]
        for name in waiting:
            if size >= most_bytes:
                break
            parts[name] = writers[name]()
            size += len(parts[name])
        stage = Stage([], is_last=len(parts) == len(waiting))
        for name, data in parts.items():
            spared = None if stage.is_last else self._listed.get(name)
            self.entries[name], records = checkpoint.cut(self._generation, name, data, spared)
            stage.records.extend(records.items())
        return stage

    def finish(self, manifest: Manifest) -> list[Record]:
        """The manifest's records, and tombstones for all that it does not list."""
        records = checkpoint.manifest_records(self._generation, manifest)
        before = self._leftovers | self._record_keys(self._listed)
        self._listed, self.entries = manifest.entries, manifest.entries
        unused = before - self._record_keys(self._listed) - records.keys()
        self._leftovers = set(records)
        return [*records.items(), *((key, None) for key in sorted(unused))]

    def _record_keys(self, entries: Mapping[str, Entry]) -> set[bytes]:
        return {
            key
            for name, entry in entries.items()
            for key in checkpoint.record_keys(self._generation, name, entry.chunks, entry.first)
        }
