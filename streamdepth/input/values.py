"""One value as a reading, a key or a label, whichever format it came in."""

import math
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

import msgspec
import numpy as np
from numpy.typing import NDArray

MAX_KEY_LENGTH = 1000
MAX_NAME_LENGTH = 1000

_MISSING = (
    *("", "?", "-", "--", "---", "na", "n/a", "null", "none", "nil", "missing", "<na>", "\\n"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
_WORDS = {**dict.fromkeys(_MISSING, math.nan), "true": 1.0, "false": 0.0}
_SWITCHES = {"on": 1.0, "off": 0.0, "yes": 1.0, "no": 0.0}
# No-break spaces and the padding of fixed-width exports, which would split one key in two.
_UNSEEN = str.maketrans("\u00a0\u202f\0", "   ")
_LABELS = {
    **dict.fromkeys(("yes", "anomaly", "anomalous", "abnormal", "outlier", "fault", "attack"), 1.0),
    **dict.fromkeys(("no", "normal", "nominal", "inlier", "ok"), 0.0),
}


def floats(cells: Sequence[str]) -> NDArray[np.float64]:
    """`float` of each cell. msgspec rounds alike, several times faster, but reads fewer forms."""
    with suppress(msgspec.ValidationError):
        numbers = np.fromiter(msgspec.convert(cells, list[float], strict=False), np.float64)
        if numbers.all() or "-0" not in cells:  # It drops that sign.
            return numbers
    return np.fromiter(map(float, cells), np.float64)


class ValueReader:
    """Turns values into numbers, with the user's markers for a missing value."""

    def __init__(self, missing_values: Sequence[str | float] = (), switches: bool = True) -> None:
        self._switches = _SWITCHES if switches else {}
        self._words = dict(_WORDS)
        self._sentinels: list[float] = []
        for marker in missing_values:
            try:
                self._sentinels.append(float(str(marker).replace(",", ".")))
            except ValueError:
                self._words[str(marker).strip().lower()] = math.nan

    def word(self, text: str) -> float | None:
        """NaN for a missing-value marker, 1 and 0 for true and false, otherwise None."""
        return self._words.get(text.strip().lower())

    def switch(self, text: str) -> float | None:
        """1 for ON and Yes, 0 for OFF and No, otherwise None."""
        return self._switches.get(text.strip().lower())

    def reading(self, value: object) -> float | None:
        """As `number`, and the state of a switch."""
        number = self.number(value)
        return self.switch(value) if number is None and isinstance(value, str) else number

    def number(self, value: object) -> float | None:
        """The value as a float, NaN if it is missing, or None if it is not a number."""
        if value is None:
            return math.nan
        try:
            return float(value)  # type: ignore[arg-type]
        except OverflowError:
            return math.inf if value > 0 else -math.inf  # type: ignore[operator]
        except ValueError:
            return self.word(str(value))
        except TypeError:
            return None

    def blank_sentinels(self, values: NDArray[np.float64]) -> None:
        """Replace by NaN, in place, the numbers that stand for a missing value."""
        for sentinel in self._sentinels:
            values[values == sentinel] = np.nan

    def labels(self, column: Sequence[object]) -> NDArray[np.float64]:
        """1 for an anomaly, 0 for a normal row, NaN where the label says neither."""
        numbers = np.array([self._label(value) for value in column], dtype=np.float64)
        self.blank_sentinels(numbers)
        return np.where(numbers >= 0, numbers > 0, np.nan)

    def _label(self, value: object) -> float | None:
        number = self.number(value.replace(",", ".") if isinstance(value, str) else value)
        return _LABELS.get(str(value).strip().lower()) if number is None else number


def read_keys(columns: Sequence[Sequence[object]]) -> list[str | None]:
    """Keys as text, so that 7 and "7" share a model. None where a part of one is not usable."""
    if len(columns) == 1:
        return read_names(columns[0])
    rows = list(zip(*map(read_names, columns), strict=True))
    return list(map({parts: _composite_key(parts) for parts in set(rows)}.__getitem__, rows))


def _composite_key(parts: Sequence[str | None]) -> str | None:
    """The parts between bars, escaped so that no two keys become one."""
    escaped = [part.replace("\\", "\\\\").replace("|", "\\|") for part in parts if part]
    key = "|".join(escaped)
    return key if len(escaped) == len(parts) and len(key) <= MAX_KEY_LENGTH else None


def read_tags(columns: Sequence[Sequence[object]]) -> list[str | None]:
    """The parts that each record has, between dots. None where it has none."""
    if len(columns) == 1:
        return read_names(columns[0])
    rows = list(zip(*map(read_names, columns), strict=True))
    tags = {parts: ".".join(filter(None, parts)) or None for parts in set(rows)}
    return list(map(tags.__getitem__, rows))


def read_names(column: Sequence[object]) -> list[str | None]:
    """Each cell as the name of something, or None."""
    if set(map(type, column)) in ({str}, {int}):
        distinct = {value: _key(value) for value in set(column)}
        return list(map(distinct.__getitem__, column))
    return list(map(_key, column))


def _key(value: object) -> str | None:
    if value is None or isinstance(value, dict | list) or value != value:
        return None
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    key = unicodedata.normalize("NFC", str(value).translate(_UNSEEN).strip())
    return key if 0 < len(key) <= MAX_KEY_LENGTH else None
