"""A producer, the service and a printer of alerts, on librdkafka's embedded cluster."""

import json
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Producer, TopicPartition

from streamdepth.config.kafka import KafkaOptions
from streamdepth.config.loading import Config
from streamdepth.kafka import pumps
from streamdepth.kafka.clients import Clients
from streamdepth.kafka.cluster import Cluster
from streamdepth.kafka.codec import Codec
from streamdepth.kafka.metrics import Metrics
from streamdepth.kafka.model_spec import ModelSpec
from streamdepth.kafka.starting_point import start_partition
from streamdepth.kafka.watchdog import Watchdog
from streamdepth.kafka.worker import Worker
from streamdepth.run.engine import compile_kernels

_PARTITIONS = 4  # The embedded cluster makes every topic so.
_STEPS_AT_ONCE = 50
_SETTINGS = {"input": {"time": "step"}, "monitor": {"confirm": (3, 3)}}


def run() -> None:
    """Stream simulated pumps through the service, and print each episode as it begins."""
    producer = Producer({"test.mock.num.brokers": 1, "log_level": 3})
    (broker,) = producer.list_topics(timeout=10).brokers.values()
    options = KafkaOptions.checked(
        {
            "bootstrap_servers": f"{broker.host}:{broker.port}",
            "input_topic": "readings",
            "output_topic": "verdicts",
        },
        "demo",
    )
    for topic in options.topics.values():
        producer.list_topics(topic, timeout=10)  # Asking for a topic creates it.
    print(f"An embedded Kafka cluster is listening on {options.bootstrap_servers}.")
    print(f"{len(pumps.PUMPS)} simulated pumps write to the topic 'readings'. Planted faults:")
    for fault in pumps.FAULTS:
        print(f"  step {fault.start}  {fault.pump}  {fault.sensor} {fault.shift:+}")
    print("Starting the service (a first run compiles its kernels)...", flush=True)
    spec = ModelSpec.of(Config.checked(_SETTINGS, "demo"), options)
    compile_kernels(spec.settings.build_monitor())

    clients, stop = Clients(options), threading.Event()
    partitions, metrics = dict.fromkeys(options.topics.values(), _PARTITIONS), Metrics()
    start, watchdog = (
        partial(start_partition, options, spec, Codec()),
        Watchdog(metrics, clients.scrub),
    )
    worker = Worker(clients, Cluster(clients), partitions, start, metrics, watchdog, stop)
    with ThreadPoolExecutor(1) as thread:
        service = thread.submit(worker.run)
        try:
            _print_alerts(_verdicts(producer, clients, service))
        finally:
            stop.set()
        service.result()


def _verdicts(
    producer: Producer, clients: Clients, service: Future[None]
) -> Iterator[dict[str, Any]]:
    """Send a few steps, read their verdicts back, and so on."""
    options, steps = clients.options, pumps.steps()
    with closing(clients.consumer()) as consumer:
        consumer.assign(
            [TopicPartition(options.output_topic, n, OFFSET_BEGINNING) for n in range(_PARTITIONS)]
        )
        for _ in range(pumps.CYCLE_STEPS // _STEPS_AT_ONCE):
            readings = [pair for step in islice(steps, _STEPS_AT_ONCE) for pair in step]
            for pump, reading in readings:
                producer.produce(options.input_topic, json.dumps(reading), pump)
            awaited = len(readings)
            while awaited:
                if service.done():
                    service.result()
                message = consumer.poll(0.1)
                if message is not None and message.error() is None:
                    awaited -= 1
                    yield json.loads(message.value() or b"")


def _print_alerts(verdicts: Iterator[dict[str, Any]]) -> None:
    print("Alerts, as they arrive on the topic 'verdicts':", flush=True)
    episodes, total = set(), 0
    for verdict in verdicts:
        total += 1
        if verdict["anomaly"] and (episode := (verdict["key"], verdict["episode"])) not in episodes:
            episodes.add(episode)
            sensor, share = next(iter(verdict["contributions"].items()))
            print(
                f"  step {verdict['time']:<4}  {verdict['key']}  {sensor} ({share:.0%} of the "
                f"cause), depth {verdict['depth']:.3f}",
                flush=True,
            )
    print(f"{total:,} verdicts, {len(episodes)} episodes of alerts.")
    print("On a real cluster: streamdepth consume --config configs/kafka.toml")
