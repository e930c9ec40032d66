"""Sends an annotation to a service, and waits for its answer."""

import time
from contextlib import closing

from confluent_kafka import KafkaError, KafkaException, Message, Producer, TopicPartition

from streamdepth.config.kafka import KafkaOptions
from streamdepth.incidents.annotations import Annotation
from streamdepth.kafka.annotations import records
from streamdepth.kafka.client_check import check_settings
from streamdepth.kafka.clients import Clients
from streamdepth.kafka.cluster import Cluster
from streamdepth.kafka.errors import BrokerError, Unavailable
from streamdepth.kafka.topics import prepare_annotation_topic

ANSWER_SECONDS = 10  # after the last receipt
_SEND_SECONDS = 30
# The client asks after its group although it reads without one.
_HARMLESS = (KafkaError._PARTITION_EOF, KafkaError.GROUP_AUTHORIZATION_FAILED)


def send(options: KafkaOptions, topic: str, annotation: Annotation) -> records.Result | None:
    """What the service made of the annotation, or None if some partition has not answered."""
    check_settings(options)
    clients = Clients(options)
    try:
        with closing(Cluster(clients)) as cluster:
            prepare_annotation_topic(cluster, topic, options.replication_factor)
        sent = _produce(clients, topic, records.encode(annotation))
    except KafkaException as error:
        raise clients.failure(error) from None
    except Unavailable as error:
        raise BrokerError(f"Kafka at {options.bootstrap_servers}: {error}; try again") from None
    return _answer(clients, topic, sent)


def _produce(clients: Clients, topic: str, value: bytes) -> Message:
    producer: Producer = clients.plain_producer()
    delivered: list[Message] = []
    producer.produce(topic, value, None, 0, on_delivery=lambda _, sent: delivered.append(sent))
    if producer.flush(_SEND_SECONDS):
        raise Unavailable(f"no broker took the annotation within {_SEND_SECONDS} s")
    if (error := delivered[0].error()) is not None:
        raise KafkaException(error)
    return delivered[0]


def _answer(clients: Clients, topic: str, sent: Message) -> records.Result | None:
    tally, identity = records.Tally(clients.options.group_id), records.identity(sent)
    with closing(clients.consumer()) as consumer:
        consumer.assign([TopicPartition(topic, 0, sent.offset() or 0)])
        deadline = time.monotonic() + ANSWER_SECONDS
        while time.monotonic() < deadline:
            if (message := consumer.poll(0.1)) is None:
                continue
            if (error := message.error()) is not None:
                if error.code() not in _HARMLESS:
                    return None  # as for a login that may only write
            elif message.key() == records.RECEIPT_KEY:
                deadline = time.monotonic() + ANSWER_SECONDS
                if (answered := tally.add(message)) and answered[0] == identity:
                    return answered[1]
    return None
