"""The model of a run: a stored one, a fitted one, or a new one of the kind that suits the rows."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from streamdepth.batch import Batch
from streamdepth.config.input import InputOptions
from streamdepth.config.loading import Config
from streamdepth.errors import ConfigError
from streamdepth.fleet.keyed import KeyedMonitor, Monitor
from streamdepth.input.columns import listed, loosely
from streamdepth.input.learned import Conventions
from streamdepth.run.findings import is_frozen, is_series
from streamdepth.run.fitted import FittedModel, load_monitor
from streamdepth.run.settings import Settings
from streamdepth.run.wording import counted
from streamdepth.snapshot import load_conventions, save_with_conventions

MAX_KEYS = 10_000
# Either monitor is still warming on so few rows, so no verdict has to wait for the choice.
ROWS_TO_FIND_A_CLOCK = 20


class ModelChoice:
    """Holds the run's `model`. If nothing names one, a clock in the first rows replaces it.

    `learned` are the features that it knew before the run.
    """

    def __init__(
        self, config: Config, fitted: FittedModel | None = None, state: Path | None = None
    ) -> None:
        self.fitted, self._config = fitted, config
        self.continues = state if state and state.exists() else None
        self._keyed = config.input.key is not None
        settings = Settings.of(config, fitted, in_time=False)
        if self.continues:
            self.model = self._stored(settings, self.continues)
        else:
            self.model = self._new(settings)
        models = [self.model, *([fitted.model] if fitted else [])]
        self.learned = frozenset(str(name) for model in models for name in model.features)
        if left := _left_features(self.learned, config.input):
            raise ConfigError(
                f"the configuration disagrees with {self.origin} ({'; '.join(left)}); "
                "change it back, or start with a new model"
            )
        stored = self.continues or (fitted and fitted.path)
        self.conventions = Conventions(**load_conventions(stored) if stored else {})
        self._by_clock = not (settings.named or self.continues)
        self._rows_to_look_at = ROWS_TO_FIND_A_CLOCK * self._by_clock

    @property
    def monitor(self) -> Monitor:
        """The model, or with keys the one whose options all of them have."""
        return self.model.monitor if isinstance(self.model, KeyedMonitor) else self.model

    @property
    def origin(self) -> str | None:
        """The file that the model came from, in words."""
        if self.continues:
            return f"the snapshot {self.continues}"
        return self.fitted.name if self.fitted else None

    def describe(self) -> str:
        """Which model ran, and why."""
        series = is_series(self.model)
        why = f"from {self.origin}" if self.origin else "as configured"
        if self._by_clock:
            why = f"as the rows have {'a' if series else 'no readable'} clock"
        frozen = is_frozen(self.model)
        return f"Model: {type(self.monitor).__name__}, {why}" + "; learning is off" * frozen

    def parts(self, rows: Batch) -> Iterator[Batch]:
        """The batch, cut where the model changes. `model` is the one for the part last given."""
        if self._rows_to_look_at:
            filled = np.flatnonzero(~np.isnan(rows.values).all(axis=1))[: self._rows_to_look_at]
            self._rows_to_look_at -= len(filled)
            timed = filled[:0] if rows.clock is None else filled[np.isfinite(rows.clock[filled])]
            if len(timed):
                if first := int(timed[0]):
                    yield rows.head(first)
                    rows = rows.part(first, len(rows.values))
                self._rows_to_look_at = 0
                self.model = self._new(Settings.of(self._config))
        yield rows

    def save(self, path: Path) -> None:
        save_with_conventions(self.model, path, self.conventions.stored())

    def _new(self, settings: Settings) -> Monitor | KeyedMonitor:
        fitted = self.fitted
        if self._keyed:
            return settings.build_fleet(MAX_KEYS, fitted)
        if fitted is None:
            return settings.build_monitor()
        if fitted.single is None:
            raise ConfigError(
                f"{fitted.name} was made with --key and has {counted(len(fitted.keys), 'key')}; "
                "add --key"
            )
        monitor = fitted.single.warm_copy()
        settings.adjust(monitor)
        return monitor

    def _stored(self, settings: Settings, state: Path) -> Monitor | KeyedMonitor:
        model = load_monitor(state)
        if isinstance(model, KeyedMonitor) != self._keyed:
            made, remedy = ("without", "drop") if self._keyed else ("with", "add")
            raise ConfigError(
                f"{state} was made {made} --key; {remedy} it, "
                "or give --state another name to start afresh"
            )
        settings = settings.taking_over(model, f"the snapshot {state}")
        if isinstance(model, KeyedMonitor):
            settings.govern(model, self.fitted)
        else:
            settings.adjust(model)
        return model


def _left_features(features: frozenset[str], options: InputOptions) -> list[str]:
    left = {"ignore": features & set(options.ignore)}
    for column, role in options.role_columns.items():
        left[role] = left.get(role, frozenset()) | (features & {column})
    if options.features is not None:
        asked = set(map(loosely, options.features))
        left["features"] = frozenset(name for name in features if loosely(name) not in asked)
    return [
        f"input.{option} leaves out the learned {listed(sorted(names))}"
        for option, names in left.items()
        if names
    ]
