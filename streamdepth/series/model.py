"""The arrays of a series model, set up from its options, and bound to the kernels."""

import math
from collections.abc import Callable, Hashable
from datetime import timedelta
from functools import cached_property
from typing import Any

import numpy as np

from streamdepth.jit.binding import bind
from streamdepth.jit.compiler import Array
from streamdepth.jit.lanes import LANES, aligned_zeros
from streamdepth.monitor.decision import DECISION
from streamdepth.monitor.features import Names, is_named
from streamdepth.monitor.stage import Stage, State
from streamdepth.series import periods, tuning
from streamdepth.series.kernels import chain, depth
from streamdepth.series.kernels.cycles import CYCLES
from streamdepth.series.kernels.edges import CENTRE
from streamdepth.series.kernels.refresh import JOBS
from streamdepth.series.kernels.state import ARCHIVE, FEATURE, HISTORY_BINS, MEMORY, SHARED
from streamdepth.series.kernels.views import VIEWS
from streamdepth.series.options import SeriesOptions

NO_TIMES = np.empty(0)
_EXAMPLES = np.empty((1, 1)), NO_TIMES, NO_TIMES, np.zeros(1, DECISION), np.empty((1, 1, 4)), 0, 0


class SeriesModel(Stage):
    """All that the kernels know. `kernels/state.py` has the records."""

    STORED = ("shared", "features", "archive", "memories", "directions")

    def __init__(self, options: SeriesOptions) -> None:
        self.names: Names = ()
        self.shared, self.archive = np.zeros(1, SHARED), np.zeros(1, ARCHIVE)
        self.features, self.memories = np.zeros(0, FEATURE), np.zeros(0, MEMORY)
        self.directions = np.zeros((0, 0, LANES), np.float32)  # by sensor, other sensor and view
        shared, clock = self.shared, self.shared["clock"]
        clock["step"] = clock["long_step"] = clock["pace"] = shared["bin_rows"] = 1
        clock["pending"] = clock["utc_offset"] = np.nan
        shared["calendar"] = -np.inf, np.inf, np.nan
        shared["depth"]["joint_edges"][:, CENTRE + 1 :] = np.inf
        self.configure(options)

    @cached_property
    def advance(self) -> Callable[..., tuple[int, bool, bool]]:
        """`chain.advance`, which takes only C-contiguous, writable arrays of its own types."""
        return self._bound(self.shared, self.features)

    @cached_property
    def _rehearsal(self) -> tuple[Array, Array, Callable[..., Any]]:
        shared, features = self.shared.copy(), self.features.copy()
        return shared.view(np.uint8), features.view(np.uint8), self._bound(shared, features)

    def rehearse(self, *arguments: Any) -> None:
        """`advance` by one row on a copy, which leaves the model as it is."""
        shared, features, advance = self._rehearsal
        shared[:], features[:] = self.shared.view(np.uint8), self.features.view(np.uint8)
        shared.view(SHARED)["calendar"] = -np.inf, np.inf, np.nan
        advance(*arguments, 0, chain.SCORE_ONLY)

    def _bound(self, shared: Array, features: Array) -> Callable[..., Any]:
        arrays = shared, features, self.archive, self.memories, self.directions
        return bind(chain.advance, arrays, *_EXAMPLES)

    @property
    def rows(self) -> int:
        """The rows seen so far."""
        return int(self.shared["rows"][0])

    @property
    def rows_until_warm(self) -> int:
        shared = self.shared[0]
        needed = shared["warm_up"] or tuning.WARM_UP_ROWS[1]
        return 0 if shared["warm"] else int(needed - shared["learned"])

    @property
    def settle_seconds(self) -> float:
        rule, clock = self.shared["rule"][0], self.shared["clock"][0]
        seconds = rule["settle_seconds"] if clock["timed"] or not rule["settle_rows"] else 0
        return float(max(rule["settle_rows"] * clock["pace"], seconds))

    def configure(self, options: SeriesOptions) -> None:
        self.options, rule = options, self.shared["rule"]
        budget = _rows_and_seconds(options.false_incident_every or 0)
        if budget != (rule["budget_rows"][0], rule["budget_seconds"][0]):
            self.shared["threshold"]["height"] = 0  # The next row sets it, even without learning.
        rule["budget_rows"], rule["budget_seconds"] = budget
        rule["settle_rows"], rule["settle_seconds"] = _rows_and_seconds(options.settle_after)
        rule["learning"], rule["seed"] = options.learning, options.seed
        rule["patience"] = rule["patience"] or 1.0
        rule["pages"] = options.kinds is None or "deviation" in options.kinds
        rule["pages_stuck"] = options.kinds is None or "stuck" in options.kinds
        self.shared["depth"]["weights"][0, :, :VIEWS] = tuning.DIRECTION_WEIGHTS
        self.shared["depth"]["masks"] = depth.view_masks()

    def rearrange(self, names: Names) -> None:
        """Keep what is known of the features that stay, and begin the new ones."""
        known = {name: index for index, name in enumerate(self.names)}
        features, memories = np.zeros(len(names), FEATURE), aligned_zeros(len(names), MEMORY)
        kept = [index for index, name in enumerate(names) if name in known]
        features[kept] = self.features[[known[names[index]] for index in kept]]
        memories[kept] = self.memories[[known[names[index]] for index in kept]]
        self.names, self.features, self.memories = names, features, memories
        blocks = max(math.ceil(len(names) / depth.BLOCK), 1)
        self.directions = aligned_zeros((len(names), math.ceil(len(names) / blocks), LANES), "f4")
        # The directions are gone, and with them the meaning of the edges along them.
        features["depth"]["edges"][:, depth.GIVEN, CENTRE + 1 :] = np.inf
        self.shared["depth"]["joint_edges"][:, CENTRE + 1 :] = np.inf
        self.refresh()
        for index, name in enumerate(names):
            if name not in known:
                self.begin(index)
        for cached in ("advance", "_rehearsal"):
            vars(self).pop(cached, None)

    def begin(self, index: int) -> None:
        """Know nothing of a feature."""
        self.features[index], self.memories[index] = 0, 0
        feature, memory = self.features[index], self.memories[index]
        self._describe(feature["sensor"], self.names[index])
        feature["forecast"]["low"], feature["forecast"]["high"] = -np.inf, np.inf
        feature["forecast"]["plain_low"], feature["forecast"]["plain_high"] = -np.inf, np.inf
        feature["forecast"]["by_hour"][:2] = feature["depth"]["caution"] = 1
        feature["depth"]["edges"][:, CENTRE + 1 :] = np.inf
        feature["excuses"]["former_level"] = feature["excursion"]["unrest_time"] = np.nan
        memory["window"]["values"] = memory["window"]["searchable"] = np.nan
        memory["precedents"]["miss"] = np.nan
        memory["recent_readings"] = memory["recent_expected"] = np.nan
        cycles = feature["cycles"]
        if self.options.cycles == "auto":  # The first is left to the search.
            cycles["period"], cycles["follows_calendar"] = (0, tuning.DAY, tuning.WEEK), (0, 1, 1)
        else:
            given = sorted({cycle.total_seconds() for cycle in self.options.cycles or ()})
            cycles["period"], cycles["follows_calendar"] = given + [0] * (CYCLES - len(given)), 1
        if self.shared["warm"][0]:  # The reservoir must make room for it.
            self.shared["cursor"]["favoured"] = 2 * tuning.RECENT_STRETCHES

    def _describe(self, sensor: Any, name: Hashable) -> None:
        options = self.options
        sensor["counter"] = is_named(name, options.counters)
        sensor["angle"] = is_named(name, options.angles)
        sensor["context"] = is_named(name, options.context)
        sensor["climb"]["possible"] = not (
            sensor["counter"] or sensor["angle"] or sensor["context"]
        )
        tolerance, side = (options.tolerance or {}).get(name, 0.0), (options.sides or {}).get(name)
        sensor["harmless_rise"] = math.inf if side == "fall" else tolerance
        sensor["harmless_fall"] = math.inf if side == "rise" else tolerance
        sensor["reading"], sensor["spacing"] = math.nan, 1.0

    def refresh(self) -> None:
        """Derive the reference anew over the next few rows."""
        schedule, serial = self.shared["schedule"], self.shared["cursor"]["serial"][0]
        schedule["jobs_left"] = JOBS if serial > schedule["not_before"][0] else 0

    def next_episode(self) -> int:
        self.shared["incidents"]["episodes"] += 1
        return int(self.shared["incidents"]["episodes"][0])

    def forget_incidents(self, features: Any = slice(None)) -> None:
        """End these features' excursions and faults, with no event."""
        self.features["member"][features] = self.features["sensor"]["fault"][features] = 0
        for flag in ("active", "abnormal", "displaced", "misplaced", "ending"):
            self.features["excursion"][flag][features] = 0

    def begin_anew(self) -> None:
        """Count rows, incidents and the clock's oddities from here, and trust the next time."""
        shared, clock = self.shared, self.shared["clock"]
        shared["rows"] = shared["incidents"]["episodes"] = shared["incidents"]["newest"] = 0
        self.features["excursion"]["unrest_row"] = 0
        self.features["excursion"]["unrest_time"] = np.nan
        for count in ("gaps", "repeats", "steps_back", "strays", "unreadable"):
            clock[count] = 0
        clock["restarted"] = True

    def attend(self) -> None:
        """What the kernels leave to Python: finding periods, and beginning a counter anew."""
        sensors = self.features["sensor"]
        for index in np.flatnonzero(sensors["climb"]["found"] & ~sensors["counter"]).tolist():
            annotated = self.features["annotated"][index]
            self.begin(index)
            self.features["annotated"][index], sensors["counter"][index] = annotated, True
            sensors["climb"]["possible"][index], sensors["climb"]["found"][index] = False, True
            self.refresh()
        if self.shared["binned"][0] == HISTORY_BINS * self.shared["bin_rows"][0]:
            periods.search(self.shared, self.features, self.memories["history"])

    def restore(self, state: State) -> None:
        for name in self.STORED:
            if _fields(state[name].dtype) != _fields(getattr(self, name).dtype):
                raise ValueError(f"the model's {name} have other fields than this format's")
        super().restore(state)
        self.configure(self.options)


def _fields(record: np.dtype[Any]) -> list[Any]:
    """The names of a record's fields, and of theirs."""
    return [(name, _fields(record[name].base)) for name in record.names or ()]


def _rows_and_seconds(limit: int | timedelta | str | None) -> tuple[float, float]:
    if limit == "auto":
        return tuning.SETTLE_ROWS, tuning.SETTLE_SECONDS
    if isinstance(limit, timedelta):
        return 0.0, limit.total_seconds()
    return (math.inf, math.inf) if limit is None else (float(limit), 0.0)
