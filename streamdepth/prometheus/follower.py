"""The loop of `streamdepth watch`: first the history, and then each step as it comes."""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

from prometheus_client import Gauge

from streamdepth.config.input import InputOptions
from streamdepth.config.prometheus import PrometheusOptions
from streamdepth.durations import duration_text
from streamdepth.incidents.events import IncidentEvent
from streamdepth.prometheus.client import Client
from streamdepth.prometheus.errors import Refused, Unavailable
from streamdepth.prometheus.naming import Key
from streamdepth.prometheus.progress import Progress
from streamdepth.prometheus.reader import Reader
from streamdepth.prometheus.stretch import Stretch
from streamdepth.service.keeper import Keeper
from streamdepth.service.remarks import Remarks
from streamdepth.wording import counted, listed

logger = logging.getLogger(__name__)

_STEPS_BETWEEN_SAVES = 5  # What came after the last save is read again from Prometheus.
_LONGEST_PAUSE_SECONDS = 5
_TICK_SECONDS = 0.05


class _Stopped(Exception):
    """The service was told to stop while it waited."""


class Follower:
    """Whenever it waits, the models have taken exactly the steps before `next_step`."""

    def __init__(
        self,
        options: PrometheusOptions,
        chosen: InputOptions,
        keeper: Keeper,
        stop: threading.Event,
    ) -> None:
        self._options, self._keeper, self._stop = options, keeper, stop
        self._metrics, self._fleet = keeper.metrics, keeper.fleet
        self._step_seconds = options.step.total_seconds()
        self._progress = progress = Progress(options, keeper.progress, str(keeper.state))
        self._client = Client(options, self._attend)
        self._reader = Reader(options, chosen, self._client, progress.naming)
        self._remarks = Remarks(self._metrics.notes)
        self._keys_kept_out: set[Key] = set()  # retired, or past the limit on keys
        self._checked = False
        keeper.may_page = progress.is_warm
        keeper.choice.seen = None  # No row is noted there, so `score` must go by the models' times.
        keeper.before_saving = lambda: keeper.progress.update(progress.stored(self._fleet))
        Gauge("streamdepth_step_seconds", "Time between rows", registry=self._metrics.registry).set(
            self._step_seconds
        )

    def run(self) -> None:
        """Follow until told to stop, and then save."""
        keeper = self._keeper
        keeper.show_incidents()
        keeper.follow_annotations()
        self._take_over()
        with closing(self._client), suppress(_Stopped):
            while True:
                self._try_to_catch_up()
                self._pause(min(self._step_seconds / 4, _LONGEST_PAUSE_SECONDS))
        if self._progress.next_step is not None:
            keeper.commit()

    def _take_over(self) -> None:
        """Make the stored models fit this configuration, whichever command left them."""
        progress, fleet = self._progress, self._fleet
        if not self._keeper.choice.reads_time:
            return
        times = [last.timestamp() for key in fleet if (last := fleet[key].latest_time)]
        if times:
            after_models = int(max(times) // self._step_seconds) + 1
            progress.next_step = max(progress.next_step or after_models, after_models)
        # The features of a query that was removed would otherwise page as missing.
        if (dropped := progress.naming.drop_all_but(self._options.queries)) and times:
            fleet.annotate(None, "replaced", max(times) + self._step_seconds, features=dropped)

    def _try_to_catch_up(self) -> None:
        try:
            self._catch_up()
        except (Unavailable, Refused) as error:
            if isinstance(error, Refused) and not self._checked:
                raise  # A login that has worked may work again, as when a token is being renewed.
            self._metrics.ready = False
            self._keeper.show(1, self._progress.last_record)
            self._remarks.say(f"waiting for {error}", name="outage")
        else:
            if self._remarks.take_back("outage"):
                logger.info("%s answers again, and the watch has caught up", self._client.name)
            self._metrics.ready = True

    def _catch_up(self) -> None:
        keeper, progress, reader = self._keeper, self._progress, self._reader
        if not self._checked:
            reader.check(progress.proven_queries)
            self._checked = True
        newest = reader.newest_step()
        if progress.next_step is None:
            progress.next_step = newest - reader.history_steps + 1
            history = duration_text(self._options.history)
            logger.info("reading the last %s from %s", history, self._client.name)
        for stretch in reader.stretches(progress.next_step, newest):
            self._take(stretch)
            keeper.show(newest - stretch.last, progress.last_record)
            if not progress.is_warm:
                share = 1 - (newest - stretch.last) / reader.history_steps
                self._metrics.notes["history"] = f"Reading the history: {max(share, 0):.0%}"
            keeper.commit_if_due(_STEPS_BETWEEN_SAVES * self._step_seconds)
        if not progress.is_warm:
            self._begin_to_page()
        keeper.show(0, progress.last_record)
        keeper.check_names(self._remarks)

    def _take(self, stretch: Stretch) -> None:
        progress = self._progress
        self._keeper.follow_annotations()
        self._keys_kept_out.intersection_update(stretch.keys)
        new = [key for key in stretch.keys if key not in self._fleet]
        if progress.is_warm and (unknown := [key for key in new if key not in self._keys_kept_out]):
            self._warm(unknown, stretch.first - 1)
        self._judge(stretch, self._keeper.announce)
        self._keys_kept_out = {key for key in stretch.keys if key not in self._fleet}
        progress.next_step = stretch.last + 1

    def _warm(self, keys: list[Key], last: int) -> None:
        """Let new keys learn their own past. Of its incidents, only those still open page."""
        keeper, newcomers = self._keeper, set(keys)

        def announce_others(events: Sequence[IncidentEvent]) -> None:
            keeper.announce([event for event in events if event.key not in newcomers])

        try:
            for stretch in self._reader.past_of(keys, last):
                self._judge(stretch, announce_others)
        except Exception:
            for key in keys:  # so that the next try starts them afresh
                self._fleet.forget(key)
            announce_others(self._fleet.take_events())
            raise
        keeper.announce([event for event in self._fleet.open_incidents if event.key in newcomers])
        logger.info("%s: %s", counted(len(keys), "new key"), listed(keys))

    def _judge(self, stretch: Stretch, tell: Callable[[Sequence[IncidentEvent]], None]) -> None:
        keeper, progress, reader = self._keeper, self._progress, self._reader
        for batch in stretch.batches():
            assert batch.clock is not None
            with self._metrics.batch_seconds.time():
                verdicts = self._fleet.judge(batch)
            keeper.count(batch, verdicts)
            tell(verdicts.events)
            for reason in list(verdicts.refused.values())[:1]:
                self._remarks.say(f"some rows are not judged: {reason}", name="refused")
            progress.last_record = max(progress.last_record or -math.inf, float(batch.clock[-1]))
            keeper.attend()
        self._metrics.count_unjudged(reader.lost)
        reader.lost.clear()
        while reader.remarks:
            self._remarks.say(reader.remarks.pop(0))

    def _begin_to_page(self) -> None:
        keeper, fleet = self._keeper, self._fleet
        self._progress.is_warm = keeper.may_page = True
        keeper.announce(fleet.open_incidents)
        keeper.commit()
        self._metrics.notes.pop("history", None)
        warm = sum(not fleet[key].rows_until_warm for key in fleet)
        logger.info(
            "read the history: %s, of which %d warm; following", counted(len(fleet), "key"), warm
        )

    def _pause(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            self._keeper.follow_annotations()
            self._keeper.commit_if_due(_STEPS_BETWEEN_SAVES * self._step_seconds)
            self._remarks.expire()
            self._stop.wait(_TICK_SECONDS)
            self._attend()

    def _attend(self) -> None:
        self._keeper.attend()
        if self._stop.is_set():
            raise _Stopped
