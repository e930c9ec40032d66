"""Checks on arguments, the choice of a method, and threads."""

import math
import os
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamdepth.errors import ConfigError, InputError, LimitError

Floats = NDArray[np.float64]
Method = Literal["auto", "exact", "random", "refined"]

LARGEST_VALUE = 1e300
MAX_DRAWS = 10_000_000
# Times are estimated from sizes alone, for one core, so a choice is the same on every machine.
CHEAP_SETUP_SECONDS = 3.0
CHEAP_POINT_SECONDS = 0.02
MAX_EXACT_SECONDS = 900.0
_WORTH_A_THREAD_SECONDS = 0.005


def numbers(place: str, name: str, values: ArrayLike) -> Floats:
    """`values` as a C-ordered array of finite floats."""
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"the type is {array.dtype}")
        array = np.array(array, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{place}: {name} cannot be read ({error}), expected real numbers in rows of one length"
        ) from None
    if isinstance(values, np.ma.MaskedArray):
        array[np.ma.getmaskarray(values)] = np.nan
    usable = np.abs(array) <= LARGEST_VALUE
    if not usable.all():
        where = np.argwhere(~usable)[0]
        raise InputError(
            f"{place}: found {array[tuple(where)]} at {name}{where.tolist()}, expected a finite "
            f"number within ±{LARGEST_VALUE:g}; drop that row or fill it in"
        )
    return array


def table(place: str, data: ArrayLike) -> Floats:
    rows = numbers(place, "data", data)
    if rows.ndim != 2 or rows.size == 0:
        remedy = "; for one column, use data.reshape(-1, 1)" if rows.ndim == 1 else ""
        raise InputError(
            f"{place}: found data of shape {rows.shape}, expected (rows, columns) with at least "
            f"one of each{remedy}"
        )
    return rows


def whole(place: str, name: str, value: Any, low: int, high: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        limits = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
        raise ConfigError(f"{place}: found {name}={value!r}, expected a whole number {limits}")
    return int(value)


def one_of(place: str, name: str, value: Any, allowed: Collection[str | None]) -> None:
    if not isinstance(value, str | None) or value not in allowed:
        expected = ", ".join(map(repr, allowed))
        raise ConfigError(f"{place}: found {name}={value!r}, expected one of {expected}")


class Request:
    """One call of a depth function, with its arguments checked and its sub-sample drawn."""

    def __init__(
        self,
        notion: str,
        points: ArrayLike,
        data: ArrayLike,
        method: str,
        approximations: tuple[str, ...],
        subsample: int | None,
        seed: int,
        threads: int | None,
    ) -> None:
        self.place = place = f"depth.{notion}"
        one_of(place, "method", method, ("auto", "exact", *approximations))
        self.method, self.approximations = method, approximations
        self.seed = whole(place, "seed", seed, 0)
        self.threads = None if threads is None else whole(place, "threads", threads, 1, 1024)
        self.data = table(place, data)
        self.points = self._matching(numbers(place, "points", points))
        names = [list(getattr(frame, "columns", ())) for frame in (points, data)]
        if names[0] != names[1] and set(names[0]) == set(names[1]):
            raise InputError(
                f"{place}: found the columns of points in the order {names[0]}, expected that of "
                f"data, {names[1]}; pass points[data.columns]"
            )
        if subsample is not None and whole(place, "subsample", subsample, 1) < len(self.data):
            chosen = self.random(0).choice(len(self.data), subsample, replace=False)
            self.data = self.data[np.sort(chosen)]

    def _matching(self, points: Floats) -> Floats:
        d = self.data.shape[1]
        if points.ndim not in (1, 2) or points.shape[-1] != d:
            remedy = "; for several points, use points.reshape(-1, 1)" if d == 1 else ""
            raise InputError(
                f"{self.place}: found points of shape {points.shape}, expected (m, {d}) or ({d},) "
                f"to match data of shape {self.data.shape}{remedy}"
            )
        return points.reshape(-1, d)

    def random(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream])

    def draws(self, name: str, value: int | None) -> int | None:
        return None if value is None else whole(self.place, name, value, 1, MAX_DRAWS)

    def need_rows(self, count: int) -> None:
        n, d = self.data.shape
        if n < count:
            raise InputError(
                f"{self.place}: found {n} rows of {d} columns, expected at least {count} rows; "
                "pass more data, or a larger subsample"
            )

    def choose(self, setup: float, per_point: float) -> str:
        """The method to run, given the seconds that the exact one would take."""
        if self.method in self.approximations:
            return self.method
        if self.method == "auto":
            cheap = setup <= CHEAP_SETUP_SECONDS and per_point <= CHEAP_POINT_SECONDS
            return "exact" if cheap else self.approximations[-1]
        self.check_time(setup, per_point)
        return "exact"

    def check_time(self, setup: float, per_point: float) -> None:
        seconds = setup + per_point * max(len(self.points), 1)
        if seconds > MAX_EXACT_SECONDS:
            remedies = [f"method={name!r}" for name in reversed(self.approximations)]
            raise LimitError(
                f"{self.place}: the exact depth of {len(self.points):,} points in "
                f"{len(self.data):,} rows of {self.data.shape[1]} columns would take about "
                f"{seconds / 3600:.2g} hours, and the limit is {MAX_EXACT_SECONDS / 60:.0f} "
                f"minutes; use {' or '.join([*remedies, 'subsample= with fewer rows'])}"
            )

    def share_out(self, task: Callable[[slice], Any], count: int, per_point: float) -> None:
        """Run `task` on slices of `count` points. It must treat each point on its own."""
        threads = min(count, self.threads or _threads_for(count * per_point))
        # A kernel cannot be interrupted, so no slice runs for much more than a second.
        size = max(1, min(-(-count // max(threads, 1)), int(1.0 / max(per_point, 1e-9))))
        parts = [slice(start, min(start + size, count)) for start in range(0, count, size)]
        if threads <= 1:
            for part in parts:
                task(part)
            return
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(task, parts))


def _threads_for(seconds: float) -> int:
    if seconds < 2 * _WORTH_A_THREAD_SECONDS:
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, int(seconds / _WORTH_A_THREAD_SECONDS))


def binomial(n: int, k: int) -> float:
    """C(n, k) for estimates of cost, capped so that it stays a float."""
    if not 0 <= k <= n:
        return 0.0
    return math.exp(min(math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1), 400.0))
