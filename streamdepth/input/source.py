"""A file or a pipe, as lines of text that are handed on as soon as they arrive."""

import codecs
import gzip
import io
import os
import stat
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import cast

from streamdepth.errors import InputError, LimitError
from streamdepth.input.account import Account, Reason

MAX_LINE_LENGTH = 2**20
MAX_DOCUMENT_LENGTH = 2**27  # of JSON, which may all stand on one line
ENCODING_HINT = "name the file's encoding with --encoding, such as cp1252 or utf-16"

_READ_SIZE = 2**19
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook; save it as .xlsx or CSV",
    b"BZh9": "bzip2 data; unpack it into a pipe with bzcat",
    b"\xfd7zX": "xz data; unpack it into a pipe with xzcat",
    b"\x28\xb5\x2f\xfd": "Zstandard data; unpack it into a pipe with zstdcat",
}


class _StoppedError(Exception):
    """Breaks off the wait for a pipe."""


class Source:
    """An open input. `size` is None for a pipe."""

    def __init__(self, name: str, stream: io.BufferedReader) -> None:
        self.name, self.stream = name, stream
        try:
            self.status: os.stat_result | None = os.fstat(stream.fileno())
        except io.UnsupportedOperation:  # A stream in memory.
            self.status = None
        regular = self.status is not None and stat.S_ISREG(self.status.st_mode)
        self.size = self.status.st_size if self.status and regular else None
        self.share_read, self.read_size = 0.0, _READ_SIZE
        self.seconds_waited = 0.0  # for a pipe's bytes, after its first ones
        self.read_as: str | None = None  # What had to be detected, for the user to check.
        self.decimal: str | None = None
        self.notes: Callable[[], list[str]] = list  # Sentences on what was read so far.
        self.account = Account()
        self.longest_line = MAX_LINE_LENGTH
        # Text columns with few values that were left out, each with its values so far.
        self.state_columns: Callable[[], dict[str, list[str]]] = dict
        self.stopped = self._waiting = False
        self._start = stream.tell() if regular else 0

    def stop(self) -> None:
        """For a signal's handler: end the input here, so that the readers finish what they hold."""
        self.stopped = True
        if self._waiting:
            self._waiting = False
            raise _StoppedError

    def rewind(self) -> None:
        """Go back to the start of a file."""
        self.stream.seek(self._start)

    def starts_with(self, mark: bytes) -> bool:
        """Look at the first bytes without using them up."""
        return self._wait_for(self.stream.peek, len(mark)).startswith(mark)

    def _wait_for(self, read: Callable[[int], bytes], size: int) -> bytes:
        try:
            self._waiting = True
            try:
                return b"" if self.stopped else read(size)
            finally:
                self._waiting = False
        except _StoppedError:
            return b""

    def blocks(self, encoding: str) -> Iterator[list[str]]:
        """Lines without their ends, as many at a time as have arrived.

        A byte that the encoding lacks becomes a lone surrogate, so that it spoils only its row.
        """
        decoder = io.IncrementalNewlineDecoder(
            codecs.getincrementaldecoder(encoding)("surrogateescape"), translate=True
        )
        unfinished: list[str] = []
        length = lines_read = 0
        for chunk in self._chunks():
            if self.stopped and not chunk:
                self.account.pass_over(Reason.CUT_SHORT, length > 0 and self.size is None)
                return
            try:
                # Files joined end to end have a byte-order mark at each seam.
                text = decoder.decode(chunk, final=not chunk).replace("\ufeff", "")
            except UnicodeError:
                raise InputError(f"not {encoding} text; {ENCODING_HINT}") from None
            if not (lines_read or length):
                is_json = text.lstrip().startswith(("{", "["))
                self.longest_line = MAX_DOCUMENT_LENGTH if is_json else MAX_LINE_LENGTH
            unfinished.append(text)
            length, limit = length + len(text), self.longest_line
            if chunk and "\n" not in text and length <= limit:
                continue
            lines = "".join(unfinished).split("\n")
            suspects = lines if length > limit and max(map(len, lines)) > limit else []
            too_long = [at for at, line in enumerate(suspects) if len(line) > limit]
            unfinished = [lines.pop() if chunk else ""]
            if too_long:
                yield lines[: too_long[0]]
                raise LimitError(
                    f"line {lines_read + too_long[0] + 1} is longer than the limit of "
                    f"{limit:,} characters; expected one row on each line"
                )
            lines_read, length = lines_read + len(lines), len(unfinished[0])
            yield lines

    def _chunks(self) -> Iterator[bytes]:
        """The bytes, unpacked, and an empty chunk at their end."""
        for mark, found in _FOREIGN.items():
            if self.starts_with(mark):
                raise InputError(f"expected CSV, JSON, Parquet or .xlsx, found {found}")
        # No text starts with gzip's first byte, and a pipe may not have sent the second yet.
        reader = gzip.GzipFile(fileobj=self.stream) if self.starts_with(b"\x1f") else self.stream
        try:
            chunk = self._wait_for(reader.read1, self.read_size)
            while chunk:
                if self.size:
                    self.share_read = self.stream.tell() / self.size
                yield chunk
                asked = time.monotonic()
                chunk = self._wait_for(reader.read1, self.read_size)
                if self.size is None:
                    self.seconds_waited += time.monotonic() - asked
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"the gzip data is damaged or cut short ({error})") from None
        yield b""


@contextmanager
def open_source(path: str) -> Iterator[Source]:
    """Open a file, or standard input for `-`."""
    if path == "-":
        if sys.stdin is None:
            raise InputError("standard input is closed; name a file, or pipe one in")
        yield Source("standard input", cast(io.BufferedReader, sys.stdin.buffer))
        return
    try:
        stream = open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    with stream:
        yield Source(path, stream)


def is_undecoded(text: str) -> bool:
    """Whether the text holds bytes that were not valid in the file's encoding."""
    if text.isascii():
        return False
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def undecoded(encoding: str) -> str:
    """The problem of a line with such bytes."""
    return f"found bytes that are not {encoding} text; {ENCODING_HINT}"
