"""The bins as compact text, which `templates/data.js` reads back."""

import base64
import gzip
from typing import Any

import msgspec
import numpy as np

from streamdepth.report.bins import Array, Bins

# Rounding: of readings, as a share of their usual step; of ranges, as a share of their width.
_READING_STEP, _RANGE_STEP, _COARSE_RANGE_STEP = 0.001, 0.01, 0.1
_MANY_CELLS = 500_000
_MOST_DECIMALS = 15
_EXACT = 2.0**50


def axis(bins: Bins, clocked: bool) -> tuple[Array, Array]:
    """Where each bin starts and ends: in milliseconds of the clock, or else in rows."""
    if not clocked:
        return bins.row.astype(float), bins.last_row.astype(float)
    # A row without a readable time takes that of the nearest earlier row.
    timed = np.flatnonzero(~np.isnan(bins.time))
    timed = timed[np.argsort(bins.row[timed])]
    nearest = timed[(np.searchsorted(bins.row[timed], bins.row, "right") - 1).clip(0)]
    return np.round(bins.time[nearest] * 1000), np.round(bins.last_time[nearest] * 1000)


def pack(bins: Bins, clocked: bool) -> dict[str, Any]:
    start, end = axis(bins, clocked)
    order = np.lexsort((start, bins.key))
    shared = {"x": start, "span": end - start, "row": bins.input_row, "size": bins.size}
    depths = bins.depth[order], bins.high_depth[order]
    return {
        "shared": {name: _column(values[order], 0) for name, values in shared.items()},
        "depth": _readings(*depths, 3) | {"threshold": _column(bins.threshold[order], 3)},
        "sensors": [_sensor(bins, order, column) for column in range(bins.low.shape[1])],
    }


def _sensor(bins: Bins, order: Array, column: int) -> dict[str, Any]:
    low, high = bins.low[order, column], bins.high[order, column]
    decimals = _reading_decimals(low)
    packed = _readings(low, high, decimals)
    if bins.has_ranges:
        floor, ceiling = bins.floor[order, column], bins.ceiling[order, column]
        widths = (ceiling - floor)[ceiling > floor]
        if len(widths):
            step = _RANGE_STEP if bins.low.size < _MANY_CELLS else _COARSE_RANGE_STEP
            decimals = _decimals(step * np.quantile(widths, 0.1))
        packed["floor"] = _column(floor, decimals)
        packed["ceiling"] = _column(ceiling, decimals, floor)
        packed["expected"] = _column(bins.expected[order, column], decimals, floor)
    return packed


def _readings(low: Array, high: Array, decimals: int) -> dict[str, Any]:
    return {"low": _column(low, decimals), "high": _column(high, decimals, low)}


def _decimals(step: float) -> int:
    return int(np.clip(np.ceil(-np.log10(step)), 0, _MOST_DECIMALS))


def _reading_decimals(values: Array) -> int:
    """As many as the readings were written with, unless that is far finer than they move."""
    values = values[~np.isnan(values)]
    steps = np.abs(np.diff(values))
    # Jumps between neighbours, unlike the spread, are not widened by keys of different levels.
    most = _decimals(_READING_STEP * np.median(steps[steps > 0])) if steps.any() else 6
    distinct = np.unique(values)
    exact = (count for count in range(most) if np.array_equal(distinct.round(count), distinct))
    return next(exact, most)


def _column(values: Array, decimals: int, base: Array | None = None) -> dict[str, Any]:
    """Whole numbers of the last decimal: less `base`, if given, and less the one before."""
    whole = np.round(values * 10.0**decimals)
    present = ~np.isnan(whole)
    offsets = whole if base is None else whole - np.nan_to_num(np.round(base * 10.0**decimals))
    # Differences of huge numbers would lose the small ones beside them.
    relative = bool((np.abs([whole[present], offsets[present]]) < _EXACT).all())
    if relative:
        whole[present] = np.diff(offsets[present], prepend=0)
    text = msgspec.json.encode(whole.tolist()).replace(b".0,", b",").replace(b"-0,", b"0,")
    packed = base64.b64encode(gzip.compress(text, 5, mtime=0)).decode("ascii")
    return {"decimals": decimals, "relative": relative, "text": packed}
