"""The kinds of model, each described by its tables of options and its sections of state."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np

from streamdepth.detector.detector import DepthDetector
from streamdepth.detector.monitor import DepthMonitor
from streamdepth.errors import SnapshotError
from streamdepth.fleet.keyed import KeyedMonitor
from streamdepth.monitor.features import as_name
from streamdepth.monitor.protocol import Monitor
from streamdepth.series.monitor import SeriesMonitor
from streamdepth.snapshot.container import Description, duration

Model = DepthDetector | Monitor | KeyedMonitor
_NAME_TYPES = (str, bytes, int, float, type(None), np.integer, np.floating, np.bool_)


class Kind(NamedTuple):
    model: type
    build: Callable[[dict[str, Any]], Any]  # a new one, from its tables of options


KINDS = {
    "detector": Kind(DepthDetector, lambda tables: DepthDetector(**tables["detector"])),
    "monitor": Kind(
        DepthMonitor,
        lambda tables: DepthMonitor(DepthDetector(**tables["detector"]), **tables["monitor"]),
    ),
    "series": Kind(SeriesMonitor, lambda tables: SeriesMonitor(**tables["series"])),
}


def describe(model: Any) -> Description:
    if isinstance(model, KeyedMonitor):
        return {
            "kind": "keyed",
            "options": {"max_keys": model.max_keys, "warm_start": model.warm_start},
            "monitor": describe(model.monitor),
            "groups": [(pattern, describe(monitor)) for pattern, monitor in model.groups.items()],
            "monitors": [(_name(key), describe(model[key])) for key in model],
            "sections": model.state(),
        }
    for name, kind in KINDS.items():
        if isinstance(model, kind.model):
            source: Any = model
            _name(source.features)
            options = {
                table: {key: _plain(value) for key, value in vars(values).items()}
                for table, values in source.settings.items()
            }
            return {"kind": name, "options": options, "sections": source.state()}
    expected = ", ".join(kind.model.__name__ for kind in KINDS.values())
    raise SnapshotError(f"found {type(model).__name__}, expected a {expected} or KeyedMonitor")


def build(described: Description) -> Any:
    if described["kind"] == "keyed":
        groups = {pattern: build(monitor) for pattern, monitor in described.get("groups", ())}
        fleet = KeyedMonitor(build(described["monitor"]), groups=groups, **described["options"])
        for key, monitor in described["monitors"]:
            fleet[as_name(key)] = build(monitor)
        if "sections" in described:  # since format 3
            fleet.restore(described["sections"])
        return fleet
    model = KINDS[described["kind"]].build(tables_of(described))
    model.restore(described["sections"])
    return model


def tables_of(described: Description) -> dict[str, dict[str, Any]]:
    return {
        table: {key: as_name(value) for key, value in values.items()}
        for table, values in described["options"].items()
    }


def _plain(option: Any) -> Any:
    if isinstance(option, list):
        return list(map(_plain, option))
    return duration(option) if isinstance(option, timedelta) else option


def _name(name: Any) -> Any:
    """A key or feature name, if it will come back equal to itself."""
    if isinstance(name, tuple):
        return tuple(map(_name, name))
    if isinstance(name, _NAME_TYPES):
        return name
    raise SnapshotError(
        f"found the key or feature {name!r}; a snapshot takes text, bytes, numbers, None, "
        "and tuples of those"
    )
