"""A model that `streamdepth fit` wrote, as the start of other runs."""

import hashlib
from collections.abc import Hashable
from functools import cached_property
from pathlib import Path
from typing import Self

from streamdepth.errors import SnapshotError
from streamdepth.online.detector import DepthDetector
from streamdepth.online.keyed import KeyedMonitor
from streamdepth.online.monitor import DepthMonitor as Monitor
from streamdepth.snapshot import load


def load_monitor(path: str | Path) -> Monitor | KeyedMonitor:
    """The snapshot at `path`, if it is of something that gives verdicts."""
    model = load(path)
    if isinstance(model, DepthDetector):
        raise SnapshotError(f"{path}: found a DepthDetector, expected a monitor; wrap it in one")
    return model


class FittedModel:
    """Hands out copies of trained monitors, and is itself never changed."""

    def __init__(self, model: Monitor | KeyedMonitor, path: Path) -> None:
        self.model, self.path = model, path
        self.name = f"the fitted model {path}"
        self.template = model.monitor if isinstance(model, KeyedMonitor) else model

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls(load_monitor(path), Path(path))

    @cached_property
    def fingerprint(self) -> str:
        """The same text for the same file."""
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @property
    def single(self) -> Monitor | None:
        """The monitor that serves any key: one fitted without keys, or on a single key."""
        model = self.model
        if not isinstance(model, KeyedMonitor) or model.warm_start:
            return self.template
        return model[next(iter(model))] if len(model) == 1 else None

    def has(self, key: Hashable) -> bool:
        """Whether the key was fitted on rows of its own."""
        return isinstance(self.model, KeyedMonitor) and key in self.model

    def monitor_for(self, key: Hashable) -> Monitor | None:
        """A copy of the key's own monitor, or else of the single one, if there is one."""
        own = isinstance(self.model, KeyedMonitor) and key in self.model and self.model[key]
        monitor = own or self.single
        return None if monitor is None else monitor.warm_copy()
