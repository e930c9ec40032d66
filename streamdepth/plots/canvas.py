"""What all pictures share: colours, a figure, and users' text kept as text."""

import io
from typing import Any

from streamdepth.errors import UsageError

try:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
except ModuleNotFoundError:
    raise UsageError(
        "plots: found no module 'matplotlib', expected the extra streamdepth[report]; "
        'install it with pip install ".[report]" in the checkout'
    ) from None

ALERT = "#c62828"
BAND = "#2e9e5b"
NORMAL = "#2b5d8c"
THRESHOLD = "#b36b00"
MUTED = "#667080"

# Given wherever users' text is drawn: Matplotlib would read "$a$" as a formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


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
