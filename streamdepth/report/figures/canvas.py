"""What all pictures share: colours, a figure, and users' text kept as text."""

import base64
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

ALERT = "#c62828"
NORMAL = "#2b5d8c"
THRESHOLD = "#b36b00"
MUTED = "#667080"

# Given wherever users' text is drawn: Matplotlib would read "$a$" as a formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}

# Matplotlib overflows when it lays out an axis near the largest float.
LARGEST = 1e290

# Matplotlib places shapes to a millionth of a point; a hundredth makes a smaller page.
_SHAPE = re.compile(rb"<(?:path|use) [^>]*>")
_EXCESS_DIGITS = re.compile(rb"(\.\d\d)\d+")


class Picture(Figure):
    """A figure that a notebook can show although pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def new_figure(width: float, height: float) -> Figure:
    return Picture(figsize=(width, height), layout="constrained")


def draw_legend(axes: Axes) -> None:
    """Below the figure, where it hides nothing."""
    handles, names = axes.get_legend_handles_labels()
    axes.figure.legend(handles, names, loc="outside lower center", ncols=5, frameon=False)


@contextmanager
def page_style() -> Iterator[None]:
    """Draw for the page: the same look whatever the user's matplotlibrc says."""
    style = {
        "font.size": 9.5,
        "axes.edgecolor": MUTED,
        "axes.formatter.useoffset": False,
        "axes.spines.right": False,
        "axes.spines.top": False,
        # Text stays text, so the browser sets it, in any script that it has a font for.
        "svg.fonttype": "none",
        "svg.hashsalt": "streamdepth",
    }
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def data_uri(figure: Figure) -> str:
    """The figure as an address for `<img>`, where an SVG can neither run nor fetch anything."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    svg = _SHAPE.sub(lambda shape: _EXCESS_DIGITS.sub(rb"\1", shape[0]), buffer.getvalue())
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode("ascii")
