"""One column's cells as a sensor's readings: numbers, switches, units and error texts."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from streamdepth.input.context import ReadContext
from streamdepth.input.csv import units
from streamdepth.input.csv.decimals import Decimals, parse_number
from streamdepth.input.names import quoted
from streamdepth.input.values import ValueReader

_MOST_TAGS = 100_000
_MOST_NOTES = 10


class SensorColumn:
    """The first value says whether the column holds readings, and in which unit.

    Under a pivot, a column holds many sensors, and each tag has its own unit.
    """

    def __init__(
        self, name: str, decimals: Decimals, values: ValueReader, context: ReadContext
    ) -> None:
        self.began_with_text: bool | None = None  # None while it has had no value
        self._name, self._decimals, self._values = name, decimals, values
        self._notes, self._units = context.notes, context.units.setdefault(name, {})

    def read(
        self, cells: Sequence[str], lines: Sequence[int], tags: Sequence[str | None] | None
    ) -> tuple[NDArray[np.float64], list[int]]:
        """The readings, and the positions of the cells that are neither one nor missing."""
        numbers, texts = self._decimals.read(cells)
        self._values.blank_sentinels(numbers)
        first_text = texts[0] if texts else len(cells)
        if self.began_with_text is None and not np.isnan(numbers[:first_text]).all():
            self.began_with_text = False
        if not texts and not units.is_multiple(self._units.get(None, "")):
            return numbers, texts
        plain = np.flatnonzero(~np.isnan(numbers))
        parts = {cell: self._parts(cell) for cell in {cells[at] for at in texts}}
        unread = []
        for at in texts:
            number, unit = parts[cells[at]]
            if self.began_with_text is None:
                self.began_with_text = number is None
                if unit and tags is None:
                    self._units.setdefault(None, unit)
            if number is not None and unit:
                number = self._in_first_unit(number, unit, tags[at] if tags else None, lines[at])
            elif self.began_with_text:  # Among other words, NO is Norway.
                number = None
            if number is None:
                unread.append(at)
            else:
                numbers[at] = number
        self._values.blank_sentinels(numbers)
        if len(plain) and units.is_multiple(self._units.get(None, "")):
            numbers[plain] *= self._in_first_unit(1.0, "", None, lines[plain[0]]) or math.nan
        return numbers, unread

    def _parts(self, cell: str) -> tuple[float | None, str]:
        if split := units.split_unit(cell):
            return parse_number(split[0], self._decimals.mark), split[1]
        return self._values.switch(cell), ""

    def _in_first_unit(self, number: float, unit: str, tag: str | None, line: int) -> float | None:
        if not (tag or self._units or self.began_with_text) and units.is_multiple(unit):
            self._units[None] = ""  # The column began with plain numbers.
        elif tag not in self._units:
            if not units.is_common(unit) or len(self._units) >= _MOST_TAGS:
                return None
            self._units[tag] = unit
        first = self._units[tag]
        if unit == first:
            return number
        factor, name = units.factor(unit, first), quoted(tag or self._name)
        if len(self._notes) < _MOST_NOTES:
            outcome = "counted as missing" if factor is None else "were converted"
            before, after = (quoted(one) if one else "none" for one in (first, unit))
            self._notes.setdefault(
                f"{name} {factor is None}",
                f"line {line}: the unit of {name} changes from {before} to {after}; "
                f"such readings {outcome}",
            )
        return math.nan if factor is None else number * factor
