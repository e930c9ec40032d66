"""Numbers, lengths of time and lists as they stand in a sentence for a person."""

import math
from collections.abc import Hashable, Sequence

_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))
_NAMES_SHOWN, _LONGEST_NAME = 3, 80


def told_apart(reading: float, expected: float) -> tuple[str, str]:
    """Both numbers, with the digits that show their difference."""
    difference, size = abs(reading - expected), max(abs(reading), abs(expected))
    if not (1e-6 < difference < math.inf and size < 1e15):
        return f"{reading:.6g}", f"{expected:.6g}"
    decimals = max(0, 1 - math.floor(math.log10(difference)))
    return f"{reading:z,.{decimals}f}", f"{expected:z,.{decimals}f}"


def counted(number: float, noun: str) -> str:
    text = f"{number:,}" if isinstance(number, int) else f"{number:,.3g}"
    return f"{text} {noun}{'s' * (text != '1')}"


def lasting(seconds: float) -> str:
    """`5 minutes`, `100 minutes`, `2.5 days`."""
    for unit, size in _UNITS:
        if seconds >= 2 * size or seconds == size:
            count = seconds / size
            return counted(round(count) if count >= 100 else round(count, 1), unit)
    return counted(float(seconds), "second")


def shown(name: Hashable) -> str:
    """A user's name on one line, and harmless to a terminal."""
    text = "".join(mark if mark.isprintable() else " " for mark in str(name)[:_LONGEST_NAME])
    return text + "..." * (len(str(name)) > _LONGEST_NAME)


def listed(names: Sequence[Hashable]) -> str:
    """`a`, `a and b`, `a, b, c and 4 more`."""
    texts = list(map(shown, names[:_NAMES_SHOWN]))
    texts += [f"{len(names) - _NAMES_SHOWN} more"] * (len(names) > _NAMES_SHOWN)
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))
