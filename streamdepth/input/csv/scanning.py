"""Plain lines as columns of numbers, without a string for each cell.

Only short decimals are read here. Every other cell is handed on as text, so the rules for cells
stand in one place. This brings in numba, so it is imported only for long inputs.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdepth.input.csv.decimals import ScannedCells
from streamdepth.jit.compiler import Array, kernel

# Up to here the digits and the power of ten are exact, so their quotient is rounded as by `float`.
_MOST_DIGITS = 15
_NEWLINE, _MINUS, _ZERO = b"\n-0"


def scan(text: str, rows: int, width: int, delimiter: str, mark: str) -> list[Sequence[str]] | None:
    """The columns, or None unless each of the text's `rows` lines has `width` cells."""
    data = np.frombuffer(f"{text}\n".encode(), np.uint8)
    ends, numbers = np.empty(rows * width + 1, np.int64), np.empty((width, rows))
    if not _scan(data, ord(delimiter), ord(mark), ends, numbers):
        return None
    return [_Column(data, ends, index, numbers, mark) for index in range(width)]


class _Column(ScannedCells):
    def __init__(self, data: Array, ends: Array, index: int, numbers: Array, mark: str) -> None:
        self.numbers, self.mark = numbers[index], mark
        self._data, self._ends, self._index, self._width = data, ends, index, len(numbers)

    def texts(self, rows: NDArray[np.intp]) -> list[str]:
        joined = _gather(self._data, self._ends, rows * self._width + self._index)
        return str(joined.data, "utf-8").split("\n")[:-1]


@kernel
def _scan(data: Array, delimiter: int, mark: int, ends: Array, numbers: Array) -> bool:
    """Cell `n` lies between `ends[n]` and `ends[n + 1]`. It is NaN unless it is a short decimal."""
    width, rows = numbers.shape
    at = 0
    ends[0] = -1
    for row in range(rows):
        for column in range(width):
            negative = data[at] == _MINUS
            at += negative
            whole, digits, scale = 0, 0, 1
            while _ZERO <= data[at] <= _ZERO + 9:
                whole, digits, at = 10 * whole + (data[at] - _ZERO), digits + 1, at + 1
            if data[at] == mark != delimiter:
                at += 1
                while _ZERO <= data[at] <= _ZERO + 9:
                    whole, digits, at = 10 * whole + (data[at] - _ZERO), digits + 1, at + 1
                    scale *= 10
            number = whole / scale if 0 < digits <= _MOST_DIGITS else np.nan
            while data[at] != delimiter and data[at] != _NEWLINE:
                number, at = np.nan, at + 1
            if (data[at] == _NEWLINE) != (column == width - 1):
                return False
            numbers[column, row] = -number if negative else number
            ends[row * width + column + 1] = at
            at += 1
    return at == len(data)


@kernel
def _gather(data: Array, ends: Array, cells: Array) -> Any:
    """The bytes of these cells, each followed by a line end."""
    size = 0
    for cell in cells:
        size += ends[cell + 1] - ends[cell]
    joined, filled = np.empty(size, np.uint8), 0
    for cell in cells:
        for at in range(ends[cell] + 1, ends[cell + 1]):
            joined[filled] = data[at]
            filled += 1
        joined[filled] = _NEWLINE
        filled += 1
    return joined
