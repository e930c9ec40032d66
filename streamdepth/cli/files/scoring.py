"""One run of a model over a file or a pipe."""

import gc
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from streamdepth.batch import Batch
from streamdepth.cli.files.choosing import ModelChoice
from streamdepth.cli.files.interrupts import Interrupts
from streamdepth.cli.files.progress import progress_bar
from streamdepth.cli.files.terminal import plain_warnings, tell
from streamdepth.cli.files.unreadable import UnreadableRows, place_of
from streamdepth.config.input import InputOptions
from streamdepth.errors import InputError, LimitError
from streamdepth.fleet.keyed import KeyedMonitor, Monitor
from streamdepth.input.names import quoted
from streamdepth.input.reading import read_rows
from streamdepth.input.source import Source
from streamdepth.results import Verdicts
from streamdepth.run.findings import is_series
from streamdepth.run.summary import Summary

Listener = Callable[[int, Batch, Verdicts], None]  # the first row's number, rows, their verdicts

_ROWS_TO_MATCH_NAMES = 100
_ROWS_TO_GIVE_UP = 1000
# A signal waits for the rows in hand, and a row's cost can grow with the square of its width.
_WORK_BETWEEN_SIGNALS = 20_000_000
_LEAST_ROWS_AT_ONCE = 32


class Scoring:
    """Judges each batch, and hands the verdicts to the listeners and the summary."""

    def __init__(
        self,
        source: Source,
        options: InputOptions,
        choice: ModelChoice,
        listeners: Sequence[Listener],
        *,
        bands: bool = False,
    ) -> None:
        self.source, self.choice = source, choice
        self.summary = Summary(graded=options.label is not None)
        self.summary.incidents.inherit(choice.model.open_incidents)
        self.warnings: list[str] = []
        self.ahead_of_output = False  # Whether the model has learned rows that were not written.
        self._options, self._listeners, self._bands = options, listeners, bands
        self._unreadable = UnreadableRows(source.name)
        self._compiled: Monitor | None = None
        self._names_checked = False

    def run(self, interrupts: Interrupts, to_standard_output: bool) -> None:
        """Go through the input. On an error, the rows before it have been dealt with."""
        summary = self.summary
        with plain_warnings(self.warnings), progress_bar(self.source, to_standard_output) as show:
            for rows in self._batches():
                self._compile(rows)  # Here it can be interrupted, and a first run is slow.
                show(summary.rows, summary.alerts)
                with interrupts.held():
                    self._add(rows)
                interrupts.check()
                show(summary.rows, summary.alerts)
        self._require_readings()

    def check_names(self) -> None:
        """Say, once, which names in the configuration have had no effect."""
        if self._names_checked or not self.summary.rows:
            return
        self._names_checked = True
        for message in self.summary.columns.unmatched(self._options, self.choice.model.settings):
            tell(f"streamdepth: {message}")

    def _batches(self) -> Iterator[Batch]:
        choice = self.choice
        for batch in read_rows(self.source, self._options, choice.learned, choice.conventions):
            step = max(_LEAST_ROWS_AT_ONCE, _WORK_BETWEEN_SIGNALS // (len(batch.names) or 1) ** 2)
            for start in range(0, len(batch.values), step):
                yield from choice.parts(batch.part(start, start + step))

    def _compile(self, rows: Batch) -> None:
        if self._compiled is not self.choice.monitor and not np.isnan(rows.values).all():
            self._compiled = self.choice.monitor
            self._compiled.warm_up_kernels()
            gc.freeze()  # Or each batch has the collector walk through all of numba.

    def _add(self, rows: Batch) -> None:
        """Score the batch, or its rows before the first that is past a limit, and then raise."""
        first_row = self.summary.rows
        if crowded := _first_past_key_limit(self.choice.model, rows):
            position, limit = crowded
            if position:
                self._score(rows.head(position))
            raise LimitError(
                f"{self.source.name}: {place_of(rows, position, first_row)}: "
                f"found the key {quoted(rows.keys and rows.keys[position])} after {limit:,} "
                "others, which is the limit; choose a column with fewer values, or split the input"
            )
        refused = self._score(rows)
        summary = self.summary
        if summary.unreadable == summary.rows and (refused or summary.rows >= _ROWS_TO_GIVE_UP):
            self._require_readings()
        if summary.rows >= _ROWS_TO_MATCH_NAMES:
            self.check_names()

    def _score(self, rows: Batch) -> dict[int, str]:
        """Gives the rows that the model refused."""
        model, first_row = self.choice.model, self.summary.rows
        self.ahead_of_output = True
        verdicts = model.judge(rows, bands=self._bands)
        rows.problems.update(verdicts.refused)
        for position, reason in self._unreadable.add(rows, first_row).items():
            verdicts.details.setdefault(position, {})["reason"] = reason
        for listener in self._listeners:
            listener(first_row, rows, verdicts)
        self.ahead_of_output = False
        self.summary.add(rows, verdicts, series=is_series(model))
        self.summary.first_problem = self._unreadable.cause
        return verdicts.refused

    def _require_readings(self) -> None:
        """Raise if rows came, but most could not be read, or none had anything to score."""
        summary = self.summary
        self.check_names()
        self._unreadable.require_most_readable(summary.rows)
        if summary.rows and not (summary.scored or summary.warming or self.choice.learned):
            raise InputError(
                f"{self.source.name}: found no column of numbers to score; name one with --features"
            )


def _first_past_key_limit(fleet: object, rows: Batch) -> tuple[int, int] | None:
    """The position of the first row whose key would push another out, and the limit."""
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
