"""One monitor for each key."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from streamdepth.batch import Batch
from streamdepth.detector.monitor import DepthMonitor
from streamdepth.errors import ConfigError, InputError
from streamdepth.fleet import silence
from streamdepth.incidents.events import IncidentEvent
from streamdepth.monitor import features
from streamdepth.monitor.features import Names
from streamdepth.monitor.protocol import Group, Judging, Monitor, wanted_rows
from streamdepth.monitor.reader import FeatureReader
from streamdepth.monitor.times import read_time
from streamdepth.options import FleetOptions
from streamdepth.results import Verdict, Verdicts

Evictions = dict[int, Hashable]  # by the position of the row that made a key go


class KeyedMonitor:
    """Keeps a monitor for each key, such as a pump or a host.

    Iterating gives the keys, the least recently seen first; `fleet[key]` is a key's monitor.

    Parameters
    ----------
    monitor
        The monitor whose options every key gets. None makes a default `DepthMonitor`.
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
        self, monitor: Monitor | None = None, *, max_keys: int = 10_000, warm_start: bool = False
    ) -> None:
        self.monitor: Monitor = DepthMonitor() if monitor is None else monitor
        if not isinstance(self.monitor, Monitor):
            raise ConfigError(
                f"KeyedMonitor: monitor: found {type(monitor).__name__}, expected a DepthMonitor "
                "or a SeriesMonitor"
            )
        arguments = {"max_keys": max_keys, "warm_start": warm_start}
        options = FleetOptions.checked(arguments, "KeyedMonitor")
        self.max_keys, self.warm_start = options.max_keys, options.warm_start
        # Asked first for each new key's monitor. It is not part of a snapshot.
        self.starter: Callable[[Hashable], Monitor | None] | None = None
        self._monitors: OrderedDict[Hashable, Monitor] = OrderedDict()
        self._reader = FeatureReader()  # one for all keys, so that a text field warns once
        self._hears_silence = "series" in self.monitor.settings
        self._silence: silence.Silence | None = None  # made from the monitors when needed

    def observe_one(self, key: Hashable, x: Mapping[Any, Any], t: Any = None) -> Verdict:
        """Judge a row by its key's monitor, then learn it. `t` is for a `SeriesMonitor`."""
        try:
            monitor = self._monitors.get(key)
        except TypeError:
            raise InputError(
                f"key: found {type(key).__name__}, expected a hashable value"
            ) from None
        if monitor is not None and monitor.features != self._reader.names:
            self._reader.follow(monitor.features)
        names, values = self._reader.one(x)
        evictions: Evictions = {}
        time = read_time(t)
        self._listen()
        if not features.is_blank(values):
            monitor = self._touch(key, evictions, 0)
        if monitor is None:
            return Verdict("skipped")
        notices = (
            self._silence.follow([(0, key, monitor, *time)], evictions) if self._silence else []
        )
        for notice in notices:
            notice.judge_into()
        verdict = monitor.observe_row(names, values, t)
        if not (verdict.events or notices):
            return verdict
        events = [replace(event, key=key) for event in verdict.events]
        return replace(verdict, events=(*events, *(notice.event for notice in notices)))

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
        for _, monitor, rows in self._group(batch, {}):
            clock = None if batch.clock is None else batch.clock[rows]
            offsets = None if batch.utc_offsets is None else batch.utc_offsets[rows]
            monitor.learn_batch(
                Batch(batch.names, batch.values[rows], clock=clock, utc_offsets=offsets)
            )

    def forget(self, key: Hashable) -> None:
        """Drop a key's monitor, if it has one."""
        if self._monitors.pop(key, None) is not None:
            self._silence = None

    def __len__(self) -> int:
        return len(self._monitors)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._monitors)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._monitors

    def __getitem__(self, key: Hashable) -> Any:
        return self._monitors[key]

    def __setitem__(self, key: Hashable, monitor: Monitor) -> None:
        self._keep(key, monitor, {}, 0)
        self._silence = None

    def _keep(self, key: Hashable, monitor: Monitor, evictions: Evictions, position: int) -> None:
        self._monitors[key] = monitor
        self._monitors.move_to_end(key)
        if len(self._monitors) > self.max_keys:
            evictions[position] = self._monitors.popitem(last=False)[0]

    def _touch(self, key: Hashable, evictions: Evictions, position: int) -> Monitor:
        """The key's monitor, which is now the most recently seen."""
        monitor = self._monitors.get(key)
        if monitor is None and self.starter is not None:
            monitor = self.starter(key)
        if monitor is None:
            monitor = self.monitor.warm_copy() if self.warm_start else self.monitor.fresh()
        self._keep(key, monitor, evictions, position)
        return monitor

    def judge(self, batch: Batch, *, bands: bool = False) -> Verdicts:
        """Judge a batch key by key, as the row-by-row loop would."""
        evictions: Evictions = {}
        self._listen()
        groups, notices = self._group(batch, evictions), []
        if self._silence and batch.clock is not None:
            rows = silence.arrivals(groups, batch.clock, batch.utc_offsets)
            if notices := self._silence.follow(rows, evictions):
                groups = silence.with_notices(groups, notices)
        elif evictions:
            self._silence = None
        job = Judging.by_groups(self.monitor, batch, groups, bands)
        for notice in notices:
            job.out.add_event_at(notice.position, notice.event)
        return replace(job.verdicts(), evicted=list(evictions.values()))

    def _listen(self) -> None:
        if self._hears_silence and self._silence is None:
            self._silence = silence.Silence(self._monitors)

    def _group(self, batch: Batch, evictions: Evictions) -> list[Group]:
        """Each monitor's rows. A blank row neither makes a key nor keeps it from eviction."""
        keys: Sequence[Hashable] = [None] * len(batch.values) if batch.keys is None else batch.keys
        wanted, filled = wanted_rows(self.monitor, batch), features.with_values(batch.values)
        positions = range(len(keys)) if wanted is None else wanted.tolist()
        blank = set() if filled is None else set(positions).difference(filled.tolist())
        by_key: dict[Hashable, list[int]] = defaultdict(list)
        for position in positions:
            by_key[keys[position]].append(position)
        newcomers = sum(key not in self._monitors for key in by_key)
        if not blank and len(self) + newcomers <= self.max_keys:
            by_last_row = sorted(by_key.items(), key=lambda item: item[1][-1])
            return [(key, self._touch(key, evictions, 0), rows) for key, rows in by_last_row]
        # A key may be evicted and come back within the batch, so follow the rows one by one.
        groups: dict[int, Group] = {}
        for position in positions:
            key = keys[position]
            monitor = (
                self._monitors.get(key)
                if position in blank
                else self._touch(key, evictions, position)
            )
            if monitor is not None:
                groups.setdefault(id(monitor), (key, monitor, []))[2].append(position)
        return list(groups.values())
