"""Deviations: when one opens, which features belong to it, and how it closes."""

from typing import Any

import numpy as np

from streamdepth.kernels.jit import Array, kernel
from streamdepth.kernels.series import tails
from streamdepth.kernels.series.budget import QUIET_ROWS
from streamdepth.kernels.series.cycles import CYCLES
from streamdepth.kernels.series.neighbours import REMEMBERED, release
from streamdepth.kernels.series.sensors import OFF_SCALE
from streamdepth.kernels.series.views import CHANGE_MEAN, DRIFT, joint_square

AT_ONCE = 4
RECOVERED, NEW_NORMAL = 1, 2
RELEARNING_ROWS = 100  # in which a feature is not judged
_GROWING_ROWS = 32  # after these, a fault in another feature is another incident
_CLEARLY = 2.0  # times the threshold
_ORDINARY_SQUARE = 9.0

INCIDENT = np.dtype(
    [
        ("episode", "i8"),  # 0 for a free place
        ("closed", "i8"),  # the reason, until the event has been made
        ("start_row", "i8"),
        ("start_time", "f8"),
        ("opened_at", "f8"),  # the clock's `elapsed`
        ("rows", "i8"),
        ("quiet_rows", "i8"),
        ("peak", "f8"),  # in thresholds
    ]
)
INCIDENTS = np.dtype(
    [
        ("episodes", "i8"),
        ("count", "i8"),
        ("rising_rows", "i8"),  # since the outlyingness was last ordinary
        ("rising_since", "f8"),
        ("open", INCIDENT, AT_ONCE),  # the oldest first
    ]
)


@kernel(_nrt=False)
def track(shared: Any, features: Array, outlyingness: float) -> int:
    """Open, extend and close incidents. Returns the one in which this row is abnormal, or -1."""
    incidents, threshold, abnormal_in = shared.incidents, shared.budget.threshold, -1
    # An incident holds down to a lower level than opens one, so that it does not flicker.
    holding = shared.rule.tune.hold * threshold
    if not incidents.rising_rows:
        incidents.rising_since = shared.clock.local
    incidents.rising_rows = incidents.rising_rows + 1 if outlyingness > holding else 0
    if outlyingness > threshold:
        _enlist(shared, features)
    for place in range(incidents.count):
        incident = incidents.open[place]
        own = shared.joint_outlyingness if place == 0 else 0.0
        present = own > holding
        for j in range(len(features)):
            if features[j].incident == incident.episode:
                own = max(own, features[j].outlyingness)
                present |= features[j].sensor.blanks == 0 or features[j].sensor.fault != 0
        if own > holding:
            incident.quiet_rows, abnormal_in = 0, place
            incident.peak = max(incident.peak, own / threshold)
        else:
            incident.quiet_rows += present or incident.rows > _GROWING_ROWS
        incident.rows += 1
        lasted = shared.clock.elapsed - incident.opened_at
        settled = incident.rows > shared.rule.settle_rows or lasted >= shared.rule.settle_seconds
        if incident.quiet_rows >= QUIET_ROWS:
            _close(shared, features, incident, RECOVERED)
        elif settled and not incident.quiet_rows and shared.rule.learning:
            _close(shared, features, incident, NEW_NORMAL)
    return abnormal_in


@kernel(_nrt=False)
def _enlist(shared: Any, features: Array) -> None:
    """Give each outlying feature an incident."""
    incidents, threshold = shared.incidents, shared.budget.threshold
    another = False
    if 0 < incidents.count < AT_ONCE and incidents.open[incidents.count - 1].rows > _GROWING_ROWS:
        for j in range(len(features)):
            another |= not features[j].incident and features[j].change > _CLEARLY * threshold
    if another or not incidents.count:
        incident = incidents.open[incidents.count]
        incidents.count += 1
        incident.episode = incidents.episodes = incidents.episodes + 1
        incident.start_row = shared.rows - (0 if another else incidents.rising_rows - 1)
        incident.start_time = shared.clock.local if another else incidents.rising_since
        incident.opened_at, incident.peak = shared.clock.elapsed, 0.0
        incident.closed = incident.rows = incident.quiet_rows = 0
        shared.attention = True
    newest = incidents.open[incidents.count - 1]
    if newest.rows > _GROWING_ROWS:
        return
    jointly = incidents.count == 1 and shared.joint_outlyingness > threshold
    for j in range(len(features)):
        feature = features[j]
        own = feature.outlyingness if incidents.count == 1 else feature.change
        helps = jointly and joint_square(feature, CHANGE_MEAN, np.inf) > _ORDINARY_SQUARE
        if not feature.incident and (own > threshold or helps):
            feature.incident = newest.episode


@kernel(_nrt=False)
def _close(shared: Any, features: Array, incident: Any, reason: int) -> None:
    incident.closed, shared.attention = reason, True
    if shared.incidents.count == 1:
        release(shared.neighbours, shared.rows)
    for j in range(len(features)):
        if features[j].incident == incident.episode:
            features[j].incident = 0
            if reason == NEW_NORMAL:
                _accept(features[j], shared.rule.tune)


@kernel(_nrt=False)
def _accept(feature: Any, tune: Any) -> None:
    """Make the present level the feature's normal one, by moving the origin of its values."""
    sensor, shift = feature.sensor, feature.directions[CHANGE_MEAN].signal
    if abs(shift) < OFF_SCALE / 2:
        sensor.mean += shift
        for index in range(CYCLES):
            feature.cycles[index].level_with += shift
            feature.cycles[index].level_without += shift
        # Half of the remembered rows move with it. The others keep the old level as a mode.
        for slot in range(0, REMEMBERED if tune.e else 0, 2):
            feature.remembered[slot] += shift
    feature.levels.rows = feature.levels.drift_rows = 0
    feature.unjudged_rows, feature.learnable = RELEARNING_ROWS, False
    tails.restart(feature.directions[DRIFT], RELEARNING_ROWS)
