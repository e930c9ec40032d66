"""Schemas as Confluent's serializers register them, in a real registry."""

import base64
import json
import struct

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from google.protobuf import descriptor_pool
from google.protobuf.message_factory import GetMessageClass

from streamdepth.input.values import ValueReader
from streamdepth.kafka.registry.descriptors import ROOT, files_of
from tests.kafka.framed import answering, avro, read, record

pytestmark = pytest.mark.xdist_group("broker")  # one process, so one registry

BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}
NESTED = "message Pump { double flow = 1; } message Fan { double speed = 1; }"
WITH_MAP = f"""syntax = "proto3"; package plant;
    message Site {{ map<string, double> readings = 1; {NESTED} }}"""
# As Java's serializer registers the same file, unless it is told to normalise
WITH_ENTRY = f"""syntax = "proto3"; package plant;
    message Site {{
      repeated .plant.Site.ReadingsEntry readings = 1;
      message ReadingsEntry {{ option map_entry = true; string key = 1; double value = 2; }}
      {NESTED}
    }}"""
SEVEN = b"\x09" + struct.pack("<d", 7)  # in the first field


def message_class(text, name):
    pool = descriptor_pool.DescriptorPool()
    for file in files_of(text, {}).values():
        pool.AddSerializedFile(file.SerializeToString())
    return GetMessageClass(pool.FindMessageTypeByName(name))


def indexes(*path):
    return bytes(2 * number for number in (len(path), *path))


def test_maps_and_nested_messages_from_pythons_serializer(registry):
    fields = {"Site": {"readings": {"bar": 4}}, "Site.Pump": {"flow": 7}, "Site.Fan": {"speed": 9}}
    values = []
    for name, content in fields.items():
        kind = message_class(WITH_MAP, f"plant.{name}")
        write = ProtobufSerializer(kind, registry.client, BY_TOPIC)
        values.append(write(kind(**content), SerializationContext("sites", "value")))
    assert read(registry.url, *values) == list(fields.values())


@pytest.mark.parametrize(("text", "pump"), [(WITH_MAP, 0), (WITH_ENTRY, 1)], ids=["map", "entry"])
@pytest.mark.parametrize("compiles", [False, True], ids=["Apicurio", "as Confluent answers"])
def test_maps_and_nested_messages_from_javas_serializer(registry, text, pump, compiles):
    head = registry.register(f"site-{pump}", text, "PROTOBUF")
    site = message_class(WITH_MAP, "plant.Site")(readings={"bar": 4}).SerializeToString()
    values = [b"\0" + site, indexes(0, pump) + SEVEN, indexes(0, pump + 1) + SEVEN]
    descriptor = base64.b64encode(files_of(WITH_MAP, {})[ROOT].SerializeToString()).decode()

    def answer(path):
        schema = descriptor if "format=serialized" in path else text + " and what protoc refuses"
        return json.dumps({"schemaType": "PROTOBUF", "schema": schema})

    with answering(200, answer) as (stand_in, _):
        found = read(stand_in if compiles else registry.url, *(head + value for value in values))
    assert found == [{"readings": {"bar": 4}}, {"flow": 7}, {"speed": 7}]


def test_googles_types_need_no_reference_and_odd_values_spoil_no_record(registry):
    text = """syntax = "proto3";
        import "google/type/decimal.proto"; import "google/type/interval.proto";
        import "google/type/phone_number.proto";
        message Meter {
          enum Focus { INFINITY = 0; NEAR = 1; }
          google.type.Decimal price = 1; google.type.Interval valid = 2;
          google.type.PhoneNumber owner = 3; Focus focus = 4;
        }"""
    kind = message_class(text, "Meter")
    meter = kind(price={"value": "1.25"}, valid={"end_time": {"seconds": 2**63 - 1}})
    write = ProtobufSerializer(kind, registry.client, BY_TOPIC)
    value = write(meter, SerializationContext("meters", "value"))
    expected = {"price": {"value": "1.25"}, "valid": {}, "focus": "INFINITY_"}
    assert read(registry.url, value) == [expected]


def test_an_avro_union_of_references(registry):
    unit = {"type": "enum", "name": "x.Unit", "symbols": ["SI"]}
    members = {"x.A": record("x.A", flow="double", unit=unit), "x.B": record("x.B", bar="double")}
    for name, schema in members.items():
        registry.register(name, schema)
    uses = [SchemaReference(name, name, 1) for name in members]
    head = registry.register("events-value", list(members), references=uses)
    first, second = {"flow": 1, "unit": "SI"}, {"bar": 2}
    values = [head + avro(list(members.values()), value) for value in (first, second)]
    assert read(registry.url, *values) == [first, second]


def test_avro_references_from_the_serializer(registry):
    registry.register("x.Motor", record("x.Motor", current="double"))
    text = json.dumps(record("x.Drive", motor=["null", "Motor"]))
    schema = Schema(text, "AVRO", [SchemaReference("x.Motor", "x.Motor", 1)])
    write, drive = AvroSerializer(registry.client, schema, conf=BY_TOPIC), {"motor": {"current": 3}}
    assert read(registry.url, write(drive, SerializationContext("drives", "value"))) == [drive]


def test_odd_avro_fields_spoil_no_record():
    """Confluent's registry takes this default, and Apicurio does not."""
    focus = {"type": "enum", "name": "Focus", "symbols": ["INFINITY"], "default": "INFINITY"}
    schema = record(
        "Odd",
        flow="double",
        id={"type": "string", "logicalType": "uuid"},
        until=["null", {"type": "long", "logicalType": "timestamp-millis"}],
        day={"type": "int", "logicalType": "date"},
        focus=focus,
    )
    schema["fields"][0]["default"] = None
    bare = record("Odd", flow="double", id="string", until=["null", "long"], day="int", focus=focus)
    odd = {"flow": 3, "id": "", "until": 2**63 - 1, "day": 2**31 - 1, "focus": "INFINITY"}
    with answering(200, json.dumps({"schema": json.dumps(schema)})) as (url, _):
        (found,) = read(url, (1).to_bytes(5) + avro(bare, odd))
    assert found == {"flow": 3, "id": "", "until": None, "day": None, "focus": "INFINITY_"}
    assert ValueReader().reading(found["focus"]) is None
