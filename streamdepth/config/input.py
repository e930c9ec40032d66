"""The `[input]` table."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, PlainValidator, model_validator

from streamdepth.durations import Duration
from streamdepth.options import OrFalse, Table

MAX_PREAMBLE_LINES = 1000


def _split_names(value: Any) -> Any:
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return value


def _markers(value: Any) -> Any:
    markers = value if isinstance(value, list | tuple) else [value]
    if any(type(marker) not in (str, int, float) for marker in markers):
        raise ValueError("expected numbers and texts, such as [-200, 'n.a.']")
    return markers


def _text_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("expected a text encoding, such as 'cp1252' or 'utf-16'") from None
    return name


def _delimiter(text: str) -> str:
    text = "\t" if text in ("\\t", "tab") else text
    if len(text) != 1 or text.isalnum() or text in '"\r\n':
        raise ValueError("expected one separating character, such as ';' or '\\t'")
    return text


def _header_line(value: Any) -> int | str:
    if value == "auto":
        return value
    if value is False or value == "false":
        return 0
    if not str(value).isdecimal() or int(value) > MAX_PREAMBLE_LINES:
        raise ValueError(
            f"expected a line number up to {MAX_PREAMBLE_LINES}, false for no header, or 'auto'"
        )
    return int(value)


def _one_or_more(value: Any) -> str | list[str]:
    names = list(value) if isinstance(value, list | tuple) else [value]
    if not names or any(type(name) is not str for name in names):
        raise ValueError("expected a column's name, or a list of names")
    names = list(dict.fromkeys(names))
    return names if len(names) > 1 else names[0]


def _as_list(names: str | list[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


Names = Annotated[list[str], BeforeValidator(_split_names)]
Columns = Annotated[str | list[str], BeforeValidator(_one_or_more)]


class InputOptions(Table):
    """How records become features."""

    features: OrFalse[Names] = None
    ignore: Names = []  # noqa: RUF012
    key: OrFalse[Columns] = None
    time: OrFalse[str] = None
    label: OrFalse[str] = None
    sheet: OrFalse[str] = None
    encoding: Annotated[str, AfterValidator(_text_encoding)] = "utf-8"
    delimiter: OrFalse[Annotated[str, AfterValidator(_delimiter)]] = None
    decimal: OrFalse[Literal[".", ","]] = None
    header_line: Annotated[int | Literal["auto"], PlainValidator(_header_line)] = "auto"
    missing_values: Annotated[list[str | float], BeforeValidator(_markers)] = []  # noqa: RUF012
    day_first: bool | None = None
    pivot: OrFalse[Columns] = None
    value: OrFalse[str] = None
    interval: OrFalse[Duration] = None
    carry: OrFalse[Duration] = None

    @property
    def keys(self) -> list[str]:
        """The columns that make up the key."""
        return _as_list(self.key)

    @property
    def pivots(self) -> list[str]:
        """The columns that together name a reading's sensor."""
        return _as_list(self.pivot)

    @property
    def roles(self) -> dict[str, str]:
        """The columns named as key, time and label, by role. Of a composite key, the first."""
        named = {"key": next(iter(self.keys), None), "time": self.time, "label": self.label}
        return {role: name for role, name in named.items() if name is not None}

    @property
    def role_columns(self) -> dict[str, str]:
        """Each column that is set apart from the readings, with the option that names it."""
        roles = ("pivot", "label", "time", "key")
        return {name: role for role in roles for name in _as_list(getattr(self, role))}

    @property
    def needed(self) -> list[tuple[str, str]]:
        """Each column that the input must have, after the option that names it."""
        roles = [(role, name) for name, role in reversed(self.role_columns.items())]
        if self.pivot:  # Then the features are not columns of the input.
            return [*roles, *(("value", name) for name in _as_list(self.value))]
        return [*roles, *(("features", name) for name in self.features or ())]

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.features == []:
            raise ValueError("features: found no names, expected at least one, or false for all")
        for name, role in self.role_columns.items():
            others = {"features": self.features or (), "value": _as_list(self.value)}
            others["pivot"] = self.pivots if role != "pivot" else ()
            for option, names in others.items():
                if name in names:
                    raise ValueError(
                        f"{option}: found {name!r}, which is also the {role}; "
                        "expected it in only one of them"
                    )
        return self
