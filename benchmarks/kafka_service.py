"""The Kafka service on a real broker, beside a loop that only consumes, decodes and produces.

Default options, 10 features, 4 partitions, warm models. The broker shares the
machine. Needs Linux, Java 17 and Maven.

    python benchmarks/kafka_service.py [series] [depth] [recovery]    # all three by default

`series` alone takes about two minutes.
"""

import json
import math
import re
import signal
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from itertools import cycle
from pathlib import Path

import msgspec
import numpy as np
import tomli_w
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

sys.path.insert(0, str(Path(__file__).parent.parent))

from streamdepth.batch import Batch
from streamdepth.config.loading import load_config
from streamdepth.kafka.assignment import LINGER_SECONDS
from streamdepth.kafka.checkpoint import CommitMetadata
from streamdepth.kafka.clients import Clients
from streamdepth.kafka.model_spec import ModelSpec
from streamdepth.kafka.models import Models
from tests.kafka.broker import Broker, wait_for
from tests.kafka.job import PROCESSES, Job
from tests.kafka.workload import PARTITIONS

RECORDS = 1_000_000  # One checkpoint interval of every partition.
REPLAYED = 100_000
RUNS = {  # model, keys, workers
    "series": [("SeriesMonitor", 1000, 1)],
    "depth": [("DepthMonitor", 10, 1), ("DepthMonitor", 1000, 1), ("DepthMonitor", 1000, 2)],
}
NAMES = [f"sensor_{number}" for number in range(10)]
RANDOM = np.random.default_rng(0)
ROWS = (RANDOM.normal(size=(100_003, 10)) @ RANDOM.normal(size=(10, 10))).round(4)
START, STEP_SECONDS, WARM_ROWS = 1_700_000_000, 60, 5000


