"""All that decides what a partition's models make of a record."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from streamdepth.config.kafka import KafkaOptions
from streamdepth.config.loading import Config
from streamdepth.errors import ConfigError
from streamdepth.fleet.keyed import KeyedMonitor
from streamdepth.input.pivot import Pivot
from streamdepth.kafka.checkpoint import load_model
from streamdepth.run.fitted import FittedModel
from streamdepth.run.settings import Settings
from streamdepth.snapshot import dumps

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class InitialModel:
    """`kafka.initial_model`. Checkpoints keep its snapshot, as a replay cannot rely on a file."""

    snapshot: bytes
    fitted: FittedModel = field(compare=False)

    @classmethod
    def from_file(cls, path: Path) -> Self:
        fitted = FittedModel.load(path)
        return cls(dumps(fitted.model), fitted)

    @classmethod
    def from_snapshot(cls, snapshot: bytes) -> Self:
        return cls(snapshot, FittedModel(load_model(snapshot), Path("in the checkpoint")))


@dataclass(frozen=True)
class ModelSpec:
    """A checkpoint holds one, and a configuration asks for one.

    `absent_file` is an initial model that the configuration names, but that is not there.
    """

    settings: Settings
    max_keys: int
    initial: InitialModel | None = None
    absent_file: Path | None = None

    @classmethod
    def of(cls, config: Config, options: KafkaOptions) -> Self:
        """What the configuration asks for. Records have timestamps, so there is always a clock."""
        path = None if options.initial_model is None else Path(options.initial_model)
        initial = InitialModel.from_file(path) if path and path.exists() else None
        absent_file = None if initial else path
        if absent_file:
            logger.warning(
                "kafka.initial_model: found no file %s, so only a copy in a checkpoint can serve",
                path,
            )
        settings = Settings.of(config, initial.fitted if initial else None)
        return cls(settings, options.max_keys, initial, absent_file)

    def build_fleet(self) -> KeyedMonitor:
        """A monitor with no keys yet."""
        fitted = self.initial.fitted if self.initial else None
        return self.settings.build_fleet(self.max_keys, fitted)

    def build_pivot(self, intervals: Iterable[tuple[Any, Any]] = ()) -> Pivot | None:
        """The pivot, if the input has one, going on from each key's stored interval."""
        options = self.settings.input_options()
        if not options.pivots:
            return None
        pivot = Pivot(options, self.max_keys, counters=self.settings.features_in("counters"))
        for key, state in intervals:
            pivot.restore(key, state)
        return pivot

    def continuing(self, stored: "ModelSpec | None") -> "ModelSpec":
        """What a partition uses for new records, given what its checkpoint has, if it has one."""
        initial = self.initial
        if self.absent_file is not None:
            if stored is None or stored.initial is None:
                raise ConfigError(
                    f"kafka.initial_model: found no file {self.absent_file}, and no copy in a "
                    "checkpoint; correct the path, or make the file with `streamdepth fit`"
                )
            initial = stored.initial
        settings = self.settings if stored is None else self.settings.continuing(stored.settings)
        return replace(self, settings=settings, initial=initial, absent_file=None)
