"""Rows that a producer sends again, as after a timeout or a restart."""

import zlib
from collections.abc import Iterable
from itertools import chain
from typing import Any

import msgspec
import numpy as np

from streamdepth.batch import Batch
from streamdepth.jit.compiler import Array

ROWS_REMEMBERED = 50_000  # at least, and at most twice as many


class Resends:
    """Recognises a row with the key, the time and the readings of a recent one in its partition.

    A time alone would not do, since clocks are set back. And where a key's clock is so coarse
    that different rows share a time, equal rows may be new too, so all of that key's count.
    """

    def __init__(self, state: bytes | None = None) -> None:
        # Hashes of key and time -> hashes of readings. A key's own hash marks a coarse clock.
        self._newer: dict[int, int] = {}
        self._older: dict[int, int] = {}
        if state is not None:
            self._newer, self._older = (
                dict(np.frombuffer(pairs, "<u8").reshape(-1, 2).tolist())
                for pairs in msgspec.msgpack.decode(state)
            )

    def state(self) -> bytes:
        return msgspec.msgpack.encode(
            [
                np.fromiter(chain.from_iterable(seen.items()), "<u8").tobytes()
                for seen in (self._newer, self._older)
            ]
        )

    def find(self, rows: Batch) -> list[int]:
        """The positions of the rows that were seen before. The others are remembered."""
        if rows.clock is None or rows.keys is None:
            return []
        instants = rows.clock - (0 if rows.utc_offsets is None else np.nan_to_num(rows.utc_offsets))
        present = ~np.isnan(rows.values)
        positions = np.flatnonzero(present.any(axis=1) & ~np.isnan(instants))
        keys = _hashes(rows.keys)
        stamps = _mixed(keys ^ instants.view(np.uint64))
        cells = _mixed(_hashes(rows.names) ^ rows.values.view(np.uint64))
        readings = cells.sum(axis=1, where=present)
        columns = (each[positions].tolist() for each in (keys, stamps, readings))
        found, newer, older = [], self._newer, self._older
        for position, key, stamp, reading in zip(positions.tolist(), *columns, strict=True):
            if stamp not in newer and stamp not in older:
                newer[stamp] = reading
            elif key in newer or key in older or newer.get(stamp, older.get(stamp)) != reading:
                newer[key] = 0
            else:
                found.append(position)
            if len(newer) >= ROWS_REMEMBERED:
                self._newer, self._older = newer, older = {}, newer
        return found


def _hashes(names: Iterable[Any]) -> Array:
    """The same in every process, unlike Python's own."""
    known = {name: zlib.crc32(ascii(name).encode()) for name in set(names)}
    return _mixed(np.fromiter(map(known.__getitem__, names), np.uint64))


def _mixed(bits: Array) -> Array:
    """The finaliser of SplitMix64, after which each bit depends on all."""
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> 31
