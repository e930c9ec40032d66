"""How a service logs, and how it is told to stop."""

import logging
import signal
import threading
from types import FrameType


def stop_on_signal() -> threading.Event:
    """Start the log, and give an event that SIGTERM or SIGINT sets. A second signal kills."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("streamdepth").setLevel(logging.INFO)
    logging.captureWarnings(True)
    stop = threading.Event()

    def ask_to_stop(number: int, frame: FrameType | None) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        stop.set()

    signal.signal(signal.SIGTERM, ask_to_stop)
    signal.signal(signal.SIGINT, ask_to_stop)
    return stop
