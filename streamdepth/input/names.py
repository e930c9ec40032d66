"""What a column's name says about it.

Columns are chosen by name, never by how their values run: a sensor may well be constant, whole
or rising for a while, and a live stream cannot be read ahead to find out.
"""

import functools
import json
import re
from collections.abc import Container

import numpy as np
from numpy.typing import NDArray

from streamdepth.config.input import InputOptions

TIME, COUNTER, IDENTIFIER, LABEL, TEXT = "time", "counter", "identifier", "label", "text"
EMPTY, IGNORED, NOT_IN_FEATURES = "empty", "ignored", "not in features"
NOT_THE_VALUE = "not the value"
CALENDAR_PARTS = ("year", "month", "day", "hour", "minute", "second")

_MOMENT = "timestamp|time stamp|datetime|date|epoch|unixtime|zeitstempel|datum|fecha"
_CLOCK = f"{_MOMENT}|time|ts|utc|uptime|millis|micros|zeit|uhrzeit|hora|heure|tijd|时间|日期|時刻"
_CLOCK_DETAIL = (
    r"unix|posix|gmt|local|iso|event|batch|log|logger|device|sample|record|reading|measurement|"
    r"system|server|start|end|of|day|and|s|sec|secs|seconds|ms|us|ns|min|minutes|h|hours|\d+"
)
_COUNTED = "row|record|rec|sample|seq|sequence|line|scan|frame|packet|message|msg"
_RULES = {
    TIME: rf"(({_CLOCK_DETAIL}) )*({_CLOCK})( ({_CLOCK}|{_CLOCK_DETAIL}))*"
    rf"|.* ({_MOMENT}|ts)|.*\btimestamp\b.*|.*(ed|sent) at"
    r"|year|month|day|hour|minute|second|seconds|weekday|doy|day of (year|week)",
    COUNTER: r"index|idx|counter|nr|number|row|record|sample|scan|tick|(.* )?(seq|sequence)"
    rf"|({_COUNTED}) ?(no|nr|num|number|index|idx|counter)|unnamed 0( \d+)?|index level \d+",
    IDENTIFIER: r"(.* )?(id|oid|uuid|guid|serial|serial (no|nr|number))"
    r"|(device|sensor|logger|station|machine|node|user|host|item|tag)id"
    r"|device|sensor|station|site|host|hostname|machine",
    LABEL: r"(.* )?label|(is )?(anomaly|outlier)|change ?point|ground truth",
    TEXT: r"(.* )?(name|note|notes|comment|comments|remark|remarks|description)",
}
_PATTERNS = {kind: re.compile(rule) for kind, rule in _RULES.items()}
_BOOKKEEPING = re.compile(
    r"(time|clock|date) (corrected|correction|adjusted|adjustment|zone)( \w+)?"
    r"|(corrected|adjusted) (time|clock)|(utc|gmt|tz|time ?zone) offset( \w+)?|timezone|tz"
    r"|((sampl(e|ing)|scan|poll(ing)?|log(ging)?|collection|time) )?interval( (s|sec|seconds|ms))?"
    r"|sampl(e|ing) period|time ?(step|delta)|delta time"
)
_DURATION = re.compile(r"\b(response|request|cpu|wait|run|cycle|idle|busy|gc|io|total|elapsed)\b")
_LONGEST_TELLING_NAME = 80


@functools.lru_cache(maxsize=4096)
def words_of(name: str) -> str:
    """`"LoggerID (hex)"` gives `"logger id"`."""
    bare = re.sub(r"(?<=\S)\s*[(\[].*", "", name[:_LONGEST_TELLING_NAME])
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", bare))).lower()


@functools.lru_cache(maxsize=4096)
def kind_of(name: str) -> str | None:
    """What the name stands for, if that is not a measurement."""
    if name in ("#", "No", "No."):  # In capitals it is a gas.
        return COUNTER
    words = words_of(name)
    return next((kind for kind, rule in _PATTERNS.items() if rule.fullmatch(words)), None)


@functools.lru_cache(maxsize=4096)
def may_be_clock(name: str, format_1: bool = False) -> bool:
    """Whether the name suits a clock as well as a measurement, so that the value must tell."""
    words = words_of(name)
    names, endings = (("t",), " time") if format_1 else (("t", "clock"), (" time", " stamp"))
    return words in names or (words.endswith(endings) and not _DURATION.search(words))


def is_unix_time(numbers: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Where a number is a moment from 2001 to 2039, in seconds, ms, µs or ns since 1970."""
    units = np.array([[1], [1e3], [1e6], [1e9]])
    return np.any((numbers >= 1e9 * units) & (numbers < 2.2e9 * units), axis=0)


def why_left(
    name: str,
    options: InputOptions,
    learned: Container[str],
    leaf: str | None = None,
    format_1: bool = False,
) -> str | None:
    """Why a column is not a feature, or None.

    What a model has `learned` is a feature by any name. `leaf` is the end of a dotted name.
    """
    if role := options.role_columns.get(name):
        return role
    if name in options.ignore:
        return IGNORED
    if options.features is not None:
        return None if name in options.features else NOT_IN_FEATURES
    if options.value is not None:
        if name == options.value:
            return None
        if not name.lower().startswith(f"{options.value.lower()}."):
            return NOT_THE_VALUE
    if name in learned:
        return None
    leaf = name if leaf is None else leaf
    return TIME if not format_1 and _BOOKKEEPING.fullmatch(words_of(leaf)) else kind_of(leaf)


def quoted(text: object, longest: int = 60) -> str:
    """A user's text as it is shown in a message: short, and harmless to a terminal."""
    text = str(text)
    shown = json.dumps(text[:longest] + "..." * (len(text) > longest), ensure_ascii=False)
    return "".join(mark if mark.isprintable() else ascii(mark)[1:-1] for mark in shown)
