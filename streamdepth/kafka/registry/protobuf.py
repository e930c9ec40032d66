"""Protobuf records as the JSON objects that would say the same, with no generated classes."""

import base64
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

# Loads Google's and Confluent's own types, which schemas import without a reference.
import confluent_kafka.schema_registry.protobuf  # noqa: F401
import grpc_tools  # noqa: F401  # Run as a program below; if it is absent, say so at the start.
from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.json_format import MessageToDict
from google.protobuf.message_factory import GetMessageClass

_ROOT = "registered-schema.proto"
_IMPORT = re.compile(r"""\bimport\s*(?:public|weak)?\s*["']([^"']+)["']""")

Files = dict[str, FileDescriptorProto]


def protobuf_reader(text: str, references: dict[str, str]) -> Callable[[bytes, list[int]], object]:
    """Reads the message that a list of indexes picks from the schema's file."""
    files: Files = {}
    for name, source in (references | {_ROOT: text}).items():
        _add(files, name, source)
    pool = descriptor_pool.DescriptorPool()
    for file in files.values():
        pool.Add(file)

    def read(payload: bytes, indexes: list[int]) -> object:
        path, choices = [files[_ROOT].package], files[_ROOT].message_type
        for index in indexes:
            if not 0 <= index < len(choices):
                raise ValueError(f"found the message indexes {indexes[:10]}, which it lacks")
            path.append(choices[index].name)
            choices = choices[index].nested_type
        kind = pool.FindMessageTypeByName(".".join(filter(None, path)))
        return MessageToDict(
            GetMessageClass(kind).FromString(payload),
            always_print_fields_with_no_presence=True,  # A reading of 0 is not on the wire.
            preserving_proto_field_name=True,
            descriptor_pool=pool,
        )

    return read


def _add(files: Files, name: str, source: str) -> None:
    """A schema is .proto text, or a descriptor in base64 as Python and .NET clients send it."""
    if re.fullmatch(r"[A-Za-z0-9+/=]+", source):
        file = FileDescriptorProto.FromString(base64.b64decode(source))
        _add_standard(files, file.dependency)
    else:
        _add_standard(files, _IMPORT.findall(source))
        file = _compile(source, files)
    file.name = name
    files.setdefault(name, file)


def _add_standard(files: Files, names: Any) -> None:
    for name in names:
        if name not in files:
            with suppress(KeyError):  # Whatever needs the file will name it.
                found = descriptor_pool.Default().FindFileByName(name)
                file = FileDescriptorProto.FromString(found.serialized_pb)
                _add_standard(files, file.dependency)
                files[name] = file


def _compile(source: str, imports: Files) -> FileDescriptorProto:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, _ROOT).write_text(source, encoding="utf-8")
        Path(folder, "in").write_bytes(FileDescriptorSet(file=imports.values()).SerializeToString())
        protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--descriptor_set_in=in"]
        done = subprocess.run(
            [*protoc, "--descriptor_set_out=out", _ROOT], cwd=folder, capture_output=True
        )
        complaint = done.stderr.decode(errors="replace").strip()
        if done.returncode == 1 and f"{_ROOT}:" in complaint:
            raise ValueError(complaint)
        if done.returncode:
            raise OSError(f"protoc ended with status {done.returncode}: {complaint}")
        return FileDescriptorSet.FromString(Path(folder, "out").read_bytes()).file[0]
