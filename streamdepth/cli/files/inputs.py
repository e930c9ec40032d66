"""What `score`, `fit` and `backtest` read: a file, a pipe, or the history in Prometheus."""

import io
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext

from streamdepth.batch import Batch
from streamdepth.config.loading import Config
from streamdepth.errors import UsageError
from streamdepth.input.source import Source, open_source


class PrometheusSource(Source):
    """Has no bytes to be read, since Prometheus gives rows."""

    def __init__(self, config: Config) -> None:
        from streamdepth.prometheus.history import History

        self._history = history = History(config)
        super().__init__(history.name, io.BufferedReader(io.BytesIO()))
        self.size = 1  # It has an end, like a file.
        self.notes = lambda: [
            *history.notes(),
            *(f"not judged: {count:,} {why}" for why, count in history.lost.items()),
        ]

    def batches(self) -> Iterator[Batch]:
        for rows in self._history.batches():
            self.share_read = self._history.share_read
            yield rows
            if self.stopped:
                return


def open_input(file: str | None, config: Config) -> AbstractContextManager[Source]:
    if file is not None:
        return open_source(file)
    if config.prometheus is None:
        raise UsageError(
            "found no FILE, expected a file, - for standard input, or a --config with a "
            "[prometheus] table"
        )
    return nullcontext(PrometheusSource(config))


def roles_of(source: Source, config: Config) -> list[str]:
    """Which of `key` and `time` the rows have, to be copied to their verdicts."""
    if config.prometheus is not None and isinstance(source, PrometheusSource):
        return ["key", "time"] if config.prometheus.key else ["time"]
    return [role for role in ("key", "time") if getattr(config.input, role) is not None]
