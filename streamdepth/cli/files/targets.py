"""Checks, before any work, on the files that a run will write."""

import io
import os
import stat
import sys
from collections.abc import Container, Hashable, Mapping
from pathlib import Path

from streamdepth.atomic import is_stream
from streamdepth.errors import UsageError
from streamdepth.input.source import Source

_FORMATS_NOT_WRITTEN = (".gz", ".zip", ".parquet", ".xlsx", ".xls", ".tsv")


def _identity(status: os.stat_result | None) -> Hashable:
    """Equal for all names of one regular file, and None for a device or a pipe."""
    return (status.st_dev, status.st_ino) if status and stat.S_ISREG(status.st_mode) else None


def _identity_of(path: Path) -> Hashable:
    return _identity(path.stat()) if path.exists() else path.resolve()


def _standard_output() -> Hashable:
    try:
        return _identity(os.fstat(sys.stdout.fileno()))
    except io.UnsupportedOperation:
        return None


def check_targets(
    source: Source,
    inputs: Mapping[str, Path | None],
    streams: Mapping[str, Path | None],
    wholes: Mapping[str, Path | None],
    snapshots: Container[str] = ("--state",),
) -> None:
    """Refuse a target that cannot be written, or is a file already in use.

    `inputs` are the other files read, by description. Targets go by flag: `streams` are written
    row by row, with None for standard output, and `wholes` at the end, if they are not None.
    The flags in `snapshots` must name a regular file.
    """
    in_use = {_identity(source.status): "the input"}
    in_use |= {_identity_of(path): name for name, path in inputs.items() if path}
    piped = [flag for flag, path in streams.items() if path is None]
    if len(piped) > 1:
        raise UsageError(f"{' and '.join(piped)} both go to standard output; give one a file")
    written = [("standard output", _standard_output())] if piped else []
    for flag, path in {**streams, **wholes}.items():
        if path is not None:
            _check_writable(flag, path, is_snapshot=flag in wholes and flag in snapshots)
            written.append((f"{flag} {path}", _identity_of(path)))
    for name, identity in written:
        if identity is not None and identity in in_use:
            raise UsageError(
                f"{name} is the same file as {in_use[identity]}, which it would overwrite; "
                "give it another name"
            )
        in_use[identity] = name
    for flag, path in streams.items():
        if path and path.suffix.lower() in _FORMATS_NOT_WRITTEN:
            raise UsageError(
                f"{flag} {path}: found the ending {path.suffix}, which is not written; "
                f"expected .csv for CSV, or a name such as {path.stem}.jsonl for JSON Lines"
            )


def _check_writable(flag: str, path: Path, *, is_snapshot: bool) -> None:
    if path.is_dir():
        raise UsageError(f"{flag} {path}: found a folder, expected a file name")
    if not path.parent.is_dir():
        raise UsageError(f"{flag} {path}: the folder {path.parent} does not exist")
    if is_snapshot and path.exists() and not path.is_file():
        raise UsageError(f"{flag} {path}: found a device or a pipe, expected a file name")
    # A file is replaced, not rewritten, and that takes the right to write to its folder too.
    places = [path] if is_stream(path) else [path, path.resolve().parent]
    for place in places:
        if place.exists() and not os.access(place, os.W_OK):
            raise UsageError(f"{flag} {path}: no permission to write to {place}")
