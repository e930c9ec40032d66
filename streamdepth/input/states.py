"""Text that tells a machine's state, such as RUN or IDLE."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdepth.input.context import RecordBatch
from streamdepth.input.names import TEXT
from streamdepth.monitor.states import state_code

_MOST_STATES = 12
_MOST_COLUMNS = 100


def coded(
    numbers: NDArray[np.float64], cells: Sequence[Any], texts: list[int], states: dict[float, str]
) -> NDArray[np.float64]:
    """`numbers`, with the code of the cell at each of `texts`. `states` gains their words."""
    codes = {text: state_code(text) for text in dict.fromkeys(cells[at] for at in texts)}
    numbers[texts] = [codes[cells[at]] for at in texts]
    for text, code in codes.items():
        states.setdefault(code, text.strip())
    return numbers


class StateWatch:
    """Finds the text columns that were left out, and that have only a few values."""

    def __init__(self) -> None:
        self._texts: dict[str, dict[str, None]] = {}

    def add_columns(self, rows: RecordBatch) -> None:
        for name, cells in rows.descriptors.items():
            if rows.left.get(name) == TEXT and name not in rows.names:
                self.add(name, (cell for cell in cells if type(cell) is str))

    def add(self, name: str, texts: Iterable[str]) -> None:
        if name in self._texts or len(self._texts) < _MOST_COLUMNS:
            known = self._texts.setdefault(name, {})
            if len(known) <= _MOST_STATES:
                known |= dict.fromkeys(filter(None, map(str.strip, dict.fromkeys(texts))))

    def found(self) -> Iterator[tuple[str, list[str]]]:
        """Each such column with its values."""
        for name, texts in self._texts.items():
            if 1 < len(texts) <= _MOST_STATES:
                yield name, list(texts)
