"""The HTML report and its pictures. They need the extra `report`."""

from streamdepth.errors import UsageError

try:
    import jinja2  # noqa: F401
    import matplotlib  # noqa: F401
except ModuleNotFoundError as error:
    raise UsageError(
        f"reports and plots: found no module {error.name!r}, expected the extra "
        'streamdepth[report]; install it with pip install ".[report]" in the checkout'
    ) from None
