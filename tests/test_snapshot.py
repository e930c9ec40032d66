import copy
import gzip
import io
import os
import pickle
import stat

import msgspec
import numpy as np
import pytest
from numpy.testing import assert_allclose

import streamdepth
from streamdepth import DepthDetector, DepthMonitor, KeyedMonitor, StreamDepthError, snapshot
from streamdepth.snapshot import container
from tests.detector.streams import dicts, eventful, fingerprint, normal, trained
from tests.snapshot_fixture import FOLDER, go_on, models, watch


def through_a_snapshot(model):
    file = io.BytesIO()
    streamdepth.save(model, file)
    file.seek(0)
    return streamdepth.load(file)


def through_pickle(model):
    return pickle.loads(pickle.dumps(model))


def body(data):
    return container.decode(data[container.HEADER.size :])


def fixture(version):
    packed = (FOLDER / f"format-{version}.msgpack.gz").read_bytes()
    return msgspec.msgpack.decode(gzip.decompress(packed))


@pytest.mark.parametrize("restored", [through_a_snapshot, through_pickle, copy.deepcopy])
def test_a_model_restored_again_and_again_continues_bit_for_bit(restored):
    rows = dicts(eventful(360), "abc")
    for model, twin in zip(models(), models(), strict=True):
        for start in range(0, len(rows), 12):
            twin = restored(twin)
            assert go_on(twin, rows[start : start + 12]) == go_on(model, rows[start : start + 12])
        assert fingerprint(twin) == fingerprint(model)


@pytest.mark.parametrize("version", range(1, snapshot.FORMAT + 1))
def test_every_format_opens_and_goes_on(version):
    stored = fixture(version)
    assert len(stored["cases"]) >= 8
    for case in stored["cases"]:
        assert container.HEADER.unpack_from(case["snapshot"])[1] == version
        model = streamdepth.load(io.BytesIO(case["snapshot"]))
        assert_allclose(go_on(model, stored["rows"]), case["outcomes"], atol=0.01)


@pytest.mark.parametrize("version", range(2, snapshot.FORMAT + 1))
def test_every_format_with_series_monitors_opens_and_closes_its_incidents(version):
    case = fixture(version)["series"]
    fleet = streamdepth.load(io.BytesIO(case["snapshot"]))
    assert {event.kind for event in fleet.open_incidents} == {"deviation", "silent"}
    assert fleet["pump"].findings.cycles
    scores, events = watch(fleet, case["rows"])
    if version == snapshot.FORMAT:
        assert_allclose(scores, case["outcomes"][0], atol=0.01)
    assert events == case["outcomes"][1]
    assert not fleet.open_incidents


def test_absent_state_takes_its_default_and_unknown_state_is_ignored():
    monitor = trained(DepthMonitor(), normal(300, 2))
    described = body(fingerprint(monitor))
    sections = described["sections"]
    del sections["reader"], sections["alerting"]["warned"], described["options"]["detector"]["lags"]
    alarm = sections["alerting"]["alarm"]
    fields = [name for name in alarm.dtype.names if name != "excessive"]
    other = np.ones(1, [("later", "f4"), *((name, alarm.dtype[name]) for name in fields)])
    other[fields] = alarm[fields]
    sections["alerting"] |= {"alarm": other, "later": 1}
    sections["later"] = {}
    restored = snapshot.loads(container.pack(snapshot.FORMAT, described))
    assert fingerprint(restored) == fingerprint(monitor)


def test_a_save_syncs_the_file_and_then_its_folder(tmp_path, monkeypatch):
    path, synced = tmp_path / "model", []
    monkeypatch.setattr(
        os,
        "fsync",
        lambda file: synced.append((stat.S_ISDIR(os.fstat(file).st_mode), path.exists())),
    )
    streamdepth.save(DepthDetector(), path)
    assert synced == [(False, False), (True, True)]


def test_keys_and_names_keep_their_types():
    names = ["a", 1, 2.5, b"raw", ("pump", 3), None]
    fleet = KeyedMonitor(DepthMonitor(DepthDetector(tolerance={("pump", 3): 1}, detrend=[1])))
    for key in names:
        fleet.observe_one(key, dict.fromkeys(names, 1.0))
    restored = through_a_snapshot(fleet)
    assert list(restored) == names
    assert set(restored.observe_one(1, {"a": 1}).missing) == set(names[1:])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "truncated"),
        (lambda data: data[:20], "truncated"),
        (lambda data: data[:-1], "truncated"),
        (lambda data: data + b"\n", "damaged"),
        (lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:], "damaged"),
        (lambda data: pickle.dumps(DepthDetector()), "not a streamdepth snapshot"),
        (lambda data: data[:12] + b"\x63" + data[13:], "has format 99.*upgrade"),
    ],
)
def test_a_bad_file_is_named_and_left_untouched(tmp_path, damage, message):
    path, data = tmp_path / "model", damage(fingerprint(trained(DepthMonitor(), normal(150, 2))))
    path.write_bytes(data)
    with pytest.raises(StreamDepthError, match=f"model .*{message}"):
        streamdepth.load(path)
    assert path.read_bytes() == data


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model"
    streamdepth.save(DepthDetector(seed=5), path)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(StreamDepthError, match="No space left"):
        streamdepth.save(DepthDetector(), path)
    assert list(tmp_path.iterdir()) == [path]
    assert streamdepth.load(str(path)).seed == 5


def test_what_cannot_be_stored_or_found_is_refused(tmp_path):
    with pytest.raises(StreamDepthError, match="found dict, expected a DepthDetector"):
        streamdepth.save({}, tmp_path / "model")
    with pytest.raises(StreamDepthError, match="key or feature frozenset"):
        streamdepth.save(trained(DepthDetector(), normal(1, 1), [frozenset()]), tmp_path / "model")
    with pytest.raises(StreamDepthError, match="cannot be read: No such file"):
        streamdepth.load(tmp_path / "model")


@pytest.mark.parametrize("restored", [through_a_snapshot, copy.deepcopy])
def test_a_restored_model_still_refuses_a_wider_array(restored):
    detector = DepthDetector()
    detector.learn_many(normal(50, 3))
    with pytest.raises(StreamDepthError, match="found 4 columns"):
        restored(detector).learn_many(normal(5, 4))


def test_only_paths_and_binary_files_are_taken():
    with pytest.raises(StreamDepthError, match="found StringIO, expected a path or a binary file"):
        streamdepth.save(DepthDetector(), io.StringIO())
    with pytest.raises(StreamDepthError, match="found bytes, expected a path or a binary file"):
        streamdepth.load(snapshot.dumps(DepthDetector()))


def test_a_warm_start_is_kept():
    assert through_a_snapshot(KeyedMonitor(warm_start=True)).warm_start


def test_numpy_scalars_serve_as_keys():
    fleet, keys = KeyedMonitor(DepthMonitor()), [np.float32(0.1), np.True_, np.int8(7)]
    for key in keys:
        fleet.observe_one(key, {"a": 1})
    assert all(key in through_a_snapshot(fleet) for key in keys)
