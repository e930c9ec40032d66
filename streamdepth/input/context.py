"""What the readers of all formats share during one pass over an input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from streamdepth.batch import Batch
from streamdepth.config.input import InputOptions
from streamdepth.errors import InputError
from streamdepth.input.clock.columns import find_clock
from streamdepth.input.clock.reader import ClockReader
from streamdepth.input.columns import listed
from streamdepth.input.long.shape import TableShape, shape_of


@dataclass
class RecordBatch(Batch):
    """A row for each record of the input, before any pivot."""

    tags: Sequence[str | None] | None = None  # the sensor that the `pivot` columns name
    value: str | None = None  # the column or object that holds the readings, if not all do
    # Columns that are not readings, and may say whose the readings are.
    descriptors: dict[str, Sequence[Any]] = field(default_factory=dict)


@dataclass
class ReadContext:
    """`learned` are a restored model's features. Readers add to `notes` for the summary."""

    options: InputOptions
    learned: frozenset[str]
    clock: ClockReader
    units: dict[str, dict[str | None, str]] = field(default_factory=dict)  # as in `Conventions`
    shape: TableShape = field(default_factory=TableShape)
    notes: dict[str, str] = field(default_factory=dict)  # subject -> sentence
    decimal: str | None = None  # the mark that the input has shown

    def start(self, options: InputOptions, first_row: Mapping[str, Any]) -> None:
        """Find the clock and the table's shape, with `options` spelt as the columns are."""
        features = () if options.pivot else {*(options.features or ()), *self.learned}
        self.clock.columns = find_clock(first_row, options.time, features)
        self.shape = shape_of(first_row, options, self.clock.columns)

    def start_table(self, options: InputOptions, first_row: Mapping[str, Any]) -> InputOptions:
        """As `start`, where all columns are known. Returns the options that apply to them."""
        self.start(options, first_row)
        if options.pivot:  # The features are what comes out of it.
            return options.model_copy(update={"features": None, "value": self.shape.value})
        may_be_long = self.shape.value and self.shape.descriptors
        if self.learned and self.learned.isdisjoint(first_row) and not may_be_long:
            raise InputError(
                f"found the columns {listed(list(first_row))}, expected the snapshot's features "
                f"{listed(sorted(self.learned))}; give --state another name to start afresh"
            )
        return options.model_copy(update={"value": None})
