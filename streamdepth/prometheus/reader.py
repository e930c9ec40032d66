"""Reads the configured queries over any range of steps."""

from collections import Counter
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase

import numpy as np

from streamdepth.config.input import InputOptions
from streamdepth.config.prometheus import PrometheusOptions
from streamdepth.errors import ConfigError, LimitError
from streamdepth.prometheus import promql
from streamdepth.prometheus.client import Client, Result
from streamdepth.prometheus.errors import QueryFailed, TooMuch
from streamdepth.prometheus.naming import Key, Naming, key_of
from streamdepth.prometheus.series import Series, read_labels, read_matrix
from streamdepth.prometheus.stretch import Stretch

MAX_SERIES = 100_000
MAX_POINTS = 11_000  # of each series in one answer; Prometheus refuses more
_READINGS_AT_ONCE = 2_000_000
# Before version 3, a range holds both its ends, so a sample at a round time would count twice.
_PAST_THE_STEP_MS = 1
_HALVINGS_ON_ERROR = 5
_PROBES = 200
_KEYS_IN_A_QUERY = 50
_MOST_REMARKS = 20


class Reader:
    """`remarks` are sentences for the user. `lost` counts what gave no reading, by reason."""

    def __init__(
        self, options: PrometheusOptions, chosen: InputOptions, client: Client, naming: Naming
    ) -> None:
        self.remarks: list[str] = []
        self.lost: Counter[str] = Counter()
        self.history_steps = max(1, int(options.history / options.step))
        self._options, self._chosen, self._client, self._naming = options, chosen, client, naming
        self._step_ms = options.step_ms
        self._queries = {
            name: promql.fresh_only(query, self._step_ms) for name, query in options.queries.items()
        }
        self._series = 1  # how many to expect
        self._key_values: dict[Key, list[str]] = {}  # of the keys in the latest stretch

    def check(self, proven: Collection[str] = ()) -> None:
        """Try each query as it was written, so that an error points into the user's own text.

        A `proven` query has worked before, so its failure may pass, and must not stop the others.
        """
        self._series = 0
        for name, query in self._options.queries.items():
            try:
                result = self._client.instant(query)
            except QueryFailed as error:
                if name in proven:
                    continue
                raise ConfigError(f"prometheus.queries.{name}: {error}") from None
            if result.kind != "vector":
                raise ConfigError(
                    f"prometheus.queries.{name}: found a {result.kind}, expected an instant "
                    "vector: series that have one value at a time"
                )
            found = read_labels(result.content)
            self._series += len(found)
            if not found:
                self._remark(f"the query {name} has no series at present")
            for label in self._options.key:
                if any(label not in labels for labels in found):
                    self._remark(
                        f"the query {name} has series without the label {label} of "
                        "prometheus.key, which make a key of their own"
                    )
        if self._series > MAX_SERIES:
            raise LimitError(
                f"prometheus.queries: found {self._series:,} series, expected at most "
                f"{MAX_SERIES:,}; aggregate them, or share them among several services"
            )

    def newest_step(self) -> int:
        """The last step whose samples have had time to arrive."""
        return int((self._client.now() - self._options.delay_seconds) * 1000 // self._step_ms)

    def stretches(self, first: int, last: int) -> Iterator[Stretch]:
        """All of the range, in parts of bounded size."""
        while first <= last:
            end = self._end_of_part(first, last, self._series)
            named = self._read(self._queries, first, end)
            self._series = max(len(named), self._series * 9 // 10)
            self._key_values = {key: self._naming.key_values(one.labels) for key, _, one in named}
            yield Stretch(first, end, self._step_ms, named)
            first = end + 1

    def past_of(self, keys: Collection[Key], last: int) -> Iterator[Stretch]:
        """The history up to `last` of some keys of the latest stretch."""
        queries, wanted = self._queries, set(keys)
        probes, labels = self._options.queries, self._options.key
        if labels and len(wanted) <= _KEYS_IN_A_QUERY:
            values = [self._key_values[key] for key in wanted]
            queries = {name: promql.of_keys(one, labels, values) for name, one in queries.items()}
            probes = {name: promql.narrowed(one, labels, values) for name, one in probes.items()}
        first = self._first_seen(probes, wanted, last)
        while first <= last:
            end = self._end_of_part(first, last, self._series)
            yield Stretch(first, end, self._step_ms, self._read(queries, first, end, wanted))
            first = end + 1

    def _first_seen(self, probes: dict[str, str], keys: set[Key], last: int) -> int:
        """Most new keys have no past, which a coarse look shows at little cost to the server."""
        oldest, stride = last - self.history_steps + 1, self.history_steps // _PROBES + 1
        seen = last
        for name, query in probes.items():
            for series in self._fetch(name, query, oldest, last, stride):
                if key_of(self._naming.key_values(series.labels)) in keys:
                    seen = min(seen, int(series.steps[0]))
        return max(oldest, seen - stride)

    @staticmethod
    def _end_of_part(first: int, last: int, series: int) -> int:
        return min(last, first + min(MAX_POINTS - 1, _READINGS_AT_ONCE // max(series, 1)))

    def _read(
        self, queries: dict[str, str], first: int, last: int, keys: set[Key] | None = None
    ) -> list[tuple[Key, str, Series]]:
        answers = {name: self._fetch(name, query, first, last) for name, query in queries.items()}
        named = []
        for query, found in answers.items():
            for key, name, series in self._naming.name(query, found):
                if (keys is None or key in keys) and self._is_wanted(query, name):
                    if not (usable := np.isfinite(series.values)).all():
                        self.lost["not_a_number"] += int(np.count_nonzero(~usable))
                        series = Series(series.labels, series.steps[usable], series.values[usable])
                    named.append((key, name, series))
        return named

    def _is_wanted(self, *names: str) -> bool:
        def matches(patterns: list[str]) -> bool:
            return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)

        features = self._chosen.features
        return (features is None or matches(features)) and not matches(self._chosen.ignore)

    def _fetch(
        self, name: str, query: str, first: int, last: int, stride: int = 1, halvings: int = 0
    ) -> list[Series]:
        """A range that is too much for the server, or fails somewhere, is asked for in halves."""
        start_ms, end_ms = (step * self._step_ms + _PAST_THE_STEP_MS for step in (first, last))
        try:
            result = self._client.over_range(query, start_ms, end_ms, stride * self._step_ms)
        except TooMuch:
            if last - first < stride:
                raise
        except QueryFailed as error:
            halvings += 1
            if last - first < stride or halvings > _HALVINGS_ON_ERROR:
                self.lost["query_failed"] += (last - first + 1) * (stride == 1)
                self._remark(f"the query {name} failed at times, which are left out: {error}")
                return []
        else:
            return self._series_in(name, result, first, last)
        middle = (first + last) // 2
        return _joined(
            self._fetch(name, query, first, middle, stride, halvings),
            self._fetch(name, query, middle + 1, last, stride, halvings),
        )

    def _series_in(self, name: str, result: Result, first: int, last: int) -> list[Series]:
        for remark in result.remarks:
            self._remark(f"on the query {name}, Prometheus says: {remark}")
        found = []
        for labels, steps, values in read_matrix(result.content, self._step_ms):
            inside = (steps >= first) & (steps <= last)  # A caching proxy may widen the range.
            if inside.any():
                found.append(Series(labels, steps[inside], values[inside]))
        return found

    def _remark(self, sentence: str) -> None:
        if sentence not in self.remarks and len(self.remarks) < _MOST_REMARKS:
            self.remarks.append(sentence)


def _joined(earlier: list[Series], later: list[Series]) -> list[Series]:
    whole = {frozenset(series.labels.items()): series for series in earlier}
    for series in later:
        if before := whole.get(identity := frozenset(series.labels.items())):
            steps, values = np.r_[before.steps, series.steps], np.r_[before.values, series.values]
            series = Series(series.labels, steps, values)
        whole[identity] = series
    return list(whole.values())
