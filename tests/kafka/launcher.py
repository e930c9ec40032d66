"""Runs `streamdepth consume` in a process that can kill or freeze itself at a chosen step.

Workers are forked from a server that has imported this module, which saves seconds for each.
"""

import os
import signal
import sys
from dataclasses import dataclass

import confluent_kafka

import streamdepth.kafka.service  # noqa: F401
from streamdepth import DepthMonitor, cli
from streamdepth.kafka import clients
from streamdepth.kafka.processor import RecordProcessor

DepthMonitor().warm_up_kernels()


@dataclass
class Fault:
    """Send `signal` to the worker when it reaches `step` for the `nth` time."""

    step: str
    nth: int = 1
    signal: int = signal.SIGKILL

    def reach(self, step, producer=None):
        if step != self.step:
            return
        self.nth -= 1
        if self.nth == 0:
            if producer is not None:
                producer.flush()  # So that the broker holds what must not become visible.
            print(f"fault: {step}", file=sys.stderr, flush=True)
            os.kill(os.getpid(), self.signal)


def _inject(fault):
    class Producer(confluent_kafka.Producer):
        def begin_transaction(self):
            self.kind = None
            super().begin_transaction()

        def produce(self, topic, value, key, *rest, **more):
            super().produce(topic, value, key, *rest, **more)
            if topic.endswith("-out"):
                self.kind = "verdicts"
            elif topic.endswith("-incidents"):
                fault.reach("incidents produced", self)
            elif topic.endswith("-state") and b"/key/" in key:
                self.kind = "checkpoint"
                fault.reach("model produced", self)

        def send_offsets_to_transaction(self, *arguments):
            fault.reach(f"{self.kind} produced", self)
            super().send_offsets_to_transaction(*arguments)
            fault.reach(f"{self.kind} offsets sent", self)

        def commit_transaction(self, *arguments):
            super().commit_transaction(*arguments)
            fault.reach(f"{self.kind} committed")

    def learn(self, messages, learn=RecordProcessor.learn):
        learn(self, messages)
        fault.reach("replay")

    class Consumer(confluent_kafka.Consumer):
        def assign(self, places):
            super().assign(places)
            if places:
                fault.reach("restore")

    clients.Producer, clients.Consumer = Producer, Consumer
    RecordProcessor.learn = learn


def consume(config, log, fault, environment):
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), sys.stderr.fileno())
    os.environ.update(environment)
    if isinstance(fault, Fault):
        _inject(fault)
    elif fault is not None:
        fault()  # anything else that is to be set up in the worker's process
    sys.exit(cli.main(["consume", "--config", str(config)]))
