"""Protobuf schemas, as a registry gives them, made into descriptors of files."""

import base64
import pkgutil
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path

# Loads Google's and Confluent's own types, which schemas import without a reference.
import confluent_kafka.schema_registry.protobuf  # noqa: F401
import grpc_tools  # noqa: F401  # Run as a program below; if it is absent, say so at the start.
from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto, FileDescriptorSet

from streamdepth.kafka.registry.enums import as_text

# The registry has all of these built in, and Confluent's client loads only some.
for _module in pkgutil.iter_modules(import_module("google.type").__path__, "google.type."):
    import_module(_module.name)

ROOT = "registered-schema.proto"
_IMPORT = re.compile(r"""\bimport\s*(?:public|weak)?\s*["']([^"']+)["']""")
# Java's serializer writes a map as a message with this option, which protoc refuses in text.
_MAP_ENTRY_OPTION = re.compile(r"\boption\s+map_entry\s*=\s*true\s*;")
_MAP_ENTRY_MARK = "streamdepth_map_entry"

Files = dict[str, FileDescriptorProto]


def files_of(source: str, references: dict[str, str]) -> Files:
    """Each file comes after those that it imports, and the schema's own is `ROOT`."""
    files: Files = {}
    for name, text in (references | {ROOT: source}).items():
        if _is_descriptor(text):
            file = FileDescriptorProto.FromString(base64.b64decode(text))
            _add_built_in(files, file.dependency)
        else:
            _add_built_in(files, _IMPORT.findall(text))
            file = _compile(text, files)
        file.name = name
        files.setdefault(name, file)
    for file in files.values():
        _keep_symbols_as_text(file)
    return files


def spells_out_maps(source: str) -> bool:
    """Whether each map's entry is a message of the schema, and not hidden in a `map<>`."""
    return _is_descriptor(source) or bool(_MAP_ENTRY_OPTION.search(source))


def _is_descriptor(source: str) -> bool:
    """A schema is .proto text, or a descriptor in base64."""
    return bool(re.fullmatch(r"[A-Za-z0-9+/=]+", source))


def _add_built_in(files: Files, names: Iterable[str]) -> None:
    for name in names:
        if name not in files:
            with suppress(KeyError):  # Whatever needs the file will name it.
                found = descriptor_pool.Default().FindFileByName(name)
                file = FileDescriptorProto.FromString(found.serialized_pb)
                _add_built_in(files, file.dependency)
                files[name] = file


def _compile(source: str, imports: Files) -> FileDescriptorProto:
    """For a registry that gives text although it was asked for a descriptor."""
    file = _run_protoc(_MAP_ENTRY_OPTION.sub(f'reserved "{_MAP_ENTRY_MARK}";', source), imports)
    for message in _messages(file.message_type):
        if _MAP_ENTRY_MARK in message.reserved_name:
            message.reserved_name.remove(_MAP_ENTRY_MARK)
            message.options.map_entry = True
    return file


def _run_protoc(source: str, imports: Files) -> FileDescriptorProto:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, ROOT).write_text(source, encoding="utf-8")
        Path(folder, "in").write_bytes(FileDescriptorSet(file=imports.values()).SerializeToString())
        protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--descriptor_set_in=in"]
        done = subprocess.run(
            [*protoc, "--descriptor_set_out=out", ROOT], cwd=folder, capture_output=True
        )
        complaint = done.stderr.decode(errors="replace").strip()
        if done.returncode == 1 and f"{ROOT}:" in complaint:
            raise ValueError(complaint)
        if done.returncode:
            raise OSError(f"protoc ended with status {done.returncode}: {complaint}")
        return FileDescriptorSet.FromString(Path(folder, "out").read_bytes()).file[0]


def _keep_symbols_as_text(file: FileDescriptorProto) -> None:
    messages = list(_messages(file.message_type))
    for enum in (enum for owner in (file, *messages) for enum in owner.enum_type):
        for value in enum.value:
            value.name = as_text(value.name)
    for field in (field for message in messages for field in message.field):
        if field.type_name and field.default_value:
            field.default_value = as_text(field.default_value)


def _messages(outer: Iterable[DescriptorProto]) -> Iterator[DescriptorProto]:
    for message in outer:
        yield message
        yield from _messages(message.nested_type)
