"""Avro, Protobuf and JSON Schema, written by Confluent's serializers and read by the service."""

import json
import signal
import uuid
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry import SchemaReference
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from google.protobuf.timestamp_pb2 import Timestamp
from google.type.latlng_pb2 import LatLng

from streamdepth.config.loading import load_config
from streamdepth.errors import ConfigError
from streamdepth.kafka.codec import codec_for
from streamdepth.kafka.errors import StateError, Unavailable
from streamdepth.kafka.unknown_schemas import MAX_NOTED, UnknownSchemas
from tests.kafka.broker import free_ports
from tests.kafka.framed import answering, avro, codec, messages, read, record
from tests.kafka.workload import Input

pytestmark = pytest.mark.xdist_group("broker")  # one process, so one registry

BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}
JSON_SCHEMA = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "P", "type": "object"}
ABSENT = (1_000_000).to_bytes(5)


def test_each_serializer_and_plain_json_on_one_topic(registry):
    schema = record(
        "Pump",
        time={"type": "long", "logicalType": "timestamp-millis"},
        flow=["null", "double"],
        price={"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 2},
    )
    pump = {"time": datetime(2024, 5, 1, tzinfo=UTC), "flow": None, "price": Decimal("1.25")}
    written = {
        "a": (AvroSerializer(registry.client, json.dumps(schema), conf=BY_TOPIC), pump),
        "p": (ProtobufSerializer(LatLng, registry.client, BY_TOPIC), LatLng(latitude=2)),
        "j": (JSONSerializer(json.dumps(JSON_SCHEMA), registry.client, conf=BY_TOPIC), {"x": 3}),
    }
    values = [
        write(value, SerializationContext(topic, "value"))
        for topic, (write, value) in written.items()
    ]
    assert read(registry.url, *values, b'{"x": 4}') == [
        {"time": "2024-05-01T00:00:00Z", "flow": None, "price": "1.25"},
        {"latitude": 2, "longitude": 0},
        {"x": 3},
        {"x": 4},
    ]


def test_avro_references(registry):
    motor = record("Motor", current="double")
    registry.register("motor", motor)
    uses = [SchemaReference("Motor", "motor", 1)]
    head = registry.register("twin", record("Twin", a="Motor", b="Motor"), references=uses)
    value = head + avro(motor, {"current": 1}) + avro(motor, {"current": 2})
    assert read(registry.url, value) == [{"a": {"current": 1}, "b": {"current": 2}}]


def test_protobuf_text_with_imports_and_a_nested_message(registry):
    registry.register("place", 'syntax = "proto3"; message Place { double x = 1; }', "PROTOBUF")
    text = """syntax = "proto3"; package plant;
        import "place.proto"; import "google/protobuf/timestamp.proto";
        message First {}
        message Second { message Pump {
          google.protobuf.Timestamp read_at = 1; Place place = 2;
          double flow = 3; optional double heat = 4;
        } }"""
    head = registry.register(
        "plant", text, "PROTOBUF", [SchemaReference("place.proto", "place", 1)]
    )
    time, place = Timestamp(seconds=60).SerializeToString(), LatLng(latitude=7).SerializeToString()
    payload = bytes([0x0A, len(time), *time, 0x12, len(place), *place])
    found = read(registry.url, head + b"\4\2\0" + payload, head + b"\2\x08", head + b"\0\xff")
    assert found[0] == {"read_at": "1970-01-01T00:01:00Z", "place": {"x": 7}, "flow": 0}
    assert "message indexes [4]" in found[1]
    assert found[2].startswith("not readable with schema")


def test_records_that_cannot_be_read(registry):
    head = registry.register("plain", record("Plain", x="double"))
    chain = registry.register("chain", record("Chain", next=["null", "Chain"]))
    reasons = {
        ABSENT + b"x": "schema 1000000, which the Schema Registry does not have",
        b"\0\xff\xff\xff\xffx": "schema 4294967295, which",
        b"\1" + bytes(16): "schema 00000000-0000-0000-0000-000000000000, which",
        head + bytes(3): "not readable with schema",
        head + bytes(10): "2 bytes after its last field",
        chain + b"\2" * 900_000: "Chain contains itself",
        b"\0\0": "not valid JSON",
        None: "not valid JSON",
    }
    *problems, last = read(registry.url, *reasons, head + bytes(8))
    assert last == {"x": 0}
    for problem, reason in zip(problems, reasons.values(), strict=True):
        assert reason in problem


def test_a_guid_in_the_value_or_in_a_header():
    guid, schema = uuid.uuid4(), record("Plain", x="double")
    head, payload = b"\1" + guid.bytes, avro(schema, {"x": 1})
    with answering(200, json.dumps({"schema": json.dumps(schema)})) as (url, requests):
        assert read(url, head + payload, head + payload) == [{"x": 1}] * 2
        assert read(url, payload, headers=[("__value_schema_id", head)]) == [{"x": 1}]
    assert requests == [(f"/schemas/guids/{guid}", None)] * 2


@pytest.mark.parametrize("status", [200, 404, 429, 503])
@pytest.mark.parametrize("head", [ABSENT, b"\1" + bytes(16)])
def test_a_proxys_page_is_an_outage_and_no_unknown_schema(status, head):
    with answering(status, "<html>") as (url, _), pytest.raises(Unavailable, match=url):
        read(url, head)


def test_a_closed_port_and_a_wrong_path_are_outages(registry):
    with pytest.raises(Unavailable, match="ConnectError"):
        read(f"http://127.0.0.1:{free_ports(1)[0]}", ABSENT)
    with pytest.raises(Unavailable, match=r"check schema_registry\.url"):
        read(f"{registry.url}/wrong", ABSENT)


def test_the_login_is_sent_and_never_shown(monkeypatch):
    monkeypatch.setenv("STREAMDEPTH_SCHEMA_REGISTRY__CLIENT__BASIC_AUTH_USER_INFO", "me:hunter2")
    monkeypatch.setattr("streamdepth.kafka.registry.codec.WAIT_SECONDS", 60)
    with answering(401, "me:hunter2") as (url, requests):
        config = load_config(None, {"schema_registry": {"url": url}})
        with pytest.raises(ConfigError, match="refuses this login") as refused:
            codec_for(config).decode(messages([ABSENT]), UnknownSchemas())
    assert requests[0][1] == "Basic bWU6aHVudGVyMg=="
    with pytest.raises(ConfigError, match="found a login in url") as in_url:
        codec("https://me:hunter2@127.0.0.1")
    assert "hunter2" not in f"{config!r} {config.model_dump()} {refused.value} {in_url.value}"


@pytest.mark.parametrize(
    ("url", "client", "message"),
    [
        ("127.0.0.1:8081", {}, "expected an address"),
        ("http://127.0.0.1", {"timeout": 5}, "timeout may not be set"),
        ("http://127.0.0.1", {"colour": "red"}, "Unrecognized properties: colour"),
        ("http://127.0.0.1", {"ssl.ca.location": "absent.pem"}, "No such file"),
    ],
)
def test_settings_are_refused_before_anything_connects(url, client, message):
    with pytest.raises(ConfigError, match=message):
        codec(url, **client)


def test_a_replay_stops_at_a_schema_that_has_been_deleted(registry):
    with pytest.raises(StateError, match="no longer has"):
        read(registry.url, ABSENT, unknown=UnknownSchemas("", committed=1))


def test_the_note_is_bounded_and_ends_at_a_checkpoint():
    unknown = UnknownSchemas()
    for offset in range(500):
        unknown.add(b"\1" + uuid.uuid4().bytes, 10**18 + offset)
    unknown.add(ABSENT, 5)
    note = unknown.note(0)
    assert (note.count(":"), len(note) < 4000) == (MAX_NOTED, True)
    replay = UnknownSchemas(note, committed=2 * 10**18)
    assert [replay.was_unknown(ABSENT, offset) for offset in (5, 6)] == [True, False]
    assert not replay.was_known(b"\1" + bytes(16), 7)
    assert unknown.note(2 * 10**18) == ""


def test_the_service_through_new_schemas_an_outage_and_a_crash(registry, job):
    """The verdicts are those of the same readings in JSON, which a second partition holds."""
    schemas = [record("Tank", a="double"), record("Tank", a="double", b="double")]
    first = registry.register("tank", schemas[0])
    second = (int.from_bytes(first) + 1).to_bytes(5)

    def feed(steps, head, schema, twin=None):
        for_step = [{"a": step * 37 % 101, "b": step * 53 % 97} for step in steps]
        names = [field["name"] for field in schema["fields"]]
        rows = [{name: row[name] for name in names} for row in for_step]
        job.feed(Input(0, b"tank", head + avro(schema, row)) for row in rows)
        job.feed(Input(1, b"tank", twin or json.dumps(row).encode()) for row in rows)

    options = {"tables": {"schema_registry": {"url": registry.url}}, "checkpoint_records": 10_000}
    feed(range(100), first, schemas[0])
    feed(range(100, 110), second, schemas[1], twin=b"unreadable")
    worker = job.start(**options).ready()
    job.caught_up(worker)
    worker.kill()

    assert registry.register("tank", schemas[1]) == second
    feed(range(110, 200), second, schemas[1])
    registry.process.send_signal(signal.SIGSTOP)
    try:
        worker = job.start(**options)
        worker.logged("waiting .*Schema Registry at")
        assert worker.get("/readyz")[0] == 503
        worker.stop()
        worker = job.start(**options)
        worker.logged("waiting .*Schema Registry at")
        assert job.committed()[0] == 110
    finally:
        registry.process.send_signal(signal.SIGCONT)
    job.caught_up(worker)

    framed, plain = (
        [verdict | {"partition": 0} for verdict in job.verdicts() if verdict["partition"] == number]
        for number in (0, 1)
    )
    assert (len(framed), framed[-1]["status"]) == (190, "ok")
    assert framed == plain
    letters = [letter for letter in job.dead_letters() if letter["partition"] == "0"]
    assert [int(letter["offset"]) for letter in letters] == list(range(100, 110))
    assert "does not have" in letters[0]["reason"]
