"""The rows of a CSV file as numbers."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdepth.input.columns import distinct_names, match_names, unnamed
from streamdepth.input.context import ReadContext, RecordBatch
from streamdepth.input.csv.decimals import Decimals
from streamdepth.input.csv.layout import CsvLayout
from streamdepth.input.csv.neighbours import OwnClocks, by_neighbours
from streamdepth.input.csv.sensors import SensorColumn
from streamdepth.input.csv.table import TableSplitter
from streamdepth.input.names import (
    COUNTER,
    EMPTY,
    IDENTIFIER,
    NOT_THE_VALUE,
    TEXT,
    TIME,
    is_unix_time,
    kind_of,
    may_be_clock,
    quoted,
)
from streamdepth.input.roles import add_roles
from streamdepth.input.states import coded
from streamdepth.input.values import ValueReader, read_tags


class DelimitedReader:
    """Reads the lines from the first data row on.

    Text among a sensor's readings counts as missing. It spoils the row only if that has no
    reading left, or if it is a number by the other decimal mark.
    """

    def __init__(self, layout: CsvLayout, context: ReadContext) -> None:
        header = list(layout.header or [""] * len(layout.first_row))
        if layout.header and any(layout.first_row[len(header) :]):
            header.insert(0, "")  # R writes no heading over its row names.
        self._names, self._context = distinct_names(header), context
        first_row = dict(zip(self._names, chain(layout.first_row, repeat("")), strict=False))
        options = context.start_table(match_names(context.options, self._names), first_row)
        self._options, self._clock = options, context.clock.columns
        learned = frozenset() if options.pivot else context.learned
        self._left = {n: why for n in self._names if (why := context.why_left(n, options))}
        for name in self._clock:
            if self._left.get(name) in (None, NOT_THE_VALUE, kind_of(name)):
                self._left[name] = TIME
        asked_for = {*(options.features or learned), options.value}
        asked_for.update(name for name in self._names if context.is_context(name))
        for name, why in by_neighbours(header, layout.first_row, self._names).items():
            if why is None and self._left.get(name) == IDENTIFIER:
                del self._left[name]
            elif why and name not in asked_for:
                self._left.setdefault(name, why)
        self._own_clocks = OwnClocks(header, layout.first_row, self._names)
        if layout.header and not header[0] and unnamed(0) not in asked_for:
            self._left.setdefault(unnamed(0), COUNTER)
        self._nameless = {name for name, cell in zip(self._names, header, strict=True) if not cell}
        roles = [self._names.index(name) for name in options.role_columns]
        self._splitter = TableSplitter(layout, len(header), roles, context)
        self._values = ValueReader(options.missing_values)
        self._decimals = Decimals(options.decimal, layout.delimiter, self._values)
        self._sensors = {
            name: SensorColumn(name, self._decimals, self._values, context)
            for name in self._names
            if name not in self._left
        }
        for name in filter(asked_for.__contains__, self._sensors):
            self._sensors[name].began_with_text = False
        self._unchecked = {
            name
            for name in self._sensors.keys() - asked_for
            if may_be_clock(name) or name == unnamed(0)
        }

    def read(self, block: Sequence[str], final: bool = False) -> RecordBatch:
        """The rows that `block` completes."""
        table = self._splitter.add(block, final, self._decimals.mark)
        size = len(table.lines)
        rows = RecordBatch([], np.empty((size, 0)), problems=table.problems, lines=table.lines)
        if not size:
            return rows
        columns = dict(zip(self._names, table.columns, strict=True))
        self._own_clocks.check(columns, table.lines)
        if not self._decimals.settled:
            self._find_decimal_mark(columns, table.lines)
        self._context.decimal = self._decimals.mark
        self._add_features(columns, table.lines, rows)
        add_roles(rows, columns, self._options, self._context, self._values)
        if rows.times is not None:
            rows.times = _stripped(rows.times)
        return rows

    def _find_decimal_mark(
        self, columns: Mapping[str, Sequence[str]], lines: Sequence[int]
    ) -> None:
        marked = [columns[name] for name in self._sensors if _has_mark("".join(columns[name]))]
        for line, *cells in zip(lines, *marked, strict=True) if marked else ():
            if self._decimals.settled:
                break
            self._decimals.look_at(cells, line)

    def _add_features(
        self, columns: Mapping[str, Sequence[str]], lines: Sequence[int], rows: RecordBatch
    ) -> None:
        pivots = [columns[name] for name in self._options.pivots]
        tags = read_tags(pivots) if pivots else None
        features: dict[str, NDArray[np.float64]] = {}
        faults: dict[int, str] = {}  # position -> the first sensor with text there
        for name, sensor in list(self._sensors.items()):
            numbers, texts = sensor.read(columns[name], lines, tags)
            if texts and self._context.keeps_text(name, self._options):
                coded(numbers, columns[name], texts, rows.states)
                texts = [] if self._context.is_context(name) else texts
            empty = np.isnan(numbers).all()
            if not empty and self._holds_unix_times(name, numbers):
                continue
            if texts:
                rows.texts[name] = texts[0], columns[name][texts[0]].strip()
            if sensor.began_with_text is False:
                faults = dict.fromkeys(texts, name) | faults
                self._refuse_other_mark(name, columns[name], texts, rows)
            if sensor.began_with_text is False or not empty:
                features[name] = numbers
            elif sensor.began_with_text or name not in self._nameless:
                rows.left[name] = TEXT if sensor.began_with_text else EMPTY
        rows.left = self._left | rows.left
        if features:
            rows.names, rows.values = list(features), np.column_stack(list(features.values()))
        if faults and tags is None:
            for at in (at for at in faults if np.isnan(rows.values[at]).all()):
                remedy = "list it under input.missing_values, or leave the column out with --ignore"
                rows.problems.setdefault(at, _problem(faults[at], columns[faults[at]][at], remedy))

    def _holds_unix_times(self, name: str, numbers: NDArray[np.float64]) -> bool:
        if name not in self._unchecked:
            return False
        self._unchecked.remove(name)
        if is_unix_time(numbers[~np.isnan(numbers)][:1]).all():
            self._left[name] = TIME
            del self._sensors[name]
        return name in self._left

    def _refuse_other_mark(
        self, name: str, cells: Sequence[str], texts: list[int], rows: RecordBatch
    ) -> None:
        marks = {cell: self._decimals.other_mark(cell) for cell in {cells[at] for at in texts}}
        for at in texts:
            if mark := marks[cells[at]]:
                remedy = f"set input.decimal to {quoted(mark)} if that is the decimal mark"
                rows.problems.setdefault(at, _problem(name, cells[at], remedy))


def _stripped(times: Sequence[Any]) -> list[Any]:
    """The times as text, or None. Only one that was put together from two cells can be a number."""
    with suppress(TypeError):
        if all(texts := list(map(str.strip, times))):
            return texts
    return [str(time or "").strip() or None for time in times]


def _has_mark(text: str) -> bool:
    return "." in text or "," in text


def _problem(name: str, cell: str, remedy: str) -> str:
    return f"column {quoted(name)}: found {quoted(cell.strip())}, expected a number; {remedy}"
