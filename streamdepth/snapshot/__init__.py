"""Snapshots: a model as plain versioned data."""

import io
import os
from pathlib import Path
from typing import IO, Any

from streamdepth.atomic import replacing
from streamdepth.errors import SnapshotError
from streamdepth.snapshot import container, format_1, format_2
from streamdepth.snapshot.container import FORMAT
from streamdepth.snapshot.kinds import Model, build, describe

# Each takes a description of its format to the next.
_MIGRATIONS = {1: format_1.upgrade, 2: format_2.upgrade}


def save(model: Model, target: str | os.PathLike[str] | IO[bytes]) -> None:
    """Write a detector, monitor or keyed monitor to a path (atomically) or a binary file."""
    data = dumps(model)
    if isinstance(target, str | os.PathLike):
        _replace(target, data)
    else:
        _binary(target, "write").write(data)


def save_with_conventions(model: Model, path: Path, conventions: dict[str, Any]) -> None:
    """As `save`, with how the model's input was read."""
    _replace(path, container.pack(FORMAT, describe(model) | {"input": conventions}))


def load_conventions(path: Path) -> dict[str, Any]:
    """Of a snapshot that `load` has accepted."""
    return container.decode(container.checked(path.read_bytes(), str(path))[1]).get("input", {})


def _replace(target: str | os.PathLike[str], data: bytes) -> None:
    try:
        with replacing(Path(target)) as file:
            file.write(data)
    except OSError as error:
        raise SnapshotError(f"{target}: cannot be written: {error.strerror}") from error


def load(source: str | os.PathLike[str] | IO[bytes]) -> Any:
    """Read the model that `save` wrote, from a path or a binary file."""
    if not isinstance(source, str | os.PathLike):
        return _read(_binary(source, "read"), "the snapshot")
    try:
        with open(source, "rb") as file:
            return _read(file, str(source))
    except OSError as error:
        raise SnapshotError(f"{source}: cannot be read: {error.strerror}") from error


def _binary(file: IO[bytes], method: str) -> IO[bytes]:
    if isinstance(file, io.TextIOBase) or not hasattr(file, method):
        raise SnapshotError(f"found {type(file).__name__}, expected a path or a binary file")
    return file


def _read(file: IO[bytes], place: str) -> Any:
    header = file.read(container.HEADER.size)
    container.check_header(header, place)  # before reading on, as a foreign file may be huge
    return loads(header + file.read(), place)


def dumps(model: Model) -> bytes:
    return container.pack(FORMAT, describe(model))


def loads(data: bytes, place: str = "the snapshot") -> Any:
    version, body = container.checked(data, place)
    try:
        described = container.decode(body)
        for older in range(version, FORMAT):
            described = _MIGRATIONS[older](described)
        return build(described)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise SnapshotError(f"{place} is damaged: {error!r}") from error
