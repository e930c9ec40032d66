"""How the web server's threads learn about models that only the scoring loop may touch."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from streamdepth.fleet.keyed import KeyedMonitor

Fleets = Mapping[int, KeyedMonitor]  # by partition
T = TypeVar("T")

_SHARE_OF_TIME = 0.1


class Questions:
    """The loop answers between batches, and never waits for whoever asks."""

    def __init__(self) -> None:
        self._waiting: SimpleQueue[tuple[Callable[[Fleets], Any], Future[Any]]] = SimpleQueue()
        self._rests_until = 0.0
        self._answered_at = time.monotonic()

    def ask(self, question: Callable[[Fleets], T], patience: float) -> T | None:
        """The answer, which must be a copy, or None if the loop is busy for that many seconds."""
        if time.monotonic() - self._answered_at > 10 * patience:
            return None  # The loop is stalled, so questions would only pile up.
        answer: Future[T] = Future()
        self._waiting.put((question, answer))
        try:
            return answer.result(patience)
        except TimeoutError:
            answer.cancel()
            return None

    def answer(self, fleets: Fleets) -> None:
        """Call this at each turn of the loop. It takes at most a tenth of the loop's time."""
        self._answered_at = started = time.monotonic()
        if started < self._rests_until:
            return
        for _ in range(self._waiting.qsize()):
            question, answer = self._waiting.get()
            if answer.set_running_or_notify_cancel():
                try:
                    answer.set_result(question(fleets))
                except Exception as error:  # It is the asker's to report, and must not end scoring.
                    answer.set_exception(error)
        self._rests_until = started + (time.monotonic() - started) / _SHARE_OF_TIME
