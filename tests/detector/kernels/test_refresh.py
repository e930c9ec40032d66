"""The incremental refresh: counting in place of sorting, and cycles that are skipped."""

import copy

import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal

from streamdepth import DepthDetector, DepthMonitor, snapshot
from streamdepth.detector.kernels.counting import correct_by_counting
from streamdepth.jit.lanes import LANES, load, store
from tests.detector.kernels import naive
from tests.detector.streams import correlated, dicts, fingerprint, normal, pieces, score_then_learn

SIZE = 512, LANES


@njit
def correct_in_place(values, estimates):
    found, median, mad = correct_by_counting(
        values, len(values), load(estimates, 0), load(estimates, 1)
    )
    store(estimates, 0, median)
    store(estimates, 1, mad)
    return found


def corrected(values, earlier):
    """Whether counting converged from an earlier sample's estimates, and its errors in MADs."""
    estimates = np.array([np.median(earlier, axis=0), naive.mad(earlier)], np.float32)
    found = correct_in_place(values.astype(np.float32), estimates)
    exact = np.array([np.median(values, axis=0), naive.mad(values)])
    return found, np.abs(estimates - exact) / np.maximum(exact[1], 1e-9)


@pytest.mark.parametrize(
    "law",
    [
        lambda rng: rng.normal(3, 0.01, SIZE),
        lambda rng: rng.standard_cauchy(SIZE),
        lambda rng: rng.uniform(size=SIZE),
        lambda rng: rng.lognormal(0, 0.5, SIZE),
        lambda rng: rng.normal(size=SIZE) + 1e15 * (rng.random(SIZE) < 0.1),
    ],
)
def test_counting_errs_far_less_than_a_sample_does(law):
    rng = np.random.default_rng(0)
    trials = [corrected(law(rng), law(rng)) for _ in range(40)]
    errors = [error for found, error in trials if found]
    assert len(errors) >= 30  # The others are sorted.
    assert np.mean(errors) < 0.015  # The standard error of a sample's MAD is 0.05.
    assert np.max(errors) < 0.1


@pytest.mark.parametrize(
    "change",
    [lambda x: x + 5, lambda x: x * 30, lambda x: x / 30, lambda x: x > 1, np.zeros_like],
)
def test_counting_gives_up_on_a_large_change_and_on_ties(change):
    assert not corrected(change(normal(*SIZE)), normal(*SIZE, seed=1))[0]


def skipped_cycles(detector, values):
    """For each cycle of 500 rows, whether it left the scorer as it was."""
    skipped = []
    for rows in np.split(values, len(values) // 500):
        before = detector.chain.reference.scorer.table.copy()
        detector.learn_many(rows)
        skipped.append((detector.chain.reference.scorer.table == before).all())
    return np.array(skipped)


def settled(values, **options):
    """A detector that has just finished a cycle in which it refreshed everything."""
    detector = DepthDetector(**options)
    detector.learn_many(values[:1500])
    reference, rows = detector.chain.reference, iter(values[1500:])
    while reference.stage or reference.scorer.rest["resting"][0]:
        detector.learn_many(next(rows)[None])
    return detector


def test_a_still_window_skips_two_cycles_in_three_at_most():
    values = correlated(23_000, 10)[0]
    skipped = skipped_cycles(settled(values[:3000]), values[3000:])
    assert skipped.mean() > 0.55
    assert np.convolve(skipped, np.ones(3)).max() == 2


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x + np.eye(10)[4],
        lambda x: x * (1 + np.eye(10)[4]),
        lambda x: x * 1.4,
        lambda x: normal(*x.shape),  # Each column is as before, but their relations are gone.
    ],
)
def test_a_change_is_followed_in_the_next_cycle(change):
    values = correlated(4000, 10)[0]
    detector = settled(values[:3000])
    unchanged = copy.deepcopy(detector)
    for model, rows in (detector, change(values[3000:])), (unchanged, values[3000:]):
        model.chain.reference.window.rows[:500] = rows[:500]
    assert skipped_cycles(unchanged, values[3500:])[0]
    assert not skipped_cycles(detector, change(values[3500:]))[0]


@pytest.mark.parametrize(
    ("options", "spoil"),
    [
        ({"refresh_every": 500}, lambda x: x),
        ({"smoothing": 0.5}, lambda x: x),
        ({"subsample": 100}, lambda x: x),
        ({}, lambda x: np.c_[x[:, 1:], x[:, 0] > 1]),
        ({}, lambda x: np.c_[x[:, 1:], np.where(x[:, 0] > 1, np.nan, x[:, 0])]),
    ],
)
def test_what_never_skips_a_cycle(options, spoil):
    values = spoil(normal(6000, 4))
    assert not skipped_cycles(settled(values[:3000], **options), values[3000:]).any()


def long_stream():
    values = correlated(7000, 6)[0]
    values[4000:] += 3
    values[::700, 2] = np.nan
    return values


@pytest.mark.parametrize("options", [{}, {"window": "reservoir"}, {"tolerance": {0: 0.5}}])
def test_a_long_stream_gives_the_same_scores_however_it_is_cut_and_stored(options):
    values, looped, cut = long_stream(), DepthDetector(**options), DepthDetector(**options)
    scores, rested = [], False
    for piece in pieces(values):
        scores.append(cut.score_learn_many(piece))
        cut = snapshot.loads(snapshot.dumps(cut))
        rested |= len(piece) > 200 and bool(cut.chain.reference.scorer.rest["resting"][0])
    assert rested
    assert_array_equal(np.concatenate(scores), score_then_learn(looped, dicts(values)))
    looped.chain.reader.array_width = 6  # Only arrays have one.
    assert fingerprint(cut) == fingerprint(looped)


def test_a_monitor_decides_alike_on_a_long_stream_row_by_row():
    values, monitor = correlated(5000, 6)[0], DepthMonitor()
    p_values = [monitor.observe_one(x).p_value for x in dicts(values)]
    assert_array_equal(DepthMonitor().observe_many(values).p_value, np.array(p_values, float))


def test_counted_estimates_are_those_of_the_window():
    values, detector = correlated(3000, 10)[0], DepthDetector(subsample=None, refresh_every=1)
    detector.learn_many(values[:1200])
    refitted = DepthDetector(window="fixed", subsample=None)
    refitted.learn_many(values[200:1200])
    queries = values[1200:]
    assert_allclose(detector.score_many(queries), refitted.score_many(queries), atol=0.01)


def test_a_detector_stored_before_refreshes_were_incremental_goes_on_sorting():
    values, detector = correlated(6000, 3)[0], DepthDetector(subsample=None)
    detector.learn_many(values[:2000])
    state = detector.state()
    del state["reference"]["scorer"]["incremental"], state["reference"]["scorer"]["rest"]
    older = DepthDetector(subsample=None)
    older.restore(state)
    older = snapshot.loads(snapshot.dumps(older))
    assert not skipped_cycles(older, values[2000:5000]).any()

    reference, rows = older.chain.reference, iter(values[5000:])
    while reference.stage != 2:  # until the first block of directions has just been refreshed
        older.learn_many(next(rows)[None])
    weights, (offsets, inverse_mads) = np.split(reference.scorer.table[:5], [3])
    projections = reference.scorer.standardised(reference.rows) @ weights
    assert_allclose(-offsets, np.median(projections, axis=0), atol=1e-5)
    assert_allclose(1 / inverse_mads, naive.mad(projections), rtol=1e-5)
