"""The `[input]` table."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, PlainValidator, model_validator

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


Names = Annotated[list[str], BeforeValidator(_split_names)]


class InputOptions(Table):
    """How records become features."""

    features: OrFalse[Names] = None
    ignore: Names = []  # noqa: RUF012
    key: OrFalse[str] = None
    time: OrFalse[str] = None
    label: OrFalse[str] = None
    encoding: Annotated[str, AfterValidator(_text_encoding)] = "utf-8"
    delimiter: OrFalse[Annotated[str, AfterValidator(_delimiter)]] = None
    decimal: OrFalse[Literal[".", ","]] = None
    header_line: Annotated[int | Literal["auto"], PlainValidator(_header_line)] = "auto"
    missing_values: Annotated[list[str | float], BeforeValidator(_markers)] = []  # noqa: RUF012

    @property
    def roles(self) -> dict[str, str]:
        """The columns named as key, time and label, by role."""
        named = {"key": self.key, "time": self.time, "label": self.label}
        return {role: name for role, name in named.items() if name is not None}

    @property
    def needed(self) -> list[tuple[str, str]]:
        """Each column that the input must have, after the option that names it."""
        return [*self.roles.items(), *(("features", name) for name in self.features or ())]

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.features == []:
            raise ValueError("features: found no names, expected at least one, or false for all")
        for role, name in self.roles.items():
            if name in (self.features or ()):
                raise ValueError(
                    f"features: found {name!r}, which is also the {role}; "
                    "expected it in only one of them"
                )
        return self
