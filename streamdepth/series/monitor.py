"""The river model for rows that follow each other in time."""

import copy
import secrets
from collections.abc import Hashable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Self

import numpy as np
from river import base

from streamdepth.batch import Batch
from streamdepth.errors import InputError
from streamdepth.incidents.annotations import Annotation
from streamdepth.incidents.events import IncidentEvent, Kind, Reason
from streamdepth.jit.compiler import Array
from streamdepth.monitor import features
from streamdepth.monitor.attendance import Attendance
from streamdepth.monitor.features import Names
from streamdepth.monitor.protocol import judge_batch
from streamdepth.monitor.stage import State, other_attributes
from streamdepth.monitor.times import as_datetime, read_time, read_times, times_of
from streamdepth.monitor.writer import VerdictWriter
from streamdepth.options import Side
from streamdepth.results import Verdict, Verdicts
from streamdepth.series.findings import Findings, findings_of
from streamdepth.series.options import ADJUSTABLE, SeriesOptions
from streamdepth.series.pipeline import SCALE, SeriesPipeline
from streamdepth.series.recent import Recent, recent_of


class SeriesMonitor(base.AnomalyDetector):
    """Watches a time series, and opens and closes incidents within a budget of false ones.

    It learns the cycles, operating modes and drift of the data by itself, and watches for sensors
    that are stuck or missing. A duration is a `timedelta`, or text such as "90s" or "7d".

    Parameters
    ----------
    false_incident_every
        Rows, or a duration. None is 2,000 rows or a day, whichever is longer.
    cycles
        "auto" finds them in the data. Otherwise up to three durations, or None.
    settle_after
        Rows, or a duration, after which a lasting change is the new normal. "auto" is 200 rows or
        six hours, whichever is longer. None is never.
    learning
        If False, rows are judged only by what was learned so far.
    counters
        Features that only add up, and may reset. They are judged by their rate.
    angles
        Features in degrees, which wrap at 360.
    tolerance
        For each feature, a change too small to matter.
    sides
        For each feature, "rise" or "fall" if only that matters.
    context
        Features that explain the others and are never at fault: set-points, weather, load, or text
        such as RUN and IDLE.
    kinds
        The kinds of incident to open. None is all.
    seed
        Fixes which rows are remembered. None picks a seed at random.

    Examples
    --------
    >>> import numpy as np
    >>> from streamdepth import SeriesMonitor
    >>> monitor = SeriesMonitor()
    >>> for row, noise in enumerate(np.random.RandomState(0).normal(size=1000)):
    ...     verdict = monitor.observe_one({"bar": 4 + 0.05 * noise}, t=300 * row)
    >>> monitor.observe_one({"bar": 5.5}, t=300_000).events[0].summary
    'bar is 5.5, expected 4.0'
    """

    reads_blank_rows = follows_time = gives_bands = True
    scale = SCALE
    table = "series"

    def __init__(
        self,
        *,
        false_incident_every: int | str | timedelta | None = None,
        cycles: str | Sequence[str | timedelta] | None = "auto",
        settle_after: int | str | timedelta | None = "auto",
        learning: bool = True,
        counters: Sequence[Hashable] | None = None,
        angles: Sequence[Hashable] | None = None,
        tolerance: Mapping[Any, float] | None = None,
        sides: Mapping[Any, Side] | None = None,
        context: Sequence[Hashable] | None = None,
        kinds: Sequence[Kind] | None = None,
        seed: int | None = 0,
    ) -> None:
        # river clones a model from attributes named like the arguments, but not an empty tuple.
        self.false_incident_every = false_incident_every
        self.cycles = list(cycles) if isinstance(cycles, tuple) else cycles
        self.settle_after = settle_after
        self.learning = learning
        self.counters = list(counters) if isinstance(counters, tuple) else counters
        self.angles = list(angles) if isinstance(angles, tuple) else angles
        self.tolerance = tolerance
        self.sides = sides
        self.context = list(context) if isinstance(context, tuple) else context
        self.kinds = list(kinds) if isinstance(kinds, tuple) else kinds
        self.seed = seed
        arguments = vars(self) | {"seed": secrets.randbits(32) if seed is None else seed}
        self.chain = SeriesPipeline(SeriesOptions.checked(arguments, "SeriesMonitor"))

    @property
    def findings(self) -> Findings:
        """The step between rows, the cycles found, and what was odd about the clock."""
        return findings_of(self.chain.model)

    @property
    def open_incidents(self) -> tuple[IncidentEvent, ...]:
        """The opening events of the incidents that are open."""
        return tuple(self.chain.incidents.events.values())

    @property
    def rows_until_warm(self) -> int:
        """How many more rows must be seen before verdicts begin."""
        return self.chain.model.rows_until_warm

    def observe_one(self, x: Mapping[Any, Any], t: Any = None) -> Verdict:
        """Judge a row, then learn it. `t` is a datetime, Unix seconds, or None for even steps."""
        chain = self.chain
        if packed := chain.reader.complete(x):
            return chain.observe_packed(packed, *read_time(t))
        return chain.observe_row(*chain.reader.one(x), *read_time(t))

    def observe_many(self, X: Any, t: Any = None, *, bands: bool = False) -> Verdicts:
        """`observe_one` for each row of a 2-D array or a data frame. Only events are explained.

        Without `t`, a pandas `DatetimeIndex` is the clock. With `bands`, the result also has the
        lowest normal, the expected and the highest normal reading, by row and column.
        """
        names, values = self.chain.reader.many(X)
        out = VerdictWriter(len(values), explain=False)
        out.bands = np.full((*values.shape, 3), np.nan) if bands else None
        self.chain.judge_into(names, values, *read_times(times_of(X, t), len(values)), out, 0)
        return out.verdicts(SCALE)

    def learn_many(self, X: Any, t: Any = None) -> None:
        """Learn a stretch that is known to be healthy, all of it, even without `learning`."""
        names, values = self.chain.reader.many(X)
        self.chain.learn_healthy(names, values, *read_times(times_of(X, t), len(values)))

    def annotate(self, kind: str, start: Any, end: Any = None, features: Any = None) -> bool:
        """Mark a period, past or future, as "maintenance", "normal", "fault" or "replaced".

        Returns False if it is too long ago to matter. Saying the same twice changes nothing.
        """
        annotation = Annotation.of(kind, start, end, None, features)
        if annotation.kind == "retired":
            raise InputError("kind: found 'retired', which is said of a key; use a KeyedMonitor")
        return self.chain.feedback.add(annotation)

    def learn_one(self, x: Mapping[Any, Any], t: Any = None) -> None:
        """`observe_one`, without the verdict."""
        self.observe_one(x, t)

    def score_one(self, x: Mapping[Any, Any], t: Any = None) -> float:
        """The score in [0, 1] that the row would get if it came next. Changes no state."""
        return self.chain.score(*self.chain.reader.one(x), *read_time(t))

    def adjust(self, **options: Any) -> None:
        """Change `false_incident_every`, `settle_after`, `learning` or `kinds`; nothing is lost."""
        self.chain.model.configure(self.settings["series"].adjusted(options))
        vars(self).update(options)

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """river's `clone`. With `include_attributes`, only what `adjust` takes can be new."""
        if not include_attributes:
            return super().clone(new_params)
        clone = self.fresh()
        clone.restore(self.state())
        clone.adjust(**new_params or {})
        vars(clone).update(copy.deepcopy(other_attributes(self, clone)))
        return clone

    @property
    def _mutable_attributes(self) -> set[str]:
        return set(ADJUSTABLE)

    def mutate(self, new_attrs: dict[str, Any]) -> None:
        """river's name for `adjust`."""
        self.adjust(**new_attrs)

    # For a fleet, which knows what one key cannot: that it is silent, or about to be dropped.

    @property
    def attendance(self) -> Attendance:
        return self.chain.attendance

    @property
    def latest_time(self) -> datetime | None:
        clock = self.chain.model.shared["clock"][0]
        return as_datetime(clock["accepted_local"], clock["utc_offset"]) if clock["timed"] else None

    @property
    def settle_seconds(self) -> float:
        return self.chain.model.settle_seconds

    @property
    def context_features(self) -> Names:
        return tuple(name for name in self.features if features.is_named(name, self.context))

    def in_maintenance(self, t: Any) -> bool:
        """Whether all features are."""
        return self.chain.feedback.in_maintenance(*read_time(t))

    def recent(self) -> Recent:
        return recent_of(self.chain.model)

    def open_silent(self, now: datetime, start: datetime) -> IncidentEvent:
        return self.chain.incidents.open_silent(now, start)

    def close_silent(self, now: datetime, reason: Reason) -> IncidentEvent:
        return self.chain.incidents.close_silent(now, reason)

    def close_incidents(self, now: datetime | None, reason: Reason) -> list[IncidentEvent]:
        return self.chain.incidents.close_all(now, reason)

    @property
    def last_episode(self) -> int:
        return int(self.chain.model.shared["incidents"]["episodes"][0])

    def resume_incidents(self, events: Sequence[IncidentEvent], last_episode: int) -> None:
        """Make these the open incidents, with no event. The next comes after `last_episode`."""
        self.chain.incidents.resume(events, max(last_episode, self.last_episode))
        self.attendance.silent = any(event.kind == "silent" for event in events)

    # The rest is the `Monitor` protocol.

    @property
    def settings(self) -> dict[str, Any]:
        return {"series": self.chain.model.options}

    @property
    def features(self) -> Names:
        return self.chain.features.names

    def fresh(self) -> Self:
        return type(self)(**vars(self.chain.model.options))

    def warm_copy(self) -> Self:
        twin = self.clone(include_attributes=True)
        twin.chain.begin_anew()
        return twin

    def warm_up_kernels(self) -> None:
        values = np.random.RandomState(0).standard_normal((400, 1))
        values[-40:] += 1000
        self.fresh().judge(Batch(["x"], values, clock=1.7e9 + 300.0 * np.arange(len(values))))

    def learn_batch(self, batch: Batch) -> None:
        self.chain.learn_healthy(*features.in_model_order(batch), batch.clock, batch.utc_offsets)

    def judge(self, batch: Batch, *, bands: bool = False) -> Verdicts:
        return judge_batch(self, batch, bands)

    def judge_into(
        self,
        names: Names,
        values: Array,
        clock: Array | None,
        utc_offsets: Array | None,
        out: VerdictWriter,
        first: int,
    ) -> None:
        self.chain.judge_into(names, values, clock, utc_offsets, out, first)

    def observe_row(self, names: Names, values: Array, t: Any) -> Verdict:
        return self.chain.observe_row(names, values, *read_time(t))

    def state(self) -> State:
        return self.chain.state()

    def restore(self, state: State) -> None:
        self.chain.restore(state)
