"""What a table's names and first row suggest about long format."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from streamdepth.config.input import InputOptions
from streamdepth.input.clock.columns import is_date_or_time
from streamdepth.input.names import COUNTER, IDENTIFIER, TEXT, kind_of, why_left, words_of

PLAIN_VALUE_NAMES = ("value", "val", "v", "reading", "wert", "messwert", "valeur", "valor")

# The words for a sensor, the most telling first.
_SURE_TAGS = ("tag", "field", "metric", "variable", "var", "parameter", "param", "signal")
_TAGS = (
    *(*_SURE_TAGS, "channel", "kanal", "item", "point", "messpunkt", "messstelle", "series"),
    *("entity", "sensor", "capteur", "node", "measurement", "topic", "name"),
)
_TAG = re.compile(rf"(?:.* )??({'|'.join(_TAGS)})(?: ?(name|id|index|path|key|code|type))?")
_NUMBER = re.compile(r"\s*[-+\u2212(]?[.,]?\d")
_MOST_FLAGS = 3  # Numbers beside the value, such as its quality.
_MOST_DESCRIPTORS = 20


@dataclass(frozen=True)
class TableShape:
    """`value` is the column with the reading, if a record seems to hold only one."""

    value: str | None = None
    descriptors: Sequence[str] = ()  # columns that may name the sensor, the likeliest first


def is_value_name(name: str) -> bool:
    """Whether the name says only that the column holds the reading, as `_value` or `VarValue`."""
    words = words_of(name)
    return words in PLAIN_VALUE_NAMES or words.endswith(" value")


def tag_rank(name: str) -> int | None:
    """How surely the name stands for a sensor's name: 0 is surest, and None is not at all."""
    return _TAGS.index(tag[1]) if (tag := _TAG.fullmatch(words_of(name))) else None


def shape_of(
    first_row: Mapping[str, Any], options: InputOptions, clock: Sequence[str]
) -> TableShape:
    """Sort the columns that no option has set apart."""
    plain = options.model_copy(update={"features": None, "value": None})
    reasons = {name: why_left(name, plain, ()) for name in first_row if name not in clock}
    readings = [name for name, why in reasons.items() if why is None and tag_rank(name) is None]
    readings = [name for name in readings if not is_date_or_time(first_row[name])]
    numbers = [name for name in readings if _starts_as_number(first_row[name])]
    values = list(filter(is_value_name, readings))
    values = [name for name in values if words_of(name) == "value"] or values
    tagged = options.pivot or any(_is_sure_tag(name, first_row[name]) for name in reasons)
    plainly_long = tagged and len(values) == 1 and words_of(values[0]) in PLAIN_VALUE_NAMES
    if len(values) != 1 or (len({*numbers} - {*values}) > _MOST_FLAGS and not plainly_long):
        values = numbers or readings
    value = values[0] if len(values) == 1 else None
    if options.pivot:
        value = options.value or value

    def describes(name: str) -> bool:
        cell = first_row[name]
        if reasons[name] == COUNTER and words_of(name) in ("index", "idx"):
            return True  # It may number the machines instead of the rows.
        if name == value or reasons[name] not in (None, TEXT, IDENTIFIER):
            return False
        if tag := _TAG.fullmatch(words_of(name)):  # A "signal" may be a reading, a "tagid" not.
            return bool(tag[2] == "id" or kind_of(name) or value or not _starts_as_number(cell))
        wordy = isinstance(cell, str) and bool(cell.strip()) and not _starts_as_number(cell)
        return wordy or reasons[name] == IDENTIFIER

    ranks = {name: tag_rank(name) for name in reasons if describes(name)}
    descriptors = sorted(ranks, key=lambda name: (ranks[name] is None, ranks[name]))
    return TableShape(value, descriptors[:_MOST_DESCRIPTORS])


def _is_sure_tag(name: str, cell: object) -> bool:
    rank = tag_rank(name)
    return rank is not None and rank < len(_SURE_TAGS) and not _starts_as_number(cell)


def _starts_as_number(cell: object) -> bool:
    return bool(_NUMBER.match(cell)) if isinstance(cell, str) else type(cell) in (int, float, bool)
