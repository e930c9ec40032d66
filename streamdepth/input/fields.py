"""The fields of a batch of records, as features, keys, times and labels.

Work is done a field at a time across a batch, for speed, but no rule looks beyond one record:
a record reads the same in any company.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdepth.config.input import InputOptions
from streamdepth.input.columns import loosely
from streamdepth.input.context import ReadContext, RecordBatch
from streamdepth.input.names import (
    EMPTY,
    IGNORED,
    TEXT,
    TIME,
    is_unix_time,
    may_be_clock,
    quoted,
)
from streamdepth.input.states import coded
from streamdepth.input.values import ValueReader

_PLAIN = {float, int, bool, type(None)}


class FieldRules:
    """What the options make of each name. With `format_1`, they read as in that release."""

    def __init__(self, options: InputOptions, context: ReadContext, format_1: bool) -> None:
        if options.pivot:  # These name what comes out of the pivot.
            options = options.model_copy(update={"features": None})
        self.options, self.values = options, ValueReader(options.missing_values, not format_1)
        self.context, self._format_1 = context, format_1
        self._plainly = str if format_1 else loosely
        named = [name for _, name in options.needed]
        self._spellings = {self._plainly(name): name for name in (*named, *options.ignore)}
        self._exact = {*named, *options.ignore}
        self._parents = {
            self._plainly(name[:at])
            for name in (*named, *context.context_names)
            for at, dot in enumerate(name)
            if dot == "."
        }
        parts_ignored = options.ignore if options.features is None else ()
        self._ignored_objects = tuple(self._plainly(f"{name}.") for name in parts_ignored)
        self.why_left = functools.lru_cache(maxsize=2**14)(self._why_left)

    def spelling(self, name: str) -> str:
        """The name as an option has it, if that differs only in case or spacing."""
        if name in self._exact or not self._spellings:
            return name
        return self._spellings.get(self._plainly(name), name)

    def is_parent(self, name: str) -> bool:
        """Whether an option names something inside this field."""
        return bool(self._parents) and self._plainly(name) in self._parents

    def may_be_clock(self, leaf: str) -> bool:
        """Whether a Unix time in this field is a time, and no reading."""
        return self.options.features is None and may_be_clock(leaf, self._format_1)

    def _why_left(self, name: str, leaf: str) -> str | None:
        if self._ignored_objects and self._plainly(name).startswith(self._ignored_objects):
            return IGNORED
        why = self.context.why_left(name, self.options, leaf, self._format_1)
        return why or (TIME if name in self.context.clock.columns else None)


class Fields:
    """Collects the columns of `size` records. The cells of the `wanted` names are kept whole."""

    def __init__(self, rules: FieldRules, size: int, wanted: set[str]) -> None:
        self.problems: dict[int, str] = {}
        self.left: dict[str, str] = {}
        self.cells: dict[str, Sequence[Any]] = {}
        self._rules, self._size, self._wanted = rules, size, wanted
        self._features: dict[str, NDArray[np.float64]] = {}
        self._texts: dict[str, tuple[int, str]] = {}
        self._states: dict[float, str] = {}

    def batch(self) -> RecordBatch:
        """The features."""
        values = np.empty((self._size, len(self._features)))
        for index, column in enumerate(self._features.values()):
            values[:, index] = column
        self._rules.values.blank_sentinels(values)
        return RecordBatch(
            list(self._features),
            values,
            problems=self.problems,
            left=self.left,
            texts=self._texts,
            states=self._states,
        )

    def refuse(self, position: int, problem: str) -> None:
        """Mark a record as unreadable."""
        # Of several problems, the choice must not hang on the order of fields in the batch.
        self.problems[position] = min(problem, self.problems.get(position, problem))

    def refuse_where(self, at_fault: Any, problem: str) -> None:
        """Mark the records for which `at_fault` is true."""
        for position in np.flatnonzero(at_fault).tolist():
            self.refuse(position, problem)

    def keep(self, name: str, column: Sequence[Any]) -> None:
        """Keep the cells, if the name is a wanted one."""
        if name in self._wanted and (earlier := self.cells.setdefault(name, column)) is not column:
            pairs = list(zip(earlier, column, strict=True))  # Such as "a.b" and {"a": {"b": ...}}.
            self.refuse_where([None not in pair for pair in pairs], f"found {quoted(name)} twice")
            self.cells[name] = [b if a is None else a for a, b in pairs]

    def take_values(self, name: str, leaf: str, column: Sequence[Any], types: set[type]) -> None:
        """Take JSON values, of these types, as a feature."""
        self.take_numbers(name, leaf, self._numbers(name, column, types), types <= {float, int})

    def take_numbers(self, name: str, leaf: str, numbers: NDArray[np.float64], full: bool) -> None:
        """Take a feature. Unless the column is `full` of numbers, it may prove to be empty."""
        if self._rules.may_be_clock(leaf):
            clock = is_unix_time(numbers)
            if clock.any():
                numbers, self.left[name] = np.where(clock, np.nan, numbers), TIME
        if not full and np.isnan(numbers).all():
            self.left.setdefault(name, EMPTY)
        elif name in self._features:
            earlier = self._features[name]
            self.refuse_where(
                ~np.isnan(earlier) & ~np.isnan(numbers), f"found {quoted(name)} twice"
            )
            self._features[name] = np.fmax(earlier, numbers)
        else:
            self._features[name] = numbers

    def _numbers(self, name: str, column: Sequence[Any], types: set[type]) -> NDArray[np.float64]:
        if types <= _PLAIN:
            try:
                return np.fromiter(column, np.float64, self._size)
            except OverflowError:
                pass
        read = self._rules.values.reading
        if types == {str}:
            numbers = list(map({text: read(text) for text in set(column)}.__getitem__, column))
        else:
            numbers = list(map(read, column))
        context, options = self._rules.context, self._rules.options
        if options.features is None or context.is_context(name):
            if str in types and None in numbers and not context.is_context(name):
                position = numbers.index(None)
                self.left[name], self._texts[name] = TEXT, (position, str(column[position]))
            if str in types and context.keeps_text(name, options):
                texts = [
                    at for at, n in enumerate(numbers) if n is None and type(column[at]) is str
                ]
                return coded(np.array(numbers, np.float64), column, texts, self._states)
        elif None in numbers and not self._rules.is_parent(name):
            for position, value in enumerate(column):
                if numbers[position] is None:
                    problem = f"field {quoted(name)}: found {quoted(value)}, expected a number"
                    self.refuse(position, problem)
        return np.array(numbers, dtype=np.float64)
