"""What the arguments of `SeriesMonitor`, and the keys of `[series]`, may be."""

from collections.abc import Hashable
from typing import Annotated, Literal

from pydantic import Field

from streamdepth.durations import Duration, RowsOrDuration
from streamdepth.options import OrFalse, Real, Side, Table, Whole

DEFAULT_SETTLE_AFTER = 500
# These can change on a trained monitor, since nothing that it has learned depends on them.
ADJUSTABLE = ("false_incident_every", "settle_after", "learning")


class SeriesOptions(Table):
    """The arguments of `SeriesMonitor`."""

    false_incident_every: OrFalse[RowsOrDuration] = None
    cycles: OrFalse[Literal["auto"] | list[Duration]] = "auto"
    settle_after: OrFalse[RowsOrDuration] = DEFAULT_SETTLE_AFTER
    learning: bool = True
    counters: OrFalse[list[Hashable]] = None
    angles: OrFalse[list[Hashable]] = None
    tolerance: OrFalse[dict[Hashable, Annotated[Real, Field(ge=0)]]] = None
    sides: OrFalse[dict[Hashable, Side]] = None
    seed: Annotated[Whole, Field(ge=0, lt=2**32)] = 0
