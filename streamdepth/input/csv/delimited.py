"""The rows of a CSV file as numbers."""

from collections.abc import Mapping, Sequence
from itertools import chain, repeat

import numpy as np
from numpy.typing import NDArray

from streamdepth.batch import Batch
from streamdepth.input.clock.columns import clock_cells, find_clock
from streamdepth.input.columns import distinct_names, match_names, unnamed
from streamdepth.input.context import ReadContext
from streamdepth.input.csv.decimals import Decimals
from streamdepth.input.csv.grid import Gridder
from streamdepth.input.csv.layout import Layout
from streamdepth.input.names import (
    COUNTER,
    EMPTY,
    TEXT,
    TIME,
    is_unix_time,
    may_be_clock,
    quoted,
    why_left,
)
from streamdepth.input.records import no_key
from streamdepth.input.values import ValueReader, read_keys

_NUMBER = "number"


class DelimitedReader:
    """Reads the lines from the first data row on.

    A column's first value says what it holds. Text in a column of numbers spoils the row; a
    column that began with text is still taken if numbers follow, and its text counts as missing.
    """

    def __init__(self, layout: Layout, context: ReadContext) -> None:
        options, learned = context.options, context.learned
        header = list(layout.header or [""] * len(layout.first_row))
        if layout.header and any(layout.first_row[len(header) :]):
            header.insert(0, "")  # R writes no heading over its row names.
        self._names = distinct_names(header)
        self._options = options = match_names(options, self._names, learned)
        self._left = {
            name: why for name in self._names if (why := why_left(name, options, learned))
        }
        if (
            layout.header
            and not header[0]
            and options.features is None
            and unnamed(0) not in learned
        ):
            self._left.setdefault(unnamed(0), COUNTER)
        self._nameless = {name for name, cell in zip(self._names, header, strict=True) if not cell}
        first_row = dict(zip(self._names, chain(layout.first_row, repeat("")), strict=False))
        self._clock = find_clock(first_row, options.time, {*(options.features or ()), *learned})
        context.clock.columns = self._clock
        self._wanted = [name for name in self._names if name not in self._left]
        roles = [self._names.index(name) for name in options.role_columns]
        timed = self._names[0] in self._clock
        self._gridder = Gridder(layout, len(header), roles, timed, options)
        self._values = ValueReader(options.missing_values)
        self._context = context
        self._began = dict.fromkeys(options.features or learned, _NUMBER)
        self._decimals = Decimals(options.decimal, layout.delimiter, self._values)

    def read(self, block: Sequence[str], final: bool = False) -> Batch:
        """The rows that `block` completes."""
        grid = self._gridder.add(block, final)
        rows = Batch([], np.empty((len(grid.lines), 0)), problems=grid.problems, lines=grid.lines)
        if not grid.lines:
            return rows
        columns = dict(zip(self._names, grid.columns, strict=True))
        self._find_decimal_mark(columns, grid.lines)
        rows.left = dict(self._left)
        numbers = {name: self._numbers(name, columns[name], rows) for name in self._wanted}
        features = {name: column for name, column in numbers.items() if column is not None}
        if features:
            rows.names, rows.values = list(features), np.column_stack(list(features.values()))
        self._add_roles(columns, rows)
        rows.values[list(rows.problems)] = np.nan
        return rows

    def _find_decimal_mark(
        self, columns: Mapping[str, Sequence[str]], lines: Sequence[int]
    ) -> None:
        for line, *cells in zip(lines, *(columns[name] for name in self._wanted), strict=True):
            if self._decimals.settled:
                break
            self._decimals.look_at(cells, line)
        self._context.decimal = self._decimals.mark

    def _numbers(self, name: str, column: Sequence[str], rows: Batch) -> NDArray[np.float64] | None:
        """The column as a feature, or None if it is not one. Notes what is amiss in `rows`."""
        numbers, texts = self._decimals.read(column)
        self._values.blank_sentinels(numbers)
        present = np.flatnonzero(~np.isnan(numbers))
        if name not in self._began and (texts or len(present)):
            if len(present) and not (texts and texts[0] < present[0]):
                self._began[name] = self._kind(name, numbers[present[0]])
            else:
                self._began[name] = TEXT
        began = self._began.get(name, EMPTY)
        if began == _NUMBER:
            for position in texts:
                cell = column[position]
                found = f"found {quoted(cell.strip())}, expected a number"
                problem = f"column {quoted(name)}: {found}; {self._decimals.remedy(cell)}"
                rows.problems.setdefault(position, problem)
        elif began == TEXT and texts:
            rows.texts[name] = (texts[0], column[texts[0]].strip())
        if began == _NUMBER or (began == TEXT and len(present)):
            return numbers
        if began != EMPTY or name not in self._nameless:
            rows.left[name] = TIME if name in self._clock else began
        return None

    def _kind(self, name: str, first: float) -> str:
        if is_unix_time(first) and (may_be_clock(name) or name == unnamed(0)):
            return TIME
        # A column that a restored model lacks may have held text before, or have been ignored.
        return TEXT if self._context.learned else _NUMBER

    def _add_roles(self, columns: Mapping[str, Sequence[str]], rows: Batch) -> None:
        options = self._options
        if options.key is not None:
            rows.keys = read_keys(*(columns[name] for name in options.keys))
            for position, key in enumerate(rows.keys):
                if key is None:
                    rows.problems.setdefault(position, no_key(options.keys))
        if self._clock:
            cells = clock_cells([columns[name] for name in self._clock])
            self._context.clock.fill(rows, cells)
            written = cells if options.time is None else columns[options.time]
            rows.times = [str(time or "").strip() or None for time in written]
        if options.label is not None:
            rows.labels = self._values.labels(columns[options.label])
