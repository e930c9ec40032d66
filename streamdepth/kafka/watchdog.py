"""Knows what a worker is waiting for, says so in the log, and turns the probes."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from confluent_kafka import KafkaException

from streamdepth.kafka.errors import Unavailable, is_permanent, reason_of
from streamdepth.service.metrics import Metrics

logger = logging.getLogger(__name__)

T = TypeVar("T")

STALLED_SECONDS = 5
_REMINDER_SECONDS = 30
_RETRY_SECONDS = 0.5
_TICK_SECONDS = 0.2


class Cancelled(Exception):
    """The work is no longer wanted."""


@dataclass
class _Wait:
    since: float
    patience: float
    reason: str = "no answer yet"
    reminded: float | None = None


class Watchdog:
    """A wait that outlasts its patience is a stall: the worker is not ready, and its pulse stops.

    Each wait is named by its task, which completes the sentence "waiting to ...". The watchdog has
    a thread of its own, so it also speaks for a loop that is stuck.
    """

    def __init__(self, metrics: Metrics, scrub: Callable[[str], str]) -> None:
        self._metrics = metrics
        self._scrub = scrub
        self._waits: dict[str, _Wait] = {}
        self._lock = threading.Lock()
        self._serving = False

    @contextmanager
    def running(self) -> Iterator[None]:
        """Keep watch for the length of the block."""
        ended = threading.Event()

        def watch() -> None:
            while not ended.wait(_TICK_SECONDS):
                self._tick()

        threading.Thread(target=watch, name="watchdog", daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    def set_serving(self, serving: bool) -> None:
        """Say whether the worker is in the group, with all its partitions restored."""
        if serving != self._serving:
            self._serving = serving
            self._tick()

    def begin(self, task: str, reason: str | None = None, patience: float = 0) -> None:
        """Start a wait, or go on with it. A new reason is logged at once."""
        with self._lock:
            fresh = _Wait(time.monotonic(), patience or STALLED_SECONDS)
            wait = self._waits.setdefault(task, fresh)
            if reason is not None and (reason := self._scrub(reason)) != wait.reason:
                wait.reason = reason
                logger.warning("waiting to %s: %s", task, reason)

    def end(self, task: str) -> None:
        """End a wait, if there is one."""
        with self._lock:
            wait = self._waits.pop(task, None)
        if wait is not None and wait.reminded is not None:
            logger.info("no longer waiting to %s (%.0f s)", task, time.monotonic() - wait.since)

    def progressed(self, *tasks: str) -> None:
        """Count these waits from now: the work is long, but it moves."""
        for task in tasks:
            if (wait := self._waits.get(task)) is not None:
                wait.since = time.monotonic()

    @contextmanager
    def waiting(self, task: str, patience: float = 0) -> Iterator[None]:
        """A wait for the length of the block."""
        self.begin(task, patience=patience)
        try:
            yield
        finally:
            self.end(task)

    def retrying(self, task: str, attempt: Callable[[], T], cancelled: threading.Event) -> T:
        """Try until it works, or is cancelled, or meets an error that waiting cannot cure."""
        with self.waiting(task):
            while True:
                try:
                    return attempt()
                except (KafkaException, Unavailable) as error:
                    if is_permanent(error):
                        raise
                    if not cancelled.is_set():
                        self.begin(task, reason_of(error))
                if cancelled.wait(_RETRY_SECONDS):
                    raise Cancelled

    def _tick(self) -> None:
        with self._lock:
            now = time.monotonic()
            stalled = {
                task: wait for task, wait in self._waits.items() if now - wait.since > wait.patience
            }
            self._metrics.ready = self._serving and not stalled
            if not stalled:
                self._metrics.beat()
                self._metrics.notes.pop("stall", None)
            for task, wait in stalled.items():
                self._metrics.notes["stall"] = f"Waiting to {task}: {wait.reason}"
                if wait.reminded is None or now - wait.reminded > _REMINDER_SECONDS:
                    wait.reminded = now
                    logger.warning("waiting %.0f s to %s: %s", now - wait.since, task, wait.reason)
