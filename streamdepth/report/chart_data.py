"""All that the page's script draws from."""

from collections.abc import Hashable, Mapping
from dataclasses import asdict
from typing import Any

import msgspec
import numpy as np

from streamdepth.report.bins import Array, Bins
from streamdepth.report.evidence import Evidence
from streamdepth.report.overview import Overview
from streamdepth.report.packing import axis, fitted


def chart_data(
    run: Overview, bins: Bins, labels: Mapping[Hashable, str], most_bytes: int
) -> tuple[dict[str, Any], int]:
    """The data, in about `most_bytes`, and the most rows that any of its points stands for."""
    start, end = axis(bins, run.clocked)
    data: dict[str, Any] = {
        "clocked": bool(run.clocked),
        "sensors": [labels[name] for name in run.sensors],
        "incidents": [_incident(run, one, start, end) for one in run.listed],
    }
    most_bytes -= len(msgspec.json.encode(data))
    warming = {one.code: _warm_up(bins, one.code, start, end) for one in run.fleet}
    if len(run.fleet) < run.states.total():
        bins = bins[np.isin(bins.key, list(warming))]
    incidents = [one.incident for one in run.listed]
    bins, data["columns"] = fitted(bins, incidents, run.clocked, most_bytes)
    data["keys"] = {
        one.code: {
            "name": labels[one.key] if run.keyed else "",
            "bins": [bins.of_key(one.code).start, bins.of_key(one.code).stop],
            "warmUp": warming[one.code],
            "sensors": [run.sensors[spot.sensor] for spot in one.blind_spots[:3]],
        }
        for one in run.fleet
    }
    data["firstKey"] = run.fleet[0].code
    return data, int(bins.size.max())


def _warm_up(bins: Bins, code: int, start: Array, end: Array) -> list[float] | None:
    own = bins.of_key(code)
    warming = own.start + np.flatnonzero(bins.warming[own])
    return _extent(start[warming], end[warming]) if len(warming) else None


def _extent(start: Array, end: Array) -> list[float]:
    """From the first bin to the last. Times in between may be absurd, and files run backwards."""
    return [float(min(start[0], start[-1])), float(max(end[0], end[-1]))] if len(start) else [0, 0]


def _incident(run: Overview, evidence: Evidence, start: Array, end: Array) -> dict[str, Any]:
    incident, inside, context = evidence.incident, evidence.inside, evidence.context
    span = _extent(start[inside], end[inside])
    view = _extent(start[context], end[context])
    if incident.kind == "silent":  # It has no rows of its own.
        scale = 1000 if run.clocked else 1
        back = incident.closed and (incident.closed.time if run.clocked else incident.closed.row)
        span[1] = max(span[0], back * scale if back else float(end.max()))
    return {
        "key": incident.code,
        "number": incident.number,
        "standsOut": incident.stands_out,
        "outage": incident.standing == "outage",
        "silent": incident.kind == "silent",
        "span": span,
        "view": [min(view[0], span[0]), max(view[1], span[1])],
        "sensors": [run.sensors[name] for name in evidence.sensors],
        "ranges": {column: asdict(one) for column, one in evidence.expected_ranges().items()},
    }
