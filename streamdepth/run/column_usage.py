"""Which columns a run took and which it left, and what about them deserves a word."""

import fnmatch
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import islice, product

import numpy as np

from streamdepth.batch import Batch
from streamdepth.config.input import InputOptions
from streamdepth.input.columns import listed, loosely, suggestion
from streamdepth.input.names import EMPTY, IGNORED, NOT_IN_FEATURES, TIME, quoted
from streamdepth.options import Table

_MOST_NAMES = 20_000  # JSON records can bring new names for ever.
_ROWS_TO_CALL_RISING = 50
_NOTES_SHOWN = 10
_NAMING_FEATURES = ("tolerance", "sides", "detrend", "counters", "angles", "context")
_DRESSED_NUMBER = re.compile(r"[-+($€£<>]{0,2} ?\d[\d.,]* ?[^\d]{0,8}")
_COMMON_SENTINELS = (-200.0, -999.0, -999.9, -999.25, -9999.0, -99999.0, -32768.0)


class ColumnUsage:
    """Watches the batches go by. Nothing here changes a verdict."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = dict.fromkeys(taken)
        self._left: dict[str, str] = {}
        self._texts: dict[str, tuple[str, str]] = {}  # name -> place, first text
        self._rising: dict[str, tuple[float, int]] = {}  # name -> last value, values seen
        self._sentinels: dict[float, str] = {}

    def add(self, rows: Batch) -> None:
        """Take in the next batch."""
        if len(self.taken) + len(self._left) > _MOST_NAMES:
            return
        for name, why in rows.left.items():
            if why != EMPTY or name not in self._left:
                self._left[name] = why
        for name, (position, text) in rows.texts.items():
            place = f"line {rows.lines[position]}, " if rows.lines else ""
            self._texts.setdefault(name, (f"{place}column {quoted(name)}", text))
        present = ~np.isnan(rows.values)
        for index in np.flatnonzero(~present.any(axis=0)).tolist():
            self._left.setdefault(rows.names[index], EMPTY)
        present[list(rows.problems)] = False  # A row that the model refused brings no features.
        for index in np.flatnonzero(present.any(axis=0)).tolist():
            name = rows.names[index]
            if name not in self.taken:
                self.taken[name], self._rising[name] = None, (-np.inf, 0)
            if name in self._rising:
                last, count = self._rising.pop(name)
                values = rows.values[present[:, index], index]
                if values[0] > last and (values[1:] > values[:-1]).all():
                    self._rising[name] = (values[-1], count + len(values))
        # Among negative readings, such a number may well be one of them.
        jumps = np.isin(rows.values[1:], _COMMON_SENTINELS) & (rows.values[:-1] > 0)
        for row, index in np.argwhere(jumps).tolist():
            self._sentinels.setdefault(rows.values[row + 1, index], rows.names[index])

    @property
    def left(self) -> dict[str, str]:
        """The columns that gave no feature, with the reason."""
        return {name: why for name, why in self._left.items() if name not in self.taken}

    def describe(self) -> list[str]:
        """The lines for the summary."""
        lines = [f"Features ({len(self.taken):,}): {listed(list(self.taken)) or 'none'}"]
        by_reason: dict[str, list[str]] = {}
        for name, why in self.left.items():
            by_reason.setdefault(why, []).append(name)
        if by_reason:
            groups = (f"{listed(names)} ({why})" for why, names in by_reason.items())
            lines.append(f"Left out: {'; '.join(groups)}")
        return lines

    def doubts(self, series: Table | None, totals: Iterable[Hashable]) -> list[str]:
        """What the values suggest about the columns, given a series' options and found `totals`."""
        counters = [*(getattr(series, "counters", None) or ()), *totals]
        return list(islice(self._doubts(series is not None, counters), _NOTES_SHOWN))

    def _doubts(self, is_series: bool, counters: list[Hashable]) -> Iterator[str]:
        for value, name in self._sentinels.items():
            yield (
                f"column {quoted(name)} jumps to {value:g}; if that means no reading, "
                f"set input.missing_values = [{value:g}]"
            )
        for name, (_, count) in self._rising.items():
            if count < _ROWS_TO_CALL_RISING or any(
                name == counter or fnmatch.fnmatch(name, str(counter)) for counter in counters
            ):
                continue
            advice = "if it is a clock or a counter, leave it out with --ignore"
            if is_series:
                advice = (
                    "if it is a running total, name it in series.counters; "
                    "if it only counts rows or time, leave it out with --ignore"
                )
            yield f"column {quoted(name)} rose on every row; {advice}"
        for name, (place, text) in self._texts.items():
            found = f"{place}: found {quoted(text)}"
            if name in self.taken:
                yield f"{found}, expected a number; text in this column counted as missing"
            elif self._left.get(name) != TIME and _DRESSED_NUMBER.fullmatch(text):
                yield f"{found}, which is not a plain number, so the column was left out as text"

    def unmatched(self, options: InputOptions, settings: Mapping[str, Table]) -> list[str]:
        """A message for each name in the configuration that has had no effect so far."""
        left = self.left
        columns = [*self.taken, *left]
        known = {name[:at] for name in columns for at, mark in enumerate(f"{name}.") if mark == "."}
        # A name in another spelling has matched if the column shows the option's effect.
        chosen = {loosely(name) for name in columns if left.get(name) != NOT_IN_FEATURES}
        set_apart = {
            loosely(name) for name, why in left.items() if why in (IGNORED, *options.roles)
        }
        # Under a pivot, the reader checks the columns, and the other names are patterns.
        named = [*options.needed, *(("ignore", name) for name in options.ignore)]
        messages = [
            f"input.{option}: {quoted(name)} matches no column; {suggestion(name, columns)}"
            for option, name in ([] if options.pivots else named)
            if name not in known
            and loosely(name) not in (chosen if option == "features" else set_apart)
        ]
        return messages + self.unmatched_features(settings)

    def unmatched_features(self, settings: Mapping[str, Table]) -> list[str]:
        """A message for each name in the model's options that is no feature."""
        messages, columns = [], [*self.taken, *self.left]
        for (table, stated), option in product(settings.items(), _NAMING_FEATURES):
            names = getattr(stated, option, None)
            for name in () if names is None or names == "auto" else names:
                if name not in self.taken and not fnmatch.filter(self.taken, str(name)):
                    messages.append(f"{table}.{option}: {self._why_unused(name, columns)}")
        return messages

    def _why_unused(self, name: Hashable, columns: list[str]) -> str:
        if name in self._left:
            return f"{quoted(name)} is not a feature ({self._left[str(name)]})"
        return f"{quoted(name)} matches no column; {suggestion(str(name), columns)}"
