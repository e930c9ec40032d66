"""From what users pass to a fleet, to rows of floats with keys and times."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from streamdepth.batch import Batch
from streamdepth.errors import InputError
from streamdepth.jit.compiler import Array
from streamdepth.monitor.features import Names, is_named
from streamdepth.monitor.protocol import Monitor
from streamdepth.monitor.reader import FeatureReader
from streamdepth.monitor.states import is_state
from streamdepth.monitor.times import read_times, times_of

if TYPE_CHECKING:
    from streamdepth.fleet.keyed import KeyedMonitor


class FleetReader:
    """One reader for all keys, so that a field that is left out warns once."""

    def __init__(self) -> None:
        self._reader = FeatureReader()

    @property
    def texts(self) -> dict[float, str]:
        return self._reader.texts

    def take_states(self, fleet: "KeyedMonitor", batch: Batch) -> Batch:
        """Keep the states' texts. Text is a state only for the keys whose own group says so."""
        for code, text in batch.states.items():
            self._reader.keep_text(code, text)
        if not (fleet.groups and batch.keys and (states := is_state(batch.values)).any()):
            return batch
        contexts = _contexts(fleet, batch.keys)
        takes_text = {
            context: [is_named(name, context) for name in batch.names]
            for context in set(contexts.values())
        }
        states &= ~np.array([takes_text[contexts[key]] for key in batch.keys])
        return replace(batch, values=np.where(states, np.nan, batch.values))

    def one(
        self, fleet: "KeyedMonitor", key: Hashable, x: Mapping[Any, Any]
    ) -> tuple[Names, Array]:
        try:
            known = _monitor_for(fleet, key)
        except TypeError:
            raise _not_hashable(key) from None
        if known.features != self._reader.names:
            self._reader.follow(known.features)
        self._reader.states = known.context
        return self._reader.one(x)

    def many(self, fleet: "KeyedMonitor", keys: Any, table: Any, times: Any) -> Batch:
        keys = _listed(keys)
        self._reader.follow((_monitor_for(fleet, keys[0]) if keys else fleet.monitor).features)
        self._reader.states = list(set().union(*_contexts(fleet, keys).values()))
        names, values = self._reader.many(table, learning=False)
        if len(keys) != len(values):
            raise InputError(
                f"keys: found {len(keys):,}, expected one for each of {len(values):,} rows"
            )
        clock, offsets = read_times(times_of(table, times), len(values))
        return Batch(names, values, keys, clock=clock, utc_offsets=offsets)


def _monitor_for(fleet: "KeyedMonitor", key: Hashable) -> Monitor:
    return fleet[key] if key in fleet else fleet.template_for(key)


def _contexts(fleet: "KeyedMonitor", keys: Iterable[Hashable]) -> dict[Hashable, Names]:
    return {key: tuple(_monitor_for(fleet, key).context or ()) for key in set(keys)}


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
