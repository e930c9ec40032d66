"""Records of one sensor each as rows of all sensors, for files and for Kafka alike.

Nothing here looks at the wall clock or at where batches are cut, so a replay gives the same rows.
"""

import sys
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from typing import Any

import msgspec

from streamdepth.config.input import InputOptions
from streamdepth.input.columns import matcher
from streamdepth.input.context import RecordBatch
from streamdepth.input.long.intervals import MAX_SENSORS, Timing
from streamdepth.input.long.pivoted import Pivoted
from streamdepth.input.long.readings import Record, RecordNamer
from streamdepth.input.long.strays import KeyState, Released
from streamdepth.input.names import quoted

MORE_KEYS = "; raise max_keys"

_STEPS_TO_BE_GONE = 10
_UNKNOWN_STEP = 60_000_000  # microseconds


class Pivot:
    """A key's row is finished by its first record of a later interval.

    `counters` are the names or patterns of running totals.
    """

    def __init__(
        self, options: InputOptions, max_keys: int = sys.maxsize, *, counters: Sequence[str] = ()
    ) -> None:
        self.namer, self.timing = RecordNamer(options), Timing.of(options)
        self._max_keys, self._is_counter = max_keys, matcher(counters) if counters else None
        self._states: OrderedDict[Hashable, KeyState] = OrderedDict()
        self._records = 0
        self._in_order_of_use = True

    def add(self, rows: RecordBatch) -> Pivoted:
        """Take the next records."""
        out = Pivoted(problems=dict(rows.problems), states=self.namer.texts)
        for position, record in self.namer.records(rows, out.problems):
            self.take(record, position, out)
        return out

    def take(self, record: Record, position: int, out: Pivoted, trusted: bool = False) -> None:
        """Take one record, and add to `out` what comes of it. Sorted times can be `trusted`."""
        state = self._state_of(record, position, out)
        if state is None:
            return
        if trusted or state.is_usual(record.instant, self.timing):
            self._place(state, record, position, out, trusted)
        else:
            self._release(state, state.admit(record, self.timing), position, out)

    def close(self, key: Hashable, position: int, out: Pivoted) -> None:
        """Finish the key's row, and those of any records that it holds."""
        state = self._states[key]
        if state.ahead or state.behind:
            self._release(state, state.release(self.timing), position, out)
        self._finish(key, state, position, out)

    def keys(self) -> list[Hashable]:
        """The keys that have a state."""
        return list(self._states)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._states

    def __getitem__(self, key: Hashable) -> KeyState:
        return self._states[key]

    def state(self) -> list[tuple[Hashable, dict[str, Any]]]:
        """Each key with its `dump`."""
        return [(key, self.dump(key)) for key in self._states]

    def dump(self, key: Hashable) -> dict[str, Any]:
        """All that is known of the key, as plain data."""
        state: dict[str, Any] = msgspec.to_builtins(self._states[key])
        return state

    def restore(self, key: Hashable, stored: dict[str, Any]) -> None:
        """Go on from `dump`. Keys may be restored in any order."""
        state = self._states[key] = msgspec.convert(stored, KeyState)
        self._records, self._in_order_of_use = max(self._records, state.last_used), False

    def forget(self, key: Hashable) -> None:
        """Drop the key's state, with its half-filled row."""
        self._states.pop(key, None)

    def _release(self, state: KeyState, released: Released, position: int, out: Pivoted) -> None:
        out.late += [position] * released.late
        out.resent += [position] * released.resent
        out.misdated += [position] * released.misdated
        for at, record in enumerate(released.records):
            set_back = at == 0 and record.instant < (state.start or 0) - self.timing.carry
            self._place(state, record, position, out, trusted=set_back)

    def _place(
        self, state: KeyState, record: Record, position: int, out: Pivoted, trusted: bool
    ) -> None:
        start, present = self.timing.start(record.instant), state.start
        if start != present or not state.filling:
            if trusted or present is None or start > present:
                self._finish(record.key, state, position, out)
                state.open(record, start, self.timing)
            else:
                out.late.append(position)
                if state.has_heard(record.tag, record.instant):
                    return  # Otherwise its reading is the newest, and is carried.
        if not state.has_room_for(record):
            out.problems[position] = f"found over {MAX_SENSORS:,} sensors in one row"
        elif state.take(record):
            out.clashes.append(position)

    def _finish(self, key: Hashable, state: KeyState, position: int, out: Pivoted) -> None:
        if state.filling:
            out.rows.append(state.close(key, self._is_counter))
            out.positions.append(position)

    def _state_of(self, record: Record, position: int, out: Pivoted) -> KeyState | None:
        if not self._in_order_of_use:
            by_use = sorted(self._states.items(), key=lambda item: item[1].last_used)
            self._states, self._in_order_of_use = OrderedDict(by_use), True
        if (state := self._states.get(record.key)) is None:
            if not self._make_room(record, position, out):
                out.no_room.append(position)
                out.problems[position] = (
                    f"found the key {quoted(record.key)} while {self._max_keys:,} others are "
                    f"reporting, which is the limit{MORE_KEYS}"
                )
                return None
            state = self._states[record.key] = KeyState()
        self._states.move_to_end(record.key)
        state.last_used = self._records = self._records + 1
        return state

    def _make_room(self, record: Record, position: int, out: Pivoted) -> bool:
        """Only a key that is gone gives way, or one key too many would push each out in turn."""
        while len(self._states) >= self._max_keys:
            key, state = next(iter(self._states.items()))
            step = state.step or max(self.timing.interval, _UNKNOWN_STEP)
            if abs(record.instant - (state.start or 0)) <= _STEPS_TO_BE_GONE * step:
                return False
            self.close(key, position, out)
            self.forget(key)
            out.evicted.append(key)
        return True
