"""A file of annotations, in any format and with any dates that an input may have."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import Any

import numpy as np

from streamdepth.errors import InputError, LimitError
from streamdepth.incidents.annotations import Annotation
from streamdepth.input.clock import numbers
from streamdepth.input.clock.reader import as_number
from streamdepth.input.clock.texts import Order, numeric_date_mark, parse
from streamdepth.input.columns import listed, loosely, suggestion
from streamdepth.input.formats import ZIP
from streamdepth.input.names import quoted
from streamdepth.input.plain import text_rows
from streamdepth.input.source import open_source
from streamdepth.monitor.times import as_datetime

MAX_ANNOTATIONS = 100_000

_COLUMNS = ("start", "end", "kind", "key", "features", "note")
_ORDERS: tuple[Order, ...] = ("day", "month")


@dataclass
class AnnotationTable:
    """`problems` has a sentence for each row that could not be read, with its place."""

    annotations: list[Annotation] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def read_annotations(path: str | Path, usual_order: Order | None = None) -> AnnotationTable:
    """`usual_order` settles dates such as 03/04/2024, where the file's own do not."""
    rows = _rows(str(path))
    times = (cells.get(name) for _, cells in rows for name in ("start", "end"))
    order = _proven_order(times) or usual_order
    table = AnnotationTable()
    for line, cells in rows:
        try:
            table.annotations.append(read_annotation(cells, order))
        except InputError as error:
            table.problems.append(f"{path} line {line}, {error}")
    table.annotations = list(dict.fromkeys(table.annotations))
    return table


def read_annotation(cells: Mapping[str, Any], order: Order | None = None) -> Annotation:
    """One row. An `InputError` names the field at fault."""
    times = {name: _read_time(name, cells.get(name), order) for name in ("start", "end")}
    return Annotation.from_dict({**cells, **times})


def _rows(path: str) -> list[tuple[int, dict[str, Any]]]:
    rows: list[tuple[int, dict[str, Any]]] = []
    with open_source(path) as source:
        try:
            midnight = " 00:00:00" if source.starts_with(ZIP) else ""  # A sheet adds it to dates.
            for line, cells in text_rows(source):
                named = {loosely(name): cell.removesuffix(midnight) for name, cell in cells.items()}
                rows.append((line, named))
                if len(rows) > MAX_ANNOTATIONS:
                    raise LimitError(f"found over {MAX_ANNOTATIONS:,} annotations, the limit")
        except (InputError, LimitError) as error:
            raise type(error)(f"{path}: {error}") from None
    columns = list(dict.fromkeys(name for _, cells in rows for name in cells))
    for needed in ("start", "kind") if rows else ():
        if needed not in columns:
            raise InputError(
                f"{path}: found no column {quoted(needed)}; {suggestion(needed, columns)}; "
                f"annotations have the columns {listed(_COLUMNS)}"
            )
    return rows


def _proven_order(cells: Iterable[Any]) -> Order | None:
    """The only order in which more of the dates are possible."""
    dates = {cell for cell in cells if isinstance(cell, str) and numeric_date_mark(cell)}
    day, month = (sum(not math.isnan(parse(text, one).clock) for text in dates) for one in _ORDERS)
    return None if day == month else _ORDERS[month > day]


def _read_time(name: str, cell: Any, order: Order | None) -> Any:
    """A date or a time, or else the cell as it is: a row's number, nothing, or a mistake."""
    number = as_number(cell)
    if numbers.unix_unit(number) and not numbers.is_compact_date(number):
        return float(numbers.from_unix(np.array([number]))[0])
    if not isinstance(cell, str) or not (math.isnan(number) or numbers.is_compact_date(number)):
        return cell
    if order is None and numeric_date_mark(cell) in ("/", "-"):
        day, month = (parse(cell, one).clock for one in _ORDERS)
        if abs(day - month) > 0:
            raise InputError(
                f"{name}: found {quoted(cell)}, in which day and month cannot be told apart; "
                "write the year first, or set input.day_first"
            )
        order = "month" if math.isnan(day) else "day"
    moment = parse(cell.strip(), order or "day")
    if math.isnan(moment.clock):
        return cell
    time: datetime | date = as_datetime(*moment)
    is_date_alone = ":" not in cell and moment.clock % 86_400 == 0
    return date(time.year, time.month, time.day) if is_date_alone else time
