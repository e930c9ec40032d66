"""A model that `streamdepth fit` wrote, as the start of other runs."""

import hashlib
from collections.abc import Hashable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from streamdepth.config.input import InputOptions
from streamdepth.detector.detector import DepthDetector
from streamdepth.errors import ConfigError, SnapshotError
from streamdepth.fleet.keyed import KeyedMonitor, Monitor
from streamdepth.input.columns import listed, loosely
from streamdepth.snapshot import load, load_conventions


def load_monitor(path: str | Path) -> Monitor | KeyedMonitor:
    """The snapshot at `path`, if it is of something that gives verdicts."""
    model = load(path)
    if isinstance(model, DepthDetector):
        raise SnapshotError(f"{path}: found a DepthDetector, expected a monitor; wrap it in one")
    return model


def check_features(features: frozenset[str], options: InputOptions, origin: str | None) -> None:
    """Refuse options that leave out what a stored model has learned."""
    left = {"ignore": features & set(options.ignore)}
    for column, role in options.role_columns.items():
        left[role] = left.get(role, frozenset()) | (features & {column})
    if options.features is not None:
        asked = set(map(loosely, options.features))
        left["features"] = frozenset(name for name in features if loosely(name) not in asked)
    conflicts = [
        f"input.{option} leaves out the learned {listed(sorted(names))}"
        for option, names in left.items()
        if names
    ]
    if conflicts:
        raise ConfigError(
            f"the configuration disagrees with {origin} ({'; '.join(conflicts)}); "
            "change it back, or start with a new model"
        )


class FittedModel:
    """Hands out copies of trained monitors, and is itself never changed.

    `keys` has the monitors fitted on a key's own rows. `single` is the one that serves any other
    key: a monitor fitted without keys, or on one key alone.
    """

    def __init__(self, model: Monitor | KeyedMonitor, path: Path) -> None:
        self.model, self.path = model, path
        self.conventions: dict[str, Any] = {}  # how its input was read
        self.name = f"the fitted model {path}"
        self.keys: dict[Hashable, Monitor] = {}
        self.single: Monitor | None = None
        if not isinstance(model, KeyedMonitor):
            self.single = model
            return
        self.keys = {key: model[key] for key in model}
        if model.warm_start:
            self.single = model.monitor
        elif len(model) == 1:
            (self.single,) = self.keys.values()

    @classmethod
    def load(cls, path: str | Path) -> Self:
        fitted = cls(load_monitor(path), Path(path))
        kept = load_conventions(fitted.path)
        fitted.conventions = {name: kept[name] for name in ("units", "date_order") if name in kept}
        return fitted

    @cached_property
    def fingerprint(self) -> str:
        """The same text for the same file."""
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def monitor_for(self, key: Hashable) -> Monitor | None:
        """A copy of the key's own monitor, or else of the single one, if there is one."""
        monitor = self.keys.get(key, self.single)
        return None if monitor is None else monitor.warm_copy()
