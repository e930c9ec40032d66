"""What a finished run amounts to: its findings, its keys, and what it could not check."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, Literal, get_args

import numpy as np

from streamdepth.incidents.incident import Incident
from streamdepth.incidents.log import MAX_FINDINGS
from streamdepth.incidents.moment import Moment
from streamdepth.incidents.ranking import STANDINGS, Standing, flattened, gravity, standing
from streamdepth.report.blind_spots import BlindSpot, blind_spots
from streamdepth.report.chart_data import Charts
from streamdepth.report.evidence import Evidence
from streamdepth.report.history import History
from streamdepth.run.remarks import monitors_of
from streamdepth.run.summary import Summary

State = Literal["fault", "unchecked", "noisy", "paged", "partial", "healthy"]
STATES: tuple[State, ...] = get_args(State)  # the worst first

MAX_KEYS_LISTED = 1000
# Shares of rows: alerts too frequent to be chance, and skipped rows too few to mark a key.
_FREQUENT, _NEGLIGIBLE = 0.05, 0.01


@dataclass(frozen=True)
class KeyStatus:
    """One row of the fleet's table."""

    key: Hashable
    state: State
    rows: int
    scored: int
    alerts: int
    rows_until_warm: int
    incidents: int
    worst: Incident | None  # unless that is a stray
    blind_spots: list[BlindSpot]
    longest_gap: float


