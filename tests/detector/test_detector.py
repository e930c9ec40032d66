import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from streamdepth import DepthDetector
from tests.detector.streams import (
    dicts,
    eventful,
    fingerprint,
    normal,
    pieces,
    score_then_learn,
    trained,
)

VARIANTS = [
    {},
    {"window": "reservoir", "window_size": 150},
    {"window": "reservoir", "window_size": 150, "recency": 300},
    {"window": "fixed", "window_size": 300},
    {"window_size": 50, "refresh_every": 3, "subsample": 20, "n_directions": 7},
    {"lags": 2, "smoothing": 0.3, "detrend": [1]},
    {"detrend": "auto", "tolerance": {0: 0.5}, "sides": {1: "rise"}},
]


@pytest.mark.parametrize("options", VARIANTS)
def test_batches_give_the_numbers_of_the_loop_wherever_they_are_cut(options):
    values = eventful()
    looped, whole, cut, learned = (DepthDetector(**options) for _ in range(4))
    expected = score_then_learn(looped, dicts(values))
    assert expected[200:].std() > 0.05
    assert_array_equal(whole.score_learn_many(values), expected)
    assert_array_equal(np.concatenate([cut.score_learn_many(p) for p in pieces(values)]), expected)
    for piece in pieces(values, 1):
        learned.learn_many(piece)
    looped.chain.reader.array_width = 3  # Only arrays have one.
    assert fingerprint(looped) == fingerprint(whole) == fingerprint(cut) == fingerprint(learned)


@pytest.mark.parametrize("options", VARIANTS)
def test_scoring_and_explaining_change_no_state(options):
    values = eventful()
    detector = trained(DepthDetector(**options), values[:400])
    before = fingerprint(detector)
    alone = [detector.score_one(x) for x in dicts(values[400:501])]
    assert_array_equal(detector.score_many(values[400:501]), alone)
    assert len({detector.score_one({0: 1.0, 1: 2.0, "new": 3.0}) for _ in range(100)}) == 1
    detector.explain_one({0: 9.0, 1: 2.0, "new": 3.0})
    assert fingerprint(detector) == before


def test_scores_are_zero_until_warm():
    scores = DepthDetector(warm_up=30).score_learn_many(normal(40, 2))
    assert not scores[:30].any()
    assert scores[30:].all()


@pytest.mark.parametrize("options", [{}, {"lags": 1, "smoothing": 0.5, "detrend": "auto"}])
@pytest.mark.parametrize(
    ("factor", "offset"),
    [(1e-12, 0), (1e15, 0), (1, 1e9), ([3, 1e-6, 8e4, 7, 0.1], [-1e9, 0, 5, 1e9, 2])],
)
def test_no_scaler_is_needed(options, factor, offset):
    rng = np.random.default_rng(0)
    values = np.c_[rng.lognormal(size=(1500, 3)), rng.poisson(2, 1500), rng.random(1500) < 0.2]
    plain, moved = (
        DepthDetector(**options).score_learn_many(rows)
        for rows in (values, values * factor + offset)
    )
    assert_allclose(moved, plain, atol=1e-4)


AWKWARD = {
    "one feature": lambda x: x[:, :1],
    "constant": lambda x: np.c_[x[:, :2], np.full(len(x), 5.0), np.zeros(len(x))],
    "binary": lambda x: np.c_[x[:, :2], x[:, 2:5] > 1],
    "duplicated": lambda x: x[:, [0, 0, 1, 1]],
    "collinear": lambda x: np.c_[x[:, :2], x[:, 0] - 2 * x[:, 1]],
    "wider than the window": lambda x: x,
}


@pytest.mark.parametrize("shape", AWKWARD)
def test_awkward_columns(shape):
    values = AWKWARD[shape](normal(400, 150))
    detector = DepthDetector(window_size=100)
    scores = detector.score_learn_many(values)[100:]
    fault = values[-1:].copy()
    fault[0, 0] += 20
    assert np.isfinite(scores).all()
    assert scores.std() > 0
    assert scores.max() < detector.score_many(fault)[0] < 1


@pytest.mark.parametrize("options", [{}, {"smoothing": 0.3, "lags": 1, "detrend": [0]}])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e300])
@pytest.mark.parametrize("row", [0, 50, 2500])
def test_one_wild_value_does_no_damage(options, value, row):
    values = normal(5000, 3)
    clean = DepthDetector(**options).score_learn_many(values)
    values[row, 0] = value
    scores = DepthDetector(**options).score_learn_many(values)
    assert np.abs(scores - clean)[row + 20 :].mean() < 0.002


@pytest.mark.parametrize("value", [np.inf, -np.inf, 1e300, 10**400])
def test_an_infinity_scores_one(value):
    assert trained(DepthDetector(), normal(200, 2)).score_one({0: value, 1: 0}) == 1


@pytest.mark.parametrize(
    ("options", "follows"),
    [
        ({}, True),
        ({"window": "reservoir", "recency": 300}, True),
        ({"window": "reservoir"}, False),
        ({"window": "fixed"}, False),
    ],
)
def test_which_windows_follow_a_change(options, follows):
    detector = DepthDetector(window_size=200, **options)
    detector.learn_many(np.r_[normal(20_000, 2), normal(1500, 2) + 10])
    old, new = detector.score_many([[0, 0], [10, 10]])
    assert (new < 0.5 < 0.9 < old) if follows else (old < 0.5 < 0.9 < new)


def test_the_seed_fixes_the_scores():
    first, again, other = (
        DepthDetector(seed=seed).score_learn_many(normal(300, 4)) for seed in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert (first != other).any()


def test_a_model_stays_the_same_small_size():
    detector = DepthDetector()
    detector.learn_many(normal(2000, 10))
    early = len(fingerprint(detector))
    detector.learn_many(normal(100_000, 10))
    assert len(fingerprint(detector)) <= early + 16 < 300_000
