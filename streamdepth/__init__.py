"""Streaming anomaly detection with statistical data depth."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from streamdepth.errors import StreamDepthError

if TYPE_CHECKING:
    from streamdepth.detector.detector import DepthDetector
    from streamdepth.detector.monitor import DepthMonitor
    from streamdepth.fleet.keyed import KeyedMonitor
    from streamdepth.incidents.events import IncidentEvent
    from streamdepth.results import Explanation, Verdict, Verdicts
    from streamdepth.series.monitor import SeriesMonitor
    from streamdepth.snapshot import load, save

__all__ = [
    "DepthDetector",
    "DepthMonitor",
    "Explanation",
    "IncidentEvent",
    "KeyedMonitor",
    "SeriesMonitor",
    "StreamDepthError",
    "Verdict",
    "Verdicts",
    "load",
    "save",
]

# numba and river take seconds to import, so each name is fetched on first use.
_HOMES = {
    "DepthDetector": "detector.detector",
    "DepthMonitor": "detector.monitor",
    "KeyedMonitor": "fleet.keyed",
    "SeriesMonitor": "series.monitor",
    "IncidentEvent": "incidents.events",
    "Explanation": "results",
    "Verdict": "results",
    "Verdicts": "results",
    "load": "snapshot",
    "save": "snapshot",
}


def __getattr__(name: str) -> Any:
    if name in ("depth", "plots"):
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
