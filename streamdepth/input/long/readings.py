"""Records as named readings, each with its time."""

import functools
import math
import re
from collections.abc import Hashable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import numpy as np

from streamdepth.config.input import InputOptions
from streamdepth.input.columns import listed, loosely, matcher
from streamdepth.input.context import RecordBatch
from streamdepth.input.long.shape import PLAIN_VALUE_NAMES
from streamdepth.input.names import IGNORED, NOT_IN_FEATURES, TEXT, quoted, words_of
from streamdepth.input.states import StateWatch
from streamdepth.input.values import MAX_NAME_LENGTH

_MOST_NAMES_LEFT = 1000
_MOST_TEXTS = 10_000
# Loggers set their own entries, such as a start or a stop, off from the sensors' names.
_MARK = re.compile(r"[$#*<]+[^$#*<>]+[$#*>]+")


class Record(NamedTuple):
    """`instant` counts microseconds in UTC, or on the local clock if that has no offset."""

    instant: int
    utc_offset: float
    time: Any  # as written
    key: Any
    label: float
    tag: str
    readings: list[tuple[str, float]]  # NaN says that the sensor has no reading now.


class RecordNamer:
    """Names each reading after its tag, as `rpm`, or after its tag and field, as `mem.used`."""

    def __init__(self, options: InputOptions) -> None:
        self.left: dict[str, str] = {}
        self.texts: dict[float, str] = {}  # of the states' codes
        self.states = StateWatch()  # of the sensors whose text is dropped
        self.marks = 0
        self._options = options
        self._context_names: Sequence[str] = ()
        self._is_context = matcher(())
        self._is_mark = functools.lru_cache(maxsize=2**15)(_MARK.fullmatch)
        self._feature = functools.lru_cache(maxsize=2**15)(self._name_if_wanted)

    def records(self, rows: RecordBatch, problems: dict[int, str]) -> Iterator[tuple[int, Record]]:
        """Each usable record after its position. The others are added to `problems`."""
        size = len(rows.values)
        unknown = np.full(size, np.nan)
        clock = unknown if rows.clock is None else rows.clock
        offsets = unknown if rows.utc_offsets is None else rows.utc_offsets
        instants = np.round((clock - np.nan_to_num(offsets)) * 1e6).tolist()
        if rows.context_names != self._context_names:
            self._context_names, self._is_context = rows.context_names, matcher(rows.context_names)
        fields = [_field(name, rows.value) for name in rows.names]
        # A column of context, beside the readings, is about no sensor in particular.
        own = {at: name for at, name in enumerate(rows.names) if name in rows.context_names}
        present = ~np.isnan(rows.values)
        cells = zip(np.nonzero(present)[1].tolist(), rows.values[present].tolist(), strict=True)
        nothing: list[Hashable] = [None] * size
        columns = zip(
            instants,
            offsets.tolist(),
            rows.times or nothing,
            rows.keys or nothing,
            (unknown if rows.labels is None else rows.labels).tolist(),
            rows.tags or [None] * size,
            present.sum(axis=1).tolist(),
            strict=True,
        )
        for at, (instant, offset, time, key, label, tag, count) in enumerate(columns):
            found = [next(cells) for _ in range(count)]
            if tag is not None and self._is_mark(tag):
                self.marks += 1
                problems.pop(at, None)
            elif at in problems:
                continue
            elif tag is None:
                expected = f"expected 1 to {MAX_NAME_LENGTH} characters"
                problems[at] = f"found no sensor in {listed(self._options.pivots)}, {expected}"
            elif math.isnan(instant):
                written = "no time" if time is None else quoted(time)
                problems[at] = f"found {written}, expected a date and time to pivot by"
            else:
                named = [(own.get(n) or self._feature(tag, fields[n]), value) for n, value in found]
                if rows.states:
                    named = [pair for pair in named if self._keeps(*pair, rows.states)]
                named = named or [(self._feature(tag, ""), math.nan)]
                if readings := [(name, value) for name, value in named if name is not None]:
                    yield at, Record(int(instant), offset, time, key, label, tag, readings)

    def _keeps(self, name: str | None, value: float, states: dict[float, str]) -> bool:
        if name is None or value not in states:
            return True
        if is_context := self._is_context(name):
            if len(self.texts) < _MOST_TEXTS:
                self.texts.setdefault(value, states[value])
        elif len(self.left) < _MOST_NAMES_LEFT:
            self.left[name] = TEXT
            self.states.add(name, [states[value]])
        return is_context

    def _name_if_wanted(self, tag: str, field: str) -> str | None:
        name, features = f"{tag}.{field}" if field else tag, self._options.features
        if _matches(name, self._options.ignore):
            why = IGNORED
        elif features is not None and not (_matches(name, features) or self._is_context(name)):
            why = NOT_IN_FEATURES
        elif len(name) > MAX_NAME_LENGTH:
            why = "name too long"
        else:
            return name
        if len(self.left) < _MOST_NAMES_LEFT:
            self.left[name] = why
        return None


def _field(name: str, value: str | None) -> str:
    """The column's name within the value, which is empty for the value itself."""
    if value is None:
        return "" if words_of(name) in PLAIN_VALUE_NAMES else name
    return ".".join(name.split(".")[value.count(".") + 1 :])


def _matches(name: str, patterns: list[str]) -> bool:
    return any(loosely(name) == loosely(one) or fnmatchcase(name, one) for one in patterns)
