"""Times as users pass them, and as the kernels take them: the local clock and its UTC offset."""

import math
from datetime import UTC, date, datetime, timedelta, timezone
from numbers import Real
from typing import Any

import numpy as np

from streamdepth.errors import InputError
from streamdepth.jit.compiler import Array

_EPOCH = datetime(1970, 1, 1)
_NUMPY_EPOCH, _SECOND = np.datetime64(0, "s"), np.timedelta64(1, "s")
_EXPECTED = "expected a datetime or Unix seconds"


def read_time(t: Any) -> tuple[float, float]:
    """Seconds on the local clock, and east of UTC. Either is NaN if it is not known."""
    if type(t) is float or type(t) is int:
        return float(t), 0.0
    if t is None or t != t:
        return math.nan, math.nan
    if isinstance(t, datetime):
        if (offset := t.utcoffset()) is None:
            return (t - _EPOCH).total_seconds(), math.nan
        return (t.replace(tzinfo=None) - _EPOCH).total_seconds(), offset.total_seconds()
    if isinstance(t, date | np.datetime64):
        return float((np.datetime64(t) - _NUMPY_EPOCH) / _SECOND), math.nan
    if isinstance(t, Real) and not isinstance(t, bool | np.timedelta64):
        return float(t), 0.0
    raise InputError(f"t: found {type(t).__name__}, {_EXPECTED}")


def read_times(times: Any, rows: int) -> tuple[Array | None, Array | None]:
    """`read_time` for each row."""
    if times is None:
        return None, None
    # An array of a column with a time zone would hold UTC, and lose the local clock.
    kind = getattr(times, "dtype", None)
    zoned = getattr(kind, "tz", None) or getattr(kind, "time_zone", None)
    array = np.array(list(times), object) if zoned else np.asarray(times)
    if array.shape != (rows,):
        raise InputError(f"t: found the shape {array.shape}, {_EXPECTED} for each of {rows} rows")
    if array.dtype.kind == "M":
        return (array - _NUMPY_EPOCH) / _SECOND, None
    if array.dtype.kind in "iuf":
        return array.astype(np.float64), np.zeros(rows)
    local, offsets = np.array(list(map(read_time, array.tolist()))).reshape(-1, 2).T.copy()
    return local, offsets


def times_of(table: Any, times: Any) -> Any:
    """The times as given, or else the table's index if that is a pandas `DatetimeIndex`."""
    index = getattr(table, "index", None)
    return index if times is None and type(index).__name__ == "DatetimeIndex" else times


def as_datetime(local: float, utc_offset: float) -> datetime:
    known = abs(utc_offset) < 86_400
    zone = (timezone(timedelta(seconds=utc_offset)) if utc_offset else UTC) if known else None
    return (_EPOCH + timedelta(seconds=local)).replace(tzinfo=zone)
