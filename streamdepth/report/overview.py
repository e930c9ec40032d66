"""What a finished run amounts to: its faults, its keys, and what it could not check."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from streamdepth.fleet.keyed import KeyedMonitor, Monitor
from streamdepth.report.blind_spots import BlindSpot, blind_spots
from streamdepth.report.evidence import Evidence
from streamdepth.report.history import History
from streamdepth.report.incident_index import MAX_LISTED, IncidentIndex
from streamdepth.report.incidents import STANDINGS, Standing
from streamdepth.report.keys import KeyCounts
from streamdepth.run.findings import is_series, monitors_of
from streamdepth.run.summary import Summary

Model = Monitor | KeyedMonitor
State = Literal["fault", "unchecked", "noisy", "partial", "healthy"]
STATES: tuple[State, ...] = ("fault", "unchecked", "noisy", "partial", "healthy")  # worst first

MAX_KEYS_LISTED = 1000
# Shares of rows: alerts too frequent to be chance, and skipped rows too few to matter.
_FREQUENT, _NEGLIGIBLE = 0.05, 0.01


@dataclass(frozen=True)
class KeyStatus:
    """One row of the fleet's table."""

    key: Hashable
    code: int
    state: State
    rows: int
    scored: int
    rows_until_warm: int
    incidents: int
    standing_out: int
    worst: Evidence | None
    blind_spots: list[BlindSpot]


class Overview:
    """`listed` are the incidents on the page and `fleet` its keys, both with the worst first."""

    def __init__(
        self,
        model: Model,
        summary: Summary,
        keys: KeyCounts,
        index: IncidentIndex,
        history: History,
    ) -> None:
        self.summary, self.sensors, self.bins = summary, history.sensors, history.bins()
        self.keyed = isinstance(model, KeyedMonitor)
        self.series = is_series(model)
        self.model = model
        rule = model.settings.get("monitor")
        self._frequent = max(_FREQUENT, 3 * (getattr(rule, "false_alarm_rate", None) or 0))

        self.listed = self._evidence(index)
        self.faults = [one for one in self.listed if one.incident.standing == "fault"]
        self.counts: Counter[Standing] = Counter()
        for (_, standing), count in index.counts().items():
            self.counts[standing] += count
        self.blind_spots = blind_spots(self.bins, self.sensors, index.ranked()) if self.bins else []
        self.key_of = list(keys.codes)
        fleet = self._fleet(keys, index)
        self.states = Counter(one.state for one in fleet)
        self.never_scored = [one for one in fleet if not one.scored]
        self.fleet = fleet[:MAX_KEYS_LISTED] + [one for one in fleet[MAX_KEYS_LISTED:] if one.worst]
        # Times that can be read on under half of the rows would make a misleading axis.
        self.clocked = self.bins is not None and np.isnan(self.bins.time).mean() < 0.5

    @cached_property
    def period(self) -> tuple[float, float]:
        """The first and last time, but for a few so far off that they must be mistakes."""
        assert self.bins
        times = np.r_[self.bins.time, self.bins.last_time]
        early, late = np.nanquantile(times, [0.01, 0.99], method="nearest")
        times = times[(times >= 2 * early - late) & (times <= 2 * late - early)]
        return times.min(), times.max()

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
        return summary.rows - summary.scored - summary.warming - summary.unreadable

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
        if self.states["noisy"]:
            return "noisy"
        skipped = summary.unreadable + self.empty_rows > _NEGLIGIBLE * summary.rows
        whole = self.states["healthy"] == self.states.total()
        return "healthy" if whole and not skipped and not self.empty_columns else "partial"

    @property
    def most_blamed(self) -> Hashable | None:
        """The sensor that leads most of the listed incidents, if one does."""
        leaders = Counter(name for one in self.listed for name in one.incident.suspects[:1])
        return next((name for name, n in leaders.items() if n > len(self.listed) / 2), None)

    @property
    def keeps_drifting(self) -> bool:
        """Whether a key had to learn its normal again more than once."""
        codes = [one.incident.code for one in self.faults if one.incident.new_normal]
        return len(set(codes)) < len(codes)

    def _evidence(self, index: IncidentIndex) -> list[Evidence]:
        if not self.bins:
            return []
        found = {one: Evidence(one, self.bins, self.sensors) for one in index.ranked()}
        for incident, evidence in found.items():
            if incident.peak_excess == 1:
                incident.extreme = any(one.is_extreme for one in evidence.symptoms.values())
        return [found[incident] for incident in index.ranked()[:MAX_LISTED]]

    def _fleet(self, keys: KeyCounts, index: IncidentIndex) -> list[KeyStatus]:
        worst = {one.incident.code: one for one in reversed(self.listed)}
        ranks = {evidence: rank for rank, evidence in enumerate(self.listed)}
        tally = index.counts()
        needed = {key: one.rows_until_warm for key, one in monitors_of(self.model).items()}
        spots: dict[int, list[BlindSpot]] = {}
        for spot in self.blind_spots:
            spots.setdefault(spot.code, []).append(spot)
        fleet = []
        for key, code in keys.codes.items():
            rows, scored, warming, alerts = keys.counts[:, code].tolist()
            state: State = "healthy"
            faults, outages, strays = (tally[code, standing] for standing in STANDINGS)
            if faults:
                state = "fault"
            elif scored <= rows / 2:
                state = "unchecked"
            elif alerts > max(self._frequent * scored, 20):
                state = "noisy"
            elif outages or code in spots or rows - scored - warming > _NEGLIGIBLE * rows:
                state = "partial"
            counts = rows, scored, needed.get(key, 0), faults + outages + strays, faults + outages
            fleet.append(KeyStatus(key, code, state, *counts, worst.get(code), spots.get(code, [])))
        return sorted(
            fleet,
            key=lambda one: (
                STATES.index(one.state),
                ranks[one.worst] if one.worst else MAX_LISTED,
            ),
        )
