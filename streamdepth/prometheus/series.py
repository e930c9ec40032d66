"""The series in an answer, as arrays."""

from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

Labels = dict[str, str]


class Series(NamedTuple):
    """A step's number is its time divided by the length of a step."""

    labels: Labels
    steps: NDArray[np.int64]
    values: NDArray[np.float64]


class _Listed(msgspec.Struct):
    metric: Labels
    values: msgspec.Raw = msgspec.Raw()  # A native histogram has none.


_decode_list = msgspec.json.Decoder(list[_Listed]).decode
_decode_numbers = msgspec.json.Decoder(list[float], strict=False).decode


def read_matrix(content: msgspec.Raw, step_ms: int) -> list[Series]:
    """The series that have numbers."""
    found = []
    for listed in _decode_list(content):
        # One flat list of times and values is read several times faster than a list of pairs.
        flat = bytes(listed.values).translate(None, b"[]").replace(b'"+Inf"', b'"inf"')
        if flat.strip() not in (b"", b"null"):
            numbers = _decode_numbers(b"[%b]" % flat)
            points = np.fromiter(numbers, np.float64, len(numbers))
            steps = np.rint(points[::2] * (1000 / step_ms)).astype(np.int64)
            found.append(Series(listed.metric, steps, points[1::2].copy()))
    return found


def read_labels(content: msgspec.Raw) -> list[Labels]:
    """The labels of each series of a vector."""
    return [listed.metric for listed in _decode_list(content)]
