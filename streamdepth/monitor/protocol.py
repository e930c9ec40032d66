"""What every kind of monitor offers, and how a batch reaches one monitor or many."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

import numpy as np

from streamdepth.batch import Batch
from streamdepth.incidents.events import IncidentEvent
from streamdepth.jit.compiler import Array
from streamdepth.monitor import features
from streamdepth.monitor.features import Names
from streamdepth.monitor.scales import Scale
from streamdepth.monitor.stage import State
from streamdepth.monitor.writer import VerdictWriter
from streamdepth.results import Verdict, Verdicts


@runtime_checkable
class Monitor(Protocol):
    """All that keys, snapshots, files and Kafka need of a monitor."""

    @property
    def reads_blank_rows(self) -> bool:
        """Whether it is given rows with no value. Unreadable records it never is."""

    @property
    def follows_time(self) -> bool:
        """Whether the rows' times matter to it. Only such a monitor has incidents."""

    @property
    def gives_bands(self) -> bool: ...

    @property
    def context(self) -> Sequence[Hashable] | None:
        """The features, or patterns with `*`, that only explain the others, and may be text."""

    @property
    def scale(self) -> Scale: ...

    @property
    def settings(self) -> dict[str, Any]:
        """The options, by the name of their table in a configuration."""

    @property
    def features(self) -> Names: ...

    @property
    def rows_until_warm(self) -> int: ...

    @property
    def open_incidents(self) -> tuple[IncidentEvent, ...]: ...

    def fresh(self) -> "Monitor":
        """An untrained twin."""

    def warm_copy(self) -> "Monitor":
        """A copy of what was learned, with no open alarm and episodes from 1."""

    def warm_up_kernels(self) -> None:
        """Load or compile the kernels that this monitor's options need."""

    def learn_batch(self, batch: Batch) -> None:
        """Learn rows that are known to be healthy."""

    def judge(self, batch: Batch, *, bands: bool = False) -> Verdicts:
        """Judge and learn each row in order, with explanations. A row past a limit is skipped."""

    def judge_into(
        self,
        names: Names,
        values: Array,
        clock: Array | None,
        utc_offsets: Array | None,
        out: VerdictWriter,
        first: int,
    ) -> None:
        """Judge and learn rows, and write their verdicts from index `first` on."""

    def observe_row(self, names: Names, values: Array, t: Any) -> Verdict:
        """Judge and learn a table of one row."""

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


def wanted_rows(monitor: Monitor, batch: Batch) -> Array | None:
    """The positions of the rows that a monitor is given, or None for all."""
    if not monitor.reads_blank_rows:
        return features.with_values(batch.values)
    return np.delete(np.arange(len(batch.values)), list(batch.problems)) if batch.problems else None


def judge_batch(monitor: Monitor, batch: Batch, bands: bool = False) -> Verdicts:
    """The whole of a lone monitor's `judge`."""
    job = Judging(monitor, batch, wanted_rows(monitor, batch), bands)
    monitor.judge_into(job.names, job.values, job.clock, job.utc_offsets, job.out, 0)
    return job.verdicts()


class Judging:
    """A batch's rows in a chosen order, its columns in the models' order, and their verdicts."""

    def __init__(self, like: Monitor, batch: Batch, order: Array | None, bands: bool) -> None:
        self._scale, self._batch_names = like.scale, batch.names
        self.names, values = features.in_model_order(batch)
        rows: Any = slice(None) if order is None else order
        self.values = values[rows]
        self.clock = None if batch.clock is None else batch.clock[rows]
        self.utc_offsets = None if batch.utc_offsets is None else batch.utc_offsets[rows]
        self.out = VerdictWriter(len(values), order, explain=True, lenient=True)
        if bands and like.gives_bands:
            self.out.bands = np.full((*self.values.shape, 3), np.nan)

    def verdicts(self) -> Verdicts:
        verdicts = self.out.verdicts(self._scale)
        if verdicts.bands is None:
            return verdicts
        columns = {name: index for index, name in enumerate(self.names)}
        return replace(verdicts, bands=verdicts.bands[:, [columns[n] for n in self._batch_names]])
