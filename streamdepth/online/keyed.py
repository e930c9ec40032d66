"""One monitor for each key."""

from collections import OrderedDict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from streamdepth.batch import Batch
from streamdepth.errors import ConfigError, InputError
from streamdepth.incidents import IncidentEvent
from streamdepth.online import features
from streamdepth.online.features import FeatureReader, Names
from streamdepth.online.monitor import DepthMonitor
from streamdepth.online.sheet import Sheet
from streamdepth.options import FleetOptions
from streamdepth.results import Verdict, Verdicts


class KeyedMonitor:
    """Keeps a fresh clone of a monitor for each key, such as a pump or a host.

    Iterating gives the keys, the least recently seen first; `fleet[key]` is a key's monitor.

    Parameters
    ----------
    monitor
        The monitor whose options every key gets. None makes a default one.
    max_keys
        Past this many keys, the least recently seen one is forgotten.
    warm_start
        Whether each key starts from a copy of what `monitor` has learned.

    Examples
    --------
    >>> from streamdepth import DepthMonitor, KeyedMonitor
    >>> fleet = KeyedMonitor(DepthMonitor(), max_keys=100)
    >>> fleet.observe_one("pump 1", {"flow": 3.2}).status
    'warming'
    """

    def __init__(
        self,
        monitor: DepthMonitor | None = None,
        *,
        max_keys: int = 10_000,
        warm_start: bool = False,
    ) -> None:
        self.warm_start = warm_start
        self.monitor = DepthMonitor() if monitor is None else monitor
        if not isinstance(self.monitor, DepthMonitor):
            found = type(monitor).__name__
            raise ConfigError(f"KeyedMonitor: monitor: found {found}, expected a DepthMonitor")
        self.max_keys = FleetOptions.checked({"max_keys": max_keys}, "KeyedMonitor").max_keys
        self._monitors: OrderedDict[Hashable, DepthMonitor] = OrderedDict()
        self._reader = FeatureReader()  # one for all keys, so that a text field warns once

    def observe_one(self, key: Hashable, x: Mapping[Any, Any]) -> Verdict:
        """Judge a row by its key's monitor, then learn it."""
        try:
            known = self._monitors.get(key)
        except TypeError:
            raise InputError(
                f"key: found {type(key).__name__}, expected a hashable value"
            ) from None
        if known is not None:
            names = known.anomaly_detector._reference.names
            if names != self._reader.names:
                self._reader = self._reader.widened(names)
        names, values = self._reader.one(x)
        if features.is_blank(values):
            return Verdict("skipped")
        return self._touch(key, [])._observe_row(names, values)

    @property
    def features(self) -> Names:
        """The names of the features that any key has learned."""
        monitors = [self.monitor, *self._monitors.values()]
        return features.in_order({name for monitor in monitors for name in monitor.features})

    @property
    def settings(self) -> dict[str, Any]:
        """The options of every key's monitor."""
        return self.monitor.settings

    @property
    def open_incidents(self) -> tuple[IncidentEvent, ...]:
        """The opening events of the incidents that are open, of all keys."""
        return tuple(
            replace(event, key=key)
            for key, monitor in self._monitors.items()
            for event in monitor.open_incidents
        )

    def fresh(self) -> "KeyedMonitor":
        """An untrained twin."""
        return KeyedMonitor(self.monitor.fresh(), max_keys=self.max_keys)

    def warm_copy(self) -> "KeyedMonitor":
        """A copy of what every key has learned, with no open alarm and episodes from 1."""
        twin = KeyedMonitor(
            self.monitor.warm_copy(), max_keys=self.max_keys, warm_start=self.warm_start
        )
        for key, monitor in self._monitors.items():
            twin[key] = monitor.warm_copy()
        return twin

    def learn_batch(self, batch: Batch) -> None:
        """Let each key learn its rows, which are known to be healthy."""
        keys = [None] * len(batch.values) if batch.keys is None else batch.keys
        filled = np.flatnonzero(~np.isnan(batch.values).all(axis=1)).tolist()
        for monitor, rows in self._group(keys, filled, []):
            monitor.learn_batch(Batch(batch.names, batch.values[rows]))

    def forget(self, key: Hashable) -> None:
        """Drop a key's monitor, if it has one."""
        self._monitors.pop(key, None)

    def __len__(self) -> int:
        return len(self._monitors)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._monitors)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._monitors

    def __getitem__(self, key: Hashable) -> DepthMonitor:
        return self._monitors[key]

    def __setitem__(self, key: Hashable, monitor: DepthMonitor) -> None:
        self._keep(key, monitor, [])

    def _keep(self, key: Hashable, monitor: DepthMonitor, evicted: list[Hashable]) -> None:
        self._monitors[key] = monitor
        self._monitors.move_to_end(key)
        while len(self._monitors) > self.max_keys:
            evicted.append(self._monitors.popitem(last=False)[0])

    def _touch(self, key: Hashable, evicted: list[Hashable]) -> DepthMonitor:
        monitor = self._monitors.get(key) or (
            self.monitor.warm_copy() if self.warm_start else self.monitor.fresh()
        )
        self._keep(key, monitor, evicted)
        return monitor

    def judge(self, batch: Batch, *, ranges: bool = False) -> Verdicts:
        """Judge a batch key by key, as the row-by-row loop would."""
        names, values = features.in_model_order(batch)
        keys = [None] * len(values) if batch.keys is None else batch.keys
        filled = features.with_values(values)
        positions: Sequence[int] = range(len(values)) if filled is None else filled.tolist()
        evicted: list[Hashable] = []
        groups = self._group(keys, positions, evicted)
        order = np.array([position for _, rows in groups for position in rows], dtype=np.intp)
        sheet = Sheet(len(values), order, explain=True, lenient=True)
        values, start = values[order], 0
        groups.reverse()
        while groups:  # Popping lets an evicted monitor go as soon as its rows are done.
            monitor, rows = groups.pop()
            monitor._observe(names, values[start : start + len(rows)], sheet, start)
            start += len(rows)
        return replace(sheet.verdicts(self.monitor._scale), evicted=evicted)

    def _group(
        self, keys: Sequence[Hashable], positions: Sequence[int], evicted: list[Hashable]
    ) -> list[tuple[DepthMonitor, list[int]]]:
        by_key: dict[Hashable, list[int]] = {}
        for position in positions:
            by_key.setdefault(keys[position], []).append(position)
        if len(self) + sum(key not in self._monitors for key in by_key) <= self.max_keys:
            by_last_row = sorted(by_key.items(), key=lambda item: item[1][-1])
            return [(self._touch(key, evicted), rows) for key, rows in by_last_row]
        # A key may be evicted and come back within the batch, so follow the rows one by one.
        by_monitor: dict[DepthMonitor, list[int]] = {}
        for position in positions:
            by_monitor.setdefault(self._touch(keys[position], evicted), []).append(position)
        return list(by_monitor.items())
