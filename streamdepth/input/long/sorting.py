"""Puts records in time order, on disk, so that memory does not grow with them."""

import marshal
import sqlite3
from collections.abc import Iterable, Iterator

from streamdepth.input.long.readings import Record

_RECORDS_AT_ONCE = 10_000


class RecordSorter:
    """Records of the same instant keep their order."""

    def __init__(self) -> None:
        self._store = sqlite3.connect("")  # A temporary file, which no ending leaves behind.
        self._store.execute("CREATE TABLE records (instant INTEGER, record BLOB)")

    def add(self, records: Iterable[Record]) -> None:
        """Hold these too."""
        rows = ((record.instant, marshal.dumps(tuple(record))) for record in records)
        try:
            self._store.executemany("INSERT INTO records VALUES (?, ?)", rows)
        except sqlite3.OperationalError as error:
            raise _no_room(error) from None

    def in_order(self) -> Iterator[list[Record]]:
        """All records, some at a time."""
        try:
            cursor = self._store.execute("SELECT record FROM records ORDER BY instant, rowid")
            while rows := cursor.fetchmany(_RECORDS_AT_ONCE):
                yield [Record(*marshal.loads(record)) for (record,) in rows]
        except sqlite3.OperationalError as error:
            raise _no_room(error) from None

    def close(self) -> None:
        """Give the disk space back."""
        self._store.close()


def _no_room(error: Exception) -> OSError:
    return OSError(f"could not sort the records in a temporary file ({error}); set TMPDIR")
