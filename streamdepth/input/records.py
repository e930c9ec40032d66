"""JSON objects as rows of features, for files and for Kafka alike.

Work is done a field at a time across a batch, for speed, but no rule looks beyond one record:
a record reads the same in any company.
"""

import json
from collections.abc import Iterator, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamdepth.batch import Batch
from streamdepth.config.input import InputOptions
from streamdepth.errors import InputError
from streamdepth.input.clock.columns import clock_cells
from streamdepth.input.clock.order import DateOrder
from streamdepth.input.clock.reader import ClockReader
from streamdepth.input.columns import listed
from streamdepth.input.names import (
    EMPTY,
    IGNORED,
    TEXT,
    TIME,
    is_unix_time,
    may_be_clock,
    quoted,
    why_left,
)
from streamdepth.input.values import MAX_KEY_LENGTH, ValueReader, read_keys

MAX_NESTING = 32
HOLDS_ROWS = "found a list of readings, expected one reading per record"

_MAX_CELLS = 4_000_000
_PLAIN = {float, int, bool, type(None)}
_JSON_NAMES = {list: "a list", str: "text", bool: "true or false", type(None): "null"}
_decode_strictly = msgspec.json.Decoder().decode


def decode(text: str | bytes) -> object:
    """One JSON value, in which NaN and Infinity may stand, as Python's `json` writes them."""
    try:
        return _decode_strictly(text)
    except (ValueError, RecursionError):
        pass
    try:
        value = json.loads(text)
        msgspec.json.encode(value)  # Refuses half a surrogate pair, which no output could hold.
    except json.JSONDecodeError as error:
        raise InputError(f"not valid JSON: {error.msg} (character {error.pos + 1})") from None
    except UnicodeError:
        raise InputError("not valid JSON: found text that is not Unicode") from None
    except (ValueError, RecursionError):
        raise InputError("not valid JSON: a number is too long or the nesting too deep") from None
    return value


def no_key(columns: Sequence[str]) -> str:
    """The problem of a record without a usable key."""
    return f"found no key in {listed(columns)}, expected 1 to {MAX_KEY_LENGTH} characters"


def _is_reading(item: object) -> bool:
    return isinstance(item, dict) and any(type(value) in (int, float) for value in item.values())


class _TooWideError(Exception):
    """The records share so few names that one array for all would be mostly gaps."""


