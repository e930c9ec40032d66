"""From dicts, arrays and data frames to rows of floats, with NaN for a missing value."""

import math
import struct
import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from streamdepth.errors import InputError
from streamdepth.jit.compiler import Array
from streamdepth.jit.packing import packer
from streamdepth.monitor.features import Names, is_named, unpacked
from streamdepth.monitor.stage import Stage
from streamdepth.monitor.states import state_code

_MOST_TEXTS = 100


class FeatureReader(Stage):
    """Reads what users pass in, and warns once about each field that is not a number."""

    STORED = ("array_width",)

    def __init__(
        self,
        names: Names = (),
        array_width: int | None = None,
        states: Sequence[Hashable] | None = None,
    ) -> None:
        self.states = states  # the features, or patterns with `*`, whose text is a state
        self.texts: dict[float, str] = {}  # of the first states met, by their codes
        self._warned: set[Hashable] = set()
        self.array_width = array_width  # of the arrays learned
        self.follow(names)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.names, self.array_width, self.states), {"texts": self.texts}

    def follow(self, names: Names) -> None:
        """Take these as the known features."""
        self.names = names
        vars(self).pop("packed", None)
        vars(self).pop("complete", None)

    @cached_property
    def packed(self) -> Callable[[Mapping[Hashable, Any]], bytes]:
        """The row as doubles, if it is a dict of the known features that starts with a value."""
        return packer(self.names, finite=False)

    @cached_property
    def complete(self) -> Callable[[Mapping[Hashable, Any]], bytes]:
        """The row as doubles, if it is a dict of the known features, each with a finite value."""
        return packer(self.names, finite=True)

    def one(self, x: Mapping[Hashable, Any]) -> tuple[Names, Array]:
        """The names of a dict's numbers, and a table of one row."""
        if packed := self.packed(x):
            return self.names, unpacked(packed)
        if not hasattr(x, "items"):
            raise InputError(f"x: found {type(x).__name__}, expected a dict of feature -> number")
        numbers = {name: self._number(name, value) for name, value in x.items()}
        return tuple(numbers), np.array([list(numbers.values())])

    def many(self, table: Any, *, learning: bool = True) -> tuple[Names, Array]:
        """The column names of a data frame, or an array's column numbers, and the values."""
        if not isinstance(table, np.ndarray) and nw.dependencies.is_into_dataframe(table):
            return self._frame(table)
        expected = "expected a data frame or a 2-D array of numbers"
        try:
            values = np.ma.filled(np.ma.asarray(table, dtype=np.float64), np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(f"X: {expected}: {error}") from None
        if values.ndim != 2:
            raise InputError(f"X: found the shape {values.shape}, {expected}")
        self._check_array(values.shape[1])
        if learning and not self.names:
            self.array_width = values.shape[1]
        return tuple(range(values.shape[1])), np.require(values, requirements=["C", "W", "E"])

    def keep_text(self, code: float, text: str) -> None:
        if len(self.texts) < _MOST_TEXTS:
            self.texts.setdefault(code, text[:80])

    def _check_array(self, width: int) -> None:
        """Only position ties an array's columns to features, so a changed width is a mistake."""
        numbers = [name for name in self.names if isinstance(name, int | np.integer)]
        if len(numbers) < len(self.names):
            raise InputError(
                f"X: found an array, but the model's features are named {self.names[0]!r} and so "
                "on; pass a data frame with those columns"
            )
        if numbers:
            needed = max(max(numbers) + 1, self.array_width or 0)
            if width < needed or (width > needed and self.array_width):
                raise InputError(
                    f"X: found {width} columns, but the model has {needed} features; "
                    "use NaN for a missing value, or a data frame to add features"
                )

    def _frame(self, table: Any) -> tuple[Names, Array]:
        try:
            frame = nw.from_native(table, eager_only=True)
        except nw.exceptions.NarwhalsError as error:
            raise InputError(f"X: {error}") from None
        values = np.empty(frame.shape)
        for index, column in enumerate(frame.iter_columns()):
            data = column.to_numpy()
            if data.dtype.kind not in "biuf" or data.ndim > 1:
                data = np.array([self._number(column.name, item) for item in column.to_list()])
            values[:, index] = data
        return tuple(frame.columns), values

    def _number(self, name: Hashable, value: Any) -> float:
        if value is None or type(value).__name__ in ("NAType", "NaTType"):
            return math.nan
        if isinstance(value, str) and is_named(name, self.states):
            if not value.strip():
                return math.nan
            self.keep_text(code := state_code(value), value)
            return code
        try:
            if not isinstance(value, np.str_ | np.datetime64 | np.timedelta64):
                return struct.unpack("d", struct.pack("d", value))[0]
        except struct.error:
            if isinstance(value, int):
                return math.inf if value > 0 else -math.inf
        if name not in self._warned and len(self._warned) < 1000:
            self._warned.add(name)
            message = f"feature {name!r} is left out: found {type(value).__name__}, not a number"
            warnings.warn(message, stacklevel=5)
        return math.nan
