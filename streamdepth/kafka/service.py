"""Starts a worker from a configuration."""

import gc
import logging
import threading
from contextlib import closing, suppress
from functools import partial

from confluent_kafka import KafkaException

from streamdepth.config.kafka import KafkaOptions
from streamdepth.config.loading import Config
from streamdepth.kafka.client_check import check_settings
from streamdepth.kafka.clients import Clients
from streamdepth.kafka.cluster import Cluster
from streamdepth.kafka.codec import codec_for
from streamdepth.kafka.model_spec import ModelSpec
from streamdepth.kafka.schedule import seconds_for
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
    monitor = spec.settings.build_monitor()
    if monitor.follows_time and options.incident_topic is None:
        logger.info("incidents show only in the metrics, as kafka.incident_topic is not set")
    for role in {"incident_topic", "annotation_topic"} & options.topics.keys():
        if not monitor.follows_time:
            logger.warning("kafka.%s: %s has no use for it", role, spec.settings.model_name)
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
            if options.checkpoint_seconds == "auto":
                ask = partial(cluster.settings, options.input_topic)
                seconds = seconds_for(watchdog.retrying("prepare the topics", ask, stop))
                options = options.model_copy(update={"checkpoint_seconds": seconds})
            # Before joining: a member that compiles holds up the whole group.
            spec.build_fleet().warm_up_kernels()
            gc.freeze()  # Or each batch has the collector walk through all of numba.
            if not stop.is_set():
                start = partial(start_partition, options, spec, codec)
                Worker(clients, cluster, partitions, start, metrics, watchdog, stop).run()
    except KafkaException as error:
        raise clients.failure(error) from None
    logger.info("stopped")
