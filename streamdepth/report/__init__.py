"""The HTML report and its pictures. They need the extra `report`."""

from importlib.util import find_spec

from streamdepth.errors import UsageError


def require(module: str) -> None:
    """Raise, with the remedy, unless this part of the extra is installed."""
    if find_spec(module) is None:
        raise UsageError(
            f"reports and plots: found no module {module!r}, expected the extra "
            'streamdepth[report]; install it with pip install ".[report]" in the checkout'
        )


require("matplotlib")
