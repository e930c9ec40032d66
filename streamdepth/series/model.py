"""The arrays of a series model, set up from its options, and the calls into the kernels."""

import math
from collections.abc import Hashable, Sequence
from datetime import timedelta
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

import numpy as np

from streamdepth.jit.compiler import Array, compiled_for
from streamdepth.monitor.decision import DECISION
from streamdepth.monitor.stage import Stage
from streamdepth.series import periods
from streamdepth.series.kernels import chain, views
from streamdepth.series.kernels.chain import LONGEST_WARM_UP
from streamdepth.series.kernels.clock import DAY
from streamdepth.series.kernels.cycles import CYCLES, HISTORY
from streamdepth.series.kernels.incidents import RELEARNING_ROWS
from streamdepth.series.kernels.neighbours import DELAY
from streamdepth.series.kernels.state import FEATURE, SHARED
from streamdepth.series.options import SeriesOptions


@cache
def advance() -> Any:
    """The compiled chain, which takes only C-contiguous, writable arrays of its own types."""
    times, state = np.empty(0), np.zeros(1, SHARED)
    arrays = np.zeros(1, FEATURE), np.empty((1, 1)), times, times, np.zeros(1, DECISION)
    return compiled_for(chain.advance, state, *arrays, np.empty((1, 1, 4)), 0, 0, False)


class SeriesModel(Stage):
    """All that the kernels know: one shared record, and one for each feature."""

    STORED = ("shared", "features")

    def __init__(self, options: SeriesOptions) -> None:
        self.names: tuple[Hashable, ...] = ()
        self.shared, self.features = np.zeros(1, SHARED), np.zeros(0, FEATURE)
        clock = self.shared["clock"]
        clock["step"] = clock["pace"] = 1.0
        clock["pending"] = clock["utc_offset"] = np.nan
        self.shared["phase"]["bin_rows"] = 1
        self.configure(options)

    @property
    def arrays(self) -> tuple[Array, Array]:
        return self.shared, self.features

    @property
    def rows(self) -> int:
        """The rows seen so far."""
        return int(self.shared["rows"][0])

    @property
    def rows_until_warm(self) -> int:
        shared = self.shared[0]
        return (
            0 if shared["warm"] else int((shared["warm_up"] or LONGEST_WARM_UP) - shared["learned"])
        )

    def configure(self, options: SeriesOptions) -> None:
        self.options, rule = options, self.shared["rule"]
        budget = _limits(options.false_incident_every, 0.0)
        if budget != (rule["budget_rows"][0], rule["budget_seconds"][0]):
            self.shared["budget"]["threshold"] = 0  # The next row sets it, even without learning.
        rule["budget_rows"], rule["budget_seconds"] = budget
        rule["settle_rows"], rule["settle_seconds"] = _limits(options.settle_after, math.inf)
        rule["learning"], rule["seed"] = options.learning, options.seed
        rule["weights"], rule["joint_weights"] = views.WEIGHTS, views.JOINT_WEIGHTS

    def rearrange(self, names: tuple[Hashable, ...]) -> None:
        """Keep what is known of the features that stay, and begin the new ones."""
        known = dict(zip(self.names, self.features, strict=True))
        self.features, self.names = np.zeros(len(names), FEATURE), names
        for index, name in enumerate(names):
            if name in known:
                self.features[index] = known[name]
            else:
                self._begin(self.features[index], name)

    def _begin(self, feature: Any, name: Hashable) -> None:
        options, sensor, cycles = self.options, feature["sensor"], feature["cycles"]
        sensor["counter"] = is_named(name, options.counters)
        sensor["angle"] = is_named(name, options.angles)
        tolerance, side = (options.tolerance or {}).get(name, 0.0), (options.sides or {}).get(name)
        sensor["harmless_rise"] = math.inf if side == "fall" else tolerance
        sensor["harmless_fall"] = math.inf if side == "rise" else tolerance
        sensor["reading"], sensor["spread"] = math.nan, 1.0
        feature["unjudged_rows"] = RELEARNING_ROWS if self.shared["warm"][0] else 0
        if options.cycles == "auto":  # The first is left to the search.
            cycles["period"], cycles["follows_calendar"] = (0, DAY, periods.WEEK), (0, 1, 1)
        else:
            given = sorted({cycle.total_seconds() for cycle in options.cycles or ()})
            cycles["period"], cycles["follows_calendar"] = given + [0] * (CYCLES - len(given)), 1

    def next_episode(self) -> int:
        self.shared["incidents"]["episodes"] += 1
        return int(self.shared["incidents"]["episodes"][0])

    def deviations(self) -> Array:
        """Those that are open, or have just closed."""
        incidents = self.shared["incidents"][0]
        return incidents["open"][: incidents["count"]]

    def drop_closed(self) -> None:
        deviations = self.deviations()
        still_open = deviations[deviations["closed"] == 0]
        deviations[: len(still_open)] = still_open
        self.shared["incidents"]["count"] = len(still_open)

    def forget_incidents(self) -> None:
        self.shared["incidents"]["count"] = self.shared["neighbours"]["withheld"] = 0
        usable_from = self.shared["neighbours"]["usable_from"]
        np.minimum(usable_from, self.rows + DELAY, out=usable_from)
        self.features["incident"] = self.features["sensor"]["fault"] = 0

    def begin_anew(self) -> None:
        """Count rows, incidents and the clock's oddities from here, and trust the next time."""
        shared, clock = self.shared, self.shared["clock"]
        shared["rows"] = shared["incidents"]["episodes"] = shared["neighbours"]["usable_from"] = 0
        shared["incidents"]["rising_rows"] = 0
        for count in ("gaps", "repeats", "steps_back", "strays", "unreadable"):
            clock[count] = 0
        clock["restarted"] = True

    def search_if_due(self) -> None:
        phase = self.shared["phase"][0]
        if phase["binned"] == HISTORY * phase["bin_rows"]:
            periods.search(self.shared, self.features)


def is_named(name: Hashable, wanted: Sequence[Hashable] | None) -> bool:
    """Whether the name is among those, which may hold the wildcard `*`."""
    return any(
        name == item or (isinstance(item, str) and "*" in item and fnmatchcase(str(name), item))
        for item in wanted or ()
    )


def _limits(limit: int | timedelta | None, unset: float) -> tuple[float, float]:
    """In rows, and in seconds."""
    if isinstance(limit, timedelta):
        return unset, limit.total_seconds()
    return limit or unset, unset
