"""The budgets side by side, and the one to take."""

from collections.abc import Sequence
from datetime import datetime

import tomli_w

from streamdepth.cli.backtest.faults import Fault, Outcome
from streamdepth.config.loading import Config
from streamdepth.monitor.times import as_datetime
from streamdepth.wording import counted, lasting, shown

_FAULTS_SHOWN = 40


def recommended(outcomes: Sequence[Outcome]) -> Outcome:
    """The most faults caught, then the fewest false pages, then the earliest, then the last."""
    return min(reversed(outcomes), key=lambda one: (-one.caught, one.false, one.median_delay or 0))


def configuration_lines(budget: int | str, config: Config) -> str:
    """Groups with a budget of their own were tried with this one too, so they are listed."""
    option = {"false_incident_every": budget}
    groups = {
        pattern: option
        for pattern, options in (config.groups or {}).items()
        if "false_incident_every" in options.model_fields_set
    }
    return tomli_w.dumps({"series": option} | ({"groups": groups} if groups else {}))


def describe_outcomes(outcomes: Sequence[Outcome], keys: int, config: Config) -> list[str]:
    faults, chosen = outcomes[0].faults, recommended(outcomes)
    judged = lasting(round(chosen.weeks * 7 * 86_400))
    fleet = f" of {counted(keys, 'key')} together" * (keys > 1)
    budgets = [["Budget", "Caught", "Median page", "False pages", "A week"]]
    for one in outcomes:
        caught, rate = f"{one.caught} of {len(faults)}", f"{one.false / one.weeks:,.2f}"
        delay = _delay(one.median_delay) if one.caught else ""
        budgets.append([str(one.budget), caught, delay, f"{one.false:,}", rate])
    lines = [f"{counted(len(faults), 'known fault')} in {judged}{fleet}:", *_table(budgets), ""]
    if faults:
        lines += [*_each_fault(outcomes), ""]
    why = "catches the most with the fewest false pages"
    if not chosen.caught:
        why = "has the fewest false pages, but no budget caught a fault"
    return [
        *lines,
        f"{chosen.budget} {why}. Put this, or the budget that you prefer, in your configuration:",
        "",
        configuration_lines(chosen.budget, config).rstrip(),
    ]


def _each_fault(outcomes: Sequence[Outcome]) -> list[str]:
    """Where there are many, those that a budget missed come first."""
    faults = outcomes[0].faults
    rows = [
        [_name(fault), *(_delay(one.delays[at]) for one in outcomes)]
        for at, fault in enumerate(faults)
    ]
    more = len(rows) - _FAULTS_SHOWN
    if more > 0:
        rows = sorted(rows, key=lambda row: "missed" not in row)[:_FAULTS_SHOWN]
    lines = _table([["Fault", *(str(one.budget) for one in outcomes)], *rows])
    return lines + [f"  and {more:,} more; --output lists all that were missed"] * (more > 0)


def _name(fault: Fault) -> str:
    known = fault.annotation
    start = known.start if isinstance(known.start, datetime) else as_datetime(known.start, 0)
    parts = (known.key, str(start), known.note, "(in the warm-up)" if fault.in_warm_up else None)
    return " ".join(shown(part) for part in parts if part is not None)


def _delay(seconds: float | None) -> str:
    if seconds is None:
        return "missed"
    if not seconds:
        return "at once"
    return f"after {lasting(seconds)}" if seconds > 0 else f"{lasting(-seconds)} early"


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
