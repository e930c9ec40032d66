"""A producer, the service and a printer of incidents, on librdkafka's embedded cluster."""

import json
import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import closing
from datetime import datetime
from functools import partial

from confluent_kafka import OFFSET_BEGINNING, Message, Producer, TopicPartition

from streamdepth.config.kafka import KafkaOptions
from streamdepth.config.loading import Config
from streamdepth.kafka import pumps
from streamdepth.kafka.clients import Clients
from streamdepth.kafka.cluster import Cluster
from streamdepth.kafka.codec import codec_for
from streamdepth.kafka.deadlines import in_background
from streamdepth.kafka.model_spec import ModelSpec
from streamdepth.kafka.starting_point import start_partition
from streamdepth.kafka.watchdog import Watchdog
from streamdepth.kafka.worker import Worker
from streamdepth.service.metrics import Metrics

_PARTITIONS = 4  # The embedded cluster makes every topic so.
_STEPS_AT_ONCE = 60
_BUDGET_DAYS = 7  # for each pump, so the fleet may have about one false incident a day
_READINGS, _VERDICTS, _INCIDENTS = "readings", "verdicts", "incidents"


def run() -> None:
    """Stream simulated pumps through the service, and print each incident event as it comes."""
    producer = Producer({"test.mock.num.brokers": 1, "log_level": 3})
    (broker,) = producer.list_topics(timeout=10).brokers.values()
    options = KafkaOptions.checked(
        {
            "bootstrap_servers": f"{broker.host}:{broker.port}",
            "input_topic": _READINGS,
            "output_topic": _VERDICTS,
            "incident_topic": _INCIDENTS,
        },
        "demo",
    )
    for topic in options.topics.values():
        producer.list_topics(topic, timeout=10)  # Asking for a topic creates it.
    print(f"An embedded Kafka cluster is listening on {options.bootstrap_servers}.")
    print(f"{len(pumps.PUMPS)} simulated pumps write a day to the topic {_READINGS!r}.")
    print(f"Each is allowed one false incident in {_BUDGET_DAYS} days.")
    print(f"Planted faults, of {pumps.FAULT_STEPS} minutes each:")
    for fault in pumps.FAULTS:
        what = f"{fault.sensor} {fault.shift:+}" if fault.sensor else "sends nothing"
        print(f"  {pumps.time_of(fault.start):%H:%M}  {fault.pump}  {what}")
    print("Starting the service (a first run compiles its kernels)...", flush=True)
    clients, stop = Clients(options), threading.Event()
    service = in_background(_worker(clients, stop).run)
    try:
        _print_incidents(_output(producer, clients, service))
    finally:
        stop.set()
    service.result()


def _worker(clients: Clients, stop: threading.Event) -> Worker:
    config = Config.checked({"series": {"false_incident_every": f"{_BUDGET_DAYS}d"}}, "demo")
    options, metrics = clients.options, Metrics()
    spec = ModelSpec.of(config, options)
    spec.settings.build_monitor().warm_up_kernels()
    partitions = dict.fromkeys(options.topics.values(), _PARTITIONS)
    start = partial(start_partition, options, spec, codec_for(config))
    watchdog = Watchdog(metrics, clients.scrub)
    return Worker(clients, Cluster(clients), partitions, start, metrics, watchdog, stop)


def _output(producer: Producer, clients: Clients, service: Future[None]) -> Iterator[Message]:
    """Send an hour of readings, read until their verdicts are back, and so on."""
    with closing(clients.consumer()) as consumer:
        # One partition keeps the events in the order of time.
        consumer.assign([TopicPartition(t, 0, OFFSET_BEGINNING) for t in (_VERDICTS, _INCIDENTS)])
        awaited = 0
        for step, readings in enumerate(pumps.steps()):
            stamp = int(1000 * pumps.time_of(step).timestamp())
            for pump, reading in readings.items():
                producer.produce(_READINGS, json.dumps(reading), pump, 0, timestamp=stamp)
            awaited += len(readings)
            while awaited and (step + 1) % _STEPS_AT_ONCE == 0:
                if service.done():
                    service.result()
                message = consumer.poll(0.1)
                if message is not None and message.error() is None:
                    awaited -= message.topic() == _VERDICTS
                    yield message


def _print_incidents(messages: Iterator[Message]) -> None:
    print(f"Incidents, as they arrive on the topic {_INCIDENTS!r}:", flush=True)
    counts: Counter[str] = Counter()
    for message in messages:
        if message.topic() == _VERDICTS:
            counts["verdicts"] += 1
            continue
        event = json.loads(message.value() or b"")
        counts[event["event"]] += 1
        what = event.get("reason") or f"{event['kind']}, {event['severity']}: {event['summary']}"
        time = datetime.fromisoformat(event["time"])
        print(f"  {time:%H:%M}  {event['key']}  {event['event']}  {what}", flush=True)
    print(f"{counts['verdicts']:,} verdicts, {counts['opened']} incidents.")
    print("On a real cluster: streamdepth consume --config kafka")
