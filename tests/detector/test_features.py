"""Rows as users have them."""

import collections
import datetime
import decimal
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from streamdepth import DepthDetector, DepthMonitor, StreamDepthError
from tests.detector.streams import dicts, eventful, fingerprint, normal, score_then_learn, trained

NAMES = ["b", "c", "a"]


def test_the_order_of_keys_does_not_matter():
    rng, rows = np.random.default_rng(0), dicts(normal(300, 3), NAMES)
    shuffled = [{name: x[name] for name in rng.permutation(NAMES).tolist()} for x in rows]
    assert_array_equal(*(score_then_learn(DepthDetector(), order) for order in (rows, shuffled)))


def test_absent_none_and_nan_are_all_missing():
    monitor = trained(DepthMonitor(), normal(300, 3), "abc")
    rows = [{"a": 1, "b": 0.5} | gap for gap in ({}, {"c": None}, {"c": np.nan}, {"c": pd.NA})]
    (score,) = {monitor.score_one(x) for x in rows}
    assert 0.3 < score < 0.8
    assert [monitor.observe_one(x).missing for x in rows] == [("c",)] * 4
    assert monitor.observe_one({"a": 9, "b": 0}).contributions.keys() == {"a", "b"}


def test_a_gap_breaks_no_relation():
    values = normal(500, 2) @ [[1, 1], [0, 0.01]]
    assert trained(DepthDetector(), values, "ab").score_one({"a": 1.5}) < 0.8


def test_a_row_with_nothing_to_score_is_skipped():
    monitor = trained(DepthMonitor(), normal(300, 2), "ab")
    before = fingerprint(monitor)
    for x in ({}, {"a": None}, {"a": np.nan, "b": np.nan}):
        assert monitor.score_one(x) == 0
        assert monitor.observe_one(x).to_dict() == {
            "status": "skipped",
            "score": None,
            "depth": None,
            "p_value": None,
            "anomaly": False,
        }
    assert fingerprint(monitor) == before


def test_a_late_feature_is_taken_up_and_a_vanished_one_let_go():
    values = normal(9000, 3) + 100
    values[:2000, 2] = values[5000:, 0] = np.nan
    values[[2700, 8500], 2] += 10
    anomaly = DepthMonitor().observe_many(values).anomaly
    assert anomaly[[2700, 8500]].all()
    assert anomaly.reshape(-1, 500).mean(axis=1).max() < 0.04


@pytest.mark.parametrize("field", ["running", "3", datetime.datetime(2020, 1, 1), [1], b"1"])
def test_a_field_that_is_no_number_is_left_out_with_one_warning(field):
    rows = dicts(normal(150, 2))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        scores = score_then_learn(DepthDetector(), [x | {"note": field} for x in rows])
    assert ["'note'" in str(warning.message) for warning in caught] == [True]
    assert_array_equal(scores, score_then_learn(DepthDetector(), rows))


def test_every_kind_of_number_and_mapping():
    detector = trained(DepthDetector(), normal(200, 2), "ab")
    rows = [{"a": one, "b": 2} for one in (1, True, np.float32(1), np.int8(1), decimal.Decimal(1))]
    rows += [collections.OrderedDict(b=2, a=1), pd.Series({"a": 1, "b": 2})]
    assert {detector.score_one(x) for x in rows} == {detector.score_one({"a": 1.0, "b": 2.0})}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_data_frames_are_read_by_column_name(frame):
    values = eventful()
    columns = dict(zip(NAMES, values.T, strict=True))
    table = frame(columns | {"when": np.arange(len(values)).astype("datetime64[ms]")})
    detector = DepthDetector()
    with pytest.warns(UserWarning, match="'when'"):
        scores = np.r_[
            detector.score_learn_many(table[:400]),
            detector.score_learn_many(table[sorted(NAMES)][400:]),
        ]
    assert_array_equal(scores, score_then_learn(DepthDetector(), dicts(values, NAMES)))


def test_nullable_columns():
    columns = {"a": [1, None, 3], "b": [True, False, None]}
    detector = trained(DepthDetector(), normal(200, 2), "ab")
    expected = [detector.score_one(x) for x in pl.DataFrame(columns).to_dicts()]
    assert_array_equal(detector.score_many(pl.DataFrame(columns)), expected)
    assert_array_equal(detector.score_many(pd.DataFrame(columns).convert_dtypes()), expected)


def test_arrays_of_any_layout():
    values = normal(300, 3).round(2).astype(np.float32)
    frozen = values.astype(float)
    frozen.flags.writeable = False
    expected = DepthDetector().score_learn_many(values.tolist())
    for array in (values, frozen, np.asfortranarray(values), np.repeat(values, 2, axis=0)[::2]):
        assert_array_equal(DepthDetector().score_learn_many(array), expected)
    assert DepthDetector().score_learn_many(values[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.learn_one([1, 2]), "found list, expected a dict"),
        (lambda model: model.learn_many([1, 2]), r"shape \(2,\)"),
        (lambda model: model.score_many([["a", "b"]]), "2-D array of numbers"),
        (lambda model: model.learn_one(dict.fromkeys(range(5000), 1.0)), "at most 4096 columns"),
        (lambda model: model.learn_many(np.ones((3, 7))), "7 columns.*2 features"),
        (lambda model: model.score_many(np.ones((3, 1))), "1 columns.*2 features"),
    ],
)
def test_bad_rows_are_refused_and_do_no_damage(call, message):
    detector = DepthDetector()
    detector.learn_many(normal(200, 2))
    before = fingerprint(detector)
    with pytest.raises(StreamDepthError, match=message):
        call(detector)
    assert fingerprint(detector) == before


def test_a_window_past_the_memory_limit_is_refused():
    with pytest.raises(StreamDepthError, match=r"window_size: found 10000000.*limit is 2 GiB"):
        DepthDetector(window_size=10**7).learn_many(np.ones((1, 100)))


@pytest.mark.parametrize("nested", [[{"x": 1, "y": 2}] * 200, np.ones((200, 2))])
def test_a_nested_column_is_left_out(nested):
    flat = pl.DataFrame({"a": normal(200, 1)[:, 0]})
    with pytest.warns(UserWarning, match="'nested' is left out"):
        scores = DepthDetector().score_learn_many(flat.with_columns(pl.Series("nested", nested)))
    assert_array_equal(scores, DepthDetector().score_learn_many(flat))
