"""Readings that carry their unit, such as `33.1 W`."""

import re

_NUMBER = r"([-+\u2212]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?)"
_SPACE = "[ \u00a0\u202f]"
_FACTORS = {
    **{"n": 1e-9, "µ": 1e-6, "\u03bc": 1e-6, "u": 1e-6, "m": 1e-3, "c": 1e-2, "h": 1e2, "": 1.0},
    **{"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12},
    **{"Ki": 2.0**10, "Mi": 2.0**20, "Gi": 2.0**30, "Ti": 2.0**40},
}
_SCALED = re.compile(
    rf"({'|'.join(_FACTORS)})((?:Wh|W|VAr?|var|V|Ah|A|Hz|Pa|bar|bps|B|b|s|g|m|L|l|J)(?:/\w+)?)"
)
_COMMON = re.compile(rf"%\S*|°\S*|[℃℉]|rpm|RPM|pp[mb]|dB[Am]?|psi|lu?x|min|{_SCALED.pattern}")
_SECONDS = {
    **{f"{prefix}s": _FACTORS[prefix] for prefix in ("n", "µ", "\u03bc", "u", "m", "")},
    **{"min": 60.0, "mins": 60.0, "h": 3600.0, "hour": 3600.0, "hours": 3600.0},
    **{"day": 86_400.0, "days": 86_400.0},
}
_MULTIPLES = ("k", "K", "M", "G")  # As in "1.2 K" among plain numbers.
_WITH_UNIT = re.compile(rf"{_NUMBER}({_SPACE}?)([^\s\d.,:+-]\S{{0,9}})")


def split_unit(cell: str) -> tuple[str, str] | None:
    """The number and the unit. Without a space between them, the unit must be a common one."""
    found = _WITH_UNIT.fullmatch(cell.strip()) if len(cell) < 60 else None
    return (found[1], found[3]) if found and (found[2] or is_common(found[3])) else None


def is_common(unit: str) -> bool:
    """Whether this is surely a unit, and not a word as in `404 Error`."""
    return bool(_COMMON.fullmatch(unit))


def is_multiple(unit: str) -> bool:
    """Whether this may be only a multiple, such as thousands, of what plain numbers count."""
    return unit in _MULTIPLES


def factor(unit: str, wanted: str) -> float | None:
    """What turns `unit` into `wanted`, if they differ only by a prefix such as kilo."""
    if unit == wanted:
        return 1.0
    if unit in _SECONDS and wanted in _SECONDS:
        return _SECONDS[unit] / _SECONDS[wanted]
    if {unit, wanted} <= {"", *_MULTIPLES}:
        return _FACTORS[unit] / _FACTORS[wanted]
    one, other = _SCALED.fullmatch(unit), _SCALED.fullmatch(wanted)
    if one and other and one[2] == other[2]:
        return _FACTORS[one[1]] / _FACTORS[other[1]]
    return None
