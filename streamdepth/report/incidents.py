"""A run's incidents in one form for both models, and which of them matter most."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice
from typing import Any, Literal

import numpy as np

from streamdepth.batch import Batch
from streamdepth.incidents.events import IncidentEvent
from streamdepth.report.wording import EPOCH

Standing = Literal["fault", "outage", "stray"]
STANDINGS: tuple[Standing, ...] = ("fault", "outage", "stray")

LASTING = 30  # outlying rows
_DEEP = 2  # times below the threshold
_ONSET_ALERTS = 5
_SHARES_KEPT = 10
_MOST_EXCESS = 100


@dataclass(frozen=True)
class Moment:
    """A row of the input, its local clock, and its time as written; the last two if it has them."""

    row: int
    time: float | None = None
    written: Any = None

    @classmethod
    def at(cls, first_row: int, batch: Batch, position: int) -> "Moment":
        time = np.nan if batch.clock is None else float(batch.clock[position])
        written = None if batch.times is None else batch.times[position]
        return cls(first_row + position, None if np.isnan(time) else time, written)


@dataclass(eq=False)
class Incident:
    """An incident of `SeriesMonitor`, or an episode of `DepthMonitor`, which has no `event`."""

    key: Hashable
    code: int
    number: int
    opened: Moment
    start: Moment
    peak_row: int
    delay: int = 0  # without a clock: the key's rows from the start to the opening
    event: IncidentEvent | None = None  # the first that was seen
    critical: bool = False
    extreme: bool = False  # shown by the readings, where depth cannot tell
    closed: Moment | None = None
    new_normal: bool = False
    last_alert: Moment | None = None
    alerts: int = 0
    outlying: int = 0
    # A row's excess is how many times its depth goes into the threshold.
    peak_excess: float = 0.0
    total_excess: float = 0.0
    peak_expected: dict[Hashable, float] = field(default_factory=dict)
    shares: Counter[Hashable] = field(default_factory=Counter)
    onset_shares: Counter[Hashable] = field(default_factory=Counter)

    @property
    def kind(self) -> str:
        return self.event.kind if self.event else "deviation"

    @property
    def end(self) -> Moment | None:
        """A deviation's last abnormal row, or where a sensor came back; None if it never did."""
        return self.last_alert or self.closed

    @property
    def standing(self) -> Standing:
        """A stray is as brief and slight as false alarms are. An outage is over, but hid rows."""
        if self.kind != "deviation":
            return "outage" if self.closed and not self.new_normal else "fault"
        deep = self.critical if self.event else self.extreme or self.peak_excess > _DEEP
        return "fault" if deep or self.new_normal or self.outlying >= LASTING else "stray"

    @property
    def stands_out(self) -> bool:
        return self.standing != "stray"

    @property
    def gravity(self) -> tuple[int, bool, float]:
        """Sorts the worst last. A sensor's fault counts as a deviation that just stands out."""
        return -STANDINGS.index(self.standing), self.critical, self.total_excess or LASTING

    @property
    def blame(self) -> dict[Hashable, float]:
        """The sensors' mean shares, largest first."""
        if self.event and not self.shares:
            return {feature.name: feature.share for feature in self.event.features}
        return {name: total / self.alerts for name, total in self.shares.most_common()}

    @property
    def suspects(self) -> list[Hashable]:
        """The leading sensors, but for those that add little to the first."""
        leading = list(self.blame.items())[:3]
        return [name for name, share in leading if share >= leading[0][1] / 2]

    @property
    def widespread(self) -> bool:
        """Whether most of the blame lies outside the three leading sensors."""
        return bool(self.shares) and sum(list(self.blame.values())[:3]) < 0.5

    @property
    def first_to_move(self) -> Hashable | None:
        """A sensor that clearly led the first alerts, and was then overtaken by the effects."""
        for name, total in self.onset_shares.items():
            if total > _ONSET_ALERTS / 3:
                return None if name in self.suspects else name
        return None

    def add_alert(self, at: Moment, depth: float, threshold: float, details: Any) -> None:
        self.last_alert = at
        self.alerts += 1
        # Under `confirm` an alert outlasts its outlying rows, and those later rows are no evidence.
        self.outlying += not depth > threshold
        # Some notions are 0 everywhere outside the data, however near or far.
        excess = threshold / depth if depth > 0 and threshold > 0 else 1.0
        self.total_excess += min(excess, _MOST_EXCESS)
        shares = dict(islice(details.get("contributions", {}).items(), _SHARES_KEPT))
        self.shares.update(shares)
        if self.alerts <= _ONSET_ALERTS:
            self.onset_shares.update(shares)
        if excess > self.peak_excess:
            expected = details.get("expected", {})
            self.peak_row, self.peak_excess = at.row, excess
            self.peak_expected = {name: expected[name] for name in shares if name in expected}

    def add_event(self, at: Moment, event: IncidentEvent) -> None:
        self.critical |= event.severity == "critical"
        if event.event == "closed":
            self.closed, self.new_normal = at, event.reason == "new_normal"
        if self.event is None:
            self.event = event
            if isinstance(event.start, datetime):
                time = (event.start.replace(tzinfo=None) - EPOCH).total_seconds()
                self.start = replace(self.opened, time=time)
            else:
                self.delay = max(event.row - event.start, 0)
