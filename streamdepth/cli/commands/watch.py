"""`streamdepth watch`: follows Prometheus or a pipe, as a service."""

import argparse
import fcntl
import gc
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from streamdepth.cli.commands.flags import configuration, files_read, path_of
from streamdepth.cli.files.inputs import open_input
from streamdepth.cli.files.targets import check_targets
from streamdepth.config.loading import Config
from streamdepth.errors import ConfigError, UsageError
from streamdepth.service.signals import stop_on_signal

logger = logging.getLogger(__name__)

_ONLY_FOR_PIPES = ("key", "time", "label", "pivot", "value", "interval", "encoding", "sheet")


def run(arguments: argparse.Namespace) -> None:
    """Serve until SIGTERM, SIGINT or the end of the pipe. A second signal kills."""
    config = configuration(arguments)
    if arguments.file is None:
        _require_queries(config, arguments)
    state, incidents = Path(arguments.state), arguments.incidents
    streams = {"--incidents": None if incidents == "-" else Path(incidents)} if incidents else {}
    with open_input(arguments.file, config) as source:
        check_targets(source, files_read(arguments), streams, {"--state": state})
    with _alone_with(state):
        _serve(config, arguments, state, streams, stop_on_signal())
    logger.info("stopped")


def _serve(
    config: Config,
    arguments: argparse.Namespace,
    state: Path,
    streams: dict[str, Path | None],
    stop: threading.Event,
) -> None:
    # These bring in numba and river, for which a mistyped flag should not have to wait.
    from streamdepth.cli.watching.incident_text import IncidentText
    from streamdepth.cli.watching.pipe import PipeFollower
    from streamdepth.prometheus.follower import Follower
    from streamdepth.run.choosing import ModelChoice
    from streamdepth.service.annotation_file import AnnotationFile
    from streamdepth.service.incident_file import IncidentFile
    from streamdepth.service.keeper import Keeper
    from streamdepth.service.metrics import Metrics
    from streamdepth.service.server import serving

    queried = None if arguments.file else config.prometheus
    choice = ModelChoice(config, state=state, keyed=True if queried else None, in_time=True)
    choice.require_learning()
    if not choice.reads_time:
        logger.warning("DepthMonitor has no incidents, so nobody will be paged; use [series]")
    metrics, text = Metrics(), IncidentText(streams.get("--incidents"))
    incidents = IncidentFile(streams["--incidents"], text.header) if streams else None
    path = path_of(arguments.annotations)
    annotations = AnnotationFile(path, config.input.day_first, metrics) if path else None
    keeper = Keeper(choice, state, metrics, incidents, text.encode, annotations)
    follower = (
        Follower(queried, config.input, keeper, stop)
        if queried
        else PipeFollower(config.input, keeper, stop)
    )
    title = f"Prometheus at {queried.url}" if queried else "Standard input"
    with serving(metrics, config.metrics, title):
        choice.model.warm_up_kernels()
        gc.freeze()  # Or each batch has the collector walk through all of numba.
        follower.run()


def _require_queries(config: Config, arguments: argparse.Namespace) -> None:
    if config.prometheus is None:
        raise ConfigError(
            "found nothing to watch, expected - for a pipe, or a --config with a [prometheus] "
            "table, such as node-exporter"
        )
    for flag in _ONLY_FOR_PIPES:
        if getattr(arguments, flag) is not None:
            raise UsageError(f"--{flag} is for a pipe; [prometheus] says how series become rows")


@contextmanager
def _alone_with(state: Path) -> Iterator[None]:
    """Two services with one state would each page for everything."""
    with state.with_name(f".{state.name}.lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(
                f"--state {state}: another watch is using it; stop that one, or give another name"
            ) from None
        yield
