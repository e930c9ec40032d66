"""Where monitors write their verdicts on a batch of rows."""

import warnings
from collections.abc import Hashable
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np

from streamdepth.errors import LimitError
from streamdepth.incidents.events import IncidentEvent
from streamdepth.jit.compiler import Array
from streamdepth.monitor.decision import DECISION
from streamdepth.monitor.scales import Scale, score_of
from streamdepth.results import Verdict, Verdicts

_STATUSES = np.array(["ok", "warming", "skipped"])
_SKIPPED = 2
_UNDECIDED = np.zeros(1, DECISION)
_UNDECIDED[["outlyingness", "threshold", "p_value"]] = np.nan


class VerdictWriter:
    """Rows are written by index, in any order: `positions` says where each lies in the batch.

    A row that is left undecided is warming, and one that is not among the positions is skipped.
    With `explain`, the fields that only some rows have are gathered too. With `lenient`, a row
    past a limit is skipped instead of raising.
    """

    def __init__(
        self, size: int, positions: Array | None = None, *, explain: bool, lenient: bool = False
    ) -> None:
        self._size, self._positions = size, positions
        self.decisions = _UNDECIDED.repeat(size if positions is None else len(positions))
        self.explain, self._lenient = explain, lenient
        self.bands: Array | None = None  # if asked for: (index, column, [low, expected, high])
        self.key: Hashable = None  # of the rows that are being written
        self.warning: str | None = None  # given once every row is decided, since it may raise
        self._skipped: list[Any] = []
        self._events: list[tuple[int, IncidentEvent]] = []
        self._details: dict[int, dict[str, Any]] = {}  # by position, as is the next
        self._refused: dict[int, str] = {}

    def note(self, index: int, **fields: Any) -> None:
        self._details.setdefault(self._position(index), {}).update(fields)

    def skip(self, indices: int | Array) -> None:
        self._skipped.append(indices)

    def refuse(self, index: int, error: LimitError) -> None:
        if not self._lenient:
            raise error
        self._refused[self._position(index)] = str(error)
        self.note(index, reason=str(error))
        self.skip(index)

    def add_event(self, index: int, event: IncidentEvent) -> None:
        self.add_event_at(self._position(index), replace(event, key=self.key))

    def add_event_at(self, position: int, event: IncidentEvent) -> None:
        """Add an event of any key. Those at one position stay in the order of adding."""
        self._events.append((position, event))

    def _position(self, index: int) -> int:
        return index if self._positions is None else int(self._positions[index])

    def _in_place(self, written: Array, blank: Any) -> Array:
        if self._positions is None:
            return written
        whole = np.full((self._size, *written.shape[1:]), blank, written.dtype)
        whole[self._positions] = written
        return whole

    def _status(self) -> Array:
        status = np.isnan(self.decisions["outlyingness"]).astype(np.intp)
        for indices in self._skipped:
            status[indices] = _SKIPPED
        return status

    def _warn(self) -> None:
        if self.warning:
            warnings.warn(self.warning, stacklevel=1)

    def verdicts(self, scale: Scale) -> Verdicts:
        self._warn()
        decisions = self._in_place(self.decisions, _UNDECIDED)
        self._events.sort(key=itemgetter(0))
        return Verdicts(
            status=_STATUSES[self._in_place(self._status(), _SKIPPED)],
            score=score_of(decisions["outlyingness"]),
            depth=scale.depth(decisions["outlyingness"]),
            p_value=decisions["p_value"].copy(),
            anomaly=decisions["episode"] > 0,
            adapted=decisions["adapted"].copy(),
            episode=decisions["episode"].copy(),
            threshold=scale.depth(decisions["threshold"]),
            events=tuple(event for _, event in self._events),
            event_positions=tuple(position for position, _ in self._events),
            details=self._details,
            refused=self._refused,
            bands=None if self.bands is None else self._in_place(self.bands, np.nan),
        )

    def verdict(self, scale: Scale) -> Verdict:
        """The verdict on a batch of one row."""
        self._warn()
        decision: Any = self.decisions.item(0)
        outlyingness, _, p_value, episode, _ = decision
        details = self._details.get(0, {})
        for names in details.keys() & {"missing", "warming"}:
            details[names] = tuple(details[names])
        if self._events:
            details["events"] = tuple(event for _, event in self._events)
        if outlyingness != outlyingness:
            return Verdict(
                str(_STATUSES[self._status()[0]]) if self._skipped else "warming", **details
            )
        depth = float(scale.depth(outlyingness))
        return Verdict("ok", score_of(outlyingness), depth, p_value, episode > 0, **details)