class RecordReader:
    """Reads decoded JSON values. Nested objects give dotted names, such as `motor.current`."""

    def __init__(
        self,
        options: InputOptions,
        learned: frozenset[str] = frozenset(),
        clock: ClockReader | None = None,
        format_1: bool = False,
    ) -> None:
        self.options, self.learned = options, learned
        if clock is None:
            clock = ClockReader(DateOrder(options.day_first, independent=True), independent=True)
            clock.columns = [options.time] if options.time else []
        self.clock = clock
        self._values = ValueReader(options.missing_values)
        named = [*(options.features or ()), *options.role_columns]
        self._parents = {name[:at] for name in named for at, dot in enumerate(name) if dot == "."}

    def notes(self) -> list[str]:
        """What the user should know about the records so far."""
        return self.clock.notes()

    def read(self, records: Sequence[object]) -> Batch:
        """One row for each record."""
        return _Columns(self, records, max_cells=None).rows()

    def read_in_parts(self, records: Sequence[object]) -> Iterator[Batch]:
        """As `read`, but in consecutive parts if records with unlike names need too much memory."""
        try:
            yield _Columns(self, records, _MAX_CELLS if len(records) > 1 else None).rows()
        except _TooWideError:
            yield from self.read_in_parts(records[: len(records) // 2])
            yield from self.read_in_parts(records[len(records) // 2 :])


class _Columns:
    def __init__(self, reader: RecordReader, records: Sequence[Any], max_cells: int | None) -> None:
        self.options, self.values, self.parents = reader.options, reader._values, reader._parents
        self.learned = reader.learned
        self.size, self.cells_left = len(records), max_cells or np.inf
        self.roles = {*self.options.role_columns, *reader.clock.columns}
        self.clock = reader.clock
        parts_ignored = self.options.ignore if self.options.features is None else ()
        self.ignored_objects = tuple(f"{name}." for name in parts_ignored)
        self.features: dict[str, NDArray[np.float64]] = {}
        self.named: dict[str, Sequence[Any]] = {}
        self.problems: dict[int, str] = {}
        self.left: dict[str, str] = {}
        self.texts: dict[str, tuple[int, str]] = {}
        if set(map(type, records)) - {dict}:
            for position, record in enumerate(records):
                if not isinstance(record, dict):
                    found = _JSON_NAMES.get(type(record), "a number")
                    self.problems[position] = f"found {found}, expected a JSON object"
            records = [record if isinstance(record, dict) else {} for record in records]
        self.take_objects(records, "", 0)

    def rows(self) -> Batch:
        values = np.empty((self.size, len(self.features)))
        for index, column in enumerate(self.features.values()):
            values[:, index] = column
        self.values.blank_sentinels(values)
        rows = Batch(list(self.features), values, problems=self.problems, left=self.left)
        rows.texts = self.texts
        options, nothing = self.options, [None] * self.size
        if options.key is not None:
            rows.keys = read_keys(*(self.named.get(name, nothing) for name in options.keys))
            if None in rows.keys:
                keyless = (at for at, key in enumerate(rows.keys) if key is None)
                for position in keyless:
                    self.problems.setdefault(position, no_key(options.keys))
        if self.clock.columns:
            cells = clock_cells([self.named.get(name, nothing) for name in self.clock.columns])
            self.clock.fill(rows, cells)
            rows.times = list(self.named.get(options.time, nothing) if options.time else cells)
        if options.label is not None:
            rows.labels = self.values.labels(self.named.get(options.label, nothing))
        if self.problems:
            values[list(self.problems)] = np.nan
        return rows

    def refuse(self, position: int, problem: str) -> None:
        # Of several problems, the choice must not hang on the order of fields in the batch.
        self.problems[position] = min(problem, self.problems.get(position, problem))

    def refuse_where(self, at_fault: Any, problem: str) -> None:
        for position in np.flatnonzero(at_fault).tolist():
            self.refuse(position, problem)

    def take_objects(self, objects: Sequence[dict[str, Any]], prefix: str, level: int) -> None:
        if level > MAX_NESTING:
            self.refuse_where(
                list(map(bool, objects)), f"found over {MAX_NESTING} levels of nesting"
            )
            return
        for leaf, column in self.columns(objects):
            self.take(f"{prefix}{leaf}", leaf, column, level)

    def columns(self, objects: Sequence[dict[str, Any]]) -> Iterator[tuple[str, Sequence[Any]]]:
        if len(set(map(len, objects))) == 1 and len(objects[0]) > 1:
            try:
                fields = list(chain.from_iterable(map(itemgetter(*objects[0]), objects)))
            except KeyError:
                pass
            else:
                step = len(objects[0])
                return ((leaf, fields[at::step]) for at, leaf in enumerate(objects[0]))
        leaves = dict.fromkeys(chain.from_iterable(objects))
        self.cells_left -= len(leaves) * self.size
        if self.cells_left < 0:
            raise _TooWideError
        return ((leaf, [fields.get(leaf) for fields in objects]) for leaf in leaves)

    def take(self, name: str, leaf: str, column: Sequence[Any], level: int) -> None:
        ignored = name.startswith(self.ignored_objects)
        reason = IGNORED if ignored else why_left(name, self.options, self.learned, leaf)
        if name in self.roles:
            earlier = self.named.setdefault(name, column)
            if earlier is not column:  # Written both as "a.b" and as {"a": {"b": ...}}.
                pairs = list(zip(earlier, column, strict=True))
                self.refuse_where(
                    [None not in pair for pair in pairs], f"found {quoted(name)} twice"
                )
                self.named[name] = [b if a is None else a for a, b in pairs]
        types = set(map(type, column))
        if types & {dict, list}:
            unwanted = reason == IGNORED or name in self.roles or self.options.features
            if name in self.parents or not unwanted:
                self.take_nested(name, column, level)
                if types <= {dict, list, type(None)}:
                    return
        if reason is None:
            self.take_numbers(name, leaf, column, types)
        else:
            self.left[name] = reason

    def take_nested(self, name: str, column: Sequence[Any], level: int) -> None:
        objects = [value if type(value) is dict else {} for value in column]
        for position, value in enumerate(column):
            if type(value) is not list:
                continue
            if name in self.parents:
                objects[position] = {str(index): item for index, item in enumerate(value)}
            elif value and _is_reading(value[0]):
                problem = f"field {quoted(name)}: {HOLDS_ROWS}; split the list, or ignore the field"
                self.refuse(position, problem)
            else:
                self.left[name] = "list"
        self.take_objects(objects, f"{name}.", level + 1)

    def take_numbers(self, name: str, leaf: str, column: Sequence[Any], types: set[type]) -> None:
        numbers = self.numbers(name, column, types)
        if self.options.features is None and may_be_clock(leaf):
            clock = [is_unix_time(number) for number in numbers.tolist()]
            if any(clock):
                numbers[clock] = np.nan
                self.left[name] = TIME
        if types - {float, int} and np.isnan(numbers).all():
            self.left.setdefault(name, EMPTY)
        elif name in self.features:
            earlier = self.features[name]
            self.refuse_where(~np.isnan(earlier + numbers), f"found {quoted(name)} twice")
            self.features[name] = np.fmax(earlier, numbers)
        else:
            self.features[name] = numbers

    def numbers(self, name: str, column: Sequence[Any], types: set[type]) -> NDArray[np.float64]:
        if types <= _PLAIN:
            try:
                return np.fromiter(column, np.float64, self.size)
            except OverflowError:
                pass
        if types == {str}:
            distinct = {text: self.values.number(text) for text in set(column)}
            numbers = list(map(distinct.__getitem__, column))
        else:
            numbers = list(map(self.values.number, column))
        if self.options.features is None:
            if str in types and None in numbers:
                position = numbers.index(None)
                self.left[name], self.texts[name] = TEXT, (position, str(column[position]))
        elif None in numbers and name not in self.parents:
            for position, value in enumerate(column):
                if numbers[position] is None:
                    problem = f"field {quoted(name)}: found {quoted(value)}, expected a number"
                    self.refuse(position, problem)
        return np.array(numbers, dtype=np.float64)
