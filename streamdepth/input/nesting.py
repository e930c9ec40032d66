"""Nested JSON objects as columns with dotted names, such as `motor.current`."""

from collections.abc import Iterator, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from streamdepth.input.fields import FieldRules, Fields
from streamdepth.input.names import IGNORED, quoted
from streamdepth.input.values import MAX_NAME_LENGTH

MAX_NESTING = 32
MAX_FIELDS = 10_000
HOLDS_ROWS = "found a list of readings, expected one reading per record"

_SPARE_CELLS = 20_000
_CELLS_FOR_A_FIELD = 16


class TooSparseError(Exception):
    """The records share so few names that one array for all would be mostly gaps."""


class Flattener:
    """Hands each field of some records to `fields`. If they are `divisible`, it may give up."""

    def __init__(self, rules: FieldRules, fields: Fields, size: int, divisible: bool) -> None:
        self._rules, self._fields = rules, fields
        self._cells_left = _SPARE_CELLS if divisible else np.inf
        self._counts = np.zeros(size, np.intp)

    def take_records(self, records: Sequence[dict[str, Any]]) -> None:
        """Take whole records."""
        self._take_objects(records, "", 0)
        for position in np.flatnonzero(self._counts > MAX_FIELDS).tolist():
            self._fields.problems[position] = f"found over {MAX_FIELDS:,} fields in one record"

    def take(self, name: str, leaf: str, column: Sequence[Any], level: int = 0) -> None:
        """Take one field by the rules for this spelling of its name."""
        rules, reason = self._rules, self._rules.why_left(name, leaf)
        self._fields.keep(name, column)
        types = set(map(type, column))
        if types & {dict, list}:
            options = rules.options
            unwanted = reason == IGNORED or name in options.role_columns or options.features
            if rules.is_parent(name) or not unwanted:
                self._take_nested(name, column, level)
                if types <= {dict, list, type(None)}:
                    return
        if reason is None:
            self._fields.take_values(name, leaf, column, types)
        else:
            self._fields.left[name] = reason

    def _take_objects(self, objects: Sequence[dict[str, Any]], prefix: str, level: int) -> None:
        lengths = np.fromiter(map(len, objects), np.intp, len(objects))
        if level > MAX_NESTING:
            self._fields.refuse_where(lengths, f"found over {MAX_NESTING} levels of nesting")
            return
        self._counts += lengths
        if (crowded := self._counts > MAX_FIELDS).any():
            objects = [{} if full else one for one, full in zip(objects, crowded, strict=True)]
            lengths[crowded] = 0
        for leaf, column in self._columns(objects, lengths):
            name = f"{prefix}{leaf}"
            if len(name) > MAX_NAME_LENGTH:
                problem = (
                    f"found a field's name of {len(name):,} characters, expected at most "
                    f"{MAX_NAME_LENGTH:,}"
                )
                self._fields.refuse_where([leaf in one for one in objects], problem)
            elif (spelt := self._rules.spelling(name)) == name:
                self.take(name, leaf, column, level)
            else:  # It stands for the option's name, but not in a record that has both spellings.
                exact = spelt[len(prefix) :]
                for meant, has_both in ((spelt, False), (name, True)):
                    cells = [
                        one.get(leaf) if (exact in one) == has_both else None for one in objects
                    ]
                    if any(cell is not None for cell in cells):
                        self.take(meant, leaf, cells, level)

    def _columns(
        self, objects: Sequence[dict[str, Any]], lengths: np.ndarray
    ) -> Iterator[tuple[str, Sequence[Any]]]:
        self._cells_left += _CELLS_FOR_A_FIELD * int(lengths.sum())
        if len(objects) and (step := len(objects[0])) > 1 and (lengths == step).all():
            try:
                cells = list(chain.from_iterable(map(itemgetter(*objects[0]), objects)))
            except KeyError:
                pass
            else:
                return ((leaf, cells[at::step]) for at, leaf in enumerate(objects[0]))
        leaves = dict.fromkeys(chain.from_iterable(objects))
        self._cells_left -= len(leaves) * len(objects)
        if self._cells_left < 0:
            raise TooSparseError
        return ((leaf, [one.get(leaf) for one in objects]) for leaf in leaves)

    def _take_nested(self, name: str, column: Sequence[Any], level: int) -> None:
        objects = [value if type(value) is dict else {} for value in column]
        # A document's rows are the list with the times, so this one holds parts of a row.
        is_settled = self._rules.context.is_document and self._rules.context.clock.columns
        for position, value in enumerate(column):
            if type(value) is not list:
                continue
            has_readings = bool(value) and _is_reading(value[0])
            if self._rules.is_parent(name) or (has_readings and is_settled):
                items = value[: MAX_FIELDS + 1]
                objects[position] = {str(index): item for index, item in enumerate(items)}
            elif has_readings:
                problem = f"field {quoted(name)}: {HOLDS_ROWS}; split the list, or ignore the field"
                self._fields.refuse(position, problem)
            else:
                self._fields.left[name] = "list"
        self._take_objects(objects, f"{name}.", level + 1)


def _is_reading(item: object) -> bool:
    return isinstance(item, dict) and any(type(value) in (int, float) for value in item.values())