class DefaultJob(Job):
    series = False

    def configure(self):
        kafka = {"bootstrap_servers": self.broker.servers, "group_id": self.group}
        kafka |= {"input_topic": self.input, "output_topic": self.output}
        path = self.folder / f"{self.group}-{len(self.workers)}.toml"
        tables = {"kafka": kafka, "metrics": {"port": 0}}
        if self.series:
            kafka["incident_topic"] = self.incident
        else:
            tables["monitor"] = {}
        path.write_text(tomli_w.dumps(tables))
        return path

    def feed_keys(self, keys, count):
        """Record n goes to partition n mod 4, and there to each of its keys in turn."""
        producer = Producer(self.broker.settings(**{"queue.buffering.max.messages": 0}))
        values = [msgspec.json.encode(dict(zip(NAMES, row, strict=True))) for row in ROWS.tolist()]
        turns = [cycle(key_names(keys, partition)) for partition in range(PARTITIONS)]
        for index in range(count):
            partition = index % PARTITIONS
            value, stamp = values[index % len(values)], START + STEP_SECONDS * (index // keys)
            producer.produce(
                self.input, value, next(turns[partition]), partition, timestamp=1000 * stamp
            )
        assert producer.flush(120) == 0

    def plant_models(self, keys, replayed=0):
        """Write a checkpoint in which each key is warm, and `replayed` records follow."""
        config = load_config(self.configure())
        spec, producer = ModelSpec.of(config, config.kafka), Producer(self.broker.settings())
        warm = Models(config.kafka, spec).fleet
        clock, in_utc = START + STEP_SECONDS * np.arange(-WARM_ROWS, 0.0), np.zeros(WARM_ROWS)
        rows = Batch(
            NAMES, ROWS[-WARM_ROWS:], ["warm"] * WARM_ROWS, clock=clock, utc_offsets=in_utc
        )
        assert warm.judge(rows).status[-1] == "ok"
        self.broker.create_topic(self.state, PARTITIONS, {"cleanup.policy": "compact"})
        for partition in range(PARTITIONS):
            models = Models(config.kafka, spec)
            for key in key_names(keys, partition):
                models.fleet[key] = warm["warm"]
            models.begin_checkpoint()
            records = models.next_stage(math.inf).records + models.finish_checkpoint(0, PARTITIONS)
            for key, value in records:
                producer.produce(self.state, value, key, partition)
            assert producer.flush(120) == 0
        offset = replayed // PARTITIONS
        self.reset_offsets(
            dict.fromkeys(range(PARTITIONS), offset), str(CommitMetadata(1, 0, offset))
        )

    def done(self):
        return sum(self.committed().values())


def key_names(keys, partition):
    return [f"device-{number}" for number in range(partition, keys, PARTITIONS)]


@contextmanager
def planted(broker, folder, keys, records, replayed=0, series=False):
    with closing(DefaultJob(broker, folder)) as job:
        job.series = series
        job.feed_keys(keys, records)
        job.plant_models(keys, replayed)
        yield job
    topics = [job.input, job.output, job.state]
    for future in broker.admin.delete_topics(topics).values():
        future.result()


def bare_loop(config):
    """The same clients, batches and transactions as the service, and no scoring."""
    options = load_config(config).kafka
    clients, decode = Clients(options), msgspec.json.Decoder().decode
    consumer, producer = clients.consumer(), clients.producer()
    producer.init_transactions()
    consumer.subscribe([options.input_topic])
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    while not stop.is_set():
        messages = consumer.consume(options.batch_size, LINGER_SECONDS)
        if messages := [message for message in messages if message.error() is None]:
            producer.begin_transaction()
            for message in messages:
                decode(value := message.value())
                producer.produce(options.output_topic, value, message.key(), message.partition())
            offsets = consumer.position(consumer.assignment())
            producer.send_offsets_to_transaction(offsets, consumer.consumer_group_metadata())
            producer.commit_transaction()
    consumer.close()


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / 100


def timed(job, processes, finished=lambda: True):
    """Records a second, and the processes' CPU microseconds a record, for the rest of the input."""
    before = wait_for(job.done, "the first commit")
    start, cpu = time.perf_counter(), sum(map(cpu_seconds, processes))
    wait_for(lambda: job.done() == RECORDS and finished(), "the last commit", seconds=600)
    count = RECORDS - before
    cpu = sum(map(cpu_seconds, processes)) - cpu
    return count / (time.perf_counter() - start), 1e6 * cpu / count


def bare_rate(job):
    process = PROCESSES.Process(target=bare_loop, args=(job.configure(),), daemon=True)
    job.reset_offsets(dict.fromkeys(range(PARTITIONS), 0))
    process.start()
    try:
        return timed(job, [process])
    finally:
        process.terminate()
        process.join()


def service_rate(job, count):
    workers = [job.start() for _ in range(count)]
    wait_for(lambda: len(job.members()) == count, "the workers to join")

    def total(metric):
        pages = "".join(worker.ready().get("/metrics")[1] for worker in workers)
        return sum(map(float, re.findall(rf"^streamdepth_{metric} (\S+)", pages, re.MULTILINE)))

    def checkpointed():
        return total("checkpoint_seconds_count") == PARTITIONS

    checkpointed()
    rate, cpu = timed(job, [each.process for each in workers], checkpointed)
    return rate, cpu, total("checkpoint_bytes_total"), total("checkpoint_seconds_sum")


def latency(job, keys, count=200, per_second=20):
    """Milliseconds from sending a record to reading its committed verdict."""
    job.start().ready()
    producer = Producer(job.broker.settings(**{"linger.ms": 0}))
    consumer = Consumer(job.broker.settings(**{"group.id": "timer", "fetch.wait.max.ms": 100}))
    consumer.assign([TopicPartition(job.output, 0, OFFSET_BEGINNING)])
    sent, delays, due = [], [], time.perf_counter()
    while len(delays) < count:
        if len(sent) < count and time.perf_counter() >= due:
            value = json.dumps(dict(zip(NAMES, ROWS[len(sent)].tolist(), strict=True)))
            sent.append(time.perf_counter())
            producer.produce(job.input, value, key_names(keys, 0)[0], 0)
            due += RANDOM.exponential(1 / per_second)
        if consumer.poll(0.001) is not None:
            delays.append(1000 * (time.perf_counter() - sent[len(delays)]))
    consumer.close()
    return np.percentile(delays[10:], [50, 99])


def recovery(job):
    """Seconds from assignment to readiness, and the worker's peak memory in MB."""
    worker = job.start()
    worker.logged("assigned partitions")
    start = time.perf_counter()
    worker.ready()
    seconds = time.perf_counter() - start
    status = Path(f"/proc/{worker.process.pid}/status").read_text()
    return seconds, int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1000


def compare_rates(broker, folder, runs):
    print(
        "| Run | Records a second | Share of the bare loop | CPU µs a record "
        "| State bytes a record | Seconds in checkpoints |\n|---|--:|--:|--:|--:|--:|"
    )
    with planted(broker, folder, 10, RECORDS) as job:
        job.broker.create_topic(job.output, PARTITIONS)
        for _ in range(2):  # The first run warms up the broker's own compiler.
            bare, cpu = bare_rate(job)
    print(f"| Bare loop | {bare:,.0f} | 100% | {cpu:.1f} | | |", flush=True)
    for model, keys, workers in runs:
        with planted(broker, folder, keys, RECORDS, series=model == "SeriesMonitor") as job:
            rate, cpu, state, seconds = service_rate(job, workers)
        name = f"{model}, {keys:,} keys, {workers} worker{'s' * (workers > 1)}"
        speed = f"{rate:,.0f} | {rate / bare:.0%} | {cpu:.1f}"
        print(f"| {name} | {speed} | {state / RECORDS:.0f} | {seconds:.1f} |", flush=True)


def measure_recovery(broker, folder):
    print("\n| Measure | Result |\n|---|--:|")
    with planted(broker, folder, 10, 0) as job:
        median, worst = latency(job, 10)
    print(f"| Latency at 20 records a second: p50, p99 | {median:.0f} ms, {worst:.0f} ms |")
    for keys in (1000, 10_000):
        with planted(broker, folder, keys, REPLAYED, REPLAYED) as job:
            seconds, memory = recovery(job)
        name = f"Load {keys:,} models and replay {REPLAYED:,} records: time, peak memory"
        print(f"| {name} | {seconds:.1f} s, {memory:,.0f} MB |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Broker(scratch, ["-Xmx1g"]) as running:
        parts = sys.argv[1:] or ["series", "depth", "recovery"]
        if runs := [run for part in parts for run in RUNS.get(part, ())]:
            compare_rates(running, Path(scratch), runs)
        if "recovery" in parts:
            measure_recovery(running, Path(scratch))
