"""Starts a worker from a configuration."""

import gc
import logging
import threading
from contextlib import closing, suppress
from functools import partial

from confluent_kafka import KafkaException

from streamdepth.config.kafka import KafkaOptions
from streamdepth.config.loading import Config
from streamdepth.errors import ConfigError
from streamdepth.kafka.client_check import check_settings
from streamdepth.kafka.clients import Clients
from streamdepth.kafka.cluster import Cluster
from streamdepth.kafka.codec import codec_for
from streamdepth.kafka.errors import DENIED, BrokerError, code_of
from streamdepth.kafka.model_spec import ModelSpec
from streamdepth.kafka.starting_point import start_partition
from streamdepth.kafka.topics import prepare_topics
from streamdepth.kafka.watchdog import Cancelled, Watchdog
from streamdepth.kafka.worker import Worker
from streamdepth.service.metrics import Metrics
from streamdepth.service.server import serving

logger = logging.getLogger(__name__)


def serve(config: Config, options: KafkaOptions, stop: threading.Event) -> None:
    """Run the service until `stop` is set."""
    check_settings(options)
    spec, codec = ModelSpec.of(config, options), codec_for(config)
    if spec.settings.is_series and options.incident_topic is None:
        logger.info("incidents show only in the metrics, as kafka.incident_topic is not set")
    elif options.incident_topic and not spec.settings.is_series:
        logger.warning("kafka.incident_topic: only SeriesMonitor has incidents, so it stays empty")
    metrics, clients = Metrics(), Clients(options)
    watchdog = Watchdog(metrics, clients.scrub)
    try:
        with (
            serving(metrics, config.metrics, f"Kafka topic {options.input_topic}"),
            watchdog.running(),
            closing(Cluster(clients)) as cluster,
            suppress(Cancelled),
        ):
            prepare = partial(prepare_topics, cluster, options)
            partitions = watchdog.retrying("prepare the topics", prepare, stop)
            # Before joining: a member that compiles holds up the whole group.
            spec.build_fleet().warm_up_kernels()
            gc.freeze()  # Or each batch has the collector walk through all of numba.
            if not stop.is_set():
                start = partial(start_partition, options, spec, codec)
                Worker(clients, cluster, partitions, start, metrics, watchdog, stop).run()
    except KafkaException as error:
        reason = f"Kafka at {options.bootstrap_servers}: {clients.scrub(error.args[0].str())}"
        if code_of(error) in DENIED:
            raise ConfigError(f"{reason.rstrip('.')}; grant this login the right") from None
        raise BrokerError(reason) from None
    logger.info("stopped")
