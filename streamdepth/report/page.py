"""Chooses what the page shows, and fills in its template."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from streamdepth.report.canvas import apart, data_uri, label, page_style
from streamdepth.report.cases import Alert, Case
from streamdepth.report.depth_charts import angles_figure, directions_figure
from streamdepth.report.envelope import Envelope
from streamdepth.report.keys import Keys
from streamdepth.report.page_charts import case_figure, keys_figure, overview_figure
from streamdepth.report.symptoms import symptom

HEADLINES = 3
DETAILED = 5
DETAILED_STRAYS = 2
VIEWS = 20
VIEWS_PER_EPISODE = 8
KEYS_DRAWN = 6
KEYS_LISTED = 50
LANES = 4
# A share of alerts that points at a feature, even if no episode stands out.
FREQUENT = 0.05


@dataclass
class Run:
    """All that is known of a run. `cases` are its worst episodes, the worst first."""

    title: str
    overview: Envelope
    readings: Envelope
    rows: int = 0
    scored: int = 0
    skipped: int = 0
    alerts: int = 0
    episodes: int = 0
    first_time: Any = None
    last_time: Any = None
    features: dict[str, None] = field(default_factory=dict)  # a set that keeps its order
    cases: list[Case] = field(default_factory=list)
    keys: Keys | None = None


def render(run: Run) -> str:
    faults = [case for case in run.cases if case.stands_out]
    cases = faults + [case for case in run.cases if not case.stands_out]
    marked = {rank: case.episode for rank, case in enumerate(faults, start=1)}
    keys = _keys_by_interest(run.keys, faults) if run.keys else []
    lanes = _features_to_watch(run, faults)
    adapted = [case.episode.key for case in faults if case.episode.adapted]
    pictures = {}
    with page_style():
        if run.scored:
            pictures["overview"] = overview_figure(run.overview, run.readings, marked, lanes)
        pictures |= _explanations(faults or cases)
        followed = run.keys.timelines if run.keys and run.scored else {}
        if drawn := [key for key in keys if key in followed][:KEYS_DRAWN]:
            pictures["keys"] = keys_figure({key: followed[key] for key in drawn}, marked)
        images = {name: data_uri(figure) for name, figure in pictures.items()}
        detailed = faults[:DETAILED] or cases[:DETAILED_STRAYS]
        details = [(case, data_uri(case_figure(case))) for case in detailed]

    templates = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(symptom=symptom, label=label, apart=apart, whole="{:,}".format)
    return templates.get_template("page.html").render(
        run=run,
        faults=faults,
        headlines=faults[:HEADLINES],
        cases=cases,
        details=details,
        images=images,
        lanes=lanes,
        drifting=len(set(adapted)) < len(adapted),
        keys=keys[:KEYS_LISTED],
    )


def _features_to_watch(run: Run, faults: list[Case]) -> list[str]:
    """The faults' suspects or, where alerts are brief but frequent, the most blamed features."""
    names = [name for case in faults for name in (*case.suspects, case.first_to_move)]
    blame = {
        name[1]: run.overview[name].total.sum()
        for name in run.overview.names
        if isinstance(name, tuple)
    }
    if run.alerts > FREQUENT * run.scored:
        enough = max(blame.values(), default=0) / 5
        names += sorted((name for name in blame if blame[name] > enough), key=lambda n: -blame[n])
    return [name for name in dict.fromkeys(names) if name is not None and name in blame][:LANES]


def _explanations(cases: list[Case]) -> dict[str, Any]:
    """The directions' plot and the angles' heatmap, for peaks and then for alerts in between."""
    each = min(max(VIEWS // max(len(cases), 1), 1), VIEWS_PER_EPISODE)
    views, labels, tags = [], [], []
    for rank, case in enumerate(cases, start=1):
        for alert in _spread(case, each):
            if view := case.view(alert):
                views.append(view)
                tags.append(f"#{rank}")
                labels.append(f"#{rank} row {alert.row:,}: {label(next(iter(alert.shares)), 22)}")
    pictures = {"directions": directions_figure(views, labels)} if views else {}
    if len(views) > 1:
        pictures["angles"] = angles_figure(views, labels, tags)
    return pictures


def _spread(case: Case, most: int) -> list[Alert]:
    alerts = case.alerts
    places = np.linspace(0, len(alerts) - 1, min(most - 1, len(alerts))).astype(int).tolist()
    return [alert for place, alert in enumerate(alerts) if place in places or alert is case.peak]


def _keys_by_interest(keys: Keys, faults: list[Case]) -> list[Hashable]:
    by_alerts = sorted(keys.rows, key=lambda key: -keys.alerts[key])
    return list(dict.fromkeys([case.episode.key for case in faults] + by_alerts))
