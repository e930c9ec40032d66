"""The stored format: records of the state topic, and the metadata on a committed offset.

A record's key is `streamdepth/GENERATION/CHUNK/NAME`, where NAME is `manifest`, `keyless`,
`key/KEY`, `section/SECTION`, or `incidents/` and a model's name for the ledger. A model is its
snapshot, cut into chunks, and so is a section. The manifest is JSON, cut likewise, behind a header;
it lists the chunks and the checksum of each model and section, so that a missing or stale one is
noticed.

A new field or section needs only a default for when it is absent. Raise `FORMAT`, and add a
migration, when an older release would go wrong by ignoring it.
"""

import re
import struct
import zlib
from typing import Any, NamedTuple

import msgspec

from streamdepth.errors import SnapshotError
from streamdepth.run.settings import Settings
from streamdepth.snapshot import container, loads

FORMAT = 3
CHUNK_BYTES = 900_000

Key = str | None
Record = tuple[bytes | None, bytes | None]  # key and value
StateRecords = dict[bytes, bytes]

_HEADER = struct.Struct("<4sHII")  # magic, format, chunks, checksum
_MAGIC = b"SDKM"
_GENERATION = re.compile(rb"streamdepth/(\d{1,10})/")
_METADATA = re.compile(r"streamdepth/(\d+)/(\d+)/(\d+)(?:/([0-9a-f:,]+))?")


class NewerFormatError(SnapshotError):
    """A later release wrote the checkpoint, or a model in it."""

    def __init__(self, what: str, found: int, newest: int) -> None:
        super().__init__(
            f"{what} has format {found}, from a newer release, but this one reads formats 1 to "
            f"{newest}"
        )


class Entry(NamedTuple):
    """What it takes to find the records of a model or a section, and to trust them."""

    chunks: int
    checksum: int
    first: int = 0  # the number of its first chunk


class Manifest(msgspec.Struct, frozen=True):
    """One partition as it was before `offset`. Its models are listed least recently seen first."""

    input_topic: str
    partitions: int
    offset: int
    settings: Settings
    models: list[tuple[Key, Entry]]
    sections: dict[str, Entry] = {}
    first_format: int = FORMAT  # Records are read as they were when the models began.
    max_keys: int | None = None
    last_record: float | None = None  # its timestamp, in Unix seconds
    has_ledger: bool = True

    @property
    def entries(self) -> dict[str, Entry]:
        """Of the models and the sections, by name."""
        models = {model_name(key): entry for key, entry in self.models}
        return models | {section_name(name): entry for name, entry in self.sections.items()}


class CommitMetadata(NamedTuple):
    """Rides on each committed offset, and ties it to the checkpoint that it continues."""

    generation: int
    checkpoint_offset: int
    records_since: int
    unknown_schemas: str = ""  # as `UnknownSchemas` writes them

    def __str__(self) -> str:
        return "streamdepth/{}/{}/{}/{}".format(*self).removesuffix("/")

    @classmethod
    def parse(cls, text: str | None) -> "CommitMetadata | None":
        """None where the offset was committed by something else, such as an operator's reset."""
        match = _METADATA.fullmatch(text or "")
        return cls(int(match[1]), int(match[2]), int(match[3]), match[4] or "") if match else None


def _from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {"settings": fields["recipe"], "first_format": 1}


def _from_format_2(fields: dict[str, Any]) -> dict[str, Any]:
    return {"first_format": 2} | fields | {"has_ledger": False}


_MIGRATIONS = {1: _from_format_1, 2: _from_format_2}  # from each format to the next


def generation_of(record_key: bytes) -> int | None:
    """None for a record that is not the service's."""
    match = _GENERATION.match(record_key)
    return int(match[1]) if match else None


def model_name(key: Key) -> str:
    return "keyless" if key is None else f"key/{key}"


def section_name(section: str) -> str:
    return f"section/{section}"


def record_keys(generation: int, name: str, chunks: int, first: int = 0) -> list[bytes]:
    """The keys of the records that hold a model or a section."""
    return [f"streamdepth/{generation}/{first + chunk}/{name}".encode() for chunk in range(chunks)]


def cut(
    generation: int, name: str, data: bytes, spared: Entry | None = None
) -> tuple[Entry, StateRecords]:
    """The entry for a model or a section, and its records, which overwrite none of `spared`."""
    chunks = [data[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES)]
    first = spared.first + spared.chunks if spared and spared.first < len(chunks) else 0
    records = dict(zip(record_keys(generation, name, len(chunks), first), chunks, strict=True))
    return Entry(len(chunks), zlib.crc32(data), first), records


def take(generation: int, name: str, entry: Entry, records: StateRecords) -> bytes:
    """Remove the records of a model or a section from `records`, and join them."""
    keys = record_keys(generation, name, entry.chunks, entry.first)
    try:
        data = b"".join(map(records.pop, keys))
    except KeyError:
        raise SnapshotError(f"{_described(name)} is missing") from None
    if zlib.crc32(data) != entry.checksum:
        raise SnapshotError(f"{_described(name)} is damaged")
    return data


def load_model(snapshot: bytes) -> Any:
    """The model in a snapshot that `take` has returned."""
    version = container.HEADER.unpack_from(snapshot)[1]
    if version > container.FORMAT:
        raise NewerFormatError("a model in it", version, container.FORMAT)
    return loads(snapshot)


def manifest_records(generation: int, manifest: Manifest) -> StateRecords:
    """The records that hold a manifest."""
    entry, records = cut(generation, "manifest", msgspec.json.encode(manifest))
    first = next(iter(records))
    records[first] = _HEADER.pack(_MAGIC, FORMAT, entry.chunks, entry.checksum) + records[first]
    return records


def read_manifest(generation: int, records: StateRecords) -> Manifest:
    """The manifest among `records`, which are left as they are."""
    (first,) = record_keys(generation, "manifest", 1)
    if first not in records:
        raise SnapshotError("the manifest is missing")
    head = records[first]
    if len(head) < _HEADER.size or not head.startswith(_MAGIC):
        raise SnapshotError("the manifest is damaged")
    _, version, chunks, checksum = _HEADER.unpack_from(head)
    if version > FORMAT:
        raise NewerFormatError("its manifest", version, FORMAT)
    keys = record_keys(generation, "manifest", min(chunks, len(records)))
    text = b"".join(records.get(key, b"") for key in keys)[_HEADER.size :]
    if version < 1 or zlib.crc32(text) != checksum:
        raise SnapshotError("the manifest is damaged")
    fields = msgspec.json.decode(text)
    for older in range(version, FORMAT):
        fields = _MIGRATIONS[older](fields)
    return msgspec.convert(fields, Manifest)


def _described(name: str) -> str:
    kind, _, rest = name.partition("/")
    return f"the {kind} {rest!r}" if kind == "section" else f"the model of key {rest or None!r}"
