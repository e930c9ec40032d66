"""Ways in which the client has been seen to misbehave. Each is set up in a worker's process."""

import itertools
import sys
import threading
from concurrent.futures import Future
from types import SimpleNamespace

import confluent_kafka
from confluent_kafka import OFFSET_INVALID, KafkaError, KafkaException
from confluent_kafka.admin import AdminClient

from streamdepth.kafka import clients, health, transactions, watchdog
from streamdepth.service import metrics


def hurry():
    """Shorten the service's patience, which the tests would otherwise sit out."""
    transactions.COORDINATOR_SECONDS = 6
    watchdog.STALLED_SECONDS, metrics.STALL_SECONDS = 1, 3
    health.CHECK_SECONDS = health.READ_PATIENCE_SECONDS = 1


def never_look_around():
    """The periodic check of the topics comes too late."""
    health.CHECK_SECONDS = 3600


def hang(method, when, stop_patience=transactions.STOP_PATIENCE_SECONDS):
    """A call of the producer never returns, the `when`-th time or every time from then on."""
    calls = itertools.count(1)

    def hanging(self, *arguments):
        if next(calls) in when:
            print("fault: hang", file=sys.stderr, flush=True)
            threading.Event().wait()
        getattr(confluent_kafka.Producer, method)(self, *arguments)

    hurry()
    transactions.STOP_PATIENCE_SECONDS = stop_patience
    clients.Producer = type("Producer", (confluent_kafka.Producer,), {method: hanging})


def deaf_reader():
    """Records are there, but the consumer brings none."""

    class Consumer(confluent_kafka.Consumer):
        def consume(self, count, seconds):
            super().consume(count, seconds)
            return []

    hurry()
    clients.Consumer = Consumer


def unsteady_admin():
    """The first answers are those of an election, a new topic and a dropped connection."""
    offsets = itertools.count()

    def answered(asked, result=None, code=None):
        future = Future()
        if code is None:
            future.set_result(result)
        else:
            future.set_exception(KafkaException(KafkaError(code)))
        return dict.fromkeys(asked, future)

    class Admin(AdminClient):
        unknown = 2

        def list_offsets(self, asked, **options):
            turn = next(offsets)
            if turn < 4:
                return answered(asked, code=KafkaError._NOENT)
            if turn < 24 and turn % 3 == 0:
                return answered(asked, SimpleNamespace(offset=OFFSET_INVALID))
            return super().list_offsets(asked, **options)

        def describe_configs(self, asked, **options):
            Admin.unknown -= 1
            if Admin.unknown >= 0:
                return answered(asked, code=KafkaError.UNKNOWN_TOPIC_OR_PART)
            return super().describe_configs(asked, **options)

    clients.AdminClient = Admin
