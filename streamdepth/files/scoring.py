"""One run of a model over batches of rows."""

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from streamdepth.batch import Batch
from streamdepth.config.input import InputOptions
from streamdepth.errors import InputError, LimitError
from streamdepth.files.output import VerdictWriter
from streamdepth.files.resuming import features_of
from streamdepth.input.columns import listed
from streamdepth.input.names import quoted
from streamdepth.online.keyed import KeyedMonitor
from streamdepth.online.monitor import DepthMonitor
from streamdepth.run.engine import options_of, verdict_records
from streamdepth.run.summary import Summary

if TYPE_CHECKING:
    from streamdepth.report.builder import ReportBuilder

_BAD_ROWS_SHOWN = 10
_ROWS_TO_MATCH_NAMES = 100
_ROWS_TO_GIVE_UP = 1000


def tell(message: str) -> None:
    """Say something to the user, apart from the verdicts."""
    print(message, file=sys.stderr, flush=True)


def _line_width() -> int:
    """A terminal's width. Elsewhere, as in a log, no line is broken."""
    try:
        return os.get_terminal_size(sys.stderr.fileno()).columns or sys.maxsize
    except OSError:
        return sys.maxsize


class Scoring:
    """Judges each batch, writes its verdicts, and feeds the summary and the report."""

    def __init__(
        self,
        model: DepthMonitor | KeyedMonitor,
        options: InputOptions,
        source_name: str,
        writer: VerdictWriter,
        report: "ReportBuilder | None",
        alerts_only: bool,
    ) -> None:
        self.model, self.summary = model, Summary(graded=options.label is not None)
        self.monitor = model.monitor if isinstance(model, KeyedMonitor) else model
        self.ahead_of_output = False  # Whether the model has learned rows that were not written.
        self._options, self._name = options, source_name
        self._writer, self._report, self._alerts_only = writer, report, alerts_only
        self._first_problem: str | None = None
        self._names_checked = False
        self._learned = features_of(model)

    def add(self, rows: Batch) -> None:
        """Score the batch, or its rows before the first that is past a limit, and then raise."""
        crowded = self._first_past_key_limit(rows)
        if crowded is None:
            self._score(rows)
        else:
            position, limit = crowded
            if position:
                self._score(rows.head(position))
            raise LimitError(
                f"{self._name}: {self._place(rows, position, self.summary.rows - position)}: "
                f"found the key {quoted(rows.keys and rows.keys[position])} after {limit:,} "
                "others, which is the limit; choose a column with fewer values, or split the input"
            )
        if self.summary.unreadable == self.summary.rows >= _ROWS_TO_GIVE_UP:
            self.require_readings()
        if self.summary.rows >= _ROWS_TO_MATCH_NAMES:
            self._check_names()

    def require_readings(self) -> None:
        """Raise if rows came, but none had anything to score."""
        summary = self.summary
        if not summary.rows or summary.scored or summary.warming:
            return
        self._check_names()
        if summary.unreadable == summary.rows:
            raise InputError(f"{self._name}: no row could be read; {self._first_problem}")
        if not features_of(self.model):
            raise InputError(
                f"{self._name}: found no column of numbers to score; name one with --features"
            )

    def describe(self) -> None:
        """Print the summary."""
        self._check_names()
        if isinstance(self.model, KeyedMonitor):
            warming = {key: self.model[key].rows_until_warm for key in self.model}
        else:
            warming = {None: self.model.rows_until_warm}
        tell("\n".join(self.summary.describe(warming, _line_width())))
        if self._learned and self.summary.rows:
            taken = set(self.summary.columns.taken)
            if new := sorted(taken - self._learned):
                tell(f"Note: new since the snapshot: {listed(new)}")
            if gone := sorted(self._learned - taken):
                tell(f"Note: in the snapshot, but without a value here: {listed(gone)}")

    def _score(self, rows: Batch) -> None:
        first_row = self.summary.rows
        self.ahead_of_output = True
        verdicts = self.model.judge(rows)
        rows.problems.update(verdicts.refused)
        for shown, (position, problem) in enumerate(
            sorted(rows.problems.items()), self.summary.unreadable
        ):
            joint = ", " if problem.startswith(("column ", "field ")) else ": "
            reason = f"{self._place(rows, position, first_row)}{joint}{problem}"
            verdicts.details.setdefault(position, {})["reason"] = reason
            self._first_problem = self._first_problem or reason
            if shown < _BAD_ROWS_SHOWN:
                tell(f"streamdepth: {self._name} {reason}")
            elif shown == _BAD_ROWS_SHOWN:
                tell("streamdepth: further unreadable rows are only counted here")
        origin: dict[str, Sequence[Any]] = {"row": range(first_row, first_row + len(rows.values))}
        if rows.keys is not None:
            origin["key"] = rows.keys
        if rows.times is not None and self._options.time is not None:
            origin["time"] = rows.times
        self._writer.write(verdict_records(verdicts, origin, alerts_only=self._alerts_only))
        self.ahead_of_output = False
        self.summary.add(rows, verdicts)
        if self._report is not None:
            self._report.add(first_row, rows.names, rows.values, verdicts, rows.keys, rows.times)
        if verdicts.refused and self.summary.unreadable == self.summary.rows:
            self.require_readings()

    @staticmethod
    def _place(rows: Batch, position: int, first_row: int) -> str:
        return f"line {rows.lines[position]}" if rows.lines else f"row {first_row + position}"

    def _first_past_key_limit(self, rows: Batch) -> tuple[int, int] | None:
        """The position of the first row whose key would push another out, and the limit."""
        fleet = self.model
        if not isinstance(fleet, KeyedMonitor) or rows.keys is None:
            return None
        room = fleet.max_keys - len(fleet)
        if room >= len(rows.keys):
            return None
        new_keys = set()
        for position in np.flatnonzero(~np.isnan(rows.values).all(axis=1)).tolist():
            if rows.keys[position] not in fleet:
                new_keys.add(rows.keys[position])
                if len(new_keys) > room:
                    return position, fleet.max_keys
        return None

    def _check_names(self) -> None:
        if self._names_checked or not self.summary.rows:
            return
        self._names_checked = True
        detector = options_of(self.monitor)[0]
        for message in self.summary.columns.unmatched(self._options, detector):
            tell(f"streamdepth: {message}")
