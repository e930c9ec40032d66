"""Where monitors write their decisions on a batch of rows."""

from typing import Any

import numpy as np

from streamdepth.errors import LimitError
from streamdepth.kernels.jit import Array
from streamdepth.kernels.stream.alarm import DECISION
from streamdepth.online.detector import score_of
from streamdepth.online.scorers.scales import Scale
from streamdepth.results import Verdict, Verdicts

_STATUSES = np.array(["ok", "warming", "skipped"])
_UNDECIDED = np.array([(np.nan, np.nan, np.nan, 0, False)], DECISION)


class Sheet:
    """Decisions on some rows of a batch, in any order: `positions` says where each belongs.

    Rows that are not among them had nothing to score. With `explain`, the fields that only some
    rows have are gathered too. With `lenient`, a row past a limit is skipped instead of raising.
    """

    def __init__(
        self, size: int, positions: Array | None, *, explain: bool, lenient: bool = False
    ) -> None:
        self._size, self._positions = size, positions
        self.decisions = _UNDECIDED.repeat(size if positions is None else len(positions))
        self.explain, self._lenient = explain, lenient
        self.details: dict[int, dict[str, Any]] = {}  # by position in the batch
        self.refused: dict[int, str] = {}

    def note(self, index: int, **fields: Any) -> None:
        self.details.setdefault(self._position(index), {}).update(fields)

    def refuse(self, index: int, error: LimitError) -> None:
        if not self._lenient:
            raise error
        self.refused[self._position(index)] = str(error)
        self.note(index, reason=str(error))

    def _position(self, index: int) -> int:
        return index if self._positions is None else int(self._positions[index])

    def verdicts(self, scale: Scale) -> Verdicts:
        decisions = self.decisions
        status = np.isnan(decisions["outlyingness"]).astype(np.intp)
        if self._positions is not None:
            decisions, judged = _UNDECIDED.repeat(self._size), status
            decisions[self._positions] = self.decisions
            status = np.full(self._size, 2)
            status[self._positions] = judged
        if self.refused:
            status[list(self.refused)] = 2
        return Verdicts(
            status=_STATUSES[status],
            score=score_of(decisions["outlyingness"]),
            depth=scale.depth(decisions["outlyingness"]),
            p_value=decisions["p_value"].copy(),
            anomaly=decisions["episode"] > 0,
            adapted=decisions["adapted"].copy(),
            episode=decisions["episode"].copy(),
            threshold=scale.depth(decisions["threshold"]),
            details=self.details,
            refused=self.refused,
        )

    def verdict(self, scale: Scale) -> Verdict:
        """The verdict on a batch of one row that had a value."""
        decision: Any = self.decisions.item(0)
        outlyingness, _, p_value, episode, _ = decision
        details = self.details.get(0, {})
        if "missing" in details:
            details["missing"] = tuple(details["missing"])
        if outlyingness != outlyingness:
            return Verdict("warming", **details)
        depth = float(scale.depth(outlyingness))
        return Verdict("ok", score_of(outlyingness), depth, p_value, episode > 0, **details)
