"""Judging a batch on another core, while the last one is written and the next is read."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from streamdepth.batch import Batch
from streamdepth.results import Verdicts


class Overlap:
    """Batches are judged one at a time and delivered in order, so the results are the loop's.

    It is `idle` when all that was judged has been delivered, which after a failure it never is.
    """

    def __init__(
        self, judge: Callable[[Batch], Verdicts], deliver: Callable[[Batch, Verdicts], None]
    ) -> None:
        self._judge, self._deliver = judge, deliver
        self._pool = ThreadPoolExecutor(1)
        self._started: tuple[Batch, Future[Verdicts]] | None = None
        self._undelivered = 0

    def close(self) -> None:
        self._pool.shutdown()

    @property
    def idle(self) -> bool:
        return not self._undelivered

    def wait(self) -> None:
        """Until the model may be looked at."""
        if self._started:
            self._started[1].result()

    def start(self, rows: Batch) -> None:
        """Begin to judge these rows, and deliver the ones before."""
        self.wait()
        self._undelivered += 1
        earlier, self._started = self._started, None
        judging = self._pool.submit(self._judge, rows)
        self._hand_over(earlier)
        self._started = rows, judging

    def finish(self) -> None:
        """Deliver what was started."""
        earlier, self._started = self._started, None
        self._hand_over(earlier)

    def do_now(self, rows: Batch) -> None:
        """Judge and deliver these rows before returning."""
        self.finish()
        self._undelivered += 1
        self._deliver(rows, self._judge(rows))
        self._undelivered -= 1

    def _hand_over(self, started: tuple[Batch, Future[Verdicts]] | None) -> None:
        if started:
            self._deliver(started[0], started[1].result())
            self._undelivered -= 1
