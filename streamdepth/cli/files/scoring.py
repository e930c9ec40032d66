"""One run of a model over a file, a pipe or a history."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial

import numpy as np

from streamdepth.batch import Batch
from streamdepth.cli.files.inputs import PrometheusSource
from streamdepth.cli.files.interrupts import Interrupts
from streamdepth.cli.files.losses import UnreadableRows, place_of, require_little_lost
from streamdepth.cli.files.overlap import Overlap
from streamdepth.cli.files.progress import progress_bar
from streamdepth.cli.files.terminal import plain_warnings, tell
from streamdepth.config.input import InputOptions
from streamdepth.errors import InputError, LimitError, UsageError
from streamdepth.fleet.keyed import KeyedMonitor, Monitor
from streamdepth.input.names import quoted
from streamdepth.input.reading import read_rows
from streamdepth.input.source import Source
from streamdepth.results import Verdicts
from streamdepth.run.choosing import ModelChoice
from streamdepth.run.seen import TOO_OLD
from streamdepth.run.summary import Summary

Listener = Callable[[int, Batch, Verdicts], None]  # the rows before these, rows, their verdicts

_ROWS_TO_MATCH_NAMES = 100
_ROWS_TO_GIVE_UP = 1000
# A row's cost can grow with the square of its width, and the progress bar should move.
_WORK_AT_ONCE = 20_000_000
_LEAST_ROWS_AT_ONCE = 32
_BYTES_AT_ONCE_WITH_KEYS = 2**23  # Each key's part must be long enough to be worth a core.


class Scoring:
    """Judges each batch, and hands the verdicts to the listeners and the summary.

    `before_judging` is called once, when the first rows have shown how the input writes dates.
    `after_batch` is called whenever the state could be saved.
    """

    def __init__(
        self,
        source: Source,
        options: InputOptions,
        choice: ModelChoice,
        listeners: Sequence[Listener],
        *,
        bands: bool = False,
    ) -> None:
        self.source, self.choice, self.listeners = source, choice, list(listeners)
        self.summary = Summary()
        self.summary.incidents.inherit(choice.model.open_incidents)
        self.warnings: list[str] = []
        self.before_judging: Callable[[], None] = lambda: None
        self.after_batch: Callable[[], None] = lambda: None
        self._options = options
        self._unreadable = UnreadableRows(source.name)
        self._compiled: Monitor | None = None
        self._names_checked = self._within_batch = False
        self._overlap = Overlap(partial(choice.judge, bands=bands), self._deliver)
        if choice.keyed and source.size is not None:
            source.read_size = _BYTES_AT_ONCE_WITH_KEYS

    @property
    def can_save(self) -> bool:
        """Whether the reader, the model and the output stand at the same row."""
        # A pivot's state is that after the whole batch.
        return self._overlap.idle and not (self._within_batch and self._options.pivot)

    def run(self, interrupts: Interrupts, to_standard_output: bool) -> None:
        """Go through the input. On an error or a signal, the rows before it are dealt with."""
        summary, bar = self.summary, progress_bar(self.source, to_standard_output)
        with plain_warnings(self.warnings), bar as show, closing(self._overlap):
            try:
                for rows in self._parts():
                    self._compile(rows, interrupts)
                    show(summary.rows, summary.incidents.opened.total(), summary.alerts)
                    self._add(rows)
                    show(summary.rows, summary.incidents.opened.total(), summary.alerts)
            except UsageError:
                self._overlap.finish()
                raise
            self._overlap.finish()
        if self.source.stopped:
            raise KeyboardInterrupt
        self._require_readings()

    def check_names(self) -> None:
        """Say, once, which names in the configuration have had no effect."""
        if self._names_checked or not self.summary.columns.taken:
            return
        self._names_checked = True
        for message in self.summary.columns.unmatched(self._options, self.choice.model.settings):
            tell(f"streamdepth: {message}")

    def _batches(self) -> Iterator[Batch]:
        source, choice, settings = self.source, self.choice, self.choice.settings
        if isinstance(source, PrometheusSource):
            return source.batches()
        return read_rows(
            source,
            self._options,
            choice.learned,
            choice.conventions,
            context=settings.features_in("context"),
            counters=settings.features_in("counters"),
            continued=choice.seen is not None,
            sort=choice.reads_time,
        )

    def _parts(self) -> Iterator[Batch]:
        begun = False
        for batch in self._batches():
            if not begun:
                self.before_judging()
            begun = True
            step = max(_LEAST_ROWS_AT_ONCE, _WORK_AT_ONCE // (len(batch.names) or 1) ** 2)
            self._within_batch = True
            for start in range(0, len(batch.values), step):
                yield from self.choice.parts(batch.part(start, start + step))
            self._within_batch = False
            if self.can_save:
                self.after_batch()
        if not begun:
            self.before_judging()

    def _compile(self, rows: Batch, interrupts: Interrupts) -> None:
        if self._compiled is self.choice.monitor or np.isnan(rows.values).all():
            return
        self._compiled = self.choice.monitor
        if not self.summary.rows:
            with interrupts.at_once():
                self.choice.model.warm_up_kernels()
        gc.freeze()  # Or each batch has the collector walk through all of numba.

    def _add(self, rows: Batch) -> None:
        """Score the batch, or its rows before the first that is past a limit, and then raise."""
        fleet, overlap = self.choice.model, self._overlap
        overlap.wait()
        while isinstance(fleet, KeyedMonitor) and (at := _first_without_room(fleet, rows)) >= 0:
            if not at:
                overlap.finish()
                raise LimitError(
                    f"{self.source.name}: {place_of(rows, 0, self.summary.rows)}: found the key "
                    f"{quoted(rows.keys and rows.keys[0])} after {fleet.max_keys:,} others, which "
                    "is the limit; choose a column with fewer values, or split the input"
                )
            overlap.do_now(rows.head(at))  # Meanwhile keys may be gone, and make room.
            rows = rows.part(at, len(rows.values))
        # A pipe's verdicts must not wait for its next rows. And only a fleet of series spends so
        # long in its kernels that a second thread does more than fight for the GIL.
        is_series_fleet = self.choice.keyed and self.choice.is_settled and self.choice.reads_time
        if self.source.size is not None and is_series_fleet:
            overlap.start(rows)
        else:
            overlap.do_now(rows)

    def _deliver(self, rows: Batch, verdicts: Verdicts) -> None:
        summary = self.summary
        rows.problems.update(verdicts.refused)
        for position, reason in self._unreadable.add(rows, summary.rows).items():
            verdicts.details.setdefault(position, {})["reason"] = reason
        for listener in self.listeners:
            listener(summary.rows, rows, verdicts)
        summary.add(rows, verdicts)
        summary.first_problem = self._unreadable.cause
        hopeless = verdicts.refused or summary.rows >= _ROWS_TO_GIVE_UP
        if summary.unreadable == summary.rows and hopeless:
            self._require_readings()
        if summary.rows >= _ROWS_TO_MATCH_NAMES:
            self.check_names()

    def _require_readings(self) -> None:
        """Raise if much of the input was lost, or no row had anything to score."""
        summary = self.summary
        self.check_names()
        require_little_lost(self.source, summary.rows, self._unreadable, summary.skipped[TOO_OLD])
        used = summary.scored or summary.warming or summary.skipped or self.choice.learned
        if summary.rows and not used:
            raise InputError(
                f"{self.source.name}: found no column of numbers to score; name one with --features"
            )


def _first_without_room(fleet: KeyedMonitor, rows: Batch) -> int:
    """The position of the first row whose key would push out one that still reports, or -1."""
    new_keys, room = set(), fleet.room
    if rows.keys is None or sum(key not in fleet for key in set(rows.keys)) <= room:
        return -1
    for position in np.flatnonzero(~np.isnan(rows.values).all(axis=1)).tolist():
        if rows.keys[position] not in fleet:
            new_keys.add(rows.keys[position])
            if len(new_keys) > room:
                return position
    return -1
