"""From what users pass to a fleet, to rows of floats with keys and times."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from streamdepth.batch import Batch
from streamdepth.errors import InputError
from streamdepth.jit.compiler import Array
from streamdepth.monitor.features import Names
from streamdepth.monitor.reader import FeatureReader
from streamdepth.monitor.times import read_times, times_of

if TYPE_CHECKING:
    from streamdepth.fleet.keyed import KeyedMonitor


class FleetReader:
    """One reader for all keys, so that a field that is left out warns once."""

    def __init__(self) -> None:
        self._reader = FeatureReader()

    def one(
        self, fleet: "KeyedMonitor", key: Hashable, x: Mapping[Any, Any]
    ) -> tuple[Names, Array]:
        try:
            known = fleet[key].features
        except KeyError:
            return self._reader.one(x)
        except TypeError:
            raise _not_hashable(key) from None
        if known != self._reader.names:
            self._reader.follow(known)
        return self._reader.one(x)

    def many(self, fleet: "KeyedMonitor", keys: Any, table: Any, times: Any) -> Batch:
        keys = _listed(keys)
        known = fleet[keys[0]] if keys and keys[0] in fleet else fleet.monitor
        self._reader.follow(known.features)
        names, values = self._reader.many(table, learning=False)
        if len(keys) != len(values):
            raise InputError(
                f"keys: found {len(keys):,}, expected one for each of {len(values):,} rows"
            )
        clock, offsets = read_times(times_of(table, times), len(values))
        return Batch(names, values, keys, clock=clock, utc_offsets=offsets)


def _listed(keys: Any) -> list[Hashable]:
    if isinstance(keys, str | bytes) or not isinstance(keys, Iterable):
        raise InputError(f"keys: found {keys!r}, expected a key for each row")
    listed: list[Any] = keys.tolist() if hasattr(keys, "tolist") else list(keys)
    try:
        distinct = set(listed)
    except TypeError:
        raise _not_hashable(listed[0]) from None
    # A frame's missing key is NaN, which is not equal to itself and would be a new key each time.
    if any(isinstance(key, float) and key != key for key in distinct):
        return [None if isinstance(key, float) and key != key else key for key in listed]
    return listed


def _not_hashable(key: Any) -> InputError:
    return InputError(f"key: found {type(key).__name__}, expected a hashable value")
