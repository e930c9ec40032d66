"""The compiled stages beside slow, obvious versions of them."""

import numpy as np
import pytest

from streamdepth import SeriesMonitor
from streamdepth.series.kernels import budget, neighbours, tails
from streamdepth.series.kernels.state import FEATURE, SHARED
from tests.series.streams import DAY, clock, noise, watch


@pytest.mark.parametrize("seed", range(3))
def test_outlyingness_along_a_direction(seed):
    signal, floor = np.exp(noise(100 * tails.BLOCK, seed=seed) / 2), 0.1
    direction = np.zeros(1, tails.DIRECTION)[0]
    for row, direction["signal"] in enumerate(signal, 1):
        tails.learn_signal(direction, 10.0)
        if row % tails.BLOCK == 0:
            tails.end_block(direction, False, False, row, 1e6)
            tails.place_edges(direction, floor, 0.0, 0.5)
    assert direction["centre"] == pytest.approx(signal.mean())
    for sign in (1, -1):
        blocks = (sign * (signal - signal.mean())).reshape(-1, tails.BLOCK)
        peaks = np.sort(blocks.max(axis=1))[::-1]
        edge, scale = peaks[3] + 0.4 * floor, (peaks[3] + peaks[2] - peaks[7]) / 2 + floor
        for distance in (0.3, 1, 30):
            twin = distance / edge if distance < edge else 1 + (distance - edge) / scale
            assert tails.outlyingness(direction, sign * distance) == pytest.approx(twin, rel=1e-5)
            side = direction["sides"][int(sign < 0)]
            assert tails.distance_at(side, twin) == pytest.approx(distance, rel=1e-5)


def test_the_most_similar_rows():
    memory, features = np.zeros(1, SHARED)[0]["neighbours"], np.zeros(3, FEATURE)
    spreads = np.array([1, 10, 100])
    rows = noise(400, 3) * spreads
    features["sensor"]["spread"], features["learnable"] = spreads, True
    for row, features["sensor"]["value"] in enumerate(rows):
        for feature in features:
            neighbours.add_distances(memory, feature["remembered"], feature["sensor"])
        neighbours.find_nearest(memory, row)
        if row > 50:
            usable = rows[: row - neighbours.DELAY + 1]
            twin = np.argsort((((usable - rows[row]) / spreads) ** 2).sum(axis=1))[:4]
            assert memory["nearest"].tolist() == twin.tolist()
        neighbours.remember(memory, features, row, 1.0, 0, False)


def test_a_profile_is_the_cycle_without_its_noise():
    cycle, monitor = np.random.RandomState(0).uniform(0, 100, DAY), SeriesMonitor(cycles=["1d"])
    watch(np.tile(cycle, 20) + noise(20 * DAY), monitor=monitor)
    profile = monitor.chain.model.features["cycles"]["profile"][0, 0, :DAY]
    assert np.std(profile - cycle) < 0.6


def test_p_values_are_the_share_of_higher_scores():
    scores, record = np.exp(noise(3200) / 3), np.zeros(1, budget.BUDGET)[0]
    budget.set_threshold(record, 1e9)
    for score in scores:
        budget.count(record, score, False, 1e9)
    for score in (0.5, 1, 1.5):
        assert budget.p_value(record, score) == pytest.approx(np.mean(scores >= score), abs=0.04)


def test_the_step_is_the_median_of_the_latest():
    steps, monitor = np.random.RandomState(0).randint(280, 320, 99), SeriesMonitor()
    watch(noise(100), clock(1) + np.r_[0, steps.cumsum()], monitor)
    assert monitor.findings.step.total_seconds() == np.median(steps[-15:])
