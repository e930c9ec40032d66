"""Which model a run uses and with which options, and whether stored models agree with that."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, Self

import msgspec
from msgspec.structs import replace

from streamdepth.config.input import InputOptions
from streamdepth.config.loading import Config
from streamdepth.detector.monitor import build_monitor
from streamdepth.errors import ConfigError
from streamdepth.fleet.groups import conform
from streamdepth.fleet.keyed import KeyedMonitor, Monitor
from streamdepth.incidents.annotations import key_matches
from streamdepth.input.names import quoted
from streamdepth.options import DEFAULT_RATE, DetectorOptions, MonitorOptions, Table
from streamdepth.series.monitor import SeriesMonitor
from streamdepth.series.options import ADJUSTABLE, SeriesOptions

if TYPE_CHECKING:
    from streamdepth.run.fitted import FittedModel

_TABLES: dict[str, type[Table]] = {
    "detector": DetectorOptions,
    "monitor": MonitorOptions,
    "series": SeriesOptions,
    "input": InputOptions,
}
_ADJUSTABLE = {f"series.{name}" for name in ADJUSTABLE}


class Settings(msgspec.Struct, frozen=True, omit_defaults=True):
    """Each option's value, as plain data. Kafka's checkpoints store this, so fields only grow.

    `stated` lists the options that the user set, and `named` is whether they chose the model.
    `groups` has each pattern of keys, with the options in which those differ from `series`.
    """

    input: dict[str, Any]
    stated: list[str]
    detector: dict[str, Any] | None = None
    monitor: dict[str, Any] | None = None
    series: dict[str, Any] | None = None
    named: bool = False
    groups: list[tuple[str, dict[str, Any]]] = []

    @classmethod
    def of(
        cls, config: Config, fitted: "FittedModel | None" = None, *, in_time: bool = True
    ) -> Self:
        """What a configuration asks for.

        Where neither it nor `fitted` names a model, rows that follow each other `in_time` get
        `SeriesMonitor`, and others `DepthMonitor`. Rows with a clock, as all of a topic, do.
        """
        tables: dict[str, Table] = {"detector": config.detector, "monitor": config.monitor}
        if config.model == "series" or (in_time and config.model is None):
            tables = {"series": config.series or SeriesOptions()}
        tables["input"] = config.input
        stated = [f"{table}.{name}" for table in tables for name in tables[table].model_fields_set]
        groups = [
            (pattern, options.model_dump(mode="json", exclude_unset=True))
            for pattern, options in (config.groups or {}).items()
        ]
        named = config.model is not None
        wanted = cls(stated=sorted(stated), named=named, groups=groups, **_plain(tables))
        if fitted is None:
            return wanted
        if config.groups is None:
            wanted = replace(wanted, groups=groups_of(fitted.model))
        return replace(wanted.taking_over(fitted.model, fitted.name), named=True)

    @property
    def is_series(self) -> bool:
        return self.series is not None

    @property
    def model_name(self) -> str:
        return "SeriesMonitor" if self.is_series else "DepthMonitor"

    @property
    def learns(self) -> bool:
        return bool((self.series or {}).get("learning", True))

    @property
    def tables(self) -> dict[str, dict[str, Any]]:
        """The model's options, by the name of their table."""
        names = ("series",) if self.is_series else ("detector", "monitor")
        return {name: getattr(self, name) for name in names}

    @property
    def group_tables(self) -> dict[str, Table]:
        """The options that each group states itself, by the name of its table."""
        return {f"groups.{quoted(name)}": SeriesOptions(**own) for name, own in self.groups}

    def input_options(self) -> InputOptions:
        """How records become features."""
        return InputOptions(**self.input)

    @property
    def context(self) -> list[str]:
        """The features that are context for any key. A reader must keep their text."""
        return self.features_in("context")

    def features_in(self, option: str) -> list[str]:
        """The names and patterns that an option lists, for any key."""
        tables = [self.series or {}, *(options for _, options in self.groups)]
        return list(dict.fromkeys(name for table in tables for name in table.get(option) or ()))

    def group_of(self, key: Hashable) -> str | None:
        """The first pattern that matches the key."""
        patterns = () if key is None else (pattern for pattern, _ in self.groups)
        return next((one for one in patterns if key_matches(one, key)), None)

    def build_monitor(self, key: Hashable = None) -> Monitor:
        """A monitor that has seen nothing, with the options of the key's group."""
        return self._template(self.group_of(key), None)

    def build_fleet(self, max_keys: int, fitted: "FittedModel | None" = None) -> KeyedMonitor:
        """A monitor with no keys yet. Each starts from `fitted`, if that has a model for it."""
        single = fitted.single if fitted else None
        template = self._template(None, single)
        fleet = KeyedMonitor(template, max_keys=max_keys, warm_start=single is not None)
        self.govern(fleet, fitted)
        return fleet

    def conflicts(self, stored: "Settings") -> list[str]:
        """The changes that the stored models cannot take. A default that moved is no change."""
        if self.named and self.is_series != stored.is_series:
            return [f"the model was {stored.model_name} and is now {self.model_name}"]
        return [
            f"{name} was {_shown(before)} and is now {_shown(now)}"
            for name, (before, now) in self._changes(stored).items()
            if name not in _ADJUSTABLE
        ]

    def continuing(self, stored: "Settings") -> "Settings":
        """The stored settings, with the groups and the adjustable options as wanted now."""
        changes = self._changes(stored)
        changed = _ADJUSTABLE & changes.keys()
        if stored.series is None or not (changed or self.groups != stored.groups):
            return stored
        series = stored.series | {name.partition(".")[2]: changes[name][1] for name in changed}
        stated = (set(stored.stated) - _ADJUSTABLE) | (set(self.stated) & _ADJUSTABLE)
        return replace(stored, series=series, stated=sorted(stated), groups=self.groups)

    def taking_over(self, model: Monitor | KeyedMonitor, name: str) -> Self:
        """The settings with which a saved model goes on. It brings all that is not stated."""
        stored = type(self)(input=self.input, stated=[], **_plain(model.settings))
        if conflicts := self.conflicts(stored):
            raise ConfigError(
                f"the configuration disagrees with {name} ({'; '.join(conflicts)}); "
                "change it back, or start with a new model"
            )
        return replace(self.continuing(stored), stated=self.stated)  # type: ignore[return-value]

    def suits(self, monitor: Monitor, key: Hashable = None) -> bool:
        """Whether what the monitor has learned holds under the options of the key's group."""
        return self._differences(monitor, self.group_of(key)).keys() <= set(ADJUSTABLE)

    def outdated(self, fleet: KeyedMonitor) -> list[Hashable]:
        """The keys that must be learned afresh under the options of their group."""
        return [key for key in fleet if not self.suits(fleet[key], key)]

    def adjust(self, monitor: Monitor, key: Hashable = None) -> None:
        """Give a monitor that `suits` the options of the key's group."""
        conform(monitor, self.build_monitor(key))

    def govern(self, fleet: KeyedMonitor, fitted: "FittedModel | None" = None) -> None:
        """Give each key the options of its group. A key that cannot take them is forgotten."""

        def start(key: Hashable) -> Monitor | None:
            trained = fitted.monitor_for(key) if fitted else None
            return trained if trained is not None and fleet.conform(key, trained) else None

        fleet.starter = start if fitted else None
        if not self.is_series:  # Its options cannot change, and a fleet's own groups stay.
            return
        trained = fleet.monitor if fleet.warm_start else None
        groups = {pattern: self._template(pattern, trained) for pattern, _ in self.groups}
        fleet.regroup(groups, self._template(None, trained))

    def _template(self, group: str | None, trained: Monitor | None) -> Monitor:
        """A monitor with a group's options: a copy of the trained one, if that can take them."""
        if self.is_series:
            new: Monitor = SeriesMonitor(**vars(self._series_options(group)))
        else:
            new = build_monitor(self._options("detector"), self._options("monitor"))
        copy = None if trained is None else trained.warm_copy()
        return copy if copy is not None and conform(copy, new) else new

    def _differences(self, monitor: Monitor, group: str | None) -> dict[str, Any]:
        if not self.is_series:
            return {}
        held, wanted = vars(monitor.settings["series"]), vars(self._series_options(group))
        return {name: value for name, value in wanted.items() if held[name] != value}

    def _series_options(self, group: str | None) -> SeriesOptions:
        own = {} if group is None else dict(self.groups)[group]
        return SeriesOptions(**(self.series or {}) | own)

    def _options(self, table: str) -> Any:
        return _TABLES[table](**getattr(self, table) or {})

    def _changes(self, stored: "Settings") -> dict[str, tuple[Any, Any]]:
        """The value before and now, of each changed option that the user states or once stated."""
        before, now = (
            {table: settings._options(table).model_dump(mode="json") for table in _TABLES}
            for settings in (stored, self)
        )
        changes = {}
        for option in sorted({*self.stated, *stored.stated}):
            table, _, name = option.partition(".")
            if before[table][name] != now[table][name]:
                changes[option] = before[table][name], now[table][name]
        return changes


def groups_of(model: Monitor | KeyedMonitor) -> list[tuple[str, dict[str, Any]]]:
    """A saved model's groups, as `Settings` has them."""
    groups = model.groups if isinstance(model, KeyedMonitor) else {}
    shared, found = _plain(model.settings).get("series", {}), []
    for pattern, template in groups.items():
        own = _plain(template.settings).get("series", {})
        found.append((pattern, {name: own[name] for name in own if own[name] != shared[name]}))
    return found


def _plain(tables: dict[str, Table]) -> dict[str, Any]:
    plain = {name: table.model_dump(mode="json") for name, table in tables.items()}
    if (rule := plain.get("monitor")) and rule["depth_threshold"] is None:
        rule["false_alarm_rate"] = rule["false_alarm_rate"] or DEFAULT_RATE
    return plain


def _shown(value: Any) -> str:
    return msgspec.json.encode(False if value is None else value).decode()
