import msgspec
import numpy as np
import pytest

from streamdepth import DepthDetector, DepthMonitor, KeyedMonitor
from streamdepth.batch import Batch
from streamdepth.run.records import verdict_objects
from tests.detector.streams import dicts, eventful, fingerprint, pieces

NAMES = ["b", "c", "a"]


def verdict_records(verdicts, origin, **options):
    return msgspec.json.decode(msgspec.json.encode(verdict_objects(verdicts, origin, **options)[1]))


def monitor():
    return DepthMonitor(DepthDetector(warm_up=10, window_size=50), adapt_after=40)


def test_records_are_the_verdicts_of_the_loop():
    values, looped, batched = eventful(), monitor(), monitor()
    expected = [looped.observe_one(x).to_dict() for x in dicts(values, NAMES)]
    assert [
        r for part in pieces(values) for r in verdict_records(batched.judge(Batch(NAMES, part)), {})
    ] == expected
    notable = [
        {"row": row} | record
        for row, record in enumerate(expected)
        if record["anomaly"] or "adapted" in record
    ]
    judged = monitor().judge(Batch(NAMES, values))
    assert verdict_records(judged, {"row": range(len(values))}, alerts_only=True) == notable


@pytest.mark.parametrize("max_keys", [3, 10])
def test_keyed_records_are_the_verdicts_of_the_loop(max_keys):
    values = eventful()
    keys = np.random.default_rng(0).choice(5, len(values), p=[0.6, 0.3, 0.06, 0.03, 0.01]).tolist()
    looped, batched = (KeyedMonitor(monitor(), max_keys=max_keys) for _ in range(2))
    expected = [
        looped.observe_one(key, x).to_dict()
        for key, x in zip(keys, dicts(values, NAMES), strict=True)
    ]
    records = []
    for part in pieces(values):
        part_keys = keys[len(records) : len(records) + len(part)]
        records += verdict_records(batched.judge(Batch(NAMES, part, part_keys)), {})
    assert records == expected
    assert fingerprint(batched) == fingerprint(looped)


def test_a_row_past_a_limit_is_skipped_and_the_rest_go_on():
    values = np.full((3, 7), np.nan)
    values[:, 0] = values[1] = 1
    model = DepthMonitor(DepthDetector(notion="simplicial"))
    records = verdict_records(model.judge(Batch(list("abcdefg"), values)), {})
    assert [record["status"] for record in records] == ["warming", "skipped", "warming"]
    assert "at most 6 columns" in records[1]["reason"]
