"""`streamdepth consume`: the Kafka service."""

import argparse

from streamdepth.config.loading import load_config
from streamdepth.errors import ConfigError
from streamdepth.service.signals import stop_on_signal


def run(arguments: argparse.Namespace) -> None:
    """Serve until SIGTERM or SIGINT. A second signal ends the process at once."""
    config = load_config(arguments.config)
    if config.kafka is None:
        raise ConfigError(
            f"{arguments.config}: found no [kafka] table, expected one with bootstrap_servers, "
            "input_topic and output_topic"
        )
    stop = stop_on_signal()

    from streamdepth.kafka.service import serve  # Slow to import, so only once the file is valid.

    serve(config, config.kafka, stop)
