"""Rows and columns that look like readings, but that the clock shows to be bookkeeping."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from streamdepth.batch import Batch
from streamdepth.input.account import Account, Reason
from streamdepth.input.clock.numbers import from_unix
from streamdepth.input.context import RecordBatch
from streamdepth.input.names import is_unix_time, quoted, words_of
from streamdepth.input.order.steps import StepFinder

Rows = TypeVar("Rows", bound=Batch)

_LONGEST_FOOTER = 20
_STEPS_COMPARED = 10
_SECONDS_IN_UNIT = (1.0, 1e-3, 60.0)
_SPAN = re.compile(r"\b(interval|intvl|period|elapsed|duration|span|step|dt|delta|secs?|seconds)\b")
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
    positions, seconds = steps.positions[seconds > 0], seconds[seconds > 0]
    if len(seconds) < _STEPS_COMPARED:
        return set()
    varies = np.mean(np.abs(seconds / np.median(seconds) - 1) > 0.05) > 0.25
    twins = {
        name
        for name, column in zip(rows.names, rows.values[steps.positions].T, strict=True)
        if _FRACTION.fullmatch(words_of(name))
        or (
            is_unix_time(column).all()
            and np.ptp(from_unix(column) - steps.instants) < 1 < seconds.sum()
        )
    }
    return twins | {
        name
        for at, name in enumerate(rows.names)
        if varies or _SPAN.search(words_of(name))
        for unit in _SECONDS_IN_UNIT
        if np.mean(np.abs(rows.values[positions, at] * unit / seconds - 1) < 0.02) > 0.9
    }


def unnamed_clock(rows: RecordBatch) -> str | None:
    """A column that is a clock whatever its name: Unix times that go on at an even pace."""
    for name, column in zip(rows.names, rows.values.T, strict=True):
        if len(column) and is_unix_time(column[:1]).all():
            steps = np.diff(column[is_unix_time(column)])
            steps = steps[steps != 0]
            usual = np.median(steps) if len(steps) >= _STEPS_COMPARED else 0
            if usual and np.mean(np.abs(steps / usual - 1) < 0.02) > 0.9:
                return str(name)
    return None


def without_footer(batches: Iterable[RecordBatch], account: Account) -> Iterator[RecordBatch]:
    """A table's last few rows are totals, in any language, if they have a word for a time."""
    held: list[RecordBatch] = []
    timed = False
    for rows in batches:
        size = len(rows.values)
        timed |= rows.clock is not None and not np.isnan(rows.clock).all()
        start = _footer_start(rows) if timed else size
        if start or sum(len(part.values) for part in held) + size > _LONGEST_FOOTER:
            yield from held
            held, start = [], start or size
            yield rows if start == size else rows.part(0, start)
        if start < size:
            held.append(rows.part(start, size))
    for rows in held:
        if rows.times and rows.lines:
            example = f"line {rows.lines[0]}: {quoted(rows.times[0])}"
            account.pass_over(Reason.NOT_READINGS, len(rows.values), example)


def _footer_start(rows: RecordBatch) -> int:
    start = size = len(rows.values)
    if rows.clock is None or not rows.times or not rows.lines:
        return size
    while start and np.isnan(rows.clock[start - 1]):
        if not (isinstance(time := rows.times[start - 1], str) and time[:1].isalpha()):
            break
        start -= 1
    return start if size - start <= _LONGEST_FOOTER else size
