"""The tables within a JSON document, found by their shape and not by any one program's names."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import Any, NamedTuple

from streamdepth.input.clock.columns import find_clock
from streamdepth.input.clock.reader import as_number
from streamdepth.input.columns import unnamed
from streamdepth.input.json.labels import MOST_LABELS, PATH, VALUE, is_time, labels_of
from streamdepth.input.names import kind_of
from streamdepth.input.nesting import MAX_FIELDS

TIME = "time"

_DEEPEST = 12
_ITEMS_LOOKED_AT = 10
_HEADING_FIELDS = ("name", "text")


class Table(NamedTuple):
    """`labels` are the texts around it, which may say whose readings these are."""

    records: list[Any]
    labels: dict[str, str]
    is_series: bool  # or else it was written as a list of records

    @property
    def is_timed(self) -> bool:
        first = next((record for record in self.records if isinstance(record, dict)), {})
        clock = find_clock(fields := flat(first), None, ())
        return self.is_series or (bool(clock) and fields[clock[0]] is not None)


def flat(record: dict[str, Any]) -> dict[str, Any]:
    """A record's fields, with those of its objects under dotted names."""
    fields = {name: value for name, value in record.items() if not isinstance(value, dict)}
    for name, value in record.items():
        if isinstance(value, dict):
            fields |= {f"{name}.{leaf}": inner for leaf, inner in value.items()}
    return fields


def tables_in(value: Any, labels: dict[str, str], path: tuple[str, ...] = ()) -> Iterator[Table]:
    """Those at any depth, in the order of the document."""
    if not value or len(path) > _DEEPEST:
        return
    if isinstance(value := _unnumbered(value), dict):
        value = {name: _unnumbered(inner) for name, inner in value.items()}
        yield from _in_object(value, labels | labels_of(value), path)
    elif isinstance(value, list):
        yield from _in_list(value, labels, path)


def _unnumbered(value: Any) -> Any:
    """`{"0": 6, "1": 7}` is a list."""
    if isinstance(value, dict) and len(value) > 1:
        is_list = all(name.isdecimal() and not is_time(name) for name in value)
        if is_list and "0" in value and not any(type(one) is list for one in value.values()):
            return list(value.values())
    return value


def _in_object(value: dict[str, Any], labels: dict[str, str], path: Any) -> Iterator[Table]:
    if records := _keyed_by_time(value) or _under_headings(value) or _side_by_side(value):
        yield _table(records, labels, path, is_series=True)
        return
    for name, inner in value.items():
        if isinstance(inner, dict | list):
            yield from tables_in(inner, labels, (*path, name))


def _in_list(items: list[Any], labels: dict[str, str], path: Any) -> Iterator[Table]:
    first = items[0]
    if records := _in_columns(items) or _in_rows(items) or _under_first_row(items):
        yield _table(records, labels, path, is_series=True)
    elif isinstance(first, list) and len(first) == 2 and any(map(is_time, first)):
        # A large reading passes for a Unix time, but it need not rise or fall all the way.
        pairs = [pair for pair in items if isinstance(pair, list) and len(pair) == 2]
        at = max((0, 1), key=lambda at: _likeness_to_clock([pair[at] for pair in pairs[:1000]]))
        records = [
            {TIME: pair[at], VALUE: pair[1 - at]} if type(pair) is list and len(pair) == 2 else pair
            for pair in items
        ]
        yield _table(records, labels, path, is_series=True)
    elif isinstance(first, dict | list):
        within = [] if _are_records(items, path) else items
        inner = [table for item in within for table in tables_in(item, labels, (*path, ""))]
        if any(table.is_timed for table in inner) or not isinstance(first, dict):
            yield from inner
        else:
            yield _table(items, labels, path, is_series=False)


def has_own_time(item: dict[str, Any]) -> bool:
    return Table([item], {}, is_series=False).is_timed


def _are_records(items: list[Any], path: tuple[str, ...]) -> bool:
    """A record may hold a list of its own, such as its alarms, but then it has a reading too."""
    first = items[0]
    if not isinstance(first, dict):
        return False
    if not has_own_time(first):
        return not any(isinstance(value, dict | list) for value in first.values())
    found = [
        table for item in items[:_ITEMS_LOOKED_AT] for table in tables_in(item, {}, (*path, ""))
    ]
    has_reading = any(type(value) is float and not kind_of(name) for name, value in first.items())
    return not any(table.is_series or (table.is_timed and not has_reading) for table in found)