class Overview:
    """`findings` and `fleet` are what the page lists, both with the worst first."""

    def __init__(self, model: Any, summary: Summary, history: History) -> None:
        self.summary, self.bins, self._history = summary, history.bins(), history
        self.monitors, self.log = monitors_of(model), summary.incidents
        self.keyed = None not in self.monitors
        self.clocked = self.bins is not None and self.bins.clocked
        self.skipped = +summary.skipped
        timed = [one for one in self.monitors.values() if one.follows_time]
        self.context = {name for one in timed for name in one.context_features}
        self.options = {name: value for table in model.settings.values() for name, value in table}

        everything = self.log.findings()
        self.findings = everything[:MAX_FINDINGS]
        self.faults = [one for one in self.findings if standing(one[0]) == "fault"]
        self.listed = flattened(self.findings)[: MAX_FINDINGS + MAX_KEYS_LISTED]
        self.counts: Counter[Standing] = Counter()
        for (key, kind), count in self.log.counts().items():
            self.counts[kind] += count
            history.keys.code(key)  # An incident from an earlier run may have no rows in this one.
        self.gaps = self.log.unreported_gaps()
        self.key_of = list(history.keys.codes)
        self.blind_spots = self._blind_spots(flattened(everything))

        fleet = self._fleet(flattened(everything))
        self.states = Counter(one.state for one in fleet)
        self.never_scored = [one for one in fleet if not one.scored]
        named = {one.key for one in self.listed}
        others = [one for one in fleet[MAX_KEYS_LISTED:] if one.key in named]
        self.fleet = fleet[:MAX_KEYS_LISTED] + others

    @cached_property
    def charts(self) -> Charts | None:
        if not self.bins:
            return None
        history, codes = self._history, self._history.keys.codes
        first = [one.key for one in self.listed[:1]] + [one.key for one in self.fleet]
        return Charts(
            self.bins,
            {key: codes[key] for key in first},
            history.sensors,
            self.context,
            history.states,
            [Evidence(one, codes[one.key], self.bins, history.sensors) for one in self.listed],
            self.log.gaps.of_each_key(),
            {one.key: [spot.sensor for spot in one.blind_spots[:3]] for one in self.fleet},
        )

    @cached_property
    def period(self) -> tuple[float, float]:
        """The first and last time, but for a few so far off that they must be mistakes."""
        assert self.bins
        times = np.r_[self.bins.time, self.bins.last_time]
        early, late = np.nanquantile(times, [0.01, 0.99], method="nearest")
        times = times[(times >= 2 * early - late) & (times <= 2 * late - early)]
        return times.min(), times.max()

    @cached_property
    def maintenance(self) -> list[tuple[tuple[Moment, Moment], list[Hashable]]]:
        """Each period of it, with its keys."""
        periods: dict[tuple[Moment, Moment], list[Hashable]] = {}
        if bins := self.bins:
            for code in np.unique(bins.key[bins.maintenance]).tolist():
                for first, last in bins.runs(bins.maintenance, code):
                    periods.setdefault(bins.period(first, last), []).append(self.key_of[code])
        return list(periods.items())

    @cached_property
    def blind_spot_groups(self) -> list[list[BlindSpot]]:
        """Sensors of one key that did the same at the same time."""
        groups: dict[Hashable, list[BlindSpot]] = {}
        for spot in self.blind_spots:
            groups.setdefault(replace(spot, sensor=None), []).append(spot)
        return list(groups.values())

    @property
    def empty_rows(self) -> int:
        summary = self.summary
        accounted = summary.scored + summary.warming + summary.unreadable + self.skipped.total()
        return summary.rows - accounted

    @property
    def empty_columns(self) -> list[str]:
        return [name for name, why in self.summary.columns.left.items() if why == "empty"]

    @property
    def state(self) -> State:
        summary = self.summary
        if self.faults:
            return "fault"
        if summary.scored <= summary.rows / 2:
            return "unchecked"
        if self.states["noisy"] or self.states["paged"]:
            return "noisy" if self.states["noisy"] else "paged"
        unjudged = summary.rows - summary.scored - summary.warming
        passed_over = unjudged or summary.lost or self.gaps or self.empty_columns
        return "partial" if passed_over or self.states.keys() - {"healthy"} else "healthy"

    @property
    def most_blamed(self) -> Hashable | None:
        """The sensor that leads most of the listed incidents, if one does."""
        leaders = Counter(name for one in self.listed for name in one.suspects[:1])
        return next((name for name, n in leaders.items() if n > len(self.listed) / 2), None)

    @property
    def keeps_drifting(self) -> bool:
        """Whether a key had to learn its normal again more than once."""
        keys = [one.key for one in self.listed if one.reason == "new_normal"]
        return len(set(keys)) < len(keys)

    def _blind_spots(self, incidents: list[Incident]) -> list[BlindSpot]:
        """Those that no incident already reports. Context may rest as long as it likes."""
        if not self.bins:
            return []
        history = self._history
        told = {
            (one.key, name) for one in incidents if one.kind != "deviation" for name in one.blame
        }
        sensors = {name: at for name, at in history.sensors.items() if name not in self.context}
        spots = blind_spots(self.bins, sensors)
        return [spot for spot in spots if (self.key_of[spot.code], spot.sensor) not in told]

    def _fleet(self, incidents: list[Incident]) -> list[KeyStatus]:
        standing_out = [one for one in incidents if standing(one) != "stray"]
        worst = {one.key: one for one in sorted(standing_out, key=gravity, reverse=True)}
        paged = {one.key for one in incidents if one.event and standing(one) == "stray"}
        frequent = max(_FREQUENT, 3 * (self.options.get("false_alarm_rate") or 0))
        gaps = {gap.key: gap.seconds for gap in sorted(chain(*self.gaps), key=lambda g: g.seconds)}
        spots: dict[int, list[BlindSpot]] = {}
        for spot in self.blind_spots:
            spots.setdefault(spot.code, []).append(spot)
        fleet, tally = [], self.log.counts()
        for code, key in enumerate(self.key_of):
            rows, scored, warming, alerts = self._history.keys.counts[:, code].tolist()
            faults, lapses, strays = (tally[key, kind] for kind in STANDINGS)
            skipped = rows - scored - warming > _NEGLIGIBLE * rows
            state: State = "healthy"
            if faults:
                state = "fault"
            elif scored <= rows / 2:
                state = "unchecked"
            elif alerts > max(frequent * scored, 20):
                state = "noisy"
            elif key in paged:
                state = "paged"
            elif lapses or skipped or code in spots or key in gaps:
                state = "partial"
            needed = self.monitors[key].rows_until_warm if key in self.monitors else 0
            counts = rows, scored, alerts, needed, faults + lapses + strays
            found = worst.get(key), spots.get(code, []), gaps.get(key, 0.0)
            fleet.append(KeyStatus(key, state, *counts, *found))
        return sorted(fleet, key=_place_in_table)


def _place_in_table(status: KeyStatus) -> tuple[int, tuple[float, ...]]:
    return STATES.index(status.state), gravity(status.worst) if status.worst else (len(STANDINGS),)
