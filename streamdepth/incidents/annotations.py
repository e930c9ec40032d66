"""What people know about a period: a planned stop, a false alarm, a fault, a repair."""

import fnmatch
import math
import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from numbers import Real
from typing import Any, Literal, Self, get_args

from streamdepth.errors import InputError

AnnotationKind = Literal["maintenance", "normal", "fault", "replaced", "retired"]
KINDS: tuple[str, ...] = get_args(AnnotationKind)
Time = datetime | float  # a number is Unix seconds, or a row where there is no clock

_KINDS_WITHOUT_END = ("replaced", "retired")
_YEAR_FIRST = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?")
_NUMBER = re.compile(r"\d+(\.\d*)?")
_LAST_SECOND = 2.5e11  # in the year 9892
_EXPECTED_TIME = (
    "expected a time such as 2024-03-05 14:30, a date such as 2024-03-05, or Unix seconds"
)


@dataclass(frozen=True)
class Annotation:
    """Made by `of`, which checks the fields. Two are equal if only their notes differ."""

    kind: AnnotationKind
    start: Time
    end: Time | None = None  # not included
    key: Hashable = None  # None is every key, and text may hold `*`
    features: tuple[Hashable, ...] | None = None  # None is all
    note: str | None = field(default=None, compare=False)

    @classmethod
    def of(
        cls,
        kind: Any,
        start: Any,
        end: Any = None,
        key: Any = None,
        features: Any = None,
        note: Any = None,
    ) -> Self:
        """From Python values, or from text as in a table's cells, where a blank is nothing.

        A date with no other end is that whole day. Features in one text are separated by commas
        or semicolons. An `InputError` names the field at fault; the caller adds the place.
        """
        name: Any = str(kind).strip().lower()
        if name not in KINDS:
            raise InputError(f"kind: found {kind!r}, expected one of {', '.join(KINDS)}")
        first, last = _read_time("start", start), None if _is_blank(end) else _read_time("end", end)
        if name in _KINDS_WITHOUT_END:
            last = None
        elif type(first) is date and last in (None, first):
            last = first + timedelta(days=1)
        annotation = cls(
            name,
            _from_midnight(first),
            None if last is None else _from_midnight(last),
            _read_key(key),
            _read_features(features),
            None if _is_blank(note) else str(note),
        )
        annotation._check_order()
        return annotation

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        """From a table's row, or from what `to_dict` gave. Other fields are ignored."""
        return cls.of(*map(fields.get, cls.__dataclass_fields__))

    def to_dict(self) -> dict[str, Any]:
        """Plain data, with times in ISO 8601, and without the fields that are not set."""
        fields = vars(self) | {"features": self.features and list(self.features)}
        return {
            name: value.isoformat() if isinstance(value, datetime) else value
            for name, value in fields.items()
            if value is not None
        }

    def matches(self, key: Hashable) -> bool:
        return self.key is None or key_matches(self.key, key)

    def period(self, utc_offset: float) -> tuple[float, float]:
        """Start and end in seconds on the local clock of rows with this offset, which may be NaN.

        The end is infinite if there is none.
        """
        end = math.inf if self.end is None else _local_seconds(self.end, utc_offset)
        return _local_seconds(self.start, utc_offset), end

    def __str__(self) -> str:
        until = "" if self.end is None else f" to {_shown(self.end)}"
        of_key = "" if self.key is None else f" of {self.key!r}"
        return f"{self.kind}{of_key} from {_shown(self.start)}{until}"

    def _check_order(self) -> None:
        offset = self.start.utcoffset() if isinstance(self.start, datetime) else None
        start, end = self.period(math.nan if offset is None else offset.total_seconds())
        if self.end is not None and end <= start:
            raise InputError(
                f"end: found {_shown(self.end)}, expected a time after the start, "
                f"{_shown(self.start)}"
            )


def key_matches(pattern: Hashable, key: Hashable) -> bool:
    """Text is compared with the key as it is printed, and only `*` is a wildcard."""
    if not isinstance(pattern, str):
        return pattern == key
    if "*" not in pattern:
        return pattern == str(key)
    return fnmatch.fnmatchcase(str(key), pattern.replace("[", "[[]").replace("?", "[?]"))


def _is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    if value is None or type(value).__name__ == "NAType":
        return True
    return (value != value) is True or str(value) in ("nan", "NaT")


def _read_time(name: str, value: Any) -> date | float:
    if _is_blank(value):
        raise InputError(f"{name}: found nothing, {_EXPECTED_TIME}")
    read = value
    if isinstance(value, str) or type(value).__name__ == "datetime64":
        read = _parse_time(str(value).strip())
    if isinstance(read, datetime):
        # A plain datetime with a fixed offset, which is equal to itself after being stored.
        return datetime.fromisoformat(read.isoformat())
    if isinstance(read, date) and read < date.max:
        return read
    if isinstance(read, Real) and not isinstance(read, bool) and abs(float(read)) < _LAST_SECOND:
        return float(read)
    raise InputError(f"{name}: found {value!r}, {_EXPECTED_TIME}")


def _parse_time(text: str) -> date | float | None:
    """The year must come first, since 03/04/2024 is a different day in different countries."""
    from dateutil import parser

    if _NUMBER.fullmatch(text):
        return float(text)
    if not _YEAR_FIRST.match(text):
        return None
    try:
        moment: datetime = parser.parse(text)
        moment.utcoffset()  # raises if it is a day or more
    except (ValueError, ArithmeticError):
        return None
    return moment.date() if _YEAR_FIRST.fullmatch(text) else moment


def _from_midnight(moment: date | float) -> Time:
    if isinstance(moment, date) and not isinstance(moment, datetime):
        return datetime.combine(moment, time())
    return moment


def _read_key(key: Any) -> Hashable:
    if _is_blank(key):
        return None
    key = _with_tuples(key)
    if not isinstance(key, Hashable):
        raise InputError(f"key: found {type(key).__name__}, expected a key, or text with *")
    return key


def _read_features(features: Any) -> tuple[Hashable, ...] | None:
    if _is_blank(features):
        return None
    if isinstance(features, str):
        features = filter(None, map(str.strip, re.split("[,;]", features)))
    names = list(map(_with_tuples, features)) if isinstance(features, Iterable) else [features]
    if not all(isinstance(name, Hashable) for name in names):
        raise InputError(f"features: found {features!r}, expected a list of names")
    return tuple(sorted(set(names), key=str)) or None


def _with_tuples(name: Any) -> Any:
    """Stored data gives lists for tuples."""
    return tuple(map(_with_tuples, name)) if isinstance(name, list | tuple) else name


def _local_seconds(moment: Time, utc_offset: float) -> float:
    """Where either side's offset is unknown, a time counts as it is written."""
    known = not math.isnan(utc_offset)
    if not isinstance(moment, datetime):
        return moment + (utc_offset if known else 0.0)
    if known and moment.tzinfo is not None:
        return moment.timestamp() + utc_offset
    return moment.replace(tzinfo=UTC).timestamp()


def _shown(moment: Time) -> str:
    return str(moment) if isinstance(moment, datetime) else f"{moment:.15g}"
