import numpy as np
import pytest

from streamdepth import DepthDetector, DepthMonitor, KeyedMonitor, StreamDepthError
from tests.detector.streams import dicts, eventful, normal, trained


def test_each_key_has_the_verdicts_of_its_own_monitor():
    template = DepthMonitor(DepthDetector(warm_up=30, lags=1), confirm=(1, 2))
    alone = {key: template.clone() for key in ("a", 7, None)}
    fleet = KeyedMonitor(trained(template, normal(50, 5)))
    choices = np.random.default_rng(0).integers(3, size=900)
    for choice, x in zip(choices, dicts(eventful()), strict=True):
        key = list(alone)[choice]
        assert fleet.observe_one(key, x) == alone[key].observe_one(x)


def test_the_least_recently_seen_key_is_forgotten():
    fleet = KeyedMonitor(max_keys=3)
    for key in "abcad":
        fleet.observe_one(key, {"x": 1})
    fleet.observe_one("e", {})
    assert list(fleet) == ["c", "a", "d"]
    assert fleet["a"].rows_until_warm == 98
    fleet.forget("a")
    fleet.forget("never seen")
    assert ("a" in fleet, len(fleet)) == (False, 2)


def test_a_key_must_be_hashable():
    with pytest.raises(StreamDepthError, match="key: found list"):
        KeyedMonitor().observe_one(["a"], {"x": 1})
