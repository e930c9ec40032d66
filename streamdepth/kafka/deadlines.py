"""Deadlines that hold whatever the client does.

Some of librdkafka's calls outlast their own timeout by minutes, and Python handles no signal
while its main thread is inside one. So they run on threads that can be left behind.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from streamdepth.kafka.errors import Unavailable

T = TypeVar("T")

_SLICE_SECONDS = 0.1
_DISCARD_SECONDS = 1


def in_background(call: Callable[[], T]) -> Future[T]:
    """Start a call on a thread that, unlike a pool's, does not keep the process from exiting."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def within(seconds: float, call: Callable[[], T], meanwhile: Callable[[], Any] = lambda: None) -> T:
    """The call's result, or `Unavailable`. `meanwhile` runs while it waits, and may raise."""
    future, deadline = in_background(call), time.monotonic() + seconds
    while not wait([future], _SLICE_SECONDS).done:
        meanwhile()
        if time.monotonic() > deadline:
            raise Unavailable(f"no answer within {seconds:g} s")
    return future.result()


def discard(clients: list[Any]) -> None:
    """Empty a list that holds the last references to clients, as freeing one can block too."""
    wait([in_background(clients.clear)], _DISCARD_SECONDS)
