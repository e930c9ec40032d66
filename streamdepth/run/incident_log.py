"""A run's incidents, put together from their events."""

import heapq
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from streamdepth.incidents.events import IncidentEvent
from streamdepth.results import Verdicts
from streamdepth.run.wording import counted, moment, plain

_SHOWN = 10
_ENDINGS = {"recovered": "recovered", "new_normal": "became the new normal"}


@dataclass
class Incident:
    """Its events, and the rows of this run at which they came. Either may lie outside the run."""

    opening: IncidentEvent
    opening_row: int | None = None
    closing: IncidentEvent | None = None
    closing_row: int = 0

    @property
    def severity(self) -> str:
        """The worse of the two events'."""
        closed_as = self.closing and self.closing.severity
        return "critical" if closed_as == "critical" else self.opening.severity

    @property
    def rank(self) -> tuple[bool, bool, int, int]:
        """Critical incidents count most, then those still open, then the longest."""
        start = self.opening_row or 0
        return self.severity == "critical", self.closing is None, self.closing_row - start, -start

    def describe(self) -> Iterator[str]:
        """A line on when it was, and one on what happened."""
        event = self.opening
        key = "" if event.key is None else f"{plain(event.key)} "
        start = "before this run"
        if self.opening_row is not None:
            start = moment(self.opening_row, _clock(event.time))
        end = ", still open"
        if self.closing is not None:
            closed = moment(self.closing_row, _clock(self.closing.time))
            end = f" to {closed}, {_ENDINGS[str(self.closing.reason)]}"
        yield f"  {key}#{event.episode} {event.kind}, {self.severity}: {start}{end}"
        yield f"    {_printable(event.summary)}"


class IncidentLog:
    """Counts every incident, and keeps the open ones and the worst, so memory stays bounded."""

    def __init__(self) -> None:
        self.opened: Counter[str] = Counter()  # by kind
        self.inherited = 0
        self._open: dict[tuple[Hashable, int], Incident] = {}
        self._worst_closed: list[Incident] = []

    def inherit(self, openings: Iterable[IncidentEvent]) -> None:
        """Take in the incidents that an earlier run left open."""
        self._open = {(event.key, event.episode): Incident(event) for event in openings}
        self.inherited = len(self._open)

    def add(self, first_row: int, verdicts: Verdicts) -> None:
        """Take in the next batch, whose first row has the number `first_row`."""
        for event, position in zip(verdicts.events, verdicts.event_positions, strict=True):
            name = event.key, event.episode
            if event.event == "opened":
                self.opened[event.kind] += 1
                self._open[name] = Incident(event, first_row + position)
            else:
                incident = self._open.pop(name, None) or Incident(event)
                incident.closing, incident.closing_row = event, first_row + position
                self._worst_closed = _worst([*self._worst_closed, incident])

    def describe(self) -> list[str]:
        """The lines for the summary."""
        count = self.opened.total()
        if not count and not self.inherited:
            return ["No incidents"]
        title = counted(count, "incident")
        if self.opened.keys() - {"deviation"}:
            title += f" ({', '.join(f'{n:,} {kind}' for kind, n in self.opened.most_common())})"
        if self.inherited:
            title += f" and {self.inherited:,} from before this run"
        if self._open:
            title += f", {len(self._open):,} still open"
        worst = _worst([*self._worst_closed, *self._open.values()])
        if len(worst) < count + self.inherited:
            title += f"; the {len(worst)} worst"
        worst.sort(key=lambda incident: incident.opening_row or 0)
        return [f"{title}:", *(line for incident in worst for line in incident.describe())]


def _worst(incidents: list[Incident]) -> list[Incident]:
    return heapq.nlargest(_SHOWN, incidents, key=lambda incident: incident.rank)


def _clock(time: datetime | None) -> str | None:
    return None if time is None else time.isoformat(" ")


def _printable(sentence: str) -> str:
    """A sentence holds the user's column names, which must not steer the terminal."""
    return "".join(mark if mark.isprintable() else ascii(mark)[1:-1] for mark in sentence)
