"""The bytes of a snapshot: a header, then a body in MessagePack.

The header holds `_MAGIC`, the format version, and the length and the CRC-32 of the body.
"""

import struct
import zlib
from datetime import timedelta
from functools import lru_cache
from typing import Any

import numpy as np
from msgspec import msgpack
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from streamdepth.errors import SnapshotError

Description = dict[str, Any]

FORMAT = 3
HEADER = struct.Struct("<12sIQI")
_MAGIC = b"streamdepth\0"

# Extension types. An array is the length of its layout, that layout, and then its bytes.
_ARRAY, _RECORDS, _DURATION = 1, 2, 3
_LAYOUT_LENGTH = {_ARRAY: struct.Struct("<B"), _RECORDS: struct.Struct("<I")}
_MICROSECOND = timedelta(microseconds=1)


def encode(described: Description) -> bytes:
    try:
        return _encoder.encode(described)
    except OverflowError as error:
        raise SnapshotError(f"a key or a feature name cannot be stored: {error}") from None


def pack(version: int, described: Description) -> bytes:
    body = encode(described)
    return HEADER.pack(_MAGIC, version, len(body), zlib.crc32(body)) + body


def check_header(header: bytes, place: str) -> tuple[int, int, int]:
    if not isinstance(header, bytes) or not _MAGIC.startswith(header[: len(_MAGIC)]):
        raise SnapshotError(f"{place} is not a streamdepth snapshot")
    if len(header) < HEADER.size:
        raise SnapshotError(f"{place} is truncated: found only {len(header)} bytes")
    _, version, length, checksum = HEADER.unpack(header)
    if not 1 <= version <= FORMAT:
        raise SnapshotError(
            f"{place} has format {version}, but this release reads formats 1 to {FORMAT}; "
            "upgrade streamdepth"
        )
    return version, length, checksum


def checked(data: bytes, place: str) -> tuple[int, memoryview]:
    """The version and the body of a snapshot that is whole."""
    version, length, checksum = check_header(data[: HEADER.size], place)
    body = memoryview(data)[HEADER.size :]
    if len(body) < length:
        raise SnapshotError(f"{place} is truncated: found {len(body)} of {length} bytes")
    if len(body) > length or zlib.crc32(body) != checksum:
        raise SnapshotError(f"{place} is damaged: its checksum does not match")
    return version, body


def duration(value: timedelta) -> msgpack.Ext:
    """A `timedelta` that comes back as one, and not as text."""
    return msgpack.Ext(_DURATION, msgpack.encode(value // _MICROSECOND))


@lru_cache(maxsize=1024)
def _layout(dtype: np.dtype, shape: tuple[int, ...]) -> tuple[int, bytes]:
    code = _RECORDS if dtype.names else _ARRAY
    layout = msgpack.encode((dtype_to_descr(dtype), shape))
    return code, _LAYOUT_LENGTH[code].pack(len(layout)) + layout


@lru_cache(maxsize=1024)
def _read_layout(layout: bytes) -> tuple[np.dtype, list[int]]:
    fields, shape = msgpack.decode(layout)
    return descr_to_dtype(fields), shape


def _encode(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        code, layout = _layout(value.dtype, value.shape)
        return msgpack.Ext(code, layout + value.tobytes())
    if isinstance(value, np.generic):
        return value.item()
    raise SnapshotError(f"a snapshot cannot hold {value!r}")


def _decode(code: int, data: memoryview) -> Any:
    if code == _DURATION:
        return msgpack.decode(data) * _MICROSECOND
    start = _LAYOUT_LENGTH[code].size
    stop = start + _LAYOUT_LENGTH[code].unpack_from(data)[0]
    dtype, shape = _read_layout(bytes(data[start:stop]))
    return np.frombuffer(data[stop:], dtype).reshape(shape)  # which refuses Python objects


_encoder = msgpack.Encoder(enc_hook=_encode)
decode = msgpack.Decoder(ext_hook=_decode).decode
