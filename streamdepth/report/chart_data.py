"""All that a page's script draws from."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import msgspec
import numpy as np

from streamdepth.incidents.gaps import KeyGap
from streamdepth.incidents.moment import Moment
from streamdepth.incidents.ranking import standing
from streamdepth.report.bins import Array, Bins
from streamdepth.report.evidence import Evidence
from streamdepth.report.history import near_incidents
from streamdepth.report.packing import axis, pack
from streamdepth.report.states import States
from streamdepth.report.wording import label

_MOST_MARKS = 20_000  # gaps and pauses, shared among the keys
_LEAST_BINS = 16


@dataclass
class Charts:
    """What can be drawn. `keys` has their codes, with the one that is shown at first leading."""

    bins: Bins
    keys: Mapping[Hashable, int]
    sensors: Mapping[Hashable, int]
    context: Collection[Hashable]
    states: States
    incidents: Sequence[Evidence]
    gaps: Sequence[KeyGap]
    first_sensors: Mapping[Hashable, Sequence[Hashable]] = field(default_factory=dict)  # by key

    def data(self, labels: Mapping[Hashable, str], most_bytes: int) -> dict[str, Any]:
        """In about `most_bytes`."""
        start, end = axis(self.bins, self.bins.clocked)
        gaps = defaultdict(list)
        for gap in self.gaps:
            gaps[gap.key].append([self._place(gap.start), self._place(gap.end)])
        most_marks = _MOST_MARKS // len(self.keys)
        keys = {
            code: {
                "name": "" if key is None else labels[key],
                "gaps": gaps[key][:most_marks] if self.bins.clocked else [],
                "warmUps": self._periods(self.bins.warming, code, start, end)[:most_marks],
                "maintenance": self._periods(self.bins.maintenance, code, start, end)[:most_marks],
                "sensors": [self.sensors[name] for name in self.first_sensors.get(key, ())],
            }
            for key, code in self.keys.items()
        }
        data: dict[str, Any] = {
            "clocked": self.bins.clocked,
            "sensors": [labels[name] for name in self.sensors],
            "context": [column for name, column in self.sensors.items() if name in self.context],
            "stateSensors": sorted(self.states.columns),
            "states": [label(text, 40) for text in self.states.texts],
            "incidents": [self._incident(one, start, end) for one in self.incidents],
            "keys": keys,
            "firstKey": next(iter(keys)),
        }
        bins, data["columns"] = self._fitted(most_bytes - len(msgspec.json.encode(data)))
        for code, entry in keys.items():
            entry["bins"] = [bins.of_key(code).start, bins.of_key(code).stop]
        return data | {"widestBin": int(bins.size.max(initial=1))}

    def _fitted(self, most_bytes: int) -> tuple[Bins, dict[str, Any]]:
        """As many of the bins as fit, and their packed columns."""
        bins, shown = self.bins, np.isin(self.bins.key, list(self.keys.values()))
        bins = bins if shown.all() else bins[shown]
        incidents = [one.incident for one in self.incidents]
        while True:
            packed = pack(bins, self.bins.clocked)
            size = len(msgspec.json.encode(packed))
            if size <= most_bytes or len(bins) < _LEAST_BINS:
                return bins, packed
            # Merged bins take more bytes than single rows.
            most = int(0.8 * len(bins) * most_bytes / size) + 1
            bins = bins.thinned(most, near_incidents(bins, incidents, self.keys, most))

    def _periods(self, flags: Array, code: int, start: Array, end: Array) -> list[list[float]]:
        runs = self.bins.runs(flags, code)
        return [[float(start[first]), float(end[last])] for first, last in runs]

    def _place(self, at: Moment | None) -> float | None:
        if at is None or not self.bins.clocked:
            return at.row if at else None
        return None if at.time is None else round(at.time * 1000)

    def _incident(self, evidence: Evidence, start: Array, end: Array) -> dict[str, Any]:
        incident, inside = evidence.incident, evidence.inside
        span = [self._place(incident.start), self._place(incident.end or incident.now)]
        seen = [start[inside][0], end[inside][-1]] if inside.start < inside.stop else [0, 0]
        first, last = (float(a if a is not None else b) for a, b in zip(span, seen, strict=True))
        if incident.is_open and incident.kind != "silent":
            last = float(seen[1])  # Other keys may have gone on for longer.
        return {
            "key": evidence.code,
            "number": incident.number,
            "kind": incident.kind,
            "standing": standing(incident),
            "open": incident.is_open,
            "span": sorted([first, last]),
            "sensors": [self.sensors[name] for name in evidence.sensors],
            "ranges": {column: asdict(one) for column, one in evidence.expected_ranges().items()},
        }
