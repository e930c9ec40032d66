"""What happened, in the plain sentences that the terminal and the pages share."""

from collections import Counter
from collections.abc import Hashable

from streamdepth.incidents.events import IncidentEvent, Reason
from streamdepth.incidents.gaps import KeyGap
from streamdepth.incidents.incident import Incident
from streamdepth.incidents.moment import Moment, clock_text
from streamdepth.incidents.ranking import Finding
from streamdepth.wording import counted, lasting, listed, shown, told_apart

OUTCOMES: dict[Reason | None, str] = {
    None: "still open",
    "recovered": "recovered",
    "new_normal": "became the new normal",
    "annotated": "closed by an annotation",
    "forgotten": "closed when its key was dropped",
}
_TROUBLES = {"deviation": "abnormal", "stuck": "stuck", "missing": "missing"}
_GAPS_NAMED = 3


def place(at: Moment, after: Moment | None = None) -> str:
    """A time, or else a row. The date is left out if `after` has just named it."""
    if at.time is not None:
        return clock_text(at.time, after.time if after else None)
    if at.row is None:
        return "before this run"
    return f"row {at.row:,}" if at.written is None else f"{shown(at.written)} (row {at.row:,})"


def length(incident: Incident) -> str:
    """By the clock, or else in rows."""
    seconds = incident.seconds
    return lasting(seconds) if seconds else counted(max(incident.rows, 1), "row")


def what_happened(incident: Incident, *, ending: bool = True) -> list[str]:
    """Clauses that name the sensors and their worst readings, and the length and the outcome."""
    opening, closing = incident.opening, incident.closing
    if closing:
        return [closing.summary if ending else closing.summary.rpartition("; ")[0]]
    if opening is None:
        return _episode(incident)
    if incident.kind != "deviation":
        return [_sensor_fault(incident, opening)]
    # The opening event tells how it began, and it may have grown worse since.
    for first in opening.features[:1]:
        worst = max((abs(one.size) for one in incident.extremes.get(first.name, ())), default=0)
        began = abs((first.reading or 0) - (first.expected or 0))
        if worst > 1.1 * began:
            return [opening.summary, f"since then, {_extreme(incident, first.name)}"]
    return [opening.summary]


def _episode(incident: Incident) -> list[str]:
    clauses = [_extreme(incident, name) for name in incident.suspects]
    if incident.first_to_move is not None:
        clauses.append(f"{shown(incident.first_to_move)} led the first alerts")
    return clauses


def _extreme(incident: Incident, name: Hashable) -> str:
    if name not in incident.extremes:
        return f"{shown(name)} was abnormal"
    lowest, highest = incident.extremes[name]
    if min(-lowest.size, highest.size) > max(-lowest.size, highest.size) / 2:
        low, high = told_apart(lowest.reading, highest.reading)
        return f"{shown(name)} swung between {low} and {high}"
    worst, side = (highest, "high") if highest.size >= -lowest.size else (lowest, "low")
    reading, expected = told_apart(worst.reading, worst.expected)
    return f"{shown(name)} was as {side} as {reading}, where {expected} was expected"


def _sensor_fault(incident: Incident, opening: IncidentEvent) -> str:
    """The event knows only how long it took to notice."""
    if incident.seconds is None and incident.start.time is not None:
        return opening.summary
    if incident.kind == "silent":
        return f"nothing arrived for {length(incident)}, while other keys went on"
    names = listed(list(incident.blame))
    if incident.kind == "missing":
        return f"{names} gave no reading for {length(incident)}"
    readings = {one.reading for one in opening.features}
    value = f" at {readings.pop():.10g}" if len(readings) == 1 and None not in readings else ""
    return f"{names} stayed stuck{value} for {length(incident)}"


def outage_keys(outage: Finding) -> list[Hashable]:
    """In an order that puts pump-9 before pump-10."""
    return sorted({one.key for one in outage}, key=lambda key: (len(str(key)), str(key)))


def outage_period(outage: Finding) -> tuple[Moment, Moment | None]:
    """From the first start to the last end, which is None while any incident is open."""
    start = min((one.start for one in outage), key=lambda at: at.instant or 0)
    ends = [end for one in outage if (end := one.end)]
    return start, max(ends, key=lambda at: at.instant or 0) if len(ends) == len(outage) else None


def outage_outcome(outage: Finding) -> str:
    if still_open := [one for one in outage if one.is_open]:
        return f"{len(outage_keys(still_open)):,} still open"
    return OUTCOMES[Counter(one.reason for one in outage).most_common(1)[0][0]]


def outage_troubles(outage: Finding) -> list[str]:
    """What most of its keys did."""
    troubles = Counter(trouble for _, trouble in dict.fromkeys(map(_trouble, outage)))
    return [f"{trouble} on {counted(keys, 'key')}" for trouble, keys in troubles.most_common(3)]


def _trouble(incident: Incident) -> tuple[Hashable, str]:
    if incident.kind == "silent":
        return incident.key, "no data"
    return incident.key, f"{listed(incident.suspects[:1])} {_TROUBLES[incident.kind]}".strip()


def gap_sentences(gaps: list[list[KeyGap]], keys: int) -> list[str]:
    """The longest of `shared_gaps` with their dates, and the rest in sum. The run had `keys`."""
    sentences = []
    for group in gaps[:_GAPS_NAMED]:
        gap = min(group, key=lambda one: one.seconds)
        whose = "" if gap.key is None else f" from {listed([one.key for one in group])}"
        if 1 < keys <= len(group):
            whose = " from any key"
        period = f"between {place(gap.start)} and {place(gap.end, gap.start)}"
        sentences.append(f"no rows{whose} for {lasting(gap.seconds)}, {period}")
    if rest := gaps[_GAPS_NAMED:]:
        seconds = sum(min(gap.seconds for gap in group) for group in rest)
        sentences.append(f"{counted(len(rest), 'more gap')} in time, of {lasting(seconds)} in all")
    return sentences
