"""Rows and columns that look like readings, but that the clock shows to be bookkeeping."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from streamdepth.batch import Batch
from streamdepth.input.account import Reason
from streamdepth.input.clock.numbers import from_unix
from streamdepth.input.context import ReadContext, RecordBatch
from streamdepth.input.csv.asides import TOTALS
from streamdepth.input.names import is_unix_time, quoted, words_of
from streamdepth.input.order.steps import StepFinder

Rows = TypeVar("Rows", bound=Batch)

_LONGEST_FOOTER = 20
_STEPS_COMPARED = 10
_SECONDS_IN_UNIT = (1.0, 1e-3, 60.0)
_SPAN = re.compile(r"\b(interval|intvl|period|elapsed|duration|span|step|dt|delta|secs?|seconds)\b")
_TOTAL = re.compile(rf"\b{TOTALS}\b", re.IGNORECASE)
_FRACTION = re.compile(r"ns|nsec|nanos|millitm|(time|ts|clock)\w* .*(nanos|nsec|usec)")


def without(rows: Rows, names: Collection[str], why: str) -> Rows:
    """The rows without these features."""
    if not names:
        return rows
    kept = [at for at, name in enumerate(rows.names) if name not in names]
    return replace(
        rows,
        names=[rows.names[at] for at in kept],
        values=rows.values[:, kept],
        left=rows.left | dict.fromkeys(sorted(names), why),
    )


def restating_the_clock(rows: RecordBatch) -> set[str]:
    """The columns that only say what time it is, or how long it is since the row before.

    A sensor may well read 60 in rows a minute apart. So the name must agree, or the steps vary.
    """
    steps = StepFinder().add(rows)
    seconds = np.abs(steps.instants - steps.before)
    seconds = seconds[moves := seconds > 0]
    if len(seconds) < _STEPS_COMPARED:
        return set()
    varies = np.mean(np.abs(seconds / np.median(seconds) - 1) > 0.05) > 0.25
    found = set()
    for name, column in zip(rows.names, rows.values[steps.positions].T, strict=True):
        words, units = words_of(name), np.array(_SECONDS_IN_UNIT)[:, None]
        times = [from_unix(column)] if is_unix_time(column).all() else []
        times += list(units * column) if (is_span := bool(_SPAN.search(words))) else []
        is_time = any(np.ptp(one - steps.instants) < 1 < seconds.sum() for one in times)
        is_step = (varies or is_span) and any(map(_is_mostly_1, units * column[moves] / seconds))
        if is_time or is_step or _FRACTION.fullmatch(words):
            found.add(name)
    return found


def _is_mostly_1(ratios: NDArray[np.float64]) -> bool:
    return bool(np.mean(np.abs(ratios - 1) < 0.02) > 0.9)


def unnamed_clock(rows: RecordBatch) -> str | None:
    """A column that is a clock whatever its name: Unix times that go on at an even pace."""
    for name, column in zip(rows.names, rows.values.T, strict=True):
        if len(column) and is_unix_time(column[:1]).all():
            steps = np.diff(column[is_unix_time(column)])
            steps = steps[steps != 0]
            usual = np.median(steps) if len(steps) >= _STEPS_COMPARED else 0
            if usual and _is_mostly_1(steps / usual):
                return str(name)
    return None


def without_totals(batches: Iterable[RecordBatch], context: ReadContext) -> Iterator[RecordBatch]:
    """Leave out the rows that have a word such as "Total" in place of their time."""
    for rows in batches:
        start = 0
        if rows.clock is not None and rows.times and rows.lines:
            for at in np.flatnonzero(np.isnan(rows.clock)).tolist():
                if isinstance(time := rows.times[at], str) and _TOTAL.search(time):
                    yield from [rows.part(start, at)] if start < at else []
                    _pass_over(rows.part(at, start := at + 1), context)
        if start < len(rows.values):
            yield rows.part(start, len(rows.values)) if start else rows


def without_footer(batches: Iterable[RecordBatch], context: ReadContext) -> Iterator[RecordBatch]:
    """A table's last few rows are totals, in any language, if they have a word for a time.

    So they are with no time at all, if every row before them had one.
    """
    held: list[RecordBatch] = []
    timed, always_timed = False, True
    for rows in batches:
        size = len(rows.values)
        untimed = np.ones(size, bool) if rows.clock is None else np.isnan(rows.clock)
        timed |= not untimed.all()
        always_timed &= not (np.append(bool(held), untimed)[:-1] > untimed).any()
        start = _footer_start(rows, always_timed) if timed else size
        if start or sum(len(part.values) for part in held) + size > _LONGEST_FOOTER:
            yield from held
            held, start = [], start or size
            always_timed &= not untimed[:start].any()
            yield rows if start == size else rows.part(0, start)
        if start < size:
            held.append(rows.part(start, size))
    for rows in held:
        _pass_over(rows, context)


def _pass_over(rows: RecordBatch, context: ReadContext) -> None:
    if rows.times and rows.lines:
        example = f"line {rows.lines[0]}: {quoted(time) if (time := rows.times[0]) else 'no time'}"
        context.account.pass_over(Reason.NOT_READINGS, len(rows.values), example)
        context.clock.excuse(len(rows.values) - len(rows.problems))


def _footer_start(rows: RecordBatch, may_be_blank: bool) -> int:
    start = size = len(rows.values)
    if rows.clock is None or not rows.times or not rows.lines:
        return size
    while start and np.isnan(rows.clock[start - 1]):
        time = rows.times[start - 1]
        is_blank = may_be_blank and not time and start - 1 not in rows.problems
        if not (is_blank or (isinstance(time, str) and time[:1].isalpha())):
            break
        start -= 1
    return start if size - start <= _LONGEST_FOOTER else size
