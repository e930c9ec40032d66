"""A file to which each incident's events are added exactly once, whenever the service is killed."""

import os
import sys
from pathlib import Path
from typing import Any

from streamdepth.atomic import is_stream, naming

Addition = dict[str, Any]  # the text, and the file and the offset at which it is to stand


class IncidentFile:
    """An addition is planned, saved with the state, and only then made.

    A restart makes the saved one again, which writes whatever part of it is not there.
    `path` is None for standard output. `header` begins an empty file.
    """

    def __init__(self, path: Path | None, header: bytes = b"") -> None:
        self._path, self._header = path, header
        self._is_stream = path is None or is_stream(path)

    def plan(self, text: bytes) -> Addition:
        if self._path is None or self._is_stream:
            header, self._header = self._header, b""
            return {"text": header + text, "inode": None, "offset": 0}
        with self._path.open("ab") as file:  # Each time, so that the file may be rotated.
            status = os.fstat(file.fileno())
        header = b"" if status.st_size else self._header
        return {"text": header + text, "inode": status.st_ino, "offset": status.st_size}

    def add(self, addition: Addition) -> None:
        self._write(addition["text"])

    def complete(self, addition: Addition) -> None:
        """Finish an earlier run's addition, unless the file has been rotated since."""
        if self._path is None or self._is_stream or not self._path.exists():
            return
        status = self._path.stat()
        written = status.st_size - addition["offset"]
        if status.st_ino == addition["inode"] and written >= 0:
            self._write(addition["text"][written:])

    def _write(self, text: bytes) -> None:
        if not text:
            return
        if self._path is None:
            sys.stdout.buffer.write(text)
            sys.stdout.buffer.flush()
            return
        with naming(self._path), self._path.open("ab") as file:
            file.write(text)
            file.flush()
            if not self._is_stream:
                os.fsync(file.fileno())
