"""The stored format, without a broker."""

import json

import msgspec
import numpy as np
import pytest

from streamdepth.kafka import checkpoint
from streamdepth.kafka.checkpoint import CommitMetadata
from streamdepth.kafka.errors import StateError
from streamdepth.kafka.partition import Commit
from streamdepth.kafka.recipe import Recipe
from streamdepth.options import DetectorOptions
from tests.kafka import state_fixture
from tests.kafka.state_fixture import COMMITTED, END, SAVED, as_messages, configuration, restored
from tests.kafka.workload import DETECTOR, RECORDS

MESSAGES = as_messages((key, value) for partition, key, value in RECORDS if partition == 0)
MANIFEST = b"streamdepth/1/0/manifest"


def saved(partition):
    records = list(partition.checkpoint(1))
    partition.next_commit()
    return records


@pytest.fixture
def partition():
    warm = restored(configuration())
    warm.score(MESSAGES[:200], 200)
    return warm


@pytest.mark.parametrize("version", range(1, checkpoint.FORMAT + 1))
def test_a_checkpoint_of_each_format_opens_and_goes_on(version):
    fixture = state_fixture.read(state_fixture.FOLDER / f"state-{version}.msgpack.gz")
    config = configuration(detector=fixture["detector"], monitor=fixture["monitor"])
    partition = restored(
        config, fixture["records"], Commit(COMMITTED, CommitMetadata.parse(fixture["note"]))
    )
    assert (partition.position, partition.must_checkpoint) == (SAVED, False)
    new = partition.replay(as_messages(fixture["input"], SAVED), END)
    found = [json.loads(value) for _, value in partition.score(new, END).verdicts]
    assert sum(each["status"] == "ok" for each in found) > 40
    for verdict, expected in zip(found, map(json.loads, fixture["verdicts"]), strict=True):
        for name in ("offset", "key", "status", "anomaly", "score"):
            assert verdict.get(name) == pytest.approx(expected.get(name), abs=1e-4)


@pytest.mark.parametrize("chunk_bytes", [checkpoint.CHUNK_BYTES, 500])
def test_crashes_at_random_places_change_nothing_and_leave_no_litter(monkeypatch, chunk_bytes):
    monkeypatch.setattr(checkpoint, "CHUNK_BYTES", chunk_bytes)
    random, config = np.random.default_rng(0), configuration()
    expected = restored(config).score(MESSAGES, len(MESSAGES)).verdicts
    partition, verdicts = restored(config), []
    topic = saved(partition)
    while len(verdicts) < len(expected):
        end = min(partition.position + int(random.integers(1, 30)), len(MESSAGES))
        new = partition.replay(MESSAGES[partition.position : end], end)
        if not partition.replaying:
            verdicts += partition.score(new, end).verdicts
            partition.next_commit()
        if partition.unsaved and random.random() < 0.3:
            topic += saved(partition)
            live = {key: value for key, value in dict(topic).items() if value is not None}
            for key, stored in checkpoint.read_manifest(1, live).models:
                checkpoint.take_snapshot(1, key, stored, live)
            assert all(key.endswith(b"/manifest") for key in live)
        if random.random() < 0.2:
            partition = restored(config, topic, partition.commit)
    assert verdicts == expected


def test_only_changed_models_are_written_again(partition):
    saved(partition)
    partition.score(as_messages([(b"pump-0-a", b'{"flow": 1}')], 200), 201)
    assert list(dict(saved(partition))) == [b"streamdepth/1/0/key/pump-0-a", MANIFEST]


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


def test_a_newer_format_is_refused(partition, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "FORMAT", checkpoint.FORMAT + 1)
        records = saved(partition)
    with pytest.raises(StateError, match="from a newer release"):
        restored(configuration(), records, partition.commit)


def test_a_default_that_moved_between_releases_leaves_the_models_as_they_were(partition):
    recipe = partition.models.recipe
    earlier_default = {"seed": DetectorOptions().seed + 1}
    partition.models.recipe = msgspec.structs.replace(
        recipe, detector=recipe.detector | earlier_default
    )
    models = restored(configuration(), saved(partition), partition.commit).models
    assert models.fleet.monitor.anomaly_detector.seed == earlier_default["seed"]


def test_setting_changing_and_removing_an_option_count_but_stating_a_default_does_not():
    def changes(**tables):
        return Recipe.of(configuration(**tables)).changes_from(Recipe.of(configuration()))

    assert changes(detector=DETECTOR | {"seed": 0}) == []
    assert changes(detector=DETECTOR | {"seed": 5}) == ["detector.seed was 0 and is now 5"]
    assert changes(input={"key": "id"}) == ['input.key was false and is now "id"']
    assert changes(monitor={"false_alarm_rate": 0.05}) == [
        "monitor.confirm was [2,3] and is now false"
    ]


def test_stating_the_default_rate_is_no_change():
    stated, unstated = (configuration(monitor=each) for each in ({"false_alarm_rate": 0.01}, {}))
    assert Recipe.of(stated).changes_from(Recipe.of(unstated)) == []


def test_a_lower_cap_drops_the_least_recently_seen_models(partition):
    records, recent = saved(partition), list(partition.models.fleet)[-2:]
    config = configuration()
    config = config.model_copy(update={"kafka": config.kafka.model_copy(update={"max_keys": 2})})
    smaller = restored(config, records, partition.commit)
    assert list(smaller.models.fleet) == recent
    assert list(dict(saved(smaller)).values()).count(None) == 2
