"""Snapshots: a model as plain versioned data.

A snapshot is `_MAGIC`, then the format version, the length and the CRC-32 of the body (`_HEADER`),
then the body in MessagePack. An array is an extension value: its dtype and shape, then its bytes.
"""

import io
import os
import shutil
import struct
import uuid
import zlib
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np

from streamdepth.errors import SnapshotError
from streamdepth.online.detector import DepthDetector
from streamdepth.online.keyed import KeyedMonitor
from streamdepth.online.monitor import DepthMonitor

Model = DepthDetector | DepthMonitor | KeyedMonitor

FORMAT = 1
_MAGIC = b"streamdepth\0"
_HEADER = struct.Struct("<12sIQI")
_ARRAY = 1
_DTYPES = {"<f8", "<f4", "<i8", "|i1"}


def save(model: Model, target: str | os.PathLike[str] | IO[bytes]) -> None:
    """Write a detector, monitor or keyed monitor to a path (atomically) or a binary file."""
    data = dumps(model)
    if not isinstance(target, str | os.PathLike):
        _binary(target, "write").write(data)
        return
    path = Path(target).resolve()
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise SnapshotError(f"{target}: cannot be written: {error.strerror}") from error
    finally:
        if draft.exists():
            draft.unlink()


def load(source: str | os.PathLike[str] | IO[bytes]) -> Any:
    """Read the model that `save` wrote, from a path or a binary file."""
    if not isinstance(source, str | os.PathLike):
        return _read(_binary(source, "read"), "the snapshot")
    try:
        with open(source, "rb") as file:
            return _read(file, str(source))
    except OSError as error:
        raise SnapshotError(f"{source}: cannot be read: {error.strerror}") from error


def _binary(file: IO[bytes], method: str) -> IO[bytes]:
    if isinstance(file, io.TextIOBase) or not hasattr(file, method):
        raise SnapshotError(f"found {type(file).__name__}, expected a path or a binary file")
    return file


def _read(file: IO[bytes], place: str) -> Any:
    header = file.read(_HEADER.size)
    _check_header(header, place)  # before reading on, as a foreign file may be huge
    return loads(header + file.read(), place)


def dumps(model: Model) -> bytes:
    if not isinstance(model, Model):
        raise SnapshotError(
            f"found {type(model).__name__}, expected a DepthDetector, DepthMonitor or KeyedMonitor"
        )
    try:
        body = _encoder.encode(_describe(model))
    except OverflowError as error:
        raise SnapshotError(f"a key or a feature name cannot be stored: {error}") from None
    return _HEADER.pack(_MAGIC, FORMAT, len(body), zlib.crc32(body)) + body


def loads(data: bytes, place: str = "the snapshot") -> Any:
    length, checksum = _check_header(data[: _HEADER.size], place)
    body = memoryview(data)[_HEADER.size :]
    if len(body) < length:
        raise SnapshotError(f"{place} is truncated: found {len(body)} of {length} bytes")
    if len(body) > length or zlib.crc32(body) != checksum:
        raise SnapshotError(f"{place} is damaged: its checksum does not match")
    try:
        return _build(_decoder.decode(body))
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise SnapshotError(f"{place} is damaged: {error!r}") from error


def _check_header(header: bytes, place: str) -> tuple[int, int]:
    if not isinstance(header, bytes) or not _MAGIC.startswith(header[: len(_MAGIC)]):
        raise SnapshotError(f"{place} is not a streamdepth snapshot")
    if len(header) < _HEADER.size:
        raise SnapshotError(f"{place} is truncated: found only {len(header)} bytes")
    _, version, length, checksum = _HEADER.unpack(header)
    if version != FORMAT:
        raise SnapshotError(
            f"{place} has format {version}, but this release reads format {FORMAT}; "
            "upgrade streamdepth"
        )
    return length, checksum


def _describe(model: Model) -> dict[str, Any]:
    if isinstance(model, KeyedMonitor):
        return {
            "kind": "keyed",
            "monitor": _describe(model.monitor),
            "max_keys": model.max_keys,
            "warm_start": model.warm_start,
            "monitors": [(_name(key), _describe(model[key])) for key in model],
        }
    detector = model.anomaly_detector if isinstance(model, DepthMonitor) else model
    for name in detector._reference.names:
        _name(name)
    described = {"kind": "detector", "detector": vars(detector._options), "state": model._stored()}
    if isinstance(model, DepthMonitor):
        described |= {"kind": "monitor", "monitor": vars(model._options)}
    return described


def _build(described: dict[str, Any]) -> Any:
    if described["kind"] == "keyed":
        fleet = KeyedMonitor(_build(described["monitor"]), max_keys=described["max_keys"])
        fleet.warm_start = described.get("warm_start", False)
        for key, monitor in described["monitors"]:
            fleet[_hashable(key)] = _build(monitor)
        return fleet
    options, state = described["detector"], described["state"]
    if isinstance(options["detrend"], list):
        options["detrend"] = list(_hashable(options["detrend"]))
    model: DepthDetector | DepthMonitor = DepthDetector(**options)
    detector_state = state
    if isinstance(model, DepthDetector) and described["kind"] == "monitor":
        rule = {name: _hashable(value) for name, value in described["monitor"].items()}
        model, detector_state = DepthMonitor(model, **rule), state["detector"]
    detector_state["features"] = _hashable(detector_state["features"])
    model._restore(state)
    return model


def _name(name: Any) -> Any:
    """A key or feature name, if it will come back equal to itself."""
    if isinstance(name, tuple):
        return tuple(map(_name, name))
    if name is None or isinstance(
        name, str | bytes | int | float | np.integer | np.floating | np.bool_
    ):
        return name
    raise SnapshotError(
        f"found the key or feature {name!r}; a snapshot takes text, bytes, numbers, None, "
        "and tuples of those"
    )


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


def _encode(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        layout = msgspec.msgpack.encode((value.dtype.str, value.shape))
        return msgspec.msgpack.Ext(_ARRAY, bytes([len(layout)]) + layout + value.tobytes())
    if isinstance(value, np.generic):
        return value.item()
    raise SnapshotError(f"a snapshot cannot hold {value!r}")


def _decode(code: int, data: memoryview) -> Any:
    dtype, shape = msgspec.msgpack.decode(data[1 : 1 + data[0]])
    if code != _ARRAY or dtype not in _DTYPES:
        raise ValueError(f"unknown value of type {code}, {dtype}")
    return np.frombuffer(data[1 + data[0] :], dtype).reshape(shape)


_encoder = msgspec.msgpack.Encoder(enc_hook=_encode)
_decoder = msgspec.msgpack.Decoder(ext_hook=_decode)
