"""Which incidents matter most: one order for the terminal, the metrics and the pages."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Literal

from streamdepth.incidents.events import IncidentEvent
from streamdepth.incidents.incident import Incident
from streamdepth.incidents.outages import group_outages

# A lapse is a sensor or key that was out, and came back. A stray is as slight as false alarms are.
Standing = Literal["fault", "lapse", "stray"]
STANDINGS: tuple[Standing, ...] = ("fault", "lapse", "stray")

# One incident, or those of an outage with the worst first.
Finding = list[Incident]

# Abnormal rows that make a fault. An event has passed a budget already, and an episode has not.
_LASTING_WITH_EVENTS, _LASTING_EPISODE = 5, 30
_SILENCE = object()


def standing(incident: Incident) -> Standing:
    if incident.kind != "deviation":
        return "fault" if incident.reason in (None, "new_normal") else "lapse"
    lasting = incident.outlying >= _LASTING_EPISODE
    if incident.event:
        lasting = incident.is_open or incident.outlying >= _LASTING_WITH_EVENTS
    return "fault" if incident.critical or lasting or incident.reason == "new_normal" else "stray"


def gravity(incident: Incident) -> tuple[int, bool, bool, float, float]:
    """Sorts the worst first: critical ones, then open ones, then long ones."""
    length = incident.rows if incident.seconds is None else incident.seconds
    rank = STANDINGS.index(standing(incident))
    return rank, not incident.critical, not incident.is_open, -length, -incident.peak_excess


def worst_first(incidents: Iterable[Incident]) -> list[Finding]:
    """Outages lead. Then the keys take turns, so that a noisy one hides no other.

    All silent keys share one turn, since a fleet that changes can have thousands.
    """
    turns: Counter[Hashable] = Counter()
    placed = []
    for finding in group_outages(sorted(incidents, key=gravity)):
        worst = finding[0]
        turn = -len(finding)
        if len(finding) == 1:
            holder = _SILENCE if worst.kind == "silent" else worst.key
            turn, turns[holder] = turns[holder], turns[holder] + 1
        placed.append(((STANDINGS.index(standing(worst)), turn), finding))
    return [finding for _, finding in sorted(placed, key=lambda pair: pair[0])]


def flattened(findings: list[Finding]) -> list[Incident]:
    """Each finding's worst incident, and after all those the rest of each outage."""
    return [one[0] for one in findings] + [other for one in findings for other in one[1:]]


def worst_events(events: Iterable[IncidentEvent]) -> list[IncidentEvent]:
    """The opening events of open incidents, the worst first, whatever order they come in."""
    incidents = sorted(
        map(Incident.of, events), key=lambda one: (one.start.instant or 0, str(one.key), one.number)
    )
    return [one.opening for one in flattened(worst_first(incidents)) if one.opening]
