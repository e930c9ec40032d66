"""The history of the configured queries, as the input of `score`, `fit` and `backtest`."""

from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime

from streamdepth.batch import Batch
from streamdepth.config.loading import Config
from streamdepth.durations import duration_text
from streamdepth.errors import InputError
from streamdepth.prometheus.client import Client
from streamdepth.prometheus.naming import Naming
from streamdepth.prometheus.reader import Reader

_PHRASES = {
    "not_a_number": "NaN or infinite in Prometheus",
    "query_failed": "steps at which a query failed",
}


class History:
    """The last `prometheus.history` of rows, in the order of time."""

    def __init__(self, config: Config) -> None:
        assert config.prometheus is not None
        self._options = options = config.prometheus
        self._client = Client(options, None)
        self._reader = Reader(options, config.input, self._client, Naming(options.key))
        self.name = self._client.name
        self.share_read = 0.0

    @property
    def lost(self) -> dict[str, int]:
        """What gave no reading, by the reason in words."""
        return {_PHRASES[reason]: count for reason, count in self._reader.lost.items() if count}

    def notes(self) -> list[str]:
        return list(self._reader.remarks)

    def batches(self) -> Iterator[Batch]:
        reader, found = self._reader, False
        with closing(self._client):
            reader.check()
            last = reader.newest_step()
            for stretch in reader.stretches(last - reader.history_steps + 1, last):
                self.share_read = 1 - (last - stretch.last) / reader.history_steps
                for batch in stretch.batches():
                    found = True
                    yield _with_times(batch)
        if not found:
            raise InputError(
                f"{self.name}: found no readings in the last "
                f"{duration_text(self._options.history)}, expected some; "
                + "; ".join([*reader.remarks, "try the queries on Prometheus's own page"])
            )


def _with_times(batch: Batch) -> Batch:
    assert batch.clock is not None
    clock = batch.clock.tolist()
    texts = {second: datetime.fromtimestamp(second, UTC).isoformat() for second in set(clock)}
    batch.times = list(map(texts.__getitem__, clock))
    return batch
