"""Ctrl-C and SIGTERM, which end the input in good order, so that no row is lost."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

# Launchers pass a signal on, so one key press can arrive twice.
_ECHO_SECONDS = 1.0


class Interrupts:
    """Inside it, a first signal calls `stop`. A later one raises `KeyboardInterrupt`."""

    def __init__(self, stop: Callable[[], None]) -> None:
        self._stop = stop
        self._at_once = False
        self._first: float | None = None
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                self._previous[number] = signal.signal(number, self._receive)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    @contextmanager
    def at_once(self) -> Iterator[None]:
        """Let the first signal raise too, in a slow block before there is anything to lose."""
        self._at_once = True
        try:
            yield
        finally:
            self._at_once = False

    def _receive(self, *_: object) -> None:
        if self._first is None:
            self._first = time.monotonic()
            if self._at_once:
                raise KeyboardInterrupt
            self._stop()
        elif time.monotonic() - self._first > _ECHO_SECONDS:
            raise KeyboardInterrupt
