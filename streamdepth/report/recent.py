"""The latest rows of all keys, within a fixed amount of memory."""

from collections import deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from streamdepth.results import Verdicts

MAX_BYTES = 64_000_000


@dataclass(frozen=True)
class Stretch:
    """Judged rows in input order. `shares` and `expected` are like `values`, NaN but at alerts."""

    names: Sequence[str]
    rows: NDArray[np.int64]
    times: NDArray[np.object_]
    keys: NDArray[np.object_]
    depth: NDArray[np.float64]
    threshold: NDArray[np.float64]
    anomaly: NDArray[np.bool_]
    values: NDArray[np.float64]
    shares: NDArray[np.float64]
    expected: NDArray[np.float64]

    @classmethod
    def of(
        cls,
        first_row: int,
        names: Sequence[str],
        values: NDArray[np.float64],
        verdicts: "Verdicts",
        keys: Sequence[Hashable] | None,
        times: Sequence[Any] | None,
    ) -> Self:
        alerts = np.flatnonzero(verdicts.anomaly).tolist()
        shares, expected = np.full((2, *values.shape), np.nan)
        for table, field in ((shares, "contributions"), (expected, "expected")):
            for alert in alerts:
                found = verdicts.details[alert].get(field, {})
                table[alert] = [found.get(name) for name in names]
        return cls(
            names=tuple(names),
            rows=first_row + np.arange(len(values)),
            times=_objects(times, len(values)),
            keys=_objects(keys, len(values)),
            depth=verdicts.depth,
            threshold=verdicts.threshold,
            anomaly=verdicts.anomaly,
            values=np.where(np.isfinite(values), values, np.nan),
            shares=shares,
            expected=expected,
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Any) -> "Stretch":
        arrays = {name: a[which] for name, a in vars(self).items() if isinstance(a, np.ndarray)}
        return Stretch(names=self.names, **arrays)

    def of_key(self, key: Hashable) -> "Stretch":
        codes, coded = self._key_codes
        if key not in codes:
            return self[:0]
        return self if len(codes) == 1 else self[coded == codes[key]]

    def columns(self, names: Sequence[str]) -> NDArray[np.float64]:
        """The values under `names`: batches of one input need not have the same columns."""
        places = {name: place for place, name in enumerate(self.names)}
        padded = np.column_stack([self.values, np.full(len(self), np.nan)])
        return padded[:, [places.get(name, -1) for name in names]]

    @property
    def bytes(self) -> int:
        """About what it keeps alive: 200 bytes a row cover the scalars, a time and a key."""
        return 3 * self.values.nbytes + 200 * len(self) + 3000

    @cached_property
    def _key_codes(self) -> tuple[dict[Hashable, int], NDArray[np.int32]]:
        keys = self.keys.tolist()
        codes = {key: code for code, key in enumerate(dict.fromkeys(keys))}
        return codes, np.fromiter(map(codes.__getitem__, keys), np.int32, len(keys))


class Recent:
    """What led up to an episode is fetched from here, once it ranks among the worst."""

    def __init__(self) -> None:
        self._stretches: deque[Stretch] = deque()
        self._bytes = 0

    def add(self, stretch: Stretch) -> None:
        while self._bytes > MAX_BYTES:
            self._bytes -= self._stretches.popleft().bytes
        self._stretches.append(stretch)
        self._bytes += stretch.bytes

    def since(self, key: Hashable, row: int) -> list[Stretch]:
        """The rows of `key` from `row` on."""
        found = []
        for stretch in reversed(self._stretches):
            if stretch.rows[-1] < row:
                break
            own = stretch.of_key(key)
            found.append(own[np.searchsorted(own.rows, row) :])
        return [own for own in reversed(found) if len(own)]

    def before(self, key: Hashable, row: int, most: int, *, normal: bool = False) -> list[Stretch]:
        """The last `most` rows of `key` before `row`; with `normal`, those read and inlying."""
        found = []
        for stretch in reversed(self._stretches):
            if most == 0:
                break
            own = stretch.of_key(key)
            wanted = own.rows < row
            if normal:
                # Under `confirm`, a fault's first rows are outlying but not yet flagged.
                outlying = own.anomaly | (own.depth < own.threshold)
                wanted &= ~outlying & ~np.isnan(own.values).all(axis=1)
            found.append(own[np.flatnonzero(wanted)[-most:]])
            most -= len(found[-1])
        return [own for own in reversed(found) if len(own)]


def _objects(items: Sequence[Any] | None, size: int) -> NDArray[np.object_]:
    return np.full(size, None) if items is None else np.fromiter(items, object, size)
