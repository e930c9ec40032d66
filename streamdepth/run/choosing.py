"""The model of a run: a stored one, a fitted one, or a new one of the kind that suits the rows."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from streamdepth.batch import Batch
from streamdepth.config.loading import Config
from streamdepth.errors import ConfigError
from streamdepth.fleet.keyed import KeyedMonitor, Monitor
from streamdepth.incidents.annotations import Annotation
from streamdepth.input.learned import Conventions
from streamdepth.results import Verdicts
from streamdepth.run.annotating import Annotating
from streamdepth.run.default_model import FirstRows
from streamdepth.run.fitted import FittedModel, check_features, load_monitor
from streamdepth.run.remarks import monitors_of
from streamdepth.run.seen import SeenRows
from streamdepth.run.settings import Settings, groups_of
from streamdepth.snapshot import load_conventions, save_with_conventions
from streamdepth.wording import counted

MAX_KEYS = 10_000


class ModelChoice:
    """Holds the run's `model`, and all else that its state file keeps.

    Where nothing names a model, and the rows are not known to be `in_time`, the first rows choose.
    `learned` are the features that it knew before the run, and `restarted` the keys whose group's
    options have changed since. `extras` is plain data that a caller wants saved with the model.
    """

    def __init__(
        self,
        config: Config,
        fitted: FittedModel | None = None,
        state: Path | None = None,
        *,
        keyed: bool | None = None,
        in_time: bool = False,
    ) -> None:
        self.fitted, self._config = fitted, config
        self.keyed = config.input.key is not None if keyed is None else keyed
        self.continues = state if state and state.exists() else None
        self.settings = Settings.of(config, fitted, in_time=in_time)
        self.restarted: list[Hashable] = []
        self._first_rows: FirstRows | None = None  # while the choice is open
        self._why = "as configured" if self.settings.named else "as the rows have a clock"
        stored = self._stored()
        kept = load_conventions(self.continues) if self.continues else {}
        # Rows too few to choose by decide nothing, though a DepthMonitor has learned them.
        undecided = "first_rows" in kept and not (kept["first_rows"] and config.model == "depth")
        if stored is None or undecided:
            first_rows = FirstRows(kept.get("first_rows", ()))
            self.model = self._new()
            for rows in first_rows.kept:
                self.model.judge(rows)
            self._first_rows = None if self.settings.named or in_time else first_rows
        else:
            self.model = stored
            self._take_over()
        models = [self.model, *([fitted.model] if fitted else [])]
        self.learned = frozenset(str(name) for model in models for name in model.features)
        check_features(self.learned, config.input, self.origin)
        read_as = kept or (fitted.conventions if fitted else {})
        self.conventions = Conventions(
            **{name: read_as[name] for name in vars(Conventions()) if name in read_as}
        )
        self._annotating = Annotating(self.model)
        self.seen = None if state is None else SeenRows(kept.get("seen"))
        has_record = kept.keys() >= {"seen", "extras"}
        if self.seen and not has_record and self.continues and self.monitor.follows_time:
            for key, monitor in monitors_of(self.model).items():
                self.seen.assume_all_until(key, monitor.latest_time)
        self.extras: dict[str, Any] = kept.get("extras", {})

    @property
    def monitor(self) -> Monitor:
        """The model, or with keys the one that has the options of keys outside any group."""
        return self.model.monitor if isinstance(self.model, KeyedMonitor) else self.model

    @property
    def is_settled(self) -> bool:
        return self._first_rows is None

    @property
    def reads_time(self) -> bool:
        """Whether the model, or one that may yet be chosen, heeds the rows' clock."""
        return self.monitor.follows_time or not self.is_settled

    @property
    def origin(self) -> str | None:
        """The file that the model came from, in words."""
        if self.continues:
            return f"the snapshot {self.continues}"
        return self.fitted.name if self.fitted else None

    def describe(self) -> str:
        """Which model ran, and why."""
        if self._first_rows is not None:
            return "Model: none chosen yet, as the rows are few and have no clock"
        why = f"from {self.origin}" if self.origin else self._why
        learning_off = "; learning is off" * (not self.settings.learns)
        return f"Model: {self.settings.model_name}, {why}{learning_off}"

    def require_learning(self) -> None:
        if not (self.settings.learns or self.origin):
            raise ConfigError(
                "series.learning: found false with nothing learned, so no row could be judged; "
                "make a model with `streamdepth fit`, and give it with --model"
            )

    def annotate(self, annotations: Sequence[Annotation]) -> None:
        """For a model that was made `in_time`, since one that is still to be chosen may go."""
        if annotations and not self.monitor.follows_time:
            raise ConfigError(
                f"--annotations: found a {self.settings.model_name}, expected a SeriesMonitor, "
                "which alone knows periods of time; use --config series, and a model made with it"
            )
        self._annotating.add(annotations)

    def unused_annotations(self) -> Iterator[str]:
        return self._annotating.unused()

    def parts(self, rows: Batch, *, healthy: bool = False) -> Iterator[Batch]:
        """The batch, cut where the model changes. `model` is the one for the part last given.

        A new model is given the earlier rows: to judge, or to learn if they are `healthy`.
        """
        if (first_rows := self._first_rows) is not None:
            cut = first_rows.take(rows)
            if cut:
                yield rows.head(cut)
                rows = rows.part(cut, len(rows.values))
            if first_rows.in_time is not None:
                self._first_rows, self._why = None, f"as {first_rows.evidence}"
            if first_rows.in_time:
                self.settings = Settings.of(self._config)
                self.model = self._new()
                for earlier in first_rows.kept:
                    (self.model.learn_batch if healthy else self.model.judge)(earlier)
        if len(rows.values):
            yield rows

    def judge(self, rows: Batch, *, bands: bool = False) -> Verdicts:
        """Rows that an earlier run has seen are skipped, and their readings blanked."""
        repeats = self.seen.repeats(rows) if self.seen else {}
        if not repeats:
            return self.model.judge(rows, bands=bands)
        rows.values = rows.values.copy()
        rows.values[list(repeats)] = np.nan
        verdicts = self.model.judge(replace(rows, problems=rows.problems | repeats), bands=bands)
        verdicts.details.update({at: {"reason": reason} for at, reason in repeats.items()})
        return verdicts

    def save(self, path: Path) -> None:
        kept = self.conventions.stored() | {"extras": self.extras}
        if self.seen is not None:
            kept["seen"] = self.seen.stored()
            if self._first_rows is not None:
                kept["first_rows"] = self._first_rows.stored()
        save_with_conventions(self.model, path, kept)

    def _new(self) -> Monitor | KeyedMonitor:
        fitted, settings = self.fitted, self.settings
        if self.keyed:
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

    def _stored(self) -> Monitor | KeyedMonitor | None:
        stored = load_monitor(self.continues) if self.continues else None
        if stored is not None and isinstance(stored, KeyedMonitor) != self.keyed:
            made, remedy = ("without", "drop") if self.keyed else ("with", "add")
            raise ConfigError(
                f"{self.continues} was made {made} --key; {remedy} it, "
                "or give --state another name to start afresh"
            )
        return stored

    def _take_over(self) -> None:
        """Give the stored model the options that the configuration states."""
        if self._config.groups is None:
            self.settings = structs.replace(self.settings, groups=groups_of(self.model))
        self.settings = self.settings.taking_over(self.model, str(self.origin))
        if not isinstance(self.model, KeyedMonitor):
            self.settings.adjust(self.model)
            return
        keys = list(self.model)
        self.settings.govern(self.model, self.fitted)
        self.restarted = [key for key in keys if key not in self.model]
