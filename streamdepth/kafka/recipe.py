"""The options that shape a model, as a checkpoint remembers them."""

from typing import Any

import msgspec

from streamdepth.config.input import InputOptions
from streamdepth.config.loading import Config
from streamdepth.online.alerting import DEFAULT_RATE
from streamdepth.online.monitor import DepthMonitor
from streamdepth.options import DetectorOptions, MonitorOptions, Table
from streamdepth.run.engine import build_monitor


class Recipe(msgspec.Struct, frozen=True):
    """Every option with its value, and the names of those that the user set."""

    detector: dict[str, Any]
    monitor: dict[str, Any]
    input: dict[str, Any]
    stated: list[str]

    @classmethod
    def of(cls, config: Config) -> "Recipe":
        """The recipe that a configuration asks for."""
        monitor = config.monitor.model_dump(mode="json")
        if monitor["depth_threshold"] is None:
            monitor["false_alarm_rate"] = monitor["false_alarm_rate"] or DEFAULT_RATE
        return cls(
            detector=config.detector.model_dump(mode="json"),
            monitor=monitor,
            input=config.input.model_dump(mode="json"),
            stated=sorted(
                f"{table}.{name}"
                for table in ("detector", "monitor", "input")
                for name in getattr(config, table).model_fields_set
            ),
        )

    def build_monitor(self) -> DepthMonitor:
        """A monitor that has seen nothing."""
        return build_monitor(DetectorOptions(**self.detector), MonitorOptions(**self.monitor))

    def input_options(self) -> InputOptions:
        """How records become features."""
        return InputOptions(**self.input)

    def changes_from(self, stored: "Recipe") -> list[str]:
        """What the user has changed. A default that moved between releases does not count."""
        before, now = stored._values(), self._values()
        return [
            f"{name} was {_shown(before[name])} and is now {_shown(now[name])}"
            for name in sorted({*self.stated, *stored.stated})
            if before[name] != now[name]
        ]

    def _values(self) -> dict[str, Any]:
        tables: dict[str, Table] = {
            "detector": DetectorOptions(**self.detector),
            "monitor": MonitorOptions(**self.monitor),
            "input": self.input_options(),
        }
        return {
            f"{table}.{name}": value
            for table, options in tables.items()
            for name, value in options.model_dump(mode="json").items()
        }


def _shown(value: Any) -> str:
    return msgspec.json.encode(False if value is None else value).decode()
