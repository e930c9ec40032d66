"""What the readers of all formats share during one pass over an input."""

from dataclasses import dataclass, field

from streamdepth.config.input import InputOptions
from streamdepth.input.clock.reader import ClockReader


@dataclass
class ReadContext:
    """`learned` are a restored model's features. Readers add to `notes` for the summary."""

    options: InputOptions
    learned: frozenset[str]
    clock: ClockReader
    notes: dict[str, str] = field(default_factory=dict)  # subject -> sentence
    decimal: str | None = None  # the mark that the input has shown
