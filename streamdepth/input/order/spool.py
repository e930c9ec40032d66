"""Batches kept for later, on disk, so that memory does not grow with them."""

import pickle
from tempfile import SpooledTemporaryFile
from typing import Any

_BYTES_IN_MEMORY = 2**24


class Spool:
    """Its file has no name, so no other program reads it, and no ending leaves it behind."""

    def __init__(self) -> None:
        self.size = 0
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY, buffering=0)  # noqa: SIM115

    def put(self, item: object) -> tuple[int, int]:
        """Gives the place from which `get` brings the item back."""
        data, start = memoryview(pickle.dumps(item, pickle.HIGHEST_PROTOCOL)), self.size
        try:
            self._file.seek(start)
            while self.size < start + len(data):
                self.size += self._file.write(data[self.size - start :])
        except OSError as error:
            raise OSError(
                f"could not sort the rows in a temporary file ({error.strerror}); set TMPDIR"
            ) from None
        return start, len(data)

    def get(self, place: tuple[int, int]) -> Any:
        self._file.seek(place[0])
        return pickle.loads(self._file.read(place[1]))

    def close(self) -> None:
        self._file.close()
