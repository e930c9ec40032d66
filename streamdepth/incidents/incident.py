"""One incident from its start to its end, in the same form for every model."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from streamdepth.incidents.events import IncidentEvent, Kind, Reason
from streamdepth.incidents.moment import Moment

_CRITICAL_EXCESS = 2  # for a model without events: how many times depth goes into the threshold
_ONSET_ALERTS = 5
_SHARES_KEPT = 10
_SUSPECTS = 3


class Departure(NamedTuple):
    """A reading less what was expected, and the two themselves."""

    size: float
    reading: float
    expected: float


@dataclass(eq=False)
class Incident:
    """Built from its events and its alerts. Where the two differ, the events are right.

    A model without events has only alerts, and each run of them (an episode) is an incident.
    """

    key: Hashable
    number: int
    opened: Moment  # where this run first saw it
    opening: IncidentEvent | None = None
    closing: IncidentEvent | None = None
    closed: Moment | None = None
    reason: Reason | None = None  # None while it is open
    critical: bool = False
    now: Moment | None = None  # while it is open: the run's last row
    last_alert: Moment | None = None
    alerts: int = 0
    outlying: int = 0
    peak_row: int | None = None
    peak_excess: float = 0.0
    shares: dict[Hashable, float] = field(default_factory=dict)
    onset_shares: dict[Hashable, float] = field(default_factory=dict)
    extremes: dict[Hashable, tuple[Departure, Departure]] = field(default_factory=dict)

    @classmethod
    def of(cls, event: IncidentEvent) -> "Incident":
        """All that one event says."""
        incident = cls(event.key, event.episode, Moment())
        incident.add_event(Moment(), event)
        return incident

    def add_event(self, at: Moment, event: IncidentEvent) -> None:
        if self.event is None and event.event == "opened":
            self.opened = at
        self.critical = event.severity == "critical" or (self.critical and self.event is not None)
        if event.event == "opened":
            self.opening, self.reason = event, None
        else:
            self.closing, self.closed, self.reason = event, at, event.reason

    def add_alert(
        self, at: Moment, depth: float, threshold: float, shares: Mapping[Hashable, float]
    ) -> None:
        self.last_alert = at
        self.alerts += 1
        # Under `confirm` an alert outlasts its outlying rows, and those later rows are no evidence.
        self.outlying += not depth > threshold
        # Some notions of depth are 0 everywhere outside the data, however near or far.
        excess = threshold / depth if depth > 0 and threshold > 0 else 1.0
        if excess > self.peak_excess:
            self.peak_row, self.peak_excess = at.row, excess
        if self.event is None:
            self.reason = None
            self.critical |= excess > _CRITICAL_EXCESS
            for name, share in islice(shares.items(), _SHARES_KEPT):
                self.shares[name] = self.shares.get(name, 0.0) + share
            if self.alerts <= _ONSET_ALERTS:
                self.onset_shares = self.shares.copy()

    def add_departure(self, name: Hashable, reading: float, expected: float) -> None:
        """Keeps each sensor's lowest and highest."""
        size, known = reading - expected, self.extremes.get(name)
        if not (known and known[0].size < size < known[1].size):
            departure = Departure(size, reading, expected)
            lowest, highest = known or (departure, departure)
            self.extremes[name] = min(lowest, departure), max(highest, departure)

    def is_farthest(self, name: Hashable, size: float) -> bool:
        return all(abs(size) > abs(one.size) for one in self.extremes.get(name, ()))

    @property
    def noticed(self) -> Moment | None:
        """Where it opened and so would have paged, if that was later than its start."""
        return self.opened if self.opened.row is not None and self.opened != self.start else None

    @property
    def event(self) -> IncidentEvent | None:
        """The latest."""
        return self.closing or self.opening

    @property
    def kind(self) -> Kind:
        return self.event.kind if self.event else "deviation"

    @property
    def severity(self) -> str:
        return "critical" if self.critical else "warning"

    @property
    def is_open(self) -> bool:
        return self.reason is None

    @property
    def start(self) -> Moment:
        """The first abnormal moment, which may lie before the incident opened."""
        event, opened = self.event, self.opened
        if event is None:
            return opened
        if isinstance(event.start, datetime):
            start = Moment.of(event.start)
            return opened if start.time == opened.time else start
        if self.opening is None or opened.row is None:
            return opened if self.opening else Moment()
        # Events count a key's own rows, which are the input's only if there is one key.
        earlier = opened.row - (self.opening.row - event.start)
        return Moment(max(earlier, 0)) if self.key is None and earlier != opened.row else opened

    @property
    def end(self) -> Moment | None:
        """As its closing event says, or else its last alert; None while it is open."""
        if self.is_open:
            return None
        seen = self.last_alert if self.kind == "deviation" and self.last_alert else self.closed
        if self.closing and isinstance(self.closing.end, datetime):
            end = Moment.of(self.closing.end)
            return seen if seen and seen.time == end.time else end
        return seen

    @property
    def seconds(self) -> float | None:
        """How long it lasted, or has lasted so far; None without a clock."""
        first, last = self.start.instant, (self.end or self.now or Moment()).instant
        return None if first is None or last is None else max(last - first, 0.0)

    @property
    def rows(self) -> int:
        """How many of its key's rows it lasted, as far as that is known without a clock."""
        event = self.event
        if event is None or isinstance(event.start, datetime):
            return self.alerts
        last = event.end if isinstance(event.end, int) else event.row
        if self.is_open and self.key is None and self.now:
            last += (self.now.row or 0) - (self.opened.row or 0)
        return max(last - event.start + 1, self.alerts)

    @property
    def blame(self) -> dict[Hashable, float]:
        """The sensors' shares, largest first."""
        if self.event:
            return {feature.name: feature.share for feature in self.event.features}
        largest_first = sorted(self.shares.items(), key=lambda entry: -entry[1])
        return {name: total / self.alerts for name, total in largest_first}

    @property
    def suspects(self) -> list[Hashable]:
        """The leading sensors, but for those that add little to the first."""
        leading = list(self.blame.items())[:_SUSPECTS]
        return [name for name, share in leading if share >= leading[0][1] / 2]

    @property
    def widespread(self) -> bool:
        """Whether most of the blame lies outside the leading sensors."""
        shares = list(self.blame.values())
        return (
            self.kind == "deviation" and len(shares) > _SUSPECTS and sum(shares[:_SUSPECTS]) < 0.5
        )

    @property
    def first_to_move(self) -> Hashable | None:
        """A sensor that clearly led an episode's first alerts, and was then overtaken."""
        for name, total in self.onset_shares.items():
            if total > _ONSET_ALERTS / 3 and self.event is None:
                return None if name in self.suspects else name
        return None
