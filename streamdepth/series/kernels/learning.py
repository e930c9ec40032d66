"""What each stage learns from a row, once it has been judged."""

from typing import Any

from streamdepth.jit.compiler import Array, kernel
from streamdepth.series.kernels import tails
from streamdepth.series.kernels.cycles import DAY_SLOTS, HISTORY, add_to_history, learn_cycles
from streamdepth.series.kernels.incidents import RELEARNING_ROWS
from streamdepth.series.kernels.neighbours import DELAY, REMEMBERED, remember
from streamdepth.series.kernels.sensors import learn_value
from streamdepth.series.kernels.views import (
    NEIGHBOURS,
    NEIGHBOURS_MEAN,
    VALUE,
    VIEWS,
    restart_cycle_views,
)

_FLOOR = 0.1  # of a feature's spread
_JOINT_FLOOR = 0.5  # standard deviations
_SETTLED_JOINT_ROWS = 500


@kernel(_nrt=False)
def learn(shared: Any, features: Array, memory: float, healthy: bool) -> None:
    """`memory` is in rows. Rows known to be `healthy` are learned whole, and age nothing."""
    relearning = False
    for j in range(len(features)):
        feature = features[j]
        add_to_history(feature.history, feature.sensor, shared.phase)
        if feature.learnable:
            _learn_feature(feature, shared)
            relearning |= feature.unjudged_rows > 0
    shared.phase.binned += 1
    shared.attention |= shared.phase.binned == HISTORY * shared.phase.bin_rows
    for view in range(VIEWS):
        tails.learn_signal(shared.joint[view], _JOINT_FLOOR)

    shared.learned += 1
    shared.age += not healthy
    chance = REMEMBERED / (shared.learned if healthy else min(shared.learned, memory / 2))
    if relearning or (healthy and shared.worst > 1):
        chance = max(chance, 1.0 if healthy else 0.5)
    abnormal = shared.incidents.count > 0
    remember(shared.neighbours, features, shared.rows, chance, shared.rule.seed, abnormal)
    if shared.learned % tails.BLOCK == 0:
        for j in range(len(features)):
            _end_block(features[j], healthy, shared.age, memory)
        declared = healthy and shared.learned > _SETTLED_JOINT_ROWS
        for view in range(VIEWS):
            tails.end_block(shared.joint[view], abnormal, declared, shared.age, memory)
            tails.place_edges(shared.joint[view], _JOINT_FLOOR, 0.0, 0.0)


@kernel(_nrt=False)
def _learn_feature(feature: Any, shared: Any) -> None:
    sensor, abnormal_for = feature.sensor, 0.0
    for place in range(shared.incidents.count):
        incident = shared.incidents.open[place]
        if incident.episode == feature.incident:
            abnormal_for = shared.clock.elapsed - incident.opened_at + shared.clock.step
    learn_value(sensor, not feature.incident)
    # Just after a new normal, the remembered rows are still those of the old one.
    if feature.unjudged_rows < RELEARNING_ROWS - 2 * DELAY:
        for view in range(VIEWS):
            tails.learn_signal(feature.directions[view], _FLOOR * sensor.spread)
    switched = learn_cycles(feature.cycles, sensor, shared.phase, shared.clock, abnormal_for)
    if switched and not feature.incident:  # A restart would take the fault for the level.
        restart_cycle_views(feature, DAY_SLOTS)


@kernel(_nrt=False)
def _end_block(feature: Any, healthy: bool, age: int, memory: float) -> None:
    sensor, directions = feature.sensor, feature.directions
    floor = max(_FLOOR * sensor.spread, sensor.resolution / 2, sensor.jitter / 2)
    floor = floor if sensor.resolution else sensor.spread
    for view in range(VIEWS):
        # A row may be very like the remembered ones, but the next is still free to jitter.
        jitters = 2 * (view == NEIGHBOURS) + (view == NEIGHBOURS_MEAN)
        # Healthy rows that are new among the remembered ones are remembered instead.
        declared = healthy and not jitters
        tails.end_block(directions[view], feature.incident > 0, declared, age, memory)
        tails.place_edges(directions[view], floor, jitters * sensor.jitter, 0.5)
    sensor.extent = max(directions[VALUE].sides[0].edge, directions[VALUE].sides[1].edge)
