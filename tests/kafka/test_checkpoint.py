"""The stored format, without a broker."""

import json
import re
import struct
import zlib

import numpy as np
import pytest

from streamdepth import SeriesMonitor, snapshot
from streamdepth.config.loading import Config
from streamdepth.kafka import checkpoint
from streamdepth.kafka.errors import StateError
from streamdepth.kafka.schedule import CheckpointSchedule, seconds_for
from streamdepth.options import DetectorOptions
from streamdepth.snapshot import dumps
from tests.kafka.partitions import Run, as_messages, configuration, restored, saved
from tests.kafka.workload import DETECTOR, RECORDS

MESSAGES = as_messages((key, value) for partition, key, value in RECORDS if partition == 0)
MANIFEST = b"streamdepth/1/0/manifest"


@pytest.fixture
def partition():
    warm = restored(configuration())
    warm.score(MESSAGES[:200], 200)
    return warm


def litter(state):
    """The records that the manifest does not list."""
    live = {key: value for key, value in dict(state).items() if value is not None}
    for name, entry in checkpoint.read_manifest(1, live).entries.items():
        checkpoint.take(1, name, entry, live)
    return [key for key in live if not key.endswith(b"/manifest")]


def test_absent_fields_have_defaults_and_unknown_ones_are_passed_over(partition):
    records = dict(saved(partition))
    fields = json.loads(records[MANIFEST][14:])
    required = ("input_topic", "partitions", "offset", "settings", "models", "sections")
    text = json.dumps({name: fields[name] for name in required} | {"later": 1}).encode()
    records[MANIFEST] = (
        struct.pack("<4sHII", b"SDKM", checkpoint.FORMAT, 1, zlib.crc32(text)) + text
    )
    again = restored(configuration(), records, partition.commit)
    assert again.score(MESSAGES[200:], 1000) == partition.score(MESSAGES[200:], 1000)


@pytest.mark.parametrize("chunk_bytes", [checkpoint.CHUNK_BYTES, 500])
def test_crashes_at_random_places_change_nothing_and_leave_no_litter(monkeypatch, chunk_bytes):
    monkeypatch.setattr(checkpoint, "CHUNK_BYTES", chunk_bytes)
    config = configuration()
    run = Run(config, MESSAGES)

    def no_litter():
        assert litter(run.state) == []

    run.stumble(config, np.random.default_rng(0), 30, no_litter)
    assert run.output == Run(config, MESSAGES).advance().output


def test_a_crash_between_the_stages_of_a_large_checkpoint_leaves_the_last_one_whole(monkeypatch):
    monkeypatch.setattr("streamdepth.kafka.partition.STAGE_BYTES", 1)
    config = configuration()
    run = Run(config, MESSAGES)
    for end in range(100, 700, 100):
        run.advance(end).partition.begin_checkpoint()
        for _ in range(3):
            records, is_last = run.partition.next_stage()
            assert not is_last
            run.state += records
            run.partition.next_commit()
        run.crash(config).advance(end + 50).checkpoint()
    assert run.crash(config).advance().output == Run(config, MESSAGES).advance().output
    assert litter(run.checkpoint().state) == []


def test_only_changed_models_are_written_again(partition):
    saved(partition)
    partition.score(as_messages([(b"pump-0-a", b'{"flow": 1}')], 200), 201)
    written = [key for key, _ in saved(partition) if b"/section/" not in key]
    assert written == [b"streamdepth/1/0/key/pump-0-a", MANIFEST]


@pytest.mark.parametrize(
    ("settings", "seconds"),
    [
        ({"retention.ms": "604800000"}, 3600),
        ({"retention.ms": "-1"}, 3600),
        ({"retention.ms": "7200000"}, 720),
        ({"retention.ms": "-1", "retention.bytes": "1000000000"}, 300),
        ({"retention.ms": "-1", "cleanup.policy": "compact"}, 300),
        ({}, 300),
    ],
)
def test_checkpoints_are_rare_only_where_the_input_keeps_its_records(settings, seconds):
    assert seconds_for(settings) == seconds


def test_many_models_wait_for_more_records_unless_a_number_is_given():
    automatic, given = (
        CheckpointSchedule(configuration(kafka=each).kafka)
        for each in ({}, {"checkpoint_records": 250_000})
    )
    assert [automatic.is_due(250_000, models) for models in (10, 5000)] == [True, False]
    assert given.is_due(250_000, 5000)


