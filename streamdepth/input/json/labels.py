"""The texts around a series in a JSON document, which may say whose readings it holds."""

from collections.abc import Iterator
from typing import Any

from streamdepth.input.clock.columns import is_date_or_time
from streamdepth.input.clock.numbers import unix_unit
from streamdepth.input.clock.reader import as_number
from streamdepth.input.names import IDENTIFIER, kind_of

VALUE, PATH = "value", "path"
REMOTE = "/"  # begins a label that is named by its path, and serves only where no other does
MOST_LABELS = 100

_REMOTE_LEVELS, _REMOTE_ITEMS = 5, 4


def is_time(cell: object) -> bool:
    return unix_unit(as_number(cell)) is not None or is_date_or_time(cell)


def labels_of(value: dict[str, Any]) -> dict[str, str]:
    """The object's texts, with those of its small objects and lists."""
    labels: dict[str, str] = {}
    for name, inner in value.items():
        fields = inner if isinstance(inner, dict) and len(inner) <= MOST_LABELS else {name: inner}
        for leaf, text in fields.items():
            if isinstance(text, list) and len(text) <= MOST_LABELS and {*map(type, text)} == {str}:
                text = "" if is_time(text[0]) else ",".join(text)
            if isinstance(text, dict) and len(text) <= MOST_LABELS:
                deeper = {k: v for k, v in text.items() if type(v) is str and not is_time(v)}
                labels |= {k: v for k, v in deeper.items() if not is_time(k)}
            is_name = type(text) is str or (type(text) is int and kind_of(leaf) == IDENTIFIER)
            if is_name and text != "" and not is_time(text) and not is_time(leaf):
                labels[name if leaf == VALUE else leaf] = str(text)
    return labels | dict(_remote(value, "", _REMOTE_LEVELS))


def _remote(value: Any, path: str, levels: int) -> Iterator[tuple[str, str]]:
    if type(value) is str and value and not is_time(value):
        yield path, value
    elif levels and type(value) is dict and len(value) <= MOST_LABELS:
        for name, inner in value.items():
            yield from _remote(inner, f"{path}{REMOTE}{name}", levels - 1)
    elif levels and type(value) is list and len(value) <= _REMOTE_ITEMS:
        for number, inner in enumerate(value):
            if type(inner) is dict:
                yield from _remote(inner, f"{path}{REMOTE}{number}", levels - 1)
