"""From dicts, arrays and data frames to rows of floats, with NaN for a missing value."""

import math
import re
import struct
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import compress
from operator import itemgetter
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from streamdepth.batch import Batch
from streamdepth.errors import InputError
from streamdepth.kernels.jit import Array
from streamdepth.kernels.stream.window import has_gaps

Names = tuple[Hashable, ...]


def in_order(names: Iterable[Hashable]) -> Names:
    """The one order of a model's features, so that no result depends on the order given.

    Numbers within names count as numbers, which lines `x2, x10` up with an array's columns.
    """
    return tuple(sorted(names, key=_sort_key))


@lru_cache(maxsize=8192, typed=True)
def _sort_key(name: Hashable) -> tuple[list[Any], str, bool]:
    parts: list[Any] = re.split(r"([0-9]{1,18})", str(name))
    parts[1::2] = map(int, parts[1::2])
    return parts, str(name), isinstance(name, str)


class FeatureReader:
    """Reads what users pass in, and warns once about each field that is not a number."""

    def __init__(
        self, names: Names = (), array_width: int | None = None, warned: Iterable[Hashable] = ()
    ) -> None:
        self.names = names
        self._warned = set(warned)
        self.array_width = array_width  # of the arrays learned so far
        self._pack = struct.Struct(f"{len(names)}d").pack
        self._pick: Callable[[Any], Any] = itemgetter(*names) if len(names) > 1 else self._pick_few

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.names, self.array_width)

    def widened(self, names: Names) -> "FeatureReader":
        return FeatureReader(names, self.array_width, self._warned)

    def _pick_few(self, x: Mapping[Hashable, Any]) -> list[Any]:
        return [x[name] for name in self.names]

    def packed(self, x: Mapping[Hashable, Any]) -> bytes | None:
        """The row as doubles, if it is a dict of the known features that starts with a value."""
        if type(x) is dict and len(x) == len(self.names):
            try:
                values = self._pick(x)
                packed = self._pack(*values)
                if values[0] == values[0]:
                    return packed
            except (LookupError, struct.error, TypeError):
                pass
        return None

    def one(self, x: Mapping[Hashable, Any]) -> tuple[Names, Array]:
        """The names of a dict's numbers, and a table of one row."""
        if packed := self.packed(x):
            return self.names, np.frombuffer(bytearray(packed)).reshape(1, -1)
        if not hasattr(x, "items"):
            raise InputError(f"x: found {type(x).__name__}, expected a dict of feature -> number")
        numbers = {name: self._number(name, value) for name, value in x.items()}
        return tuple(numbers), np.array([list(numbers.values())])

    def many(self, table: Any, *, learning: bool = True) -> tuple[Names, Array]:
        """The column names of a data frame, or an array's column numbers, and the values."""
        if not isinstance(table, np.ndarray) and nw.dependencies.is_into_dataframe(table):
            return self._frame(table)
        expected = "expected a data frame or a 2-D array of numbers"
        try:
            values = np.ma.filled(np.ma.asarray(table, dtype=np.float64), np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(f"X: {expected}: {error}") from None
        if values.ndim != 2:
            raise InputError(f"X: found the shape {values.shape}, {expected}")
        self._check_array(values.shape[1])
        if learning and not self.names:
            self.array_width = values.shape[1]
        return tuple(range(values.shape[1])), np.require(values, requirements=["C", "W", "E"])

    def _check_array(self, width: int) -> None:
        """Only position ties an array's columns to features, so a changed width is a mistake."""
        numbers = [name for name in self.names if isinstance(name, int | np.integer)]
        if len(numbers) < len(self.names):
            raise InputError(
                f"X: found an array, but the model's features are named {self.names[0]!r} and so "
                "on; pass a data frame with those columns"
            )
        if numbers:
            needed = max(max(numbers) + 1, self.array_width or 0)
            if width < needed or (width > needed and self.array_width):
                raise InputError(
                    f"X: found {width} columns, but the model has {needed} features; "
                    "use NaN for a missing value, or a data frame to add features"
                )

    def _frame(self, table: Any) -> tuple[Names, Array]:
        try:
            frame = nw.from_native(table, eager_only=True)
        except nw.exceptions.NarwhalsError as error:
            raise InputError(f"X: {error}") from None
        values = np.empty(frame.shape)
        for index, column in enumerate(frame.iter_columns()):
            data = column.to_numpy()
            if data.dtype.kind not in "biuf" or data.ndim > 1:
                data = np.array([self._number(column.name, item) for item in column.to_list()])
            values[:, index] = data
        return tuple(frame.columns), values

    def _number(self, name: Hashable, value: Any) -> float:
        if value is None or type(value).__name__ in ("NAType", "NaTType"):
            return math.nan
        try:
            if not isinstance(value, np.str_ | np.datetime64 | np.timedelta64):
                return struct.unpack("d", struct.pack("d", value))[0]
        except struct.error:
            if isinstance(value, int):
                return math.inf if value > 0 else -math.inf
        if name not in self._warned and len(self._warned) < 1000:
            self._warned.add(name)
            message = f"feature {name!r} is left out: found {type(value).__name__}, not a number"
            warnings.warn(message, stacklevel=5)
        return math.nan


def arranged(names: Sequence[Hashable], values: Array, wanted: Names) -> Array:
    """The columns called `wanted`, in that order, with NaN for any that are absent."""
    if names == wanted:
        return values
    target, source = _matching(tuple(names), wanted)
    rows = np.full((len(values), len(wanted)), np.nan)
    rows[:, target] = values[:, source]
    return rows


def in_model_order(batch: Batch) -> tuple[Names, Array]:
    """A batch's columns as the models have them, so that no key need rearrange them."""
    names = in_order(batch.names)
    values = np.require(batch.values, np.float64, ["C", "W"])
    return names, arranged(tuple(batch.names), values, names)


@lru_cache(maxsize=256)
def _matching(names: Names, wanted: Names) -> tuple[Array, Array]:
    positions = {name: index for index, name in enumerate(names)}
    pairs = [(index, positions[name]) for index, name in enumerate(wanted) if name in positions]
    target, source = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
    return target, source


def first_newcomers(names: Names, values: Array, known: Names) -> tuple[int, list[Hashable]]:
    """The first row with a value for an unknown feature, and those features; else the row count."""
    if names != known and (unknown := _unknown(names, known)):
        # In growing steps, since a new feature is usually in the very first row.
        start, step = 0, 1
        while start < len(values):
            present = ~np.isnan(values[start : start + step, unknown])
            if present.any():
                row = int(present.any(axis=1).argmax())
                return start + row, [names[unknown[i]] for i in np.flatnonzero(present[row])]
            start, step = start + step, step * 16
    return len(values), []


@lru_cache(maxsize=256)
def _unknown(names: Names, known: Names) -> list[int]:
    members = set(known)
    return [index for index, name in enumerate(names) if name not in members]


def with_values(values: Array) -> Array | None:
    """The positions of the rows that hold any value, or None if all do."""
    if values.shape[1] and not has_gaps(values):
        return None
    return np.flatnonzero(~np.isnan(values).all(axis=1))


def is_blank(row: Array) -> bool:
    return (not row.size or math.isnan(row[0, 0])) and bool(np.isnan(row).all())


def absent(values: Array, names: Names) -> Iterator[tuple[int, list[Hashable]]]:
    """Each row that lacks values, and the names of those."""
    if has_gaps(values):
        gaps = np.isnan(values)
        for row in np.flatnonzero(gaps.any(axis=1)).tolist():
            yield row, list(compress(names, gaps[row].tolist()))
