"""Where a long input goes on from an earlier one, which it may overlap."""

from collections.abc import Hashable, Sequence
from typing import Any

from streamdepth.input.long.pivoted import Pivoted
from streamdepth.input.long.readings import Record
from streamdepth.input.pivot import Pivot


class Continuation:
    """Restores the pivot, and passes over each key's records up to where it had got."""

    def __init__(self, pivot: Pivot, open_rows: Sequence[tuple[Any, Any]]) -> None:
        for key, stored in open_rows:
            pivot.restore(key, stored)
        self._pivot = pivot
        self._reached = {key: pivot[key].newest for key, _ in open_rows}
        unfinished = [key for key in self._reached if pivot[key].filling]
        self.filling = sorted(unfinished, key=lambda key: pivot[key].opened)
        self._awaited = {key: pivot[key].opened for key in unfinished}

    def is_new(self, record: Record, out: Pivoted) -> bool:
        """Otherwise the record is counted in `out`."""
        if (reached := self._reached.get(record.key)) is None or record.key not in self._pivot:
            return True
        state, start = self._pivot[record.key], self._pivot.timing.start(record.instant)
        heard = state.heard.get(record.tag, (None,))[0]
        leap = state.leapt and record.instant == heard
        if leap or (heard is not None and record.instant <= min(heard, reached)):
            out.resent.append(0)
        elif start == state.start and state.filling:
            return True
        elif record.instant <= reached or start == state.start:
            out.late.append(0)
        else:
            del self._reached[record.key]
            return True
        return False

    def awaits(self, key: Hashable, start: int) -> bool:
        """Whether a row that the earlier input began may still get records, from `start` on."""
        if self._awaited.get(key) == self._pivot[key].opened:
            if (self._pivot[key].start or 0) >= start:
                return True
            del self._awaited[key]
        return False
