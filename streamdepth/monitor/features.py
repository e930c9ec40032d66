"""Tables of floats with named columns, and NaN for a missing value."""

import math
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np

from streamdepth.batch import Batch
from streamdepth.jit.compiler import Array
from streamdepth.monitor.presence import has_gaps
from streamdepth.options import MAX_NAME_LENGTH

Names = tuple[Hashable, ...]


def in_order(names: Iterable[Hashable]) -> Names:
    """The one order of a model's features, so that no result depends on the order given.

    Numbers within names count as numbers, which lines `x2, x10` up with an array's columns.
    """
    return tuple(sorted(names, key=_sort_key))


def _sort_key(name: Hashable) -> tuple[list[Any], str, bool]:
    return *_sortable(str(name)[:MAX_NAME_LENGTH]), isinstance(name, str)


@lru_cache(maxsize=8192)
def _sortable(text: str) -> tuple[list[Any], str]:
    parts: list[Any] = re.split(r"([0-9]{1,18})", text)
    parts[1::2] = map(int, parts[1::2])
    return parts, text


def is_named(name: Hashable, wanted: Sequence[Hashable] | None) -> bool:
    """Whether the name is among those, which may hold the wildcard `*`."""
    return any(
        name == item or (isinstance(item, str) and "*" in item and fnmatchcase(str(name), item))
        for item in wanted or ()
    )


def as_name(stored: Any) -> Any:
    """A key or a name from a snapshot, which gives lists for tuples."""
    return tuple(map(as_name, stored)) if isinstance(stored, list | tuple) else stored


def unpacked(packed: bytes) -> Array:
    """Packed doubles as a table of one row."""
    return np.frombuffer(bytearray(packed)).reshape(1, -1)


def arranged(names: Sequence[Hashable], values: Array, wanted: Names) -> Array:
    """The columns called `wanted`, in that order, with NaN for any that are absent."""
    if names == wanted:
        return values
    target, source = _matching(tuple(names), wanted)
    rows = np.full((len(values), len(wanted)), np.nan)
    rows[:, target] = values[:, source]
    return rows


def arranged_records(names: Names, records: Array, wanted: Names) -> Array:
    """`arranged`, for one record to a name. An absent one is all zeros."""
    target, source = _matching(names, wanted)
    result = np.zeros(len(wanted), records.dtype)
    result[target] = records[source]
    return result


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
    if names != known and len(unknown := _unknown(names, known)):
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
def _unknown(names: Names, known: Names) -> Array:
    members = set(known)
    return np.flatnonzero([name not in members for name in names])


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
