"""Which monitor gets which rows of a batch, and what happens to it in between."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from streamdepth.batch import Batch
from streamdepth.fleet.notices import Notice
from streamdepth.fleet.roster import Roster, Starter
from streamdepth.jit.compiler import Array
from streamdepth.monitor import features
from streamdepth.monitor.protocol import Monitor, wanted_rows

FIRST_RUN_ROWS = 64  # Runs grow from here, so little is looked up in vain when one ends early.


@dataclass(slots=True)
class Share:
    """One monitor's part of a batch. A key that is evicted and comes back has two."""

    key: Hashable
    monitor: Monitor
    positions: list[int] = field(default_factory=list)
    notices: list[tuple[int, int, Notice]] = field(default_factory=list)  # position, then number
    first: int = 0  # where its rows begin among those of all shares


class Plan:
    """Admits every row in its turn: runs of routine rows at once, and the others one by one."""

    def __init__(self, roster: Roster, start: Starter, like: Monitor, batch: Batch) -> None:
        self.shares: dict[int, Share] = {}  # by the monitor's id
        self.retired: list[int] = []
        self._roster, self._start, self._numbers = roster, start, count()
        size = len(batch.values)
        self._keys = [None] * size if batch.keys is None else list(batch.keys)
        self._clock, self._offsets = _times(batch.clock, size), _times(batch.utc_offsets, size)
        wanted = _among(wanted_rows(like, batch), size)
        filled = _among(features.with_values(batch.values), size)
        position = 0
        for odd in [*np.flatnonzero(~(wanted & filled) | self._may_retire()).tolist(), size]:
            self._take_rows(position, odd)
            if odd < size and wanted[odd]:
                self._take_row(odd, blank=not filled[odd])
            position = odd + 1

    def _may_retire(self) -> Array | bool:
        book = self._roster.annotations
        if not book.has_retirements:
            return False
        keys = set(filter(book.may_retire, set(self._keys)))
        return np.fromiter(map(keys.__contains__, self._keys), bool)

    def _take_rows(self, position: int, stop: int) -> None:
        roster, length = self._roster, FIRST_RUN_ROWS
        while position < stop:
            if stop - position < 4 or not roster.is_routine(self._keys[position]):
                self._take_row(position, blank=False)
                position += 1
                continue
            run = slice(position, min(position + length, stop))
            keys = self._keys[run]
            taken = roster.admit_routine(keys, self._clock[run], self._offsets[run])
            by_key: dict[Hashable, list[int]] = defaultdict(list)
            for row, key in zip(range(position, position + taken), keys, strict=False):
                by_key[key].append(row)
            for key, rows in by_key.items():
                self._share(key, roster.monitors[key]).positions += rows
            roster.drop_finished()
            position, length = position + taken, max(FIRST_RUN_ROWS, 4 * taken)
            self._take_notices(position - 1)

    def _take_row(self, position: int, blank: bool) -> None:
        roster, key = self._roster, self._keys[position]
        local, offset = self._clock.item(position), self._offsets.item(position)
        if roster.annotations.has_retirements and roster.turn_away(key, local, offset):
            self.retired.append(position)
        elif (monitor := roster.admit(key, local, offset, blank, self._start)) is not None:
            self._share(key, monitor).positions.append(position)
        self._take_notices(position)

    def _take_notices(self, position: int) -> None:
        for notice in self._roster.notices:
            share = self._share(notice.key, notice.monitor)
            share.notices.append((position, next(self._numbers), notice))
        self._roster.notices.clear()

    def _share(self, key: Hashable, monitor: Monitor) -> Share:
        if (share := self.shares.get(id(monitor))) is None:
            share = self.shares[id(monitor)] = Share(key, monitor)
        return share


def _times(times: Array | None, size: int) -> Array:
    return np.full(size, np.nan) if times is None else np.require(times, np.float64, ["C", "W"])


def _among(positions: Array | None, size: int) -> Array:
    """A mask of the positions, where None is all."""
    mask = np.full(size, positions is None)
    if positions is not None:
        mask[positions] = True
    return mask
