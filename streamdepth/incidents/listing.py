"""A run's incidents and gaps as lines for the terminal."""

from collections.abc import Iterator, Sequence

from streamdepth.incidents import account
from streamdepth.incidents.log import IncidentLog
from streamdepth.incidents.moment import Moment
from streamdepth.incidents.ranking import Finding
from streamdepth.wording import counted, shown

FINDINGS_SHOWN = 10
_OUTAGE_KEYS_SHOWN = 50
_LASTING_ALERTS = 10


def describe_incidents(log: IncidentLog) -> list[str]:
    """How many there were, and the worst of them in order of time."""
    findings, total = log.findings(), log.counts().total()
    if not total:
        return ["No incidents"]
    if log.opened or log.inherited:
        title = counted(log.opened.total(), "incident")
    else:
        share = f"{log.alerts / max(log.scored, 1):.1%} of scored rows"
        title = f"{counted(log.alerts, 'alert')} ({share}) in {counted(total, 'episode')}"
    if log.opened.keys() - {"deviation"}:
        title += f" ({', '.join(f'{n:,} {kind}' for kind, n in log.opened.most_common())})"
    if log.inherited:
        title += f" and {log.inherited:,} from before this run"
    if still_open := sum(one.is_open for finding in findings for one in finding):
        title += f", {still_open:,} still open"
    worst = findings[:FINDINGS_SHOWN]
    if sum(map(len, worst)) < total:
        title += f"; the {len(worst)} worst"
    return [f"{title}:", *describe_each(worst)]


def describe_faults(log: IncidentLog) -> list[str]:
    """Nothing if all that there was are the few alerts in a row that healthy data raises too."""
    found = [one for one in log.findings() if one[0].event or one[0].alerts >= _LASTING_ALERTS]
    if not found:
        return []
    title = counted(sum(map(len, found)), "incident")
    title += f"; the {FINDINGS_SHOWN} worst" * (len(found) > FINDINGS_SHOWN)
    return [f"{title}:", *describe_each(found[:FINDINGS_SHOWN])]


def describe_each(findings: Sequence[Finding]) -> list[str]:
    """In order of time: a line on when each was, and one on what happened."""
    starts = [(one[0].start.instant or 0, one[0].opened.row or 0) for one in findings]
    order = sorted(range(len(findings)), key=starts.__getitem__)
    return [_printable(line) for place in order for line in _lines(findings[place])]


def describe_gaps(log: IncidentLog) -> list[str]:
    """A sentence for each long stretch of time without rows."""
    return account.gap_sentences(log.unreported_gaps(), log.gaps.keys)


def _lines(finding: Finding) -> Iterator[str]:
    worst = finding[0]
    if len(finding) == 1:
        key = "" if worst.key is None else f"{shown(worst.key)} "
        when = f"{_period(worst.start, worst.end)}, {account.OUTCOMES[worst.reason]}"
        when += f"; noticed at {_place(worst.noticed)}" if worst.noticed else ""
        yield f"  {key}#{worst.number} {worst.kind}, {worst.severity}: {when}"
        yield f"    {'; '.join(account.what_happened(worst))}"
        return
    keys = list(map(shown, account.outage_keys(finding)))
    when = f"{_period(*account.outage_period(finding))}, {account.outage_outcome(finding)}"
    more = len(keys) - _OUTAGE_KEYS_SHOWN
    yield f"  Outage of {counted(len(keys), 'key')}, {worst.severity}: {when}"
    yield f"    {'; '.join(account.outage_troubles(finding))}"
    yield f"    {', '.join(keys[:_OUTAGE_KEYS_SHOWN])}" + f" and {more:,} more" * (more > 0)


def _period(start: Moment, end: Moment | None) -> str:
    return " to ".join(dict.fromkeys(_place(at) for at in (start, end) if at))


def _place(at: Moment) -> str:
    return account.place(at) + ("" if at.input_row is None else f" (row {at.input_row})")


def _printable(line: str) -> str:
    """A line holds the user's names, which must not steer the terminal."""
    return "".join(mark if mark.isprintable() else ascii(mark)[1:-1] for mark in line)
