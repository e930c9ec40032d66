"""What was expected of each feature, in the input's units, and its share of an anomaly."""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import Array, kernel
from streamdepth.series.kernels.tails import distance_at
from streamdepth.series.kernels.views import CHANGE, DRIFT, NEIGHBOURS, part_in_relation

LOW, EXPECTED, HIGH, SHARE = range(4)


@kernel(_nrt=False)
def _reach(feature: Any, view: int, side: int, threshold: float) -> float:
    harmless = feature.sensor.harmless_fall if side else feature.sensor.harmless_rise
    return harmless + distance_at(feature.directions[view].sides[side], threshold)


@kernel(_nrt=False)
def explain(shared: Any, features: Array, episode: int, out: Array) -> None:
    """Fill one row for each feature. Features of other incidents than `episode` have no share."""
    threshold, total = shared.budget.threshold, 0.0
    for j in range(len(features)):
        feature, sensor, levels = features[j], features[j].sensor, features[j].levels
        drift = feature.directions[DRIFT]
        view, expected = CHANGE, levels.level + levels.swing + levels.lag
        # Where the level says little, as between a pump's stops and starts, similar rows say more.
        side = 1 if expected < levels.similar else 0
        apart = abs(expected - levels.similar) > _reach(feature, NEIGHBOURS, side, threshold)
        outlyingness = max(feature.outlyingness, part_in_relation(shared, feature))
        related = outlyingness > max(feature.change, drift.outlyingness, 1.0)
        if drift.outlyingness > max(feature.change, 1.0):
            expected = drift.centre + levels.swing
        elif feature.change <= 1 and (apart or related or expected != expected):
            view, expected = NEIGHBOURS, levels.similar
        expected = sensor.origin + (expected if levels.rows else np.nan)
        if sensor.angle:
            expected %= 360
        low = expected - _reach(feature, view, 1, threshold)
        high = expected + _reach(feature, view, 0, threshold)
        out[j, EXPECTED] = sensor.base + sensor.gain * expected
        out[j, LOW] = sensor.base + sensor.gain * low if low > -np.inf else np.nan
        out[j, HIGH] = sensor.base + sensor.gain * high if high < np.inf else np.nan
        weight = 1e-12 + outlyingness**4
        if feature.incident and feature.incident != episode:
            weight = 0.0
        judged = sensor.value == sensor.value and out[j, EXPECTED] == out[j, EXPECTED]
        out[j, SHARE] = weight if judged else np.nan
        total += weight if judged else 0.0
    for j in range(len(features)):
        out[j, SHARE] /= total
