"""Replacing a file in one step, so that a crash or a full disk leaves the earlier one."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


def is_stream(path: Path) -> bool:
    """Whether the name is a device, a pipe or an open descriptor, none of which can be replaced."""
    descriptor = path.absolute().parent in (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))
    return descriptor or (path.exists() and not path.is_file())


class Draft:
    """A `file` beside `path`, which takes that name on `publish`, and may go on growing."""

    def __init__(self, path: Path) -> None:
        self._target = path.resolve()
        self._unpublished = None
        if not is_stream(path):
            self._unpublished = self._target.with_name(f".{uuid.uuid4().hex}.tmp")
        self.file: BinaryIO = self._unpublished.open("xb") if self._unpublished else path.open("wb")
        if self._unpublished and self._target.exists():
            shutil.copymode(self._target, self._unpublished)

    def publish(self) -> None:
        self.file.flush()
        if self._unpublished:
            os.fsync(self.file.fileno())
            self._unpublished.replace(self._target)
            self._unpublished = None
            _sync_folder(self._target.parent)

    def close(self) -> None:
        """Whatever was not published is dropped."""
        with suppress(OSError):  # A write that failed has been raised already.
            self.file.close()
        if self._unpublished:
            self._unpublished.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that replaces `path` if the block ends well."""
    with naming(path), closing(Draft(path)) as draft:
        yield draft.file
        draft.publish()


@contextmanager
def naming(name: Path | str) -> Iterator[None]:
    """Make an `OSError` name the file that the user asked for."""
    try:
        yield
    except OSError as error:
        error.filename = str(name)
        raise


def _sync_folder(folder: Path) -> None:
    """Make a rename survive a power cut, on the systems that let a folder be synced."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
