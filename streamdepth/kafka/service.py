"""Starts a worker from a configuration."""

import gc
import logging
import threading

from confluent_kafka import KafkaException

from streamdepth.config.kafka import KafkaOptions
from streamdepth.config.loading import Config
from streamdepth.errors import ConfigError
from streamdepth.kafka.clients import DENIED, Clients, check_settings, scrub
from streamdepth.kafka.errors import BrokerError
from streamdepth.kafka.metrics import Metrics, serving
from streamdepth.kafka.recipe import Recipe
from streamdepth.kafka.topics import prepare_topics
from streamdepth.kafka.worker import Worker
from streamdepth.run.engine import compile_kernels

logger = logging.getLogger(__name__)


def serve(config: Config, options: KafkaOptions, stop: threading.Event) -> None:
    """Run the service until `stop` is set."""
    check_settings(options)
    recipe = Recipe.of(config)
    metrics = Metrics()
    clients = Clients(options)
    try:
        with serving(metrics, config.metrics):
            admin = clients.connect()
            layout = prepare_topics(admin, options)
            # Before joining: a member that compiles holds up the whole group.
            compile_kernels(recipe.build_monitor())
            gc.freeze()  # Or each batch has the collector walk through all of numba.
            if not stop.is_set():
                Worker(clients, admin, recipe, layout, metrics, stop).run()
    except KafkaException as error:
        reason = f"Kafka at {options.bootstrap_servers}: {scrub(error.args[0].str(), options)}"
        if error.args[0].code() in DENIED:
            raise ConfigError(f"{reason.rstrip('.')}; grant this login the right") from None
        raise BrokerError(reason) from None
    logger.info("stopped")
