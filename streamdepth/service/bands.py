"""`metrics.bands`: each sensor's latest reading and its band, for a dashboard."""

import logging
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from streamdepth.service.incident_series import label_of
from streamdepth.service.questions import Fleets, Questions

logger = logging.getLogger(__name__)

MAX_SENSORS = 2500
_PATIENCE_SECONDS = 1
_MEANINGS = {
    "reading": "A sensor's latest reading",
    "low": "The lowest reading that would have been normal",
    "expected": "The reading that was expected",
    "high": "The highest reading that would have been normal",
}


class _Bands(NamedTuple):
    sensors: dict[tuple[str, str], list[float]]  # by key and feature, in the order of `_MEANINGS`
    left_out: int


class BandCollector(Collector):
    """While the scoring loop is busy, a scrape gets the previous answer, and no gap."""

    def __init__(self, questions: Questions) -> None:
        self._questions = questions
        self._latest = _Bands({}, 0)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            self._latest = self._questions.ask(_read, _PATIENCE_SECONDS) or self._latest
        except Exception:  # The same scrape carries the incidents, which must still page.
            logger.exception("the bands could not be read")
            self._latest = _Bands({}, 0)
        bands = self._latest
        for index, (name, meaning) in enumerate(_MEANINGS.items()):
            family = GaugeMetricFamily(f"streamdepth_{name}", meaning, labels=["key", "feature"])
            for labels, numbers in bands.sensors.items():
                if math.isfinite(numbers[index]):
                    family.add_metric(labels, numbers[index])
            yield family
        yield GaugeMetricFamily(
            "streamdepth_bands_left_out", "Sensors past the limit on bands", bands.left_out
        )


def _read(fleets: Fleets) -> _Bands:
    """Keys with an open incident come first, and then the order of names keeps the choice still."""
    monitors = [
        (not monitor.open_incidents, label_of(key), monitor)
        for fleet in fleets.values()
        for key in fleet
        if (monitor := fleet[key]).gives_bands
        and all(event.kind != "silent" for event in monitor.open_incidents)
    ]
    sensors: dict[tuple[str, str], list[float]] = {}
    left_out = 0
    for _, key, monitor in sorted(monitors, key=lambda entry: entry[:2]):
        if len(sensors) >= MAX_SENSORS:
            left_out += len(monitor.features)
            continue
        for feature, numbers in _latest_of(monitor):
            if len(sensors) < MAX_SENSORS:
                sensors[key, label_of(feature)] = numbers
            else:
                left_out += 1
    return _Bands(sensors, left_out)


def _latest_of(monitor: Any) -> Iterator[tuple[Any, list[float]]]:
    """Each sensor at the last row in which it had a reading."""
    recent = monitor.recent()
    for column, name in enumerate(recent.names):
        if len(rows := np.flatnonzero(~np.isnan(recent.values[:, column]))):
            row = rows[-1]
            yield name, [float(recent.values[row, column]), *recent.bands[row, column].tolist()]
