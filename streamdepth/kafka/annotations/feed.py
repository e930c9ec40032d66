"""A worker's view of the annotation topic. Every worker reads all of it."""

import logging
import threading

from confluent_kafka import OFFSET_BEGINNING, KafkaError, KafkaException, Message, TopicPartition

from streamdepth.errors import InputError
from streamdepth.incidents.annotations import Annotation
from streamdepth.kafka.annotations import records
from streamdepth.kafka.clients import Clients
from streamdepth.kafka.deadlines import in_background
from streamdepth.kafka.errors import is_permanent, reason_of
from streamdepth.kafka.reading import WholeReader
from streamdepth.service.metrics import Metrics

logger = logging.getLogger(__name__)

READ = "read the annotations"
_MOST_AT_ONCE = 1000


class AnnotationFeed:
    """`annotations` only grows. It has each record's annotation, or why that cannot be read."""

    def __init__(self, clients: Clients, topic: str, partitions: int, metrics: Metrics) -> None:
        self.annotations: dict[str, Annotation | InputError] = {}
        self._topic, self._partitions = topic, partitions
        self._metrics = metrics
        self._tally = records.Tally(clients.options.group_id)
        self._consumer = clients.consumer()

    def catch_up(self, reader: WholeReader, cancelled: threading.Event) -> None:
        """Read what is there, so that no record is judged without an annotation sent before."""
        places = []
        for number in range(self._partitions):
            offset = OFFSET_BEGINNING
            for message in reader.read(self._consumer, self._topic, number, READ, cancelled):
                self._take(message)  # What was answered before this start has been reported.
                offset = (message.offset() or 0) + 1
            places.append(TopicPartition(self._topic, number, offset))
        self._consumer.assign(places)

    def update(self) -> None:
        """Take what has come, and report the annotations that every partition has now answered."""
        for message in self._consumer.consume(_MOST_AT_ONCE, 0):
            if (error := message.error()) is not None:
                self._examine(error)
            elif answered := self._take(message):
                self._report(*answered)

    def close(self) -> None:
        in_background(self._consumer.close)

    def _take(self, message: Message) -> tuple[str, records.Result] | None:
        if message.key() == records.RECEIPT_KEY:
            return self._tally.add(message)
        self.annotations[records.identity(message)] = records.read(message.value())
        return None

    def _report(self, identity: str, result: records.Result) -> None:
        if identity not in self.annotations:
            return
        self._metrics.annotations.labels(result).inc()
        number, offset, _ = identity.split("/")
        logger.log(
            logging.INFO if result == "applied" else logging.WARNING,
            "%s[%s] offset %s: %s",
            *(self._topic, number, offset, records.describe(self.annotations[identity], result)),
        )

    def _examine(self, error: KafkaError) -> None:
        if is_permanent(failure := KafkaException(error)):
            raise failure
        if error.code() == KafkaError._AUTO_OFFSET_RESET:
            numbers = range(self._partitions)
            self._consumer.assign(
                [TopicPartition(self._topic, number, OFFSET_BEGINNING) for number in numbers]
            )
        elif error.code() != KafkaError._PARTITION_EOF:
            logger.warning("reading %s: %s", self._topic, reason_of(failure))
