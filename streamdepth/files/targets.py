"""Checks, before any work, on the files that a run will write."""

import io
import os
import stat
import sys
from collections.abc import Hashable, Mapping
from pathlib import Path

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


def check_targets(source: Source, config: str | None, targets: Mapping[str, Path | None]) -> None:
    """Refuse a target, given by its flag, that cannot be written or is a file already in use."""
    in_use = {_identity(source.status): "the input"}
    if config:
        in_use[_identity_of(Path(config))] = "the configuration"
    written = [] if targets["--output"] else [("standard output", _standard_output())]
    for flag, path in targets.items():
        if path is not None:
            _check_writable(flag, path)
            written.append((f"{flag} {path}", _identity_of(path)))
    for name, identity in written:
        if identity is not None and identity in in_use:
            raise UsageError(
                f"{name} is the same file as {in_use[identity]}, which it would overwrite; "
                "give it another name"
            )
        in_use[identity] = name
    output = targets["--output"]
    if output and output.suffix.lower() in _FORMATS_NOT_WRITTEN:
        raise UsageError(
            f"--output {output}: found the ending {output.suffix}, which is not written; "
            "expected .csv for CSV, or a name such as verdicts.jsonl for JSON Lines"
        )


def _check_writable(flag: str, path: Path) -> None:
    if path.is_dir():
        raise UsageError(f"{flag} {path}: found a folder, expected a file name")
    if not path.parent.is_dir():
        raise UsageError(f"{flag} {path}: the folder {path.parent} does not exist")
    # A snapshot is replaced, not rewritten, and that takes the right to write to its folder.
    in_place = path.exists() and flag != "--state"
    if not os.access(path if in_place else path.parent, os.W_OK):
        raise UsageError(f"{flag} {path}: no permission to write there")
