"""Deviations: when one opens, which features belong to it, and how it closes."""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import Array, kernel
from streamdepth.series.kernels import tails
from streamdepth.series.kernels.budget import QUIET_ROWS
from streamdepth.series.kernels.cycles import CYCLES
from streamdepth.series.kernels.neighbours import REMEMBERED, release
from streamdepth.series.kernels.sensors import OFF_SCALE
from streamdepth.series.kernels.views import CHANGE, CLEARLY, DRIFT

AT_ONCE = 4
RECOVERED, NEW_NORMAL = 1, 2
RELEARNING_ROWS = 100  # in which a feature is not judged
_HOLDING = 1.5  # the outlyingness of a feature that keeps its incident open
_GROWING_ROWS = 32  # after these, a fault in another feature is another incident

INCIDENT = np.dtype(
    [
        ("episode", "i8"),  # 0 for a free place
        ("closed", "i8"),  # the reason, until the event has been made
        ("start_row", "i8"),
        ("start_time", "f8"),
        ("opened_at", "f8"),  # the clock's `elapsed`
        ("rows", "i8"),
        ("quiet_rows", "i8"),
        ("peak", "f8"),  # the greatest outlyingness of one of its features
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
    incidents, rule, abnormal_in = shared.incidents, shared.rule, -1
    outlying = outlyingness > shared.budget.threshold
    if not incidents.rising_rows:
        incidents.rising_since = shared.clock.local
    rising = outlyingness > min(shared.budget.threshold, 1.0)
    incidents.rising_rows = incidents.rising_rows + 1 if rising else 0
    if outlying:
        _enlist(shared, features)
    for place in range(incidents.count):
        incident = incidents.open[place]
        worst, heard = 0.0, False
        for j in range(len(features)):
            if features[j].incident == incident.episode:
                worst = max(worst, features[j].outlyingness)
                heard |= not features[j].sensor.blanks or features[j].sensor.fault != 0
        # It holds as long as one of its features is well out, so that it does not flicker.
        if worst > _HOLDING or (outlying and (incidents.count == 1 or not incident.rows)):
            incident.quiet_rows, abnormal_in = 0, place
            incident.peak = max(incident.peak, worst)
        else:
            incident.quiet_rows += heard
        incident.rows += 1
        lasted = shared.clock.elapsed - incident.opened_at
        settled = incident.rows > rule.settle_rows or lasted >= rule.settle_seconds
        if incident.quiet_rows >= QUIET_ROWS:
            _close(shared, features, incident, _outcome(features, incident.episode, rule))
        elif settled and abnormal_in == place and rule.learning:
            _close(shared, features, incident, NEW_NORMAL)
    return abnormal_in


@kernel(_nrt=False)
def _outcome(features: Array, episode: int, rule: Any) -> int:
    """An incident has gone quiet. Did its features come back, or did their level follow them?"""
    for j in range(len(features)):
        levels = features[j].levels
        moved = levels.level - levels.before
        far = tails.outlyingness(features[j].directions[CHANGE], moved) > 1
        followed = far and moved / levels.onset > 0.5
        if features[j].incident == episode and followed and rule.learning:
            return NEW_NORMAL
    return RECOVERED


@kernel(_nrt=False)
def _enlist(shared: Any, features: Array) -> None:
    """Give each outlying feature an incident."""
    incidents, another, worst = shared.incidents, False, 0.0
    newest = incidents.open[max(incidents.count - 1, 0)]
    for j in range(len(features)):
        worst = max(worst, features[j].outlyingness)
        another |= not features[j].incident and features[j].change > 2 * CLEARLY
    another &= 0 < incidents.count < AT_ONCE and newest.rows > _GROWING_ROWS
    if another or not incidents.count:
        newest = incidents.open[incidents.count]
        incidents.count += 1
        newest.episode = incidents.episodes = incidents.episodes + 1
        newest.start_row = shared.rows - (0 if another else incidents.rising_rows - 1)
        newest.start_time = shared.clock.local if another else incidents.rising_since
        newest.opened_at, newest.peak = shared.clock.elapsed, 0.0
        newest.closed = newest.rows = newest.quiet_rows = 0
        shared.attention = True
    for j in range(len(features) if newest.rows <= _GROWING_ROWS else 0):
        feature = features[j]
        # One fault confuses the search for similar rows, so a second is known by its change.
        own = feature.outlyingness if incidents.count == 1 else feature.change
        if not feature.incident and own >= min(worst, CLEARLY):
            feature.incident = newest.episode
            levels = feature.levels
            levels.onset = feature.directions[CHANGE].signal
            levels.variance_before = feature.sensor.variance
            levels.reached = levels.level + (
                levels.onset if abs(levels.onset) < OFF_SCALE / 2 else 0
            )


@kernel(_nrt=False)
def _close(shared: Any, features: Array, incident: Any, reason: int) -> None:
    incident.closed, shared.attention = reason, True
    shared.budget.new_normals += reason == NEW_NORMAL
    if shared.incidents.count == 1:
        release(shared.neighbours, shared.rows)
    for j in range(len(features)):
        if features[j].incident == incident.episode:
            features[j].incident = 0
            if reason == NEW_NORMAL and not incident.quiet_rows:
                _accept(features[j])


@kernel(_nrt=False)
def _accept(feature: Any) -> None:
    """Make the present level the feature's normal one, and learn it afresh."""
    sensor, shift = feature.sensor, feature.levels.reached - feature.levels.level
    if abs(sensor.value) < OFF_SCALE:
        sensor.mean += shift
        sensor.variance = feature.levels.variance_before  # The step is no part of its spread.
        for index in range(CYCLES):
            cycle = feature.cycles[index]
            cycle.level_with = cycle.level_without = feature.levels.reached
        # Three in four remembered rows move with it: with fewer, similar rows lie further off
        # than the edge allows. The others keep the old level as a mode.
        for slot in range(REMEMBERED):
            feature.remembered[slot] += shift if slot % 4 else 0.0
    feature.levels.rows = feature.levels.drift_rows = 0
    feature.unjudged_rows, feature.learnable = RELEARNING_ROWS, False
    tails.restart(feature.directions[DRIFT], RELEARNING_ROWS)
