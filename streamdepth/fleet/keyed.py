"""One monitor for each key."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from streamdepth.batch import Batch
from streamdepth.detector.monitor import DepthMonitor
from streamdepth.errors import ConfigError
from streamdepth.fleet.annotation_book import AnnotationBook
from streamdepth.fleet.groups import Groups, checked_groups, conform, template_for
from streamdepth.fleet.judging import FleetBatch
from streamdepth.fleet.notices import WaitingEvents
from streamdepth.fleet.present import compiled_count
from streamdepth.fleet.reading import FleetReader
from streamdepth.fleet.roster import Roster
from streamdepth.incidents.annotations import Annotation
from streamdepth.incidents.events import IncidentEvent, Reason
from streamdepth.monitor import features
from streamdepth.monitor.attendance import Presence
from streamdepth.monitor.features import Names
from streamdepth.monitor.protocol import Monitor
from streamdepth.monitor.stage import Stage, State
from streamdepth.monitor.times import read_time
from streamdepth.options import FleetOptions
from streamdepth.results import Verdict, Verdicts

_NOT_TIMED = "needs a SeriesMonitor, since a DepthMonitor knows no time"


class KeyedMonitor:
    """Keeps a monitor for each key, such as a pump or a host.

    Iterating gives the keys, the least recently seen first; `fleet[key]` is a key's monitor.

    Parameters
    ----------
    monitor
        The monitor whose options every key gets. None makes a default `DepthMonitor`.
    max_keys
        Past this many keys, one that is gone is forgotten, or else the least recently seen one.
    warm_start
        Whether each key starts from a copy of what `monitor`, or its group's, has learned.
    groups
        Monitors to take the place of `monitor`, by a pattern of keys such as "fan-*". The first
        match wins.

    Examples
    --------
    >>> from streamdepth import DepthMonitor, KeyedMonitor
    >>> fleet = KeyedMonitor(DepthMonitor(), max_keys=100)
    >>> fleet.observe_one("pump 1", {"flow": 3.2}).status
    'warming'
    """

    def __init__(
        self,
        monitor: Monitor | None = None,
        *,
        max_keys: int = 10_000,
        warm_start: bool = False,
        groups: Groups | None = None,
    ) -> None:
        self.monitor: Monitor = DepthMonitor() if monitor is None else monitor
        if not isinstance(self.monitor, Monitor):
            raise ConfigError(
                f"KeyedMonitor: monitor: found {type(monitor).__name__}, expected a DepthMonitor "
                "or a SeriesMonitor"
            )
        arguments = {"max_keys": max_keys, "warm_start": warm_start}
        options = FleetOptions.checked(arguments, "KeyedMonitor")
        self.warm_start, self.groups = options.warm_start, checked_groups(groups, self.monitor)
        # Asked first for each new key's monitor. It is not part of a snapshot.
        self.starter: Callable[[Hashable], Monitor | None] | None = None
        self._roster = Roster(options.max_keys, self.monitor.follows_time)
        self._reader, self._waiting = FleetReader(), WaitingEvents()

    def observe_one(self, key: Hashable, x: Mapping[Any, Any], t: Any = None) -> Verdict:
        """Judge a row by its key's monitor, then learn it. `t` is for a `SeriesMonitor`."""
        roster = self._roster
        names, values = self._reader.one(self, key, x)
        local, offset = read_time(t)
        monitor = None
        if not (roster.annotations.has_retirements and roster.turn_away(key, local, offset)):
            monitor = roster.admit(key, local, offset, features.is_blank(values), self._start)
        if roster.notices or roster.evicted:
            self._deliver_notices()
        verdict = Verdict("skipped") if monitor is None else monitor.observe_row(names, values, t)
        if not (verdict.events or self._waiting.events):
            return verdict
        own = (replace(event, key=key) for event in verdict.events)
        return replace(verdict, events=(*self.take_events(), *own))

    def observe_many(self, keys: Any, X: Any, t: Any = None, *, bands: bool = False) -> Verdicts:
        """`observe_one` for each row of a 2-D array or a data frame, with a key for each row."""
        return self.judge(self._reader.many(self, keys, X, t), bands=bands)

    def annotate(
        self, key: Hashable, kind: str, start: Any, end: Any = None, features: Any = None
    ) -> bool:
        """Say what is known about a period, for a key, a pattern with `*`, or with None for all.

        It also holds for keys that come later. False means that it has had no effect so far: it
        matches no key, or is too old to matter.
        """
        annotation = Annotation.of(kind, start, end, key, features)
        if not self._roster.timed:
            raise ConfigError(f"KeyedMonitor: an annotation {_NOT_TIMED}")
        return self.add_annotation(annotation) is None

    def forget(self, key: Hashable) -> None:
        """Drop a key's monitor, if it has one. Its incidents close among the next row's events."""
        self._roster.drop(key, "forgotten")
        self._deliver_notices()

    @property
    def open_incidents(self) -> tuple[IncidentEvent, ...]:
        """The opening events of the incidents that are open, of all keys."""
        return tuple(replace(event, key=key) for key in self for event in self[key].open_incidents)

    @property
    def max_keys(self) -> int:
        return self._roster.max_keys

    @max_keys.setter
    def max_keys(self, max_keys: int) -> None:
        self._roster.max_keys = max_keys
        self._roster.make_room(0)
        self._deliver_notices()

    def __len__(self) -> int:
        return len(self._roster.monitors)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._roster.monitors)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._roster.monitors

    def __getitem__(self, key: Hashable) -> Any:
        return self._roster.monitors[key]

    def __setitem__(self, key: Hashable, monitor: Monitor) -> None:
        self._roster.put(key, monitor)
        self._deliver_notices()

    # The rest is for the commands and the services.

    @property
    def features(self) -> Names:
        """The names of the features that any key has learned."""
        monitors = [self.monitor, *self._roster.monitors.values()]
        return features.in_order({name for monitor in monitors for name in monitor.features})

    @property
    def settings(self) -> dict[str, Any]:
        """The options of the keys that are in no group."""
        return self.monitor.settings

    @property
    def annotations(self) -> AnnotationBook:
        return self._roster.annotations

    @property
    def state_texts(self) -> dict[float, str]:
        """The text of each state's code, as far as it has been met since the start."""
        return dict(self._reader.texts)

    @property
    def room(self) -> int:
        """How many new keys fit without pushing out one that is still expected."""
        return self.max_keys - len(self) + len(self._roster.roll_call.spare)

    def presence(self, key: Hashable) -> Presence:
        return self[key].attendance.presence if self._roster.timed else "present"

    def template_for(self, key: Hashable) -> Monitor:
        return template_for(key, self.groups, self.monitor)

    def conform(self, key: Hashable, monitor: Monitor) -> bool:
        """Give a monitor the options of the key's group, if what it has learned allows that."""
        return conform(monitor, self.template_for(key))

    def regroup(self, groups: Groups | None, monitor: Monitor | None = None) -> None:
        """Go on with other groups, and perhaps another `monitor`.

        A key whose options change keeps what it has learned if `adjust` allows that, and is
        forgotten if not. Other keys are left alone.
        """
        if monitor is not None:
            checked_groups({"*": monitor}, self.monitor)
        before = {key: self.template_for(key).settings for key in self}
        self.groups = checked_groups(groups, self.monitor)
        self.monitor = self.monitor if monitor is None else monitor
        for key in [key for key in self if self.template_for(key).settings != before[key]]:
            self._roster.changed.add(key)
            if not self.conform(key, self[key]):
                self.forget(key)

    def add_annotation(self, annotation: Annotation) -> str | None:
        """Gives the reason, if it has had no effect so far."""
        if not self._roster.timed:
            return _NOT_TIMED
        if annotation not in self.annotations:
            self._roster.annotate(annotation)
            self._deliver_notices()
        return self.annotations.problem(annotation)

    def close_incidents(self, reason: Reason = "forgotten") -> None:
        """For a fleet that is about to be dropped."""
        for key in self:
            self._roster.close_incidents(key, reason)
        self._deliver_notices()

    def take_events(self) -> list[IncidentEvent]:
        """The events that would have come with the next row."""
        return self._waiting.take()

    def take_changed_keys(self) -> set[Hashable]:
        """The keys whose monitors have changed since the last call."""
        keys = self._roster.changed.copy()
        self._roster.changed.clear()
        return keys

    def fresh(self) -> "KeyedMonitor":
        """An untrained twin."""
        groups = {pattern: monitor.fresh() for pattern, monitor in self.groups.items()}
        return KeyedMonitor(self.monitor.fresh(), max_keys=self.max_keys, groups=groups)

    def warm_copy(self) -> "KeyedMonitor":
        """A copy of what every key has learned, with no open alarm and episodes from 1."""
        twin = KeyedMonitor(
            self.monitor.warm_copy(),
            max_keys=self.max_keys,
            warm_start=self.warm_start,
            groups={pattern: monitor.warm_copy() for pattern, monitor in self.groups.items()},
        )
        for key in self:
            twin[key] = self[key].warm_copy()
        twin.annotations.restore(self.annotations.state())
        return twin

    def warm_up_kernels(self) -> None:
        self.monitor.warm_up_kernels()
        if self._roster.timed:
            compiled_count()

    def learn_batch(self, batch: Batch) -> None:
        """Let each key learn its rows, which are known to be healthy."""
        batch = self._reader.take_states(self, batch)
        FleetBatch(self._roster, self._start, self.monitor, batch).learn()
        self._deliver_notices()

    def judge(self, batch: Batch, *, bands: bool = False) -> Verdicts:
        """Judge a batch key by key, as the row-by-row loop would."""
        batch = self._reader.take_states(self, batch)
        waiting = self.take_events() if len(batch.values) else []
        verdicts = FleetBatch(self._roster, self._start, self.monitor, batch).judge(bands, waiting)
        evicted, self._roster.evicted = self._roster.evicted, []
        return replace(verdicts, evicted=evicted)

    def state(self) -> State:
        """All but the options and the monitors."""
        return {name: stage.state() for name, stage in self._stages().items()}

    def restore(self, state: State) -> None:
        """Call this once the keys have their monitors."""
        for name, stage in self._stages().items():
            stage.restore(state[name])

    def _stages(self) -> dict[str, Stage]:
        roll_call = self._roster.roll_call
        return {"annotations": self.annotations, "roll_call": roll_call, "waiting": self._waiting}

    def _start(self, key: Hashable) -> Monitor:
        if self.starter is not None and (monitor := self.starter(key)) is not None:
            return monitor
        template = self.template_for(key)
        return template.warm_copy() if self.warm_start else template.fresh()

    def _deliver_notices(self) -> None:
        self._waiting.deliver(self._roster.notices)
        self._roster.evicted.clear()