def _table(records: list[Any], labels: dict[str, str], path: Any, is_series: bool) -> Table:
    return Table(records, labels | {PATH: ".".join(filter(None, path))}, is_series)


def _in_columns(items: list[Any]) -> list[Any]:
    """As `[[1709542800, 1709542860, 1709542920], [6, 7, 9]]`."""
    times = items[0]
    if not isinstance(times, list) or len(times) <= len(items) or not all(map(is_time, times)):
        return []
    if len(items) < 2 or any(type(one) is not list or len(one) != len(times) for one in items):
        return []
    return _unnamed(list(zip(*items, strict=True)))


def _in_rows(items: list[Any]) -> list[Any]:
    """As `[[1709542800, 6, 2]]`."""
    is_row = isinstance(items[0], list) and len(items[0]) > 2 and is_time(items[0][0])
    return _unnamed(items) if is_row and {*map(type, items)} == {list} else []


def _under_first_row(items: list[Any]) -> list[Any]:
    """As `[["time", "a"], [1709542800, 6]]`."""
    if len(items) < 2 or not isinstance(items[1], list) or not any(map(is_time, items[1])):
        return []
    return _named(_headings(items[0]), items[1:])


def _headings(items: Any) -> list[str]:
    """A list of names, each of which may be an object that also gives the column's type."""
    names: list[Any] = [
        next(filter(None, map(item.get, _HEADING_FIELDS)), None) if type(item) is dict else item
        for item in (items if type(items) is list and len(items) <= MAX_FIELDS else ())
    ]
    return names if {*map(type, names)} == {str} and not is_time(names[0]) else []


def _named(headings: list[str], rows: list[Any]) -> list[Any]:
    if headings and all(isinstance(row, list) and len(row) == len(headings) for row in rows):
        return [dict(zip(headings, row, strict=True)) for row in rows]
    return []


def _unnamed(rows: list[Any]) -> list[Any]:
    names = [TIME, *([VALUE] if len(rows[0]) == 2 else map(unnamed, range(1, len(rows[0]))))]
    return [dict(zip(names, row, strict=False)) for row in rows]


def _keyed_by_time(value: dict[str, Any]) -> list[Any]:
    """As `{"1709542800": 6}`."""
    if not all(map(is_time, value)) or any(type(inner) is list for inner in value.values()):
        return []
    return [
        {TIME: time} | (inner if isinstance(inner, dict) else {VALUE: inner})
        for time, inner in value.items()
    ]


def _under_headings(value: dict[str, Any]) -> list[Any]:
    """As `{"columns": ["time", "a"], "values": [[1709542800, 6]]}`."""
    lists = [inner for inner in value.values() if isinstance(inner, list) and inner]
    texts = list(filter(None, map(_headings, lists[:MOST_LABELS])))
    for headings, rows in product(texts, lists):
        if records := _named(headings, rows):
            for times in lists:  # They may stand apart, as an index.
                if len(times) == len(rows) and is_time(times[0]):
                    return [{TIME: time} | one for time, one in zip(times, records, strict=True)]
            return records
    return []


def _side_by_side(value: dict[str, Any]) -> list[Any]:
    """As `{"Timestamps": [1709542800], "Values": [6]}`, or with a list of such lists."""
    numbered = {
        f"{name}.{number}": column
        for name, inner in value.items()
        if isinstance(inner, list) and len(inner) <= MOST_LABELS
        for number, column in enumerate(inner, 1)
        if isinstance(column, list) and len(column) > len(inner) and not is_time(column[0])
    }
    lists = {
        name: inner
        for name, inner in (value | numbered).items()
        if isinstance(inner, list) and inner and not isinstance(inner[0], dict | list)
    }
    timed = [name for name in lists if is_time(lists[name][0])]
    if not timed:
        return []
    clock = max(timed, key=lambda name: ("time" in name.lower(), _likeness_to_clock(lists[name])))
    times = lists.pop(clock)
    columns = {name: inner for name, inner in lists.items() if len(inner) == len(times)}
    names = [VALUE if name.lower() == "values" else name for name in columns]
    rows = zip(times, *columns.values(), strict=True)
    return [dict(zip((TIME, *names), row, strict=True)) for row in rows] if columns else []


def _likeness_to_clock(cells: list[Any]) -> tuple[int, int]:
    """How many are times, and how few different steps lie between them."""
    numbers = [as_number(cell) for cell in cells[:1000]]
    steps = {after - before for before, after in pairwise(numbers)}
    moves = sum(step != 0 for step in steps)
    return sum(map(is_time, cells[:50])), -moves if moves else -len(numbers)
