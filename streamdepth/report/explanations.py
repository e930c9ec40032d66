"""Depth's own pictures of the worst incidents, as numbers for `templates/pictures.js`."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any

import numpy as np

from streamdepth.report import geometry
from streamdepth.report.evidence import Evidence
from streamdepth.report.geometry import MIN_ROWS, Projection

_INCIDENTS, _REGIONS, _PROJECTIONS = 6, 3, 12
_DOTS = 64
# The search for a direction looks at the sensors that have most of the blame.
_SEARCHED_SENSORS = 10


@dataclass
class Explanations:
    """`regions` has each such picture's two sensors. `tags` stand for incidents in the rest."""

    regions: list[tuple[Evidence, list[Hashable]]] = field(default_factory=list)
    tags: dict[str, Evidence] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=lambda: {"regions": []})


def explain(listed: Sequence[Evidence]) -> Explanations:
    """Pictures of the first deviations that have normal rows to be held against."""
    chosen = [
        one
        for one in listed
        if one.incident.kind == "deviation" and len(one.normal) >= MIN_ROWS and len(one.abnormal)
    ][:_INCIDENTS]
    found = Explanations()
    projections: list[Projection] = []
    tags: list[str] = []
    for letter, evidence in zip(ascii_uppercase, chosen, strict=False):
        tag = f"#{evidence.incident.number}" if evidence.incident.key is None else letter
        names = evidence.blamed[:_SEARCHED_SENSORS]
        normal = evidence.departures(evidence.normal, names)
        rows = evidence.sample(min(_PROJECTIONS // len(chosen), 6))
        for point in evidence.departures(rows, names):
            if projection := geometry.project(point, normal, names):
                projections.append(projection)
                tags.append(tag)
                found.tags[tag] = evidence
        if len(names) > 1 and len(found.regions) < _REGIONS:
            points = geometry.complete_rows(evidence.departures(evidence.sample(_DOTS), names[:2]))
            if len(points) and len(pairs := geometry.complete_rows(normal[:, :2])) >= MIN_ROWS:
                regions = [region.T.tolist() for region in geometry.regions(pairs)]
                picture = {"regions": regions, "normal": pairs.tolist(), "points": points.tolist()}
                found.data["regions"].append(picture)
                found.regions.append((evidence, names[:2]))
    if projections:
        found.data["directions"] = [
            {"tag": tag, "normal": one.outline.round(2).tolist(), "position": one.position}
            for tag, one in zip(tags, projections, strict=True)
        ]
    # With one sensor, rows can only leave in the same way or in the opposite one.
    if len(projections) > 1 and len({name for one in projections for name in one.weights}) > 1:
        degrees, order = geometry.angles_between(projections)
        table = degrees[np.ix_(order, order)].round().tolist()
        found.data["angles"] = {"tags": [tags[place] for place in order], "degrees": table}
    return found
