"""The `[input]` table."""

from streamdepth.options import OrFalse, Table


class InputOptions(Table):
    """How records become features."""

    features: OrFalse[list[str]] = None
    ignore: list[str] = []  # noqa: RUF012
    key: OrFalse[str] = None
    time: OrFalse[str] = None
    label: OrFalse[str] = None
    missing_values: list[str | float] = []  # noqa: RUF012
