"""Ctrl-C and SIGTERM, put off while the model is ahead of the output."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

# Launchers pass a signal on, so one key press can arrive twice.
_ECHO_SECONDS = 1.0


class Interrupts:
    """Inside it, either signal raises `KeyboardInterrupt`, but not within `held`."""

    def __init__(self) -> None:
        self._holding = False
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
    def held(self) -> Iterator[None]:
        """Let the block finish, unless the user insists, as when the output's reader is stuck."""
        self._holding = True
        try:
            yield
        finally:
            self._holding = False

    def check(self) -> None:
        """Raise the interrupt that was put off, if there is one."""
        if self._first is not None:
            raise KeyboardInterrupt

    def _receive(self, *_: object) -> None:
        if self._first is None:
            self._first = time.monotonic()
            if not self._holding:
                raise KeyboardInterrupt
        elif time.monotonic() - self._first > _ECHO_SECONDS:
            raise KeyboardInterrupt
