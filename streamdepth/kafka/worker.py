"""The service's loop: read, score, commit, and now and then checkpoint."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from confluent_kafka.admin import AdminClient

from streamdepth.kafka.assignment import Assignment, Batch
from streamdepth.kafka.clients import Clients, scrub
from streamdepth.kafka.errors import BrokerError
from streamdepth.kafka.metrics import Metrics
from streamdepth.kafka.partition import Partition
from streamdepth.kafka.recipe import Recipe
from streamdepth.kafka.restore import Restore
from streamdepth.kafka.scoring import Outcome
from streamdepth.kafka.topics import Layout
from streamdepth.kafka.transactions import TransactionFailed, Transactions

logger = logging.getLogger(__name__)

MAX_FAILURES = 5
STOP_PATIENCE_SECONDS = 15


class Worker:
    """One member of the consumer group. `run` returns once `stop` is set."""

    def __init__(
        self,
        clients: Clients,
        admin: AdminClient,
        recipe: Recipe,
        layout: Layout,
        metrics: Metrics,
        stop: threading.Event,
    ) -> None:
        self._options = clients.options
        self._admin = admin
        self._layout = layout
        self._metrics = metrics
        self._stop = stop
        self._give_up_at: float | None = None
        # By kind too, or batches that commit would hide checkpoints that never do.
        self._failures: Counter[tuple[str, int]] = Counter()
        self._warned_of_eviction = False
        self._transactions = Transactions(clients, self._waiting)
        self._transactions.start()
        new_restore = partial(Restore, clients, admin, recipe, layout)
        self._assignment = Assignment(clients, new_restore, metrics)

    def run(self) -> None:
        """Work until stopped; then checkpoint and leave the group."""
        with closing(self._assignment) as assignment:
            while not self._stop.is_set():
                self._metrics.beat()
                self._admin.poll(0)
                self._transactions.serve_logs()
                assignment.update()
                self._checkpoint_what_is_due()
                if batches := assignment.read():
                    self._process(batches)
            self._metrics.ready = False
            for partition in list(assignment.active.values()):
                if partition.unsaved:
                    self._checkpoint(partition)

    def _checkpoint_what_is_due(self) -> None:
        active = self._assignment.active
        for partition in list(active.values()):
            if partition.unclaimed and not partition.replaying:
                self._checkpoint(partition)
        # One in each turn, so that verdicts keep flowing between them.
        if due := next((each for each in active.values() if each.checkpoint_due), None):
            self._checkpoint(due)

    def _checkpoint(self, partition: Partition) -> None:
        records = partition.checkpoint(self._layout.input)
        with self._metrics.checkpoint_seconds.time(), self._recovering("checkpoints", [partition]):
            with self._transactions.committing(
                [partition.next_commit()], self._assignment.membership
            ):
                self._transactions.send(self._options.state_topic, partition.number, records)
            logger.debug("partition %d: checkpoint at %d", partition.number, partition.position)

    def _process(self, batches: list[Batch]) -> None:
        started = time.perf_counter()
        outcomes: dict[Partition, Outcome] = {}
        for partition, messages, end in batches:
            new = partition.replay(messages, end)
            if partition.unclaimed and not partition.replaying:
                self._checkpoint(partition)
            if end > partition.position and partition.number in self._assignment.active:
                outcomes[partition] = partition.score(new, end)
        if not outcomes:
            return
        with self._recovering("transactions", list(outcomes)):
            offsets = [partition.next_commit() for partition in outcomes]
            with self._transactions.committing(offsets, self._assignment.membership):
                for partition, outcome in outcomes.items():
                    self._send(partition, outcome)
            for outcome in outcomes.values():
                self._count(outcome)
            self._metrics.batch_seconds.observe(time.perf_counter() - started)

    def _send(self, partition: Partition, outcome: Outcome) -> None:
        send, options, number = self._transactions.send, self._options, partition.number
        send(options.output_topic, number % self._layout.output, outcome.verdicts)
        for record, headers in outcome.dead_letters:
            target = number % self._layout.dead_letters
            send(options.dead_letter_topic, target, [record], headers=headers)

    def _count(self, outcome: Outcome) -> None:
        self._metrics.records.inc(outcome.records)
        self._metrics.alerts.inc(outcome.alerts)
        self._metrics.dead_letters.inc(len(outcome.dead_letters))
        self._metrics.evictions.inc(outcome.evictions)
        if outcome.evictions and not self._warned_of_eviction:
            self._warned_of_eviction = True
            logger.warning(
                "a partition has more than %d keys, so the least recently seen lose their models; "
                "raise kafka.max_keys to keep them",
                self._options.max_keys,
            )

    @contextmanager
    def _recovering(self, kind: str, partitions: list[Partition]) -> Iterator[None]:
        numbers = [partition.number for partition in partitions]
        attempts = [(kind, number) for number in numbers]
        try:
            yield
        except TransactionFailed as failure:
            reason = scrub(str(failure), self._options)
            self._metrics.failed_transactions.inc()
            self._failures.update(attempts)
            failures = max(self._failures[attempt] for attempt in attempts)
            if failures >= MAX_FAILURES:
                raise BrokerError(
                    f"{failures} {kind} in a row failed, the last with: {reason}; "
                    "if it timed out, raise transaction.timeout.ms in kafka.client"
                ) from None
            logger.warning("a transaction failed (%s); restoring partitions %s", reason, numbers)
            self._transactions.restart()
            # If the group has moved on, this lets the news arrive before the next attempt.
            time.sleep(failures - 1)
            self._assignment.restore_again(numbers)
        else:
            for attempt in attempts:
                del self._failures[attempt]

    def _waiting(self) -> None:
        self._metrics.beat()
        self._metrics.ready = False
        if not self._stop.is_set():
            return
        self._give_up_at = self._give_up_at or time.monotonic() + STOP_PATIENCE_SECONDS
        if time.monotonic() > self._give_up_at:
            raise BrokerError(
                f"stopped without a last checkpoint, as {self._options.bootstrap_servers} does "
                "not answer; nothing is lost, and the next start replays from the one before"
            )
