"""Lists, arrays and data frames, read as arrays of finite floats."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamdepth.errors import InputError

LARGEST_VALUE = 1e300


def _labelled(values: Any) -> Any:
    """A data frame or a series of any library, through narwhals; otherwise None."""
    if isinstance(values, np.ndarray | list | tuple):
        return None
    import narwhals

    with suppress(TypeError, narwhals.exceptions.DuplicateError):
        return narwhals.from_native(values, eager_only=True, allow_series=True)
    return None


def _column_names(values: Any) -> list[Any]:
    """Those of a frame, or of a row that pandas took from one."""
    labelled = _labelled(values)
    if labelled is None:
        return []
    return list(labelled.columns if len(labelled.shape) == 2 else getattr(values, "index", ()))


def check_same_columns(place: str, points: ArrayLike, data: ArrayLike) -> None:
    """Columns are matched by position, so refuse names that show the positions to differ."""
    found, expected = _column_names(points), _column_names(data)
    shared = set(found) & set(expected)
    related = set(found) == set(expected) or any(isinstance(name, str) for name in shared)
    if related and found != expected:
        raise InputError(
            f"{place}: found points with the columns {found}, expected those of data in the same "
            f"order, {expected}; select them by name, or pass arrays"
        )


def _floats(place: str, name: str, values: Any, remedy: str = "") -> NDArray[np.float64]:
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"the type is {array.dtype}")
        if array.dtype == object and array.ndim == 0:
            raise TypeError(f"the type is {type(values).__name__}")
        return np.array(array, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{place}: {name} cannot be read ({error}), expected real numbers"
            f"{remedy or ' in an array, a data frame or lists of one length'}"
        ) from None


def numbers(place: str, name: str, values: ArrayLike) -> NDArray[np.float64]:
    """`values` as a C-ordered array of finite floats."""
    frame = _labelled(values)
    names = frame.columns if frame is not None and len(frame.shape) == 2 else []
    if names:  # One column at a time, or polars would pass dates off as numbers.
        columns = [
            _floats(place, f"column {column.name!r} of {name}", column.to_numpy(), "; leave it out")
            for column in frame.iter_columns()
        ]
        array = np.column_stack(columns)
    else:
        array = _floats(place, name, values)
    if isinstance(values, np.ma.MaskedArray):
        array[np.ma.getmaskarray(values)] = np.nan
    usable = np.abs(array) <= LARGEST_VALUE
    if not usable.all():
        where = np.argwhere(~usable)[0]
        column = f", in column {names[where[1]]!r}" if names else ""
        raise InputError(
            f"{place}: found {array[tuple(where)]} at {name}{where.tolist()}{column}, expected a "
            f"finite number within ±{LARGEST_VALUE:g}; drop that row or fill it in"
        )
    return array


def table(place: str, data: ArrayLike) -> NDArray[np.float64]:
    rows = numbers(place, "data", data)
    if rows.ndim != 2 or rows.size == 0:
        remedy = "; for one column, use np.reshape(data, (-1, 1))" if rows.ndim == 1 else ""
        raise InputError(
            f"{place}: found data of shape {rows.shape}, expected (rows, columns) with at least "
            f"one of each{remedy}"
        )
    return rows
