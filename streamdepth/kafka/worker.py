"""The service's loop: read, score, commit, and now and then checkpoint."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial

from streamdepth.kafka.annotations.feed import READ, AnnotationFeed
from streamdepth.kafka.assignment import Assignment, Fetched
from streamdepth.kafka.clients import Clients
from streamdepth.kafka.cluster import Cluster
from streamdepth.kafka.committer import Committer
from streamdepth.kafka.errors import Unavailable
from streamdepth.kafka.health import HealthCheck
from streamdepth.kafka.loader import PartitionLoader
from streamdepth.kafka.outcome import Outcome
from streamdepth.kafka.partition import Partition
from streamdepth.kafka.publisher import Publisher
from streamdepth.kafka.reading import WholeReader
from streamdepth.kafka.starting_point import ClusterState
from streamdepth.kafka.transactions import Transactions
from streamdepth.kafka.watchdog import Watchdog
from streamdepth.service.metrics import Metrics

_WORK_PATIENCE_SECONDS = 30
_DECODE_RETRY_SECONDS = 1
_DECODE = "decode records"


class Worker:
    """One member of the consumer group. `partitions` has each topic's number of them."""

    def __init__(
        self,
        clients: Clients,
        cluster: Cluster,
        partitions: dict[str, int],
        start: Callable[[ClusterState], Partition],
        metrics: Metrics,
        watchdog: Watchdog,
        stop: threading.Event,
    ) -> None:
        options = clients.options
        self._batch_size = options.batch_size
        self._cluster = cluster
        self._metrics = metrics
        self._watchdog = watchdog
        self._stop = stop
        self._undecoded: Partition | None = None
        self._health = HealthCheck(cluster, options, partitions[options.input_topic], watchdog)
        self._annotations: AnnotationFeed | None = None
        if (topic := options.annotation_topic) is not None:
            self._annotations = feed = AnnotationFeed(clients, topic, partitions[topic], metrics)
            reader = WholeReader(clients, cluster, watchdog)
            watchdog.retrying(READ, lambda: feed.catch_up(reader, stop), stop)
        self._transactions = Transactions(clients, watchdog, stop)
        self._publisher = Publisher(options, partitions, self._transactions, metrics)
        self._transactions.start()
        loader = PartitionLoader(clients, cluster, watchdog, partitions, start)
        self._assignment = Assignment(clients, loader.load, metrics, watchdog)
        self._committer = Committer(
            clients, self._transactions, self._assignment, self._health, metrics, watchdog, stop
        )

    def run(self) -> None:
        """Work until `stop` is set; then checkpoint and leave the group."""
        assignment = self._assignment
        with closing(self._transactions), closing(assignment), ExitStack() as stack:
            if self._annotations is not None:
                stack.callback(self._annotations.close)
            while not self._stop.is_set():
                with self._watchdog.waiting("hear from the client", _WORK_PATIENCE_SECONDS):
                    self._look_around()
                self._checkpoint_what_is_due()
                with self._watchdog.waiting("hear from the client", _WORK_PATIENCE_SECONDS):
                    fetched = assignment.read()
                if sum(len(each.messages) for each in fetched) == self._batch_size:
                    self._health.note_full_batch()
                self._process(fetched)
            self._watchdog.set_serving(False)
            for partition in list(assignment.active.values()):
                if partition.unsaved:
                    self._checkpoint(partition)

    def _look_around(self) -> None:
        self._cluster.serve_logs()
        self._transactions.serve_logs()
        self._assignment.update()
        active = self._assignment.active
        if self._annotations is not None:
            self._annotations.update()
            for partition in active.values():
                partition.offer(self._annotations.annotations)
        self._health.update({number: each.position for number, each in active.items()})
        self._metrics.questions.answer(
            {number: each.models.fleet for number, each in active.items() if not each.replaying}
        )
        if self._health.caught_up and self._assignment.restored:
            self._committer.nothing_pending()

    def _checkpoint_what_is_due(self) -> None:
        active = self._assignment.active
        for partition in list(active.values()):
            if partition.must_checkpoint:
                self._checkpoint(partition)
        # One in each turn, so that verdicts keep flowing between them.
        if due := next((each for each in active.values() if each.checkpoint_due), None):
            self._checkpoint(due)

    def _checkpoint(self, partition: Partition) -> None:
        with self._metrics.checkpoint_seconds.time():
            outcome = partition.begin_checkpoint()
            while not (stage := partition.next_stage()).is_last:
                send = partial(self._publisher.send_state, partition.number, stage.records)
                if not self._committer.commit("stages of checkpoints", [partition], send):
                    return

            def send_last() -> None:
                self._publisher.send_state(partition.number, stage.records)
                self._publisher.send(partition.number, outcome)

            if self._committer.commit("checkpoints", [partition], send_last):
                self._publisher.count(partition, outcome)

    def _process(self, fetched: list[Fetched]) -> None:
        started = time.perf_counter()
        outcomes = self._score(fetched)
        if any(event.kind == "silent" for each in outcomes.values() for event in each.events):
            # A key that has moved to a new partition is not silent.
            check = self._health.require_same_partitions
            self._watchdog.retrying("check the topics", check, self._stop)

        def send() -> None:
            for partition, outcome in outcomes.items():
                self._publisher.send(partition.number, outcome)

        if outcomes and self._committer.commit("transactions", list(outcomes), send):
            for partition, outcome in outcomes.items():
                self._publisher.count(partition, outcome)
            self._metrics.batch_seconds.observe(time.perf_counter() - started)

    def _score(self, fetched: list[Fetched]) -> dict[Partition, Outcome]:
        outcomes = {}
        for index, (partition, messages, end) in enumerate(fetched):
            try:
                with self._watchdog.waiting("finish a replay", _WORK_PATIENCE_SECONDS):
                    new = partition.replay(messages, end)
                if partition.must_checkpoint:
                    self._checkpoint(partition)
                if end > partition.position and partition.number in self._assignment.active:
                    with self._watchdog.waiting("finish a batch", _WORK_PATIENCE_SECONDS):
                        outcomes[partition] = partition.score(new, end)
            except Unavailable as error:
                # Waiting here would keep the worker from following its group, and from stopping.
                self._watchdog.begin(_DECODE, str(error))
                self._undecoded = partition
                for each in fetched[index:]:
                    self._assignment.read_again(each.partition)
                self._stop.wait(_DECODE_RETRY_SECONDS)
                break
            if partition is self._undecoded:
                self._undecoded = None
        if self._undecoded not in self._assignment.active.values():
            self._watchdog.end(_DECODE)
        return outcomes
