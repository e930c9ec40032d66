"""`streamdepth consume`: the Kafka service."""

import argparse
import logging
import signal
import threading
from types import FrameType

from streamdepth.config.loading import load_config
from streamdepth.errors import ConfigError


def run(arguments: argparse.Namespace) -> None:
    """Serve until SIGTERM or SIGINT. A second signal ends the process at once."""
    config = load_config(arguments.config)
    if config.kafka is None:
        raise ConfigError(
            f"{arguments.config}: found no [kafka] table, expected one with bootstrap_servers, "
            "input_topic and output_topic"
        )
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    logging.captureWarnings(True)
    stop = threading.Event()

    def ask_to_stop(number: int, frame: FrameType | None) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        stop.set()

    signal.signal(signal.SIGTERM, ask_to_stop)
    signal.signal(signal.SIGINT, ask_to_stop)

    from streamdepth.kafka.service import serve  # Slow to import, so only once the file is valid.

    serve(config, config.kafka, stop)
