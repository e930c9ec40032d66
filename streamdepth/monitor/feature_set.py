"""Which fields are a model's features, so that rare and vanished ones cost next to nothing."""

from collections.abc import Callable, Hashable, Iterator
from itertools import compress, islice

import numpy as np

from streamdepth.errors import LimitError
from streamdepth.jit.compiler import Array
from streamdepth.monitor import features
from streamdepth.monitor.features import Names
from streamdepth.monitor.presence import ESTABLISHED, PRESENCE, count_values
from streamdepth.monitor.stage import Stage, State
from streamdepth.options import MAX_COLUMNS, MAX_NAME_LENGTH, MAX_NEW_FIELDS

Rearrange = Callable[[Names], None]
Refuse = Callable[[int, LimitError], None]

_FIRST_ROWS = 32  # whatever fields these bring are features at once
_RARE = 32  # a feature in fewer than one of so many rows cannot be judged
_MOST_STRAYS = 16
_ALLOWANCE = 2 * _RARE - 4  # fewer than a new field in every row amasses between reviews
_REVIEW_EVERY = 1024  # rows
_WAITING_ROWS, _MOST_WAITING = 256, 2 * MAX_NEW_FIELDS


class FeatureSet(Stage):
    """Takes up new fields, and drops a feature that has been absent for `patience` rows.

    Up to `allowance` new fields are features at once. Further ones wait, as a name and a count,
    until they are established. A caller may count a row that has every feature, and no other
    field, by adding one to `rows`.
    """

    STORED = ("rows", "presence")

    def __init__(self, patience: int, allowance: int = _ALLOWANCE) -> None:
        self._patience, self._allowance = patience, allowance
        self.names: Names = ()
        self.rows = self._counted = 0
        self.presence = np.zeros(0, PRESENCE)
        self._young = 0  # features that are not established
        self._waiting: dict[Hashable, tuple[int, int]] = {}  # as PRESENCE, the latest last

    def runs(
        self,
        names: Names,
        values: Array,
        rearrange: Rearrange,
        refuse: Refuse | None = None,
        needed: Callable[[Hashable], bool] | None = None,
    ) -> Iterator[tuple[int, Array]]:
        """Stretches of rows in the features' columns, each with its first row's number.

        `rearrange` hears of each change of features, and may raise a `LimitError`. A row past a
        limit goes to `refuse`, or raises. A feature that is `needed` is never dropped.
        """
        start = 0
        while start < len(values):
            every = _RARE if self._waiting or self._young > _MOST_STRAYS else _REVIEW_EVERY
            rows = values[start : start + every - self.rows % every]
            length, newcomers = features.first_newcomers(names, rows, self.names)
            try:
                if not length:
                    self._meet(newcomers, rearrange)
            except LimitError as error:
                if refuse is None:
                    raise
                refuse(start, error)
                start += 1
                continue
            readings = features.arranged(names, rows[: length or 1], self.names)
            self._count(readings)
            yield start, readings
            start += len(readings)
            if not self.rows % _RARE:
                self._review(rearrange, needed)

    def _count(self, readings: Array) -> None:
        self._young = count_values(self.presence, self._counted, self.rows, readings)
        self.rows = self._counted = self.rows + len(readings)

    def _catch_up(self) -> None:
        if self._counted != self.rows:
            self._count(np.empty((0, len(self.names))))
        while self._waiting:
            oldest = next(iter(self._waiting))
            if self._waiting[oldest][1] > self.rows - _WAITING_ROWS:
                break
            del self._waiting[oldest]

    def _meet(self, newcomers: list[Hashable], rearrange: Rearrange) -> None:
        """Let one row's unknown fields in, or make them wait."""
        self._catch_up()
        early = self.rows < _FIRST_ROWS or not self.names
        _check(newcomers, 0 if early else sum(name not in self._waiting for name in newcomers))
        room = not self._waiting and self._young + len(newcomers) <= self._allowance
        counts = {name: self._waiting.get(name, (0, 0))[0] for name in features.in_order(newcomers)}
        admitted = {n: c for n, c in counts.items() if early or room or c + 1 >= ESTABLISHED}
        if admitted:
            self._become(features.in_order([*self.names, *admitted]), admitted, rearrange)
        for name, count in counts.items():
            self._waiting.pop(name, None)
            if name not in admitted:
                self._waiting[name] = count + 1, self.rows
        for name in list(islice(self._waiting, max(len(self._waiting) - _MOST_WAITING, 0))):
            del self._waiting[name]

    def _review(self, rearrange: Rearrange, needed: Callable[[Hashable], bool] | None) -> None:
        self._catch_up()
        count, absence = self.presence["count"], self.rows - self.presence["last_row"]
        if absence.max(initial=0) < _RARE:
            return
        gone = (count < ESTABLISHED) & (absence >= _RARE)
        gone &= bool(self._waiting) or gone.sum() > _MOST_STRAYS
        if not self.rows % _REVIEW_EVERY:
            gone |= absence >= np.minimum(np.maximum(_RARE * count, _REVIEW_EVERY), self._patience)
        for at in np.flatnonzero(gone):
            gone[at] = not (needed and needed(self.names[at]))
        if gone.any() and not gone.all():
            self._become(tuple(compress(self.names, ~gone)), {}, rearrange)

    def _become(self, names: Names, counts: dict[Hashable, int], rearrange: Rearrange) -> None:
        rearrange(names)
        known = dict(zip(self.names, self.presence.tolist(), strict=True))
        self.presence = np.array(
            [known.get(name) or (counts[name], self.rows) for name in names], PRESENCE
        )
        self.names, self._young = names, int((self.presence["count"] < ESTABLISHED).sum())

    def state(self) -> State:
        self._catch_up()
        return super().state() | {"names": self.names, "waiting": list(self._waiting.items())}

    def restore(self, state: State) -> None:
        self.names = features.as_name(state["names"])
        self.presence = np.zeros(len(self.names), PRESENCE)
        self.presence["count"] = self._patience  # Without a record, all count as long known.
        super().restore(state)
        self._waiting = dict(features.as_name(state.get("waiting", ())))
        self._counted, self._young = self.rows, int((self.presence["count"] < ESTABLISHED).sum())


def _check(newcomers: list[Hashable], unseen: int) -> None:
    if unseen > MAX_NEW_FIELDS:
        raise LimitError(
            f"found {unseen} new fields in one row, expected at most {MAX_NEW_FIELDS}, and at "
            f"most {MAX_COLUMNS} columns in all; name the features to use"
        )
    longest = max(map(str, newcomers), key=len)
    if len(longest) > MAX_NAME_LENGTH:
        raise LimitError(
            f"field {longest[:40]!r}...: found a name of {len(longest)} characters, expected at "
            f"most {MAX_NAME_LENGTH}; shorten it, or leave the field out"
        )
