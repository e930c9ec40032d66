"""Fills in a page's template, with its script and the charting library inside it."""

import base64
import hashlib
import re
from collections.abc import Hashable, Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import Any, Literal
from urllib.parse import urlencode

from bokeh.resources import Resources
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from streamdepth.incidents import account
from streamdepth.incidents.incident import Incident
from streamdepth.incidents.moment import clock_text
from streamdepth.incidents.ranking import standing
from streamdepth.report import wording
from streamdepth.report.wording import LONGEST_NAME
from streamdepth.wording import counted, lasting

_SHARED_SCRIPTS = (
    *("data", "wording", "chart", "layers", "viewer"),
    *("address", "cursor", "controls", "tables"),
)
_OWN_SCRIPTS = {"report": ("pictures", "report"), "live": ("live",)}
_UNBROKEN_NAME = 24
# A longer name may wrap at a space, after a separator, or within a word that long.
_NAME_PARTS = re.compile(r"[^\s_./\\:]{1,24}[\s_./\\:]*|[\s_./\\:]+")
_AFTER_SEPARATOR = re.compile(r"(?<=[_./\\:])(?=[^\W\d])")


class Page:
    """`names` are the keys and sensors that it shows. Each gets a label that no other has."""

    def __init__(self, kind: Literal["report", "live"], names: Iterable[Hashable]) -> None:
        self.labels = wording.distinct_labels(names, LONGEST_NAME)
        self._kind = kind

    def render(self, facts: Mapping[str, Any], data: Mapping[str, Any], bare: bool = False) -> str:
        """`data` is for the script, which a `bare` page leaves out."""
        scripts = {} if bare else _scripts(self._kind)
        template = _templates().get_template(f"{self._kind}.html")
        live = self._kind == "live"
        text = template.render(facts, data=data, labels=self.labels, scripts=scripts, live=live)
        return text.encode(errors="replace").decode()


@cache
def _scripts(kind: str) -> dict[str, Markup]:
    """The library and the page's own script, by the digest that allows each to run."""
    bokeh = Resources("inline", minified=True, components=["bokeh", "bokeh-api"])
    library = "\n".join(bokeh.js_raw[:2])  # What follows the two only logs a line.
    folder = files(__package__) / "templates"
    names = (*_SHARED_SCRIPTS, *_OWN_SCRIPTS[kind])
    own = "\n".join(folder.joinpath(f"{name}.js").read_text("utf-8") for name in names)
    return {
        base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(): Markup(script)
        for script in (library, own)
    }


def _label(context: Context, name: Hashable) -> str:
    return context["labels"].get(name) or wording.label(name, LONGEST_NAME)


@pass_context
def _name(context: Context, name: Hashable) -> Markup:
    whole = _label(context, name)
    if len(whole) <= _UNBROKEN_NAME:
        return Markup('<bdi class="short">{}</bdi>').format(whole)
    return Markup("<bdi>{}</bdi>").format(Markup("<wbr>").join(_NAME_PARTS.findall(whole)))


def _wrapping(sentence: str) -> Markup:
    return Markup("<wbr>").join(_AFTER_SEPARATOR.split(wording.label(sentence, 600)))


@pass_context
def _address(context: Context, key: Hashable, incident: Incident | None = None) -> str:
    """As `templates/address.js` reads it. It holds no rank, so it outlasts the page."""
    parts: dict[str, Any] = {"key": "" if key is None else _label(context, key)}
    if incident:
        parts["incident"] = incident.number
        if incident.start.time is not None:
            parts["at"] = clock_text(incident.start.time).replace(" ", "T")
    return "#" + urlencode(parts, safe=":")


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals["account"] = account
    templates.filters.update(
        name=_name,
        wrapping=_wrapping,
        address=_address,
        standing=standing,
        counted=counted,
        lasting=lasting,
        clock=clock_text,
        whole="{:,}".format,
        label=wording.label,
        sentence=wording.sentence,
        percent=wording.percent,
    )
    return templates
