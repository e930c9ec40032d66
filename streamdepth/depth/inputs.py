"""Checks on arguments, the choice of a method, and threads."""

import math
import os
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamdepth.depth.arrays import check_same_columns, numbers, table
from streamdepth.errors import ConfigError, InputError, LimitError

Floats = NDArray[np.float64]
Method = Literal["auto", "exact", "random", "refined"]

MAX_DRAWS = 10_000_000
# Times are estimated from sizes alone, for one core, so a choice is the same on every machine.
CHEAP_SETUP_SECONDS = 3.0
CHEAP_POINT_SECONDS = 0.02
MAX_EXACT_SECONDS = 900.0
_WORTH_A_THREAD_SECONDS = 0.005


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
        check_same_columns(place, points, data)
        self._given_rows = len(self.data)
        if subsample is not None and whole(place, "subsample", subsample, 1) < len(self.data):
            chosen = self.random(0).choice(len(self.data), subsample, replace=False)
            self.data = self.data[np.sort(chosen)]

    def _matching(self, points: Floats) -> Floats:
        d = self.data.shape[1]
        if points.ndim not in (1, 2) or points.shape[-1] != d:
            remedy = "; for several points, use np.reshape(points, (-1, 1))" if d == 1 else ""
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
            remedy = "raise subsample" if self._given_rows >= count else "pass more rows"
            raise InputError(
                f"{self.place}: found {n} rows of {d} columns, expected at least {count} rows; "
                f"{remedy}"
            )

    def choose(self, setup: float, per_point: float, unrivalled: bool = False) -> str:
        """The method to run, given the seconds that the exact one would take.

        An `unrivalled` exact method costs no more than the best approximation, at any size.
        """
        if self.method in self.approximations:
            return self.method
        cheap = setup <= CHEAP_SETUP_SECONDS and per_point <= CHEAP_POINT_SECONDS
        if self.method == "auto" and not (cheap or unrivalled):
            return self.approximations[-1]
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
