"""Which model a run uses and with which options, and whether stored models agree with that."""

from typing import TYPE_CHECKING, Any, Self

import msgspec

from streamdepth.config.input import InputOptions
from streamdepth.config.loading import Config
from streamdepth.detector.monitor import build_monitor
from streamdepth.errors import ConfigError
from streamdepth.fleet.keyed import KeyedMonitor, Monitor
from streamdepth.options import DEFAULT_RATE, DetectorOptions, MonitorOptions, Table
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
    """

    input: dict[str, Any]
    stated: list[str]
    detector: dict[str, Any] | None = None
    monitor: dict[str, Any] | None = None
    series: dict[str, Any] | None = None
    named: bool = False

    @classmethod
    def of(
        cls, config: Config, fitted: "FittedModel | None" = None, *, clock: bool = False
    ) -> Self:
        """What a configuration asks for. `clock` picks `SeriesMonitor` where nothing else picks."""
        tables: dict[str, Table] = {"detector": config.detector, "monitor": config.monitor}
        if config.series is not None or (clock and config.model is None):
            tables = {"series": config.series or SeriesOptions()}
        tables["input"] = config.input
        stated = [f"{table}.{name}" for table in tables for name in tables[table].model_fields_set]
        wanted = cls(stated=sorted(stated), named=config.model is not None, **_plain(tables))
        if fitted is None:
            return wanted
        inherited = wanted.taking_over(fitted.model, fitted.name)
        return msgspec.structs.replace(inherited, named=True)

    @property
    def is_series(self) -> bool:
        return self.series is not None

    @property
    def model_name(self) -> str:
        return "SeriesMonitor" if self.is_series else "DepthMonitor"

    @property
    def tables(self) -> dict[str, dict[str, Any]]:
        """The model's options, by the name of their table."""
        names = ("series",) if self.is_series else ("detector", "monitor")
        return {name: getattr(self, name) for name in names}

    def input_options(self) -> InputOptions:
        """How records become features."""
        return InputOptions(**self.input)

    def build_monitor(self) -> Monitor:
        """A monitor that has seen nothing."""
        if self.is_series:
            from streamdepth.series.monitor import SeriesMonitor  # Only a run that uses it waits.

            return SeriesMonitor(**vars(self._options("series")))
        return build_monitor(self._options("detector"), self._options("monitor"))

    def build_fleet(self, max_keys: int, fitted: "FittedModel | None" = None) -> KeyedMonitor:
        """A monitor with no keys yet. Each starts from `fitted`, if that has a model for it."""
        single = fitted.single if fitted else None
        template = self.build_monitor() if single is None else single.warm_copy()
        fleet = KeyedMonitor(template, max_keys=max_keys, warm_start=single is not None)
        if fitted is not None:
            fleet.starter = fitted.monitor_for
            self.adjust(fleet)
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
        """The stored settings, with the options that a trained model can change as wanted now."""
        changes = self._changes(stored)
        changed = _ADJUSTABLE & changes.keys()
        if stored.series is None or not changed:
            return stored
        series = stored.series | {name.partition(".")[2]: changes[name][1] for name in changed}
        stated = (set(stored.stated) - _ADJUSTABLE) | (set(self.stated) & _ADJUSTABLE)
        return msgspec.structs.replace(stored, series=series, stated=sorted(stated))

    def taking_over(self, model: Monitor | KeyedMonitor, name: str) -> Self:
        """The settings with which a saved model goes on. It brings all that is not stated."""
        stored = type(self)(input=self.input, stated=[], **_plain(model.settings))
        if conflicts := self.conflicts(stored):
            raise ConfigError(
                f"the configuration disagrees with {name} ({'; '.join(conflicts)}); "
                "change it back, or start with a new model"
            )
        return msgspec.structs.replace(self.continuing(stored), stated=self.stated)  # type: ignore[return-value]

    def adjust(self, model: Any) -> None:
        """Give the adjustable options to a monitor, or to each present and future key of one."""
        if not self.is_series:
            return
        options = self._options("series")
        wanted = {name: getattr(options, name) for name in ADJUSTABLE}

        def adjusted(monitor: Any) -> Any:
            if monitor is not None:
                held = monitor.settings["series"]
                if any(getattr(held, name) != value for name, value in wanted.items()):
                    monitor.adjust(**wanted)
            return monitor

        if not isinstance(model, KeyedMonitor):
            adjusted(model)
            return
        for monitor in (model.monitor, *(model[key] for key in model)):
            adjusted(monitor)
        if start := model.starter:
            model.starter = lambda key: adjusted(start(key))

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


def _plain(tables: dict[str, Table]) -> dict[str, Any]:
    plain = {name: table.model_dump(mode="json") for name, table in tables.items()}
    if (rule := plain.get("monitor")) and rule["depth_threshold"] is None:
        rule["false_alarm_rate"] = rule["false_alarm_rate"] or DEFAULT_RATE
    if "input" in plain:  # Without options that are off, a release that lacks them can read it.
        plain["input"] = {
            name: value for name, value in plain["input"].items() if value is not None
        }
    return plain


def _shown(value: Any) -> str:
    return msgspec.json.encode(False if value is None else value).decode()
