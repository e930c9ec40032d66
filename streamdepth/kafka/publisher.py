"""Puts an outcome into the topics and, once that is committed, into the metrics."""

import logging
from typing import Any

from streamdepth.config.kafka import KafkaOptions
from streamdepth.kafka.checkpoint import Record
from streamdepth.kafka.outcome import Outcome
from streamdepth.kafka.partition import Partition
from streamdepth.kafka.transactions import Transactions
from streamdepth.service.metrics import Metrics

logger = logging.getLogger(__name__)


class Publisher:
    """`partitions` has each topic's number of them."""

    def __init__(
        self,
        options: KafkaOptions,
        partitions: dict[str, int],
        transactions: Transactions,
        metrics: Metrics,
    ) -> None:
        self._options = options
        self._partitions = partitions
        self._transactions = transactions
        self._metrics = metrics
        self._warned_of_eviction = False

    def send(self, number: int, outcome: Outcome) -> None:
        """Add the outcome of an input partition to the open transaction."""
        options = self._options

        def send(topic: str, records: list[Record], **extra: Any) -> None:
            self._transactions.send(topic, number % self._partitions[topic], records, **extra)

        send(options.output_topic, outcome.verdicts)
        if options.incident_topic is not None:
            send(options.incident_topic, outcome.incidents)
        for record, headers in outcome.dead_letters:
            send(options.dead_letter_topic, [record], headers=headers)
        if options.annotation_topic is not None:  # `annotate` looks for them in one partition.
            self._transactions.send(options.annotation_topic, 0, outcome.receipts)
        self._transactions.send(options.state_topic, number, outcome.ledger)

    def send_state(self, number: int, records: list[Record]) -> None:
        """Add a checkpoint's records to the open transaction."""
        for record in records:  # One by one, so that each counts as progress.
            self._transactions.send(self._options.state_topic, number, [record])
            self._metrics.checkpoint_bytes.inc(len(record[1] or b""))

    def count(self, partition: Partition, outcome: Outcome) -> None:
        """Show an outcome that has been committed."""
        metrics = self._metrics
        metrics.show_incidents(partition.number, partition.ledger.open_incidents)
        metrics.count_events(outcome.events)
        metrics.count_unjudged(outcome.unjudged)
        metrics.late_records.inc(outcome.unjudged["late"])
        metrics.records.inc(outcome.records)
        metrics.alerts.inc(outcome.alerts)
        metrics.dead_letters.inc(len(outcome.dead_letters))
        metrics.evictions.inc(outcome.evictions)
        if outcome.evictions and not self._warned_of_eviction:
            self._warned_of_eviction = True
            logger.warning(
                "a partition has more than %d keys, so the least recently seen lose their models; "
                "raise kafka.max_keys to keep them",
                self._options.max_keys,
            )
