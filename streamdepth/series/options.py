"""What the arguments of `SeriesMonitor`, and the keys of `[series]`, may be."""

from collections.abc import Hashable
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from streamdepth.durations import Duration, RowsOrDuration, duration_text, parse_rows_or_duration
from streamdepth.errors import ConfigError
from streamdepth.incidents.events import Kind
from streamdepth.options import OrFalse, Real, Side, Table, Whole

MOST_CYCLES = 3
# These can change on a trained monitor, since nothing that it has learned depends on them.
ADJUSTABLE = ("false_incident_every", "settle_after", "learning", "kinds")

RowsOrDurationOrAuto = Annotated[
    int | timedelta | Literal["auto"],
    PlainValidator(lambda value: value if value == "auto" else parse_rows_or_duration(value)),
    PlainSerializer(lambda value: duration_text(value) if isinstance(value, timedelta) else value),
]


class SeriesOptions(Table):
    """The arguments of `SeriesMonitor`."""

    false_incident_every: OrFalse[RowsOrDuration] = None
    cycles: OrFalse[Literal["auto"] | list[Duration]] = "auto"
    settle_after: OrFalse[RowsOrDurationOrAuto] = "auto"
    learning: bool = True
    counters: OrFalse[list[Hashable]] = None
    angles: OrFalse[list[Hashable]] = None
    tolerance: OrFalse[dict[Hashable, Annotated[Real, Field(ge=0)]]] = None
    sides: OrFalse[dict[Hashable, Side]] = None
    context: OrFalse[list[Hashable]] = None
    kinds: OrFalse[list[Kind]] = None
    seed: Annotated[Whole, Field(ge=0, lt=2**32)] = 0

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if isinstance(self.cycles, list) and len(self.cycles) > MOST_CYCLES:
            raise ValueError(f"cycles: found {len(self.cycles)}, expected at most {MOST_CYCLES}")
        for name in set(self.counters or ()).intersection(self.angles or ()):
            raise ValueError(f"found {name!r} in both counters and angles, expected it in one")
        return self

    def adjusted(self, changes: dict[str, Any]) -> Self:
        """These options with the changes, if a trained monitor can take them."""
        adjusted = self.checked(vars(self) | changes, "SeriesMonitor")
        for name in changes.keys() - set(ADJUSTABLE):
            if getattr(adjusted, name) != getattr(self, name):
                raise ConfigError(
                    f"SeriesMonitor: {name}: found {changes[name]!r}, but what was learned rests "
                    f"on {getattr(self, name)!r}; only {', '.join(ADJUSTABLE)} can change"
                )
        return adjusted
