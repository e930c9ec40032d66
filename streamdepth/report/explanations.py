"""Depth's own pictures of the worst incidents: regions, directions and angles."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase

import numpy as np

from streamdepth.report.evidence import Evidence
from streamdepth.report.figures.canvas import data_uri, new_figure, page_style
from streamdepth.report.figures.depth_charts import angles_figure, directions_figure, draw_regions
from streamdepth.report.figures.geometry import MIN_ROWS, Projection, project

_INCIDENTS, _REGIONS, _PROJECTIONS = 6, 3, 12
_WIDTH = 4.0  # inches, so that a phone can show it
_DOTS = 64
# The search for a direction looks at the sensors that have most of the blame.
_SEARCHED_SENSORS = 10


@dataclass
class Explanations:
    """Pictures as data addresses. `tags` stand for incidents in `directions` and `angles`."""

    regions: list[tuple[Evidence, str]] = field(default_factory=list)
    tags: dict[str, Evidence] = field(default_factory=dict)
    directions: str | None = None
    angles: str | None = None


def explain(listed: Sequence[Evidence], labels: Mapping[Hashable, str]) -> Explanations:
    """Pictures of the first deviations that have normal rows to be held against."""
    chosen = [
        one
        for one in listed
        if one.incident.alerts and len(one.normal) >= MIN_ROWS and len(one.abnormal_rows)
    ][:_INCIDENTS]
    found = Explanations()
    projections: list[Projection] = []
    tags: list[str] = []
    with page_style():
        for letter, evidence in zip(ascii_uppercase, chosen, strict=False):
            tag = f"#{evidence.incident.number}" if evidence.incident.key is None else letter
            names = evidence.blamed[:_SEARCHED_SENSORS]
            normal = evidence.departures(evidence.normal, names)
            rows = _spread(evidence, min(_PROJECTIONS // len(chosen), 6))
            for point in evidence.departures(rows, names):
                if projection := project(point, normal, names):
                    projections.append(projection)
                    tags.append(tag)
                    found.tags[tag] = evidence
            if len(names) > 1 and len(found.regions) < _REGIONS:
                figure = new_figure(_WIDTH, 3.2)
                points = evidence.departures(_spread(evidence, _DOTS), names[:2])
                titles = [labels[name] for name in names[:2]]
                draw_regions(figure.subplots(), points, normal[:, :2], titles)
                found.regions.append((evidence, data_uri(figure)))
        if projections:
            found.directions = data_uri(directions_figure(projections, tags, _WIDTH))
        if len(projections) > 1:
            found.angles = data_uri(angles_figure(projections, tags, tags, _WIDTH))
    return found


def _spread(evidence: Evidence, most: int) -> np.ndarray:
    """The peak, and abnormal rows evenly spaced over the incident."""
    rows = evidence.abnormal_rows
    places = rows[np.linspace(0, len(rows) - 1, most + 1)[1:-1].astype(int)]
    return np.union1d(places, [rows[0] if evidence.peak is None else evidence.peak])
