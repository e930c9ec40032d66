"""What the readers of all formats share during one pass over an input."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from streamdepth.batch import Batch
from streamdepth.config.input import InputOptions
from streamdepth.errors import InputError
from streamdepth.input.account import Account
from streamdepth.input.clock.columns import find_clock
from streamdepth.input.clock.reader import ClockReader
from streamdepth.input.columns import listed, matcher
from streamdepth.input.long.shape import TableShape, shape_of
from streamdepth.input.names import IGNORED, TIME, kind_of, why_left


@dataclass
class RecordBatch(Batch):
    """A row for each record of the input, before any pivot."""

    tags: Sequence[str | None] | None = None  # the sensor that the `pivot` columns name
    value: str | None = None  # the column or object that holds the readings, if not all do
    # Columns that are not readings, and may say whose the readings are.
    descriptors: dict[str, Sequence[Any]] = field(default_factory=dict)
    laps: Any = None  # for each row, how often a clock that was set back has passed its time
    context_names: Sequence[str] = ()  # as in `ReadContext`

    def part(self, start: int, stop: int) -> Self:
        rows = super().part(start, stop)
        rows.tags = None if self.tags is None else self.tags[start:stop]
        rows.descriptors = {name: cells[start:stop] for name, cells in self.descriptors.items()}
        return rows

    def series(self) -> Sequence[Hashable]:
        """For each row, what tells its key and its sensor from the others."""
        keys = self.keys or [None] * len(self.values)
        return keys if self.tags is None else list(zip(keys, self.tags, strict=True))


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
    account: Account = field(default_factory=Account)
    context_names: Sequence[str] = ()  # features, or patterns, whose text is a state such as RUN
    first_line: int = 0  # of a table's rows, if settings stand between them and the header
    is_document: bool = False  # Whether the input had to be read to its end at once.

    def __post_init__(self) -> None:
        self._matches = matcher(self.context_names)

    def is_context(self, column: str) -> bool:
        """Under a pivot, patterns are for the features that come out of it."""
        if column in self.context_names:
            return True
        return not self.options.pivot and self._matches(column) and kind_of(column) != TIME

    def keeps_text(self, column: str, options: InputOptions) -> bool:
        """Whether text becomes a state's code. A pivot drops the codes of other sensors again."""
        return self.is_context(column) or bool(
            options.pivot and (options.value or self.context_names)
        )

    def why_left(
        self, name: str, options: InputOptions, leaf: str | None = None, format_1: bool = False
    ) -> str | None:
        """Why a column is not a feature, or None."""
        why = why_left(name, options, () if options.pivot else self.learned, leaf, format_1)
        is_set_apart = why == IGNORED or name in options.role_columns
        return None if self.is_context(name) and not is_set_apart else why

    def start(self, options: InputOptions, first_row: Mapping[str, Any]) -> None:
        """Find the clock and the table's shape, with `options` spelt as the columns are."""
        features = () if options.pivot else {*(options.features or ()), *self.learned}
        self.clock.columns = find_clock(first_row, options.time, features)
        others = {name: cell for name, cell in first_row.items() if not self.is_context(name)}
        self.shape = shape_of(others, options, self.clock.columns)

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
