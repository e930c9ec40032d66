"""JSON objects as rows of features, for files and for Kafka alike."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

from streamdepth.config.input import InputOptions
from streamdepth.errors import InputError
from streamdepth.input.clock.order import DateOrder
from streamdepth.input.clock.reader import ClockReader
from streamdepth.input.context import ReadContext, RecordBatch
from streamdepth.input.fields import FieldRules, Fields
from streamdepth.input.long.shape import PLAIN_VALUE_NAMES
from streamdepth.input.names import words_of
from streamdepth.input.nesting import Flattener, TooSparseError
from streamdepth.input.roles import add_roles, role_names

_JSON_NAMES = {list: "a list", str: "text", bool: "true or false", type(None): "null"}
_decode_strictly = msgspec.json.Decoder().decode


def decode(text: str | bytes) -> object:
    """One JSON value, in which NaN and Infinity may stand, as Python's `json` writes them."""
    try:
        return _decode_strictly(text)
    except (ValueError, RecursionError):
        pass
    try:
        value = json.loads(text)
        msgspec.json.encode(value)  # Refuses half a surrogate pair, which no output could hold.
    except json.JSONDecodeError as error:
        raise InputError(f"not valid JSON: {error.msg} (character {error.pos + 1})") from None
    except UnicodeError:
        raise InputError("not valid JSON: found text that is not Unicode") from None
    except (ValueError, RecursionError):
        raise InputError("not valid JSON: a number is too long or the nesting too deep") from None
    return value


class RecordReader:
    """Reads decoded JSON values. Without a `file`, no record bears on another.

    With `format_1`, names match exactly and ON and OFF are text, as when that state was written.
    """

    def __init__(
        self,
        options: InputOptions,
        file: ReadContext | None = None,
        format_1: bool = False,
        *,
        context: Sequence[str] = (),
    ) -> None:
        if file is None:
            clock = ClockReader(DateOrder(options.day_first, independent=True), independent=True)
            clock.columns = [options.time] if options.time else []
            file = ReadContext(options, frozenset(), clock, context_names=context)
        self._context, self._rules = file, FieldRules(options, file, format_1)

    def notes(self) -> list[str]:
        """What the user should know about the records so far."""
        return self._context.clock.notes()

    def read(self, records: Sequence[object]) -> RecordBatch:
        """One row for each record."""
        return self._read(records, divisible=False)

    def read_in_parts(self, records: Sequence[object]) -> Iterator[RecordBatch]:
        """As `read`, but in consecutive parts if the records share few of their names."""
        try:
            yield self._read(records, divisible=len(records) > 1)
        except TooSparseError:
            yield from self.read_in_parts(records[: len(records) // 2])
            yield from self.read_in_parts(records[len(records) // 2 :])

    def _read(self, records: Sequence[Any], divisible: bool) -> RecordBatch:
        rules, options = self._rules, self._rules.options
        fields = Fields(rules, len(records), role_names(options, self._context))
        if set(map(type, records)) - {dict}:
            for position, record in enumerate(records):
                if not isinstance(record, dict):
                    found = _JSON_NAMES.get(type(record), "a number")
                    fields.refuse(position, f"found {found}, expected a JSON object")
            records = [record if isinstance(record, dict) else {} for record in records]
        Flattener(rules, fields, len(records), divisible).take_records(records)
        rows = fields.batch()
        add_roles(rows, fields.cells, options, self._context, rules.values)
        if options.pivot and not options.value:
            _keep_values_alone(records, rows)
        return rows


def _keep_values_alone(records: Sequence[dict[str, Any]], rows: RecordBatch) -> None:
    """Beside a field called `value`, the other numbers are flags, such as its quality."""
    shapes = list(map(tuple, records))
    sole = {
        shape: [name for name in shape if words_of(name) in PLAIN_VALUE_NAMES]
        for shape in set(shapes)
    }
    for value in {names[0] for names in sole.values() if len(names) == 1}:
        kept = {value, *rows.context_names}
        others = [name not in kept and not name.startswith(f"{value}.") for name in rows.names]
        rows.values[np.ix_([sole[shape] == [value] for shape in shapes], others)] = np.nan
