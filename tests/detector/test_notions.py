"""What every notion does on a stream."""

from typing import get_args

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from streamdepth import DepthDetector, DepthMonitor, StreamDepthError, depth, snapshot
from streamdepth.options import Notion
from tests.detector.streams import correlated, dicts, eventful, normal, score_then_learn, trained

NOTIONS = get_args(Notion)
VANISHING = {"halfspace", "simplicial", "convex_hull_peeling", "zonoid", "box"}
VANISHING |= {"expected_convex_hull", "geometrical"}


def small(notion):
    return DepthDetector(notion=notion, window_size=60, warm_up=20, n_directions=32)


@pytest.mark.parametrize("notion", NOTIONS)
def test_a_batch_equals_the_loop_across_a_snapshot(notion):
    values, detector = eventful(150, 2), small(notion)
    first = detector.score_learn_many(values[:70])
    rest = snapshot.loads(snapshot.dumps(detector)).score_learn_many(values[70:])
    assert_array_equal(np.r_[first, rest], score_then_learn(small(notion), dicts(values)))
    assert ((rest >= 0) & (rest <= 1)).all()


@pytest.mark.parametrize("notion", NOTIONS)
def test_far_rows_are_ranked_and_alert(notion):
    monitor = DepthMonitor(small(notion), false_alarm_rate=0.05)
    verdicts = monitor.observe_many(normal(300, 2))
    assert verdicts.anomaly.mean() < 0.1
    by_depth = np.lexsort((-verdicts.score[20:], verdicts.depth[20:]))
    assert (np.diff(verdicts.score[20:][by_depth]) <= 1e-12).all()
    scores = [monitor.score_one({0: far, 1: -far / 2}) for far in (0, 6, 12, 100, 1e8)]
    assert (np.diff(scores) > 0).all()
    verdict = monitor.observe_one({0: 0, 1: 100})
    assert verdict.depth == 0 or notion not in VANISHING
    if notion != "majority":  # which by definition stays well above 0 at any distance
        assert next(iter(verdict.contributions)) == 1


@pytest.mark.parametrize("notion", NOTIONS)
def test_degenerate_columns(notion):
    column = normal(80, 1)
    detector = small(notion)
    scores = detector.score_learn_many(np.c_[column, 2 * column, np.ones(80)])
    assert scores.max() < detector.score_many([[0, 0, 50]])[0]


@pytest.mark.parametrize("notion", sorted(set(NOTIONS) - {"box", "lp", "lens"}))
def test_streaming_depth_follows_the_batch_depth_of_the_window(notion):
    window, points = correlated(200, 2)[0], correlated(40, 2, seed=1)[0]
    detector = DepthDetector(notion=notion, window="fixed", window_size=200)
    streamed = DepthMonitor(trained(detector, window)).observe_many(points).depth
    assert np.abs(streamed - getattr(depth, notion)(points, window)).max() < 0.05


def test_too_many_features_for_a_notion_are_refused():
    with pytest.raises(StreamDepthError, match="'simplicial' takes at most 6 columns; use"):
        DepthDetector(notion="simplicial").learn_many(normal(1, 7))
