"""The loop of `streamdepth watch -`."""

import io
import logging
import os
import select
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from streamdepth.batch import Batch
from streamdepth.cli.files.losses import UnreadableRows, require_little_lost
from streamdepth.cli.files.writers import IncidentWriter
from streamdepth.config.input import InputOptions
from streamdepth.errors import InputError, UsageError
from streamdepth.input.account import Reason
from streamdepth.input.reading import read_rows
from streamdepth.input.source import Source
from streamdepth.service.keeper import Keeper
from streamdepth.service.remarks import Remarks

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_SAVES = 1  # A pipe cannot be read again.
_TICK_SECONDS = 0.05
_ROWS_TO_GIVE_UP = 1000


class _PatientInput(io.RawIOBase):
    """Standard input, which calls `goes_on` before and during each wait, and ends when told to."""

    def __init__(self, goes_on: Callable[[], bool]) -> None:
        self._goes_on = goes_on

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while self._goes_on():
            if select.select([sys.stdin], [], [], _TICK_SECONDS)[0]:
                return os.readv(sys.stdin.fileno(), [buffer])
        return 0


class PipeFollower:
    """Saves only when the reader asks for more, since the model has then taken all that it gave."""

    def __init__(self, options: InputOptions, keeper: Keeper, stop: threading.Event) -> None:
        self._options, self._keeper, self._stop = options, keeper, stop
        self._source = Source("standard input", io.BufferedReader(_PatientInput(self._goes_on)))
        self._unreadable = UnreadableRows(self._source.name)
        self._placer = IncidentWriter(None)
        self._remarks = Remarks(keeper.metrics.notes)
        self._accounted: Counter[Reason] = Counter()
        self._rows = 0
        self._last_arrival: float | None = None

    def run(self) -> None:
        """Follow until the pipe ends or the service is told to stop, and then save."""
        keeper, choice = self._keeper, self._keeper.choice
        keeper.show_incidents()
        keeper.follow_annotations()
        keeper.metrics.ready = True
        batches = read_rows(
            self._source,
            self._options,
            choice.learned,
            choice.conventions,
            context=choice.settings.features_in("context"),
            counters=choice.settings.features_in("counters"),
            continued=True,
            sort=choice.reads_time,
        )
        try:
            for rows in batches:
                self._judge(rows)
        except UsageError:
            self._finish()
            raise
        self._finish()
        if not self._stop.is_set():
            self._require_readings()

    def _judge(self, rows: Batch) -> None:
        keeper = self._keeper
        with keeper.metrics.batch_seconds.time():
            verdicts = keeper.choice.judge(rows)
        keeper.count(rows, verdicts)
        keeper.metrics.count_unjudged({"unreadable": len(rows.problems)})
        rows.problems.update(verdicts.refused)
        self._unreadable.add(rows, self._rows)
        keeper.announce(verdicts.events, self._placer.records(self._rows, rows, verdicts))
        self._rows, self._last_arrival = self._rows + len(verdicts), time.time()
        if (verdicts.status == "ok").any():  # By the end of a warm-up, every feature has come.
            keeper.check_names(self._remarks)
        keeper.attend()
        if self._rows >= _ROWS_TO_GIVE_UP and not keeper.has_learned:
            self._require_readings()

    def _goes_on(self) -> bool:
        keeper = self._keeper
        self._count_losses()
        keeper.follow_annotations()
        keeper.commit_if_due(_SECONDS_BETWEEN_SAVES)
        keeper.show(0, self._last_arrival)
        keeper.attend()
        self._remarks.expire()
        self._source.stopped = self._stop.is_set()
        return not self._source.stopped

    def _count_losses(self) -> None:
        """Those that never became rows."""
        account = self._source.account
        for reason, count in (account.counts - self._accounted).items():
            if reason.is_loss or reason is Reason.ALREADY_SEEN:
                self._keeper.metrics.count_unjudged({reason.name.lower(): count})
            if reason.is_loss:
                self._remarks.say(f"not judged: {reason.unit}s {reason.words}")
        self._accounted = account.counts.copy()

    def _finish(self) -> None:
        if self._keeper.has_learned or self._source.account.counts[Reason.WAITING]:
            self._keeper.commit()
        for sentence in [*self._source.notes(), *self._source.account.describe()]:
            logger.info("%s", sentence)

    def _require_readings(self) -> None:
        require_little_lost(self._source, self._rows, self._unreadable, 0)
        if self._rows and not self._keeper.has_learned:
            raise InputError(
                "standard input: found no column of numbers to score; name one with --features"
            )
