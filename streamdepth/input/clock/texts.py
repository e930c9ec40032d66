"""Dates and times written as text.

The library takes 50 µs for a text. But rows share their date, so the digits of the time of day
are lifted out of all texts at once, and the library is asked once for each day.
"""

import functools
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Order = Literal["day", "month", "year"]  # What a date such as 03/04/24 begins with.

LONGEST_TIME = 80

_MARGIN = 3  # Room before each text for an hour and what precedes it.
_TAIL = 17  # Room after its last character for `:mm:ss.` and nine decimals.
_ZERO, _COLON = ord("0"), ord(":")
_DOTTED_TIME = re.compile(r"(?<=\d[ T_])(\d\d?)([.-])(\d\d)(?:\2(\d\d))?(?![\d/])")
_NUMERIC_DATE = re.compile(r"(?<![\d:./])(?<!\d-)(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)\.?")
# "GMT+1" means east to people, but west to the library. The rest is punctuation that it refuses.
_NOISE = re.compile(
    r"(GMT|UTC) ?(?=[-+]\d)|(?<=[-+]\d{4}) [A-Z]+$|\(.*\)|(?<=.)\[.*\]|[][@_'=\"]"
    r"|\b[A-Z][A-Za-z]+(/[A-Z][\w+-]*)+"  # a zone's name, such as Europe/Paris
    r"|\b(?![AP]M\b)([A-Z][A-Za-z.]* )+Time$"  # or Pacific Standard Time
    r"|(?<=\d{4}):(?=\d\d:)|(?<=\d\d:\d\d:\d\d):000+"
)
_PERIOD_END = re.compile(r"(?<=:\d\d| [AP]M) (-|\u2013|to) (?=.*\d:\d\d).*")
_CJK_DATE = re.compile(r"(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]")
_TWELVE_HOURS = re.compile(r"(?<![a-z])[ap]\.?m\b", re.IGNORECASE)
_NO_DATE = datetime(1, 1, 1)


class Moment(NamedTuple):
    """The local clock in seconds since its 1970, and the seconds east of UTC or NaN."""

    clock: float
    utc_offset: float


UNREADABLE = Moment(np.nan, np.nan)


class Days(NamedTuple):
    """Texts as runs that differ only in the time of day."""

    texts: list[str]  # one for each run, at zero o'clock
    lengths: NDArray[np.intp]
    seconds: NDArray[np.float64]  # one for each row, to be added


def split_days(texts: Sequence[str]) -> Days:
    """Lift the first `h:mm[:ss[.fff]]` out of each text."""
    longest = max(map(len, texts))
    if longest > LONGEST_TIME:
        texts = [text if len(text) <= LONGEST_TIME else "" for text in texts]
    written = np.array(texts, dtype=f"U{min(longest, LONGEST_TIME)}")
    colons = np.strings.find(written, ":")
    if colons.min() < 0:
        written = np.array([text if ":" in text else _with_colons(text) for text in texts])
        colons = np.strings.find(written, ":")
    size, width = len(texts), written.itemsize // 4
    codes = np.zeros((size, _MARGIN + width + _TAIL), np.uint32)
    codes[:, _MARGIN : _MARGIN + width] = written.view(np.uint32).reshape(size, width)
    seconds = np.zeros(size)
    for colon in np.flatnonzero(np.bincount(colons + 1)[1:]).tolist():
        rows = slice(None) if (colons == colon).all() else colons == colon
        window = codes[rows, colon : colon + _MARGIN + _TAIL].T.copy()
        seconds[rows] = _lift_time_of_day(window)
        codes[rows, colon : colon + _MARGIN + _TAIL] = window.T
    days = codes[:, _MARGIN : _MARGIN + width].copy().view(written.dtype).ravel()
    starts = np.flatnonzero(np.append(True, days[1:] != days[:-1]))
    runs, lengths = days[starts].tolist(), np.diff(starts, append=size)
    if twelve_hours := set(filter(_TWELVE_HOURS.search, set(runs))):
        seconds[np.repeat([text in twelve_hours for text in runs], lengths)] %= 43_200
    return Days(runs, lengths, seconds)


def _with_colons(text: str) -> str:
    return _DOTTED_TIME.sub(lambda time: f"{time[1]}:{time[3]}:{time[4] or '00'}", text, count=1)


def _lift_time_of_day(window: NDArray[np.uint32]) -> NDArray[np.float64]:
    """Read `?hh:mm:ss.fffffffff` down each column of character codes, and put zeros there."""
    digits = window - np.uint32(_ZERO)
    taken = digits < 10
    is_time = taken[2] & taken[4] & taken[5] & ~(taken[0] & taken[1]) & (window[0] != ord("+"))
    is_time &= (window[0] != ord("-")) | ~taken[1] | (window[6] == _COLON)  # or else an offset
    taken[[0, 3, 6, 9]] = False
    taken[7:9] &= taken[7] & taken[8] & (window[6] == _COLON)
    taken[10] &= taken[8] & (
        (window[9] == ord(".")) | (window[9] == ord(",")) | (window[9] == _COLON)
    )
    for decimal in range(11, len(window)):
        taken[decimal] &= taken[decimal - 1]
    taken &= is_time
    digits *= taken
    np.putmask(window, taken, _ZERO)
    hours, minutes, seconds = (10 * digits[at] + digits[at + 1] for at in (1, 4, 7))
    whole = 3600 * hours + 60 * minutes + seconds
    nanoseconds = sum(digits[10 + place] * 10 ** (8 - place) for place in range(9))
    possible = (whole <= 86_400) & (minutes < 60) & (seconds <= 60)
    return np.where(possible, whole + nanoseconds / 1e9, np.nan)


def numeric_date_mark(text: str) -> str | None:
    """What separates the parts of a date whose order is open, or None for any other text."""
    return date[2] if (date := _NUMERIC_DATE.search(text)) else None


@functools.lru_cache(maxsize=4096)
def parse(text: str, order: Order) -> Moment:
    """One text, which must have a year. A zone's name other than UTC gives no offset."""
    text = _CJK_DATE.sub(r"\1-\2-\3 ", _PERIOD_END.sub("", text)).strip()
    if date := _NUMERIC_DATE.search(text):
        first, second, last = date[1], date[3], date[4]
        year, month, day = {
            "day": (last, second, first),
            "month": (last, first, second),
            "year": (first, second, last),
        }[order]
        if len(year) == 1 or len(day) > 2 or not 1 <= int(month) <= 12:
            return UNREADABLE
        century = "" if len(year) == 4 else "20" if year < "69" else "19"
        before = text[: date.start()] if ":" in text[: date.start()] else ""  # or a weekday
        text = f"{century}{year}-{month:0>2}-{day:0>2} {before}{text[date.end() :].strip(' ,-')}"
    moment = _ask_library(text.strip())
    if moment is None or moment.year < 1000:
        return UNREADABLE
    offset = moment.utcoffset()
    clock = moment.replace(tzinfo=UTC).timestamp()
    return Moment(clock, np.nan if offset is None else offset.total_seconds())


def _ask_library(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        if len(re.findall(r"\d+", text)) < 2 and not text.isdecimal():
            return None
    from dateutil import parser

    try:
        moment: datetime = parser.parse(
            _NOISE.sub(" ", text), default=_NO_DATE, tzinfos=lambda name, offset: offset
        )
        moment.utcoffset()  # Raises if it is a day or more.
    except (ValueError, ArithmeticError):
        return None
    return moment
