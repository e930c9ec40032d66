"""What the live page needs of a service's models. It is copied on the scoring thread, quickly."""

from collections.abc import Hashable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from streamdepth.fleet.keyed import KeyedMonitor
from streamdepth.incidents.events import IncidentEvent
from streamdepth.incidents.moment import Moment
from streamdepth.report.wording import LONGEST_NAME, label
from streamdepth.series.recent import Recent

Fleets = Mapping[int, KeyedMonitor]  # by partition


class KeyGlance(NamedTuple):
    key: Hashable
    openings: tuple[IncidentEvent, ...]
    rows_until_warm: int
    latest: datetime | None
    in_maintenance: bool
    away: bool


class Glance(NamedTuple):
    """All keys, and the latest rows of the one that is `chosen`, if the service has it."""

    keys: list[KeyGlance]
    chosen: KeyGlance | None = None
    recent: Recent | None = None
    context: tuple[Hashable, ...] = ()
    state_texts: Mapping[float, str] = {}


def glance(fleets: Fleets, wanted: str | None) -> Glance:
    """With no key `wanted`, it chooses the one with the worst incident, or else a warm one."""
    found = [(_key_glance(fleet, key), fleet[key]) for fleet in fleets.values() for key in fleet]
    keys = [seen for seen, _ in found]
    if wanted is not None:
        found = [pair for pair in found if _answers_to(pair[0].key, wanted)]
    if not found:
        return Glance(keys)
    chosen, monitor = min(found, key=lambda pair: _urgency(pair[0]))
    if not monitor.follows_time:
        return Glance(keys, chosen)
    texts = {code: text for fleet in fleets.values() for code, text in fleet.state_texts.items()}
    return Glance(keys, chosen, monitor.recent(), monitor.context_features, texts)


def _key_glance(fleet: KeyedMonitor, key: Hashable) -> KeyGlance:
    monitor = fleet[key]
    latest = monitor.latest_time if monitor.follows_time else None
    paused = latest is not None and monitor.in_maintenance(latest)
    away = fleet.presence(key) != "present"
    return KeyGlance(key, monitor.open_incidents, monitor.rows_until_warm, latest, paused, away)


def _answers_to(key: Hashable, wanted: str) -> bool:
    """A page and a metric's label shorten a name in different ways."""
    name = str(key)
    if len(name) <= LONGEST_NAME and name.isprintable():
        return name == wanted
    return wanted in (name, name[:LONGEST_NAME], label(name, LONGEST_NAME))


def _urgency(seen: KeyGlance) -> tuple[Any, ...]:
    worst = min(map(_gravity, seen.openings), default=(2, 0.0))
    name = str(seen.key)
    return worst, seen.away, seen.rows_until_warm > 0, len(name), name


def _gravity(opening: IncidentEvent) -> tuple[int, float]:
    """As the page ranks open incidents: the critical ones, then those that began first."""
    start = Moment.of(opening.start).instant if isinstance(opening.start, datetime) else None
    return opening.severity != "critical", start or 0.0
