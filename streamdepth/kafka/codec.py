"""How record values are written on the wire."""

from collections.abc import Sequence
from typing import Any, Protocol

import msgspec

from streamdepth.errors import InputError
from streamdepth.input.records import decode


class Codec(Protocol):
    """Turns values into plain objects and back. Another format needs only these two methods."""

    def decode(self, values: Sequence[bytes]) -> tuple[list[object], dict[int, str]]:
        """An object for each value, and by position why any of them cannot be read."""

    def encode(self, verdicts: Sequence[dict[str, Any]]) -> list[bytes]:
        """A value for each verdict."""


class JsonCodec:
    """One JSON object in each value, read as a line of a JSON Lines file would be."""

    def __init__(self) -> None:
        self._encode = msgspec.json.Encoder().encode

    def decode(self, values: Sequence[bytes]) -> tuple[list[object], dict[int, str]]:
        objects: list[object] = []
        problems = {}
        for value in values:
            try:
                objects.append(decode(value))
            except InputError as error:
                problems[len(objects)] = str(error)
                objects.append(None)
        return objects, problems

    def encode(self, verdicts: Sequence[dict[str, Any]]) -> list[bytes]:
        return list(map(self._encode, verdicts))
