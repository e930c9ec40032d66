"""Numbers written with a decimal point or a decimal comma."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdepth.errors import InputError
from streamdepth.input.csv.units import split_unit
from streamdepth.input.names import quoted
from streamdepth.input.values import ValueReader, floats

_OTHER = {".": ",", ",": "."}
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{other} '\u00a0\u202f]\d{{3}})+([{mark}]\d*)?")
    for mark, other in _OTHER.items()
}
_TYPOGRAPHIC = str.maketrans("\u2212\uff0d\uff0e\uff0c", "--.,")
_BOOKKEEPING_NEGATIVE = re.compile(r"\((\d[\d.,]*)\)|(\d[\d.,]*)-")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_WORDS_KEPT = 100


def parse_number(text: str, mark: str) -> float | None:
    """What `float` makes of the text once `mark` is a point and the thousands are joined."""
    text = text.strip()
    if text[1:2] == " " and text[0] in "+-":  # A sign at the left of a fixed width.
        text = text[0] + text[1:].lstrip()
    if not text.isascii():
        text = text.translate(_TYPOGRAPHIC)
    if negative := _BOOKKEEPING_NEGATIVE.fullmatch(text):
        text = f"-{negative[1] or negative[2]}"
    if _GROUPED[mark].fullmatch(text):
        text = re.sub(rf"[^-\d{mark}]", "", text)
    elif _OTHER[mark] in text:
        return None
    try:
        return float(text.replace(mark, "."))
    except ValueError:
        return None


class ScannedCells(Sequence[str]):
    """A column whose plain `numbers` are known, by the decimal `mark`. Other cells are NaN."""

    numbers: NDArray[np.float64]
    mark: str

    @abstractmethod
    def texts(self, rows: NDArray[np.intp]) -> list[str]:
        """The cells of these rows."""

    @cached_property
    def cells(self) -> list[str]:
        """All the cells."""
        return self.texts(np.arange(len(self)))

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[str]:
        return iter(self.cells)

    def __getitem__(self, at: Any) -> Any:
        return self.cells[at]


class Decimals:
    """Reads columns of text by the file's decimal mark, which the first row to show one settles."""

    def __init__(self, mark: str | None, delimiter: str, values: ValueReader) -> None:
        self.mark, self.settled = mark or ".", mark is not None
        self._delimiter, self._values = delimiter, values
        self._guessed_from: str | None = None
        self._spelt: dict[str, str] = {}  # such as "NA" -> "nan", to keep gaps on the fast path

    def look_at(self, cells: Iterable[str], line: int) -> None:
        """Learn the mark from a row. Raises if the row is ambiguous, or proves a guess wrong."""
        votes: Counter[str] = Counter()
        doubtful = None
        for cell in cells:
            if "." not in cell and "," not in cell:
                continue
            cell = (split_unit(cell) or [cell])[0]
            either = _EITHER.fullmatch(cell.strip())
            if either and not (either[1] == "." and self._delimiter == ","):
                doubtful = either if doubtful is None or either[1] == "," else doubtful
            else:
                votes.update([m for m in _OTHER if parse_number(cell, m) is not None][:1])
        if votes:
            mark = "," if votes[","] > votes["."] else "."
            if self._guessed_from and mark != self.mark:
                raise InputError(
                    f"line {line}: found the decimal mark {quoted(mark)}, but {self._guessed_from} "
                    f'was read with {quoted(self.mark)}; set input.decimal to "," or "."'
                )
            self.mark, self.settled = mark, True
        elif doubtful and (self._guessed_from is None or doubtful[1] != self.mark):
            # Semicolons are there to leave the comma to the decimals; elsewhere it is a toss-up.
            if self._guessed_from or (doubtful[1] == "," and self._delimiter != ";"):
                raise InputError(
                    f"line {line}: found {quoted(doubtful[0])}, which may have decimals or "
                    'thousands; set input.decimal to "," or "."'
                )
            self.mark, self._guessed_from = doubtful[1], f"{quoted(doubtful[0])} on line {line}"

    def read(self, column: Sequence[str]) -> tuple[NDArray[np.float64], list[int]]:
        """The numbers, and the positions of cells that are neither a number nor missing."""
        if isinstance(column, ScannedCells):
            return self._read_rest(column) if column.mark == self.mark else self.read(column.cells)
        cells = list(map(self._spelt.get, column, column)) if self._spelt else column
        try:
            if self.mark == ".":
                return floats(cells), []
            if "." not in "".join(cells):
                return floats([cell.replace(",", ".") for cell in cells]), []
        except ValueError:
            pass
        distinct = {cell: self._read_cell(cell) for cell in set(column)}
        numbers = list(map(distinct.__getitem__, column))
        texts = [position for position, number in enumerate(numbers) if number is None]
        return np.array(numbers, dtype=np.float64), texts

    def _read_rest(self, column: ScannedCells) -> tuple[NDArray[np.float64], list[int]]:
        numbers = column.numbers.copy()
        rest = np.flatnonzero(np.isnan(numbers))
        if not len(rest):
            return numbers, []
        numbers[rest], texts = self.read(column.texts(rest))
        return numbers, rest[texts].tolist()

    def other_mark(self, cell: str) -> str | None:
        """The decimal mark by which a cell that was not read would be a number."""
        other = _OTHER[self.mark]
        return None if parse_number(cell, other) is None else other

    def _read_cell(self, cell: str) -> float | None:
        if self.mark == ".":
            try:
                return float(cell)
            except ValueError:
                pass
        number = parse_number(cell, self.mark)
        if number is not None:
            return number
        number = self._values.word(cell)
        # With a digit, it might be a number by the other mark.
        if number is not None and len(self._spelt) < _WORDS_KEPT and not re.search(r"\d", cell):
            self._spelt[cell] = f"{number:g}"
        return number
