"""Commits a worker's output and checkpoints, and recovers when a transaction fails."""

import logging
import threading
from collections import Counter
from collections.abc import Callable

from streamdepth.kafka.assignment import Assignment
from streamdepth.kafka.clients import Clients
from streamdepth.kafka.errors import BrokerError
from streamdepth.kafka.health import HealthCheck
from streamdepth.kafka.partition import Partition
from streamdepth.kafka.transactions import TransactionFailed, Transactions, unsaved_stop
from streamdepth.kafka.watchdog import Cancelled, Watchdog
from streamdepth.service.metrics import Metrics

logger = logging.getLogger(__name__)

MAX_FAILURES = 5
_SUCCEED = "get a transaction through"


class Committer:
    """After a failure only the broker knows what was committed, so the partitions are restored."""

    def __init__(
        self,
        clients: Clients,
        transactions: Transactions,
        assignment: Assignment,
        health: HealthCheck,
        metrics: Metrics,
        watchdog: Watchdog,
        stop: threading.Event,
    ) -> None:
        self._clients = clients
        self._transactions = transactions
        self._assignment = assignment
        self._health = health
        self._metrics = metrics
        self._watchdog = watchdog
        self._stop = stop
        self._failed_last = False
        # By kind too, or batches that commit would hide checkpoints that never do.
        self._failures: Counter[tuple[str, int]] = Counter()

    def commit(self, kind: str, partitions: list[Partition], send: Callable[[], None]) -> bool:
        """Commit what `send` sends with the partitions' offsets, and say whether that worked."""
        offsets = [partition.next_commit() for partition in partitions]
        numbers = [partition.number for partition in partitions]
        try:
            with self._transactions.committing(offsets, self._assignment.membership):
                send()
        except TransactionFailed as failure:
            self._recover(kind, numbers, self._clients.scrub(str(failure)))
            return False
        for number in numbers:
            del self._failures[kind, number]
        self.nothing_pending()
        return True

    def nothing_pending(self) -> None:
        """Say that no failed transaction is left to be made good."""
        self._failed_last = False
        self._watchdog.end(_SUCCEED)

    def _recover(self, kind: str, numbers: list[int], reason: str) -> None:
        logger.warning("a transaction failed (%s); restoring partitions %s", reason, numbers)
        self._metrics.failed_transactions.inc()
        self._watchdog.set_serving(False)
        if self._failed_last:
            self._watchdog.begin(_SUCCEED, reason)
        self._failed_last = True
        try:
            self._transactions.start()
            whole = self._watchdog.retrying("check the topics", self._health.is_whole, self._stop)
        except Cancelled:
            raise unsaved_stop(self._clients.options.bootstrap_servers) from None
        if whole:  # An outage is waited out, however long it lasts.
            self._failures.update((kind, number) for number in numbers)
        failures = max(self._failures[kind, number] for number in numbers)
        if failures >= MAX_FAILURES:
            raise BrokerError(
                f"{failures} {kind} in a row failed, the last with: {reason}; "
                "if it timed out, raise transaction.timeout.ms in kafka.client"
            )
        # If the group has moved on, this lets the news arrive before the next attempt.
        self._stop.wait(max(failures - 1, 0) if whole else 1)
        self._assignment.restore_again(numbers)
