"""Fills in the page's template, and keeps the file within its size."""

import base64
import hashlib
import re
from collections.abc import Hashable, Mapping
from importlib.resources import files

from bokeh.resources import Resources
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from streamdepth.report import wording
from streamdepth.report.chart_data import chart_data
from streamdepth.report.explanations import explain
from streamdepth.report.overview import Overview
from streamdepth.run.findings import describe_findings
from streamdepth.wording import counted

MAX_BYTES = 7_500_000
LONGEST_NAME = 200
_SCRIPTS = ("data.js", "wording.js", "charts.js", "viewer.js", "cursor.js", "controls.js")
_UNBROKEN_NAME = 24
# A longer name may wrap at a space, after a separator, or within a word that long.
_NAME_PARTS = re.compile(r"[^\s_./\\:]{1,24}[\s_./\\:]*|[\s_./\\:]+")


def render(title: str, run: Overview, utc: bool) -> str:
    """The whole page. `utc` says that the clock is known to be UTC."""
    names = [*run.sensors, *(one.key for one in run.fleet)]
    labels = wording.distinct_labels(names, LONGEST_NAME)
    bokeh = Resources("inline", minified=True, components=["bokeh", "bokeh-api"])
    library = "\n".join(bokeh.js_raw[:2])  # What follows the two only logs a line.
    own = files(__package__) / "templates"
    script = "\n".join(own.joinpath(name).read_text("utf-8") for name in _SCRIPTS)
    facts = {
        "title": title,
        "run": run,
        "findings": describe_findings(run.model),
        "utc": utc and run.clocked,
        "pictures": explain(run.faults, labels),
        "places": {evidence: place for place, evidence in enumerate(run.listed)},
        "script": Markup(script),
        "allowed_scripts": [_digest(script), _digest(library)],
        "library": Markup(library),
    }
    template = _templates(labels).get_template("page.html")
    page = template.render(facts, data={}, widest_bin=1)
    if not run.bins:
        return page
    data, widest_bin = chart_data(
        run, run.bins, labels, MAX_BYTES - len(page.encode("utf-8", "replace"))
    )
    return template.render(facts, data=data, widest_bin=widest_bin)


def _digest(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode("ascii")


def _templates(labels: Mapping[Hashable, str]) -> Environment:
    def name(text: Hashable) -> Markup:
        whole = labels.get(text) or wording.label(text, LONGEST_NAME)
        if len(whole) <= _UNBROKEN_NAME:
            return Markup('<bdi class="short">{}</bdi>').format(whole)
        return Markup("<bdi>{}</bdi>").format(Markup("<wbr>").join(_NAME_PARTS.findall(whole)))

    templates = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        name=name,
        counted=counted,
        whole="{:,}".format,
        label=wording.label,
        sentence=wording.sentence,
        apart=wording.apart,
        percent=wording.percent,
        clock=wording.clock_text,
        span=wording.span_text,
    )
    return templates
