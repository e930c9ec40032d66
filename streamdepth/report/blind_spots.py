"""Sensors that could not show a fault, because they were blank or did not move."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from streamdepth.incidents.moment import Moment
from streamdepth.report.bins import Array, Bins

# A stretch is worth a word from this many rows, and this share of its key's rows.
_LEAST_ROWS, _LEAST_SHARE = 30, 0.02
# A sensor that spends more of its other rows repeating itself is just coarse, or often idle.
_REPEATS, _MOST_REPEATING = 5, 0.1
_MOST_FOR_EACH_SENSOR = 1000


@dataclass(frozen=True)
class BlindSpot:
    """A sensor on one key. `span` is None unless it was one stretch, and not the whole run."""

    kind: Literal["blank", "stuck"]
    sensor: Hashable
    code: int
    share: float
    span: tuple[Moment, Moment] | None
    value: float | None = None


def blind_spots(bins: Bins, sensors: Mapping[Hashable, int]) -> list[BlindSpot]:
    """Outside maintenance, with the largest share of rows first."""
    bins = bins[~bins.maintenance] if bins.maintenance.any() else bins
    key_rows = np.bincount(bins.key, bins.size)
    spots = [
        spot
        for name, column in sensors.items()
        for find in (_blank, _stuck)
        for spot in find(bins, key_rows, name, column)
    ]
    return sorted(spots, key=lambda spot: -spot.share)


def _blank(bins: Bins, key_rows: Array, name: Hashable, column: int) -> Iterator[BlindSpot]:
    blanks = bins.size - bins.readings[:, column]
    totals = np.bincount(bins.key, blanks)
    for code in _notable(totals, key_rows):
        own = bins.of_key(code)
        first, last = own.start + np.flatnonzero(blanks[own])[[0, -1]]
        unbroken = not bins.readings[first + 1 : last, column].any()
        share = totals[code] / key_rows[code]
        span = bins.period(first, last) if unbroken and share < 1 else None
        yield BlindSpot("blank", name, code, share, span)


def _stuck(bins: Bins, key_rows: Array, name: Hashable, column: int) -> Iterator[BlindSpot]:
    read = np.flatnonzero(bins.readings[:, column])
    if not len(read):
        return
    low, high, keys = bins.low[read, column], bins.high[read, column], bins.key[read]
    level = np.where(low == high, low, np.nan)
    starts = np.flatnonzero(np.r_[True, (level[1:] != level[:-1]) | (keys[1:] != keys[:-1])])
    lengths = np.add.reduceat(bins.readings[read, column], starts) * ~np.isnan(level[starts])
    longest = np.zeros(len(key_rows))
    np.maximum.at(longest, keys[starts], lengths)
    repeating = np.bincount(keys[starts], lengths * (lengths >= _REPEATS), len(key_rows))
    readings = np.bincount(keys, bins.readings[read, column], len(key_rows))
    unusual = repeating - longest <= _MOST_REPEATING * (readings - longest)
    for code in _notable(longest * unusual, key_rows):
        run = int(np.flatnonzero((keys[starts] == code) & (lengths == longest[code]))[0])
        stop = starts[run + 1] if run + 1 < len(starts) else len(read)
        share = longest[code] / readings[code]
        span = bins.period(read[starts[run]], read[stop - 1]) if share < 1 else None
        yield BlindSpot("stuck", name, code, share, span, float(level[starts[run]]))


def _notable(rows: Array, key_rows: Array) -> list[int]:
    enough = rows >= np.maximum(_LEAST_ROWS, _LEAST_SHARE * key_rows)
    return np.flatnonzero(enough)[:_MOST_FOR_EACH_SENSOR].tolist()
