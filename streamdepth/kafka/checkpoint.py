"""The stored format: records of the state topic, and the note on a committed offset.

A record's key is `streamdepth/GENERATION/CHUNK/NAME`, where NAME is `manifest`, `keyless` or
`key/KEY`. A model is its snapshot, cut into chunks. The manifest is JSON, cut likewise, behind a
header; it lists each model's chunks and checksum, so that a missing or stale one is noticed.
"""

import re
import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from streamdepth.errors import SnapshotError
from streamdepth.kafka.recipe import Recipe

FORMAT = 1
CHUNK_BYTES = 900_000

Key = str | None
StateRecords = dict[bytes, bytes]

_HEADER = struct.Struct("<4sHII")  # magic, format, chunks, checksum
_MAGIC = b"SDKM"
_GENERATION = re.compile(rb"streamdepth/(\d{1,10})/")
_METADATA = re.compile(r"streamdepth/(\d+)/(\d+)/(\d+)")


class Entry(NamedTuple):
    """What it takes to find a model's records and to trust them."""

    chunks: int
    checksum: int


class Manifest(msgspec.Struct, frozen=True):
    """One partition's models, least recently seen first, as they were before `offset`."""

    input_topic: str
    partitions: int
    offset: int
    recipe: Recipe
    models: list[tuple[Key, Entry]]


class CommitMetadata(NamedTuple):
    """Rides on each committed offset, and ties it to the checkpoint that it continues."""

    generation: int
    checkpoint_offset: int
    records_since: int

    def __str__(self) -> str:
        return "streamdepth/{}/{}/{}".format(*self)

    @classmethod
    def parse(cls, text: str | None) -> "CommitMetadata | None":
        """None where the offset was committed by something else, such as an operator's reset."""
        match = _METADATA.fullmatch(text or "")
        return cls(*map(int, match.groups())) if match else None


def generation_of(record_key: bytes) -> int | None:
    """None for a record that is not the service's."""
    match = _GENERATION.match(record_key)
    return int(match[1]) if match else None


def model_keys(generation: int, key: Key, chunks: int) -> list[bytes]:
    """The keys of the records that hold a model."""
    return _record_keys(generation, "keyless" if key is None else f"key/{key}", chunks)


def model_records(generation: int, key: Key, snapshot: bytes) -> tuple[Entry, StateRecords]:
    """A model's entry in the manifest, and its records."""
    chunks = list(_cut(snapshot))
    records = dict(zip(model_keys(generation, key, len(chunks)), chunks, strict=True))
    return Entry(len(chunks), zlib.crc32(snapshot)), records


def manifest_records(generation: int, manifest: Manifest) -> StateRecords:
    """The records that hold a manifest."""
    text = msgspec.json.encode(manifest)
    chunks = list(_cut(text))
    chunks[0] = _HEADER.pack(_MAGIC, FORMAT, len(chunks), zlib.crc32(text)) + chunks[0]
    return dict(zip(_record_keys(generation, "manifest", len(chunks)), chunks, strict=True))


def read_manifest(generation: int, records: StateRecords) -> Manifest:
    """The manifest among `records`, which are left as they are."""
    (first,) = _record_keys(generation, "manifest", 1)
    if first not in records:
        raise SnapshotError("the manifest is missing")
    head = records[first]
    if len(head) < _HEADER.size or not head.startswith(_MAGIC):
        raise SnapshotError("the manifest is damaged")
    _, version, chunks, checksum = _HEADER.unpack_from(head)
    if version > FORMAT:
        raise SnapshotError(
            f"found format {version}, from a newer release, expected at most {FORMAT}; upgrade"
        )
    keys = _record_keys(generation, "manifest", min(chunks, len(records)))
    text = b"".join(records.get(key, b"") for key in keys)[_HEADER.size :]
    if zlib.crc32(text) != checksum:
        raise SnapshotError("the manifest is damaged")
    return msgspec.json.decode(text, type=Manifest)


def take_snapshot(generation: int, key: Key, stored: Entry, records: StateRecords) -> bytes:
    """Remove a model's records from `records`, and join them."""
    try:
        snapshot = b"".join(records.pop(k) for k in model_keys(generation, key, stored.chunks))
    except KeyError:
        raise SnapshotError(f"the model of key {key!r} is missing") from None
    if zlib.crc32(snapshot) != stored.checksum:
        raise SnapshotError(f"the model of key {key!r} is damaged")
    return snapshot


def _record_keys(generation: int, name: str, chunks: int) -> list[bytes]:
    return [f"streamdepth/{generation}/{chunk}/{name}".encode() for chunk in range(chunks)]


def _cut(blob: bytes) -> Iterator[bytes]:
    return (blob[start : start + CHUNK_BYTES] for start in range(0, len(blob), CHUNK_BYTES))