def test_keys_that_look_like_the_format_stay_apart():
    keys = [None, b"keyless", b"manifest", b"0/manifest"]
    partition = restored(configuration())
    partition.score(as_messages((key, b'{"a": 1}') for key in keys), 4)
    fleet = restored(configuration(), saved(partition), partition.commit).models.fleet
    assert list(fleet) == [key and key.decode() for key in keys]


def test_any_missing_or_damaged_record_is_noticed(partition):
    records = dict(saved(partition))
    for key, value in records.items():
        for broken in (None, b"", value[:-1], value[:6] + b"\xff" * 8 + value[14:]):
            with pytest.raises(StateError, match=r"is (missing|damaged)"):
                restored(configuration(), records | {key: broken}, partition.commit)


def test_a_lost_checkpoint_is_noticed_although_the_one_before_is_whole(partition):
    older = saved(partition)
    partition.score(MESSAGES[200:220], 220)
    saved(partition)
    with pytest.raises(StateError, match="found one of offset 200, expected 220"):
        restored(configuration(), older, partition.commit)


@pytest.mark.parametrize("module", [checkpoint, snapshot])
def test_a_newer_format_is_refused_with_no_advice_to_discard_it(partition, monkeypatch, module):
    with monkeypatch.context() as patch:
        patch.setattr(module, "FORMAT", module.FORMAT + 1)
        records = saved(partition)
    with pytest.raises(StateError, match=r"from a newer release.*upgrade this worker") as refusal:
        restored(configuration(), records, partition.commit)
    assert "generation" not in str(refusal.value)


def test_with_no_model_named_a_topic_gets_series_monitor_and_stored_state_keeps_its_own():
    unnamed = Config.checked({"kafka": configuration().kafka.model_dump()}, "test")
    assert isinstance(restored(unnamed).models.fleet.monitor, SeriesMonitor)
    depth = configuration(detector={}, monitor={})
    run = Run(depth, MESSAGES).advance(200).checkpoint().advance(300).crash(unnamed).advance()
    assert run.output == Run(depth, MESSAGES).advance().output


def test_a_default_that_moved_between_releases_leaves_the_models_as_they_were(partition):
    records = dict(saved(partition))
    manifest, seed = checkpoint.read_manifest(1, records), DetectorOptions().seed + 1
    manifest.settings.detector["seed"] = seed
    records |= checkpoint.manifest_records(1, manifest)
    again = restored(configuration(), records, partition.commit)
    assert not again.must_checkpoint
    assert again.models.fleet.monitor.anomaly_detector.seed == seed


@pytest.mark.parametrize(
    ("tables", "change"),
    [
        ({"detector": DETECTOR | {"seed": 5}}, "detector.seed was 0 and is now 5"),
        ({"input": {"key": "id"}}, 'input.key was false and is now "id"'),
        ({"monitor": {"false_alarm_rate": 0.05}}, "monitor.confirm was [2,3] and is now false"),
        ({"series": {}}, "the model was DepthMonitor and is now SeriesMonitor"),
    ],
)
def test_setting_changing_and_removing_an_option_count(partition, tables, change):
    with pytest.raises(StateError, match=re.escape(f"stored models: {change}; undo")):
        restored(configuration(**tables), saved(partition), partition.commit)


def test_stating_a_default_is_no_change():
    run = Run(configuration(monitor={}), MESSAGES).advance(200).checkpoint()
    run.crash(configuration(detector=DETECTOR | {"seed": 0}, monitor={"false_alarm_rate": 0.01}))
    assert not run.partition.must_checkpoint


def test_a_lower_cap_drops_the_least_recently_seen_models_after_the_replay():
    run = Run(configuration(), MESSAGES).advance(200).checkpoint().advance(300)
    before = {key: dumps(run.partition.models.fleet[key]) for key in run.partition.models.fleet}
    run.crash(configuration(kafka={"max_keys": 2})).advance(300)
    fleet = run.partition.models.fleet
    assert [(key, dumps(fleet[key])) for key in fleet] == list(before.items())[-2:]
    assert litter(run.state) == []
