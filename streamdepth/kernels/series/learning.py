"""What each stage learns from a row, once it has been judged."""

from typing import Any

import numpy as np

from streamdepth.kernels.jit import Array, kernel
from streamdepth.kernels.series import tails
from streamdepth.kernels.series.cycles import HISTORY, add_to_history, learn_cycles
from streamdepth.kernels.series.incidents import RELEARNING_ROWS
from streamdepth.kernels.series.neighbours import DELAY, REMEMBERED, remember
from streamdepth.kernels.series.sensors import learn_value
from streamdepth.kernels.series.views import (
    CHANGE,
    DRIFT,
    NEIGHBOURS,
    VALUE,
    VIEWS,
    restart_cycle_views,
)

_BRIEF_ROWS = 32  # so much of an incident still counts towards a feature's spread


@kernel(_nrt=False)
def learn(shared: Any, features: Array, memory: float, healthy: bool, warm: bool) -> None:
    """`memory` is in rows. Rows known to be `healthy` are learned whole, and age nothing."""
    incidents, tune = shared.incidents, shared.rule.tune
    abnormal = incidents.count > 0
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
        tails.learn_signal(
            shared.joint[view], abnormal and incidents.open[0].rows > tune.g, tune.jfl
        )

    shared.learned += 1
    shared.age += not healthy
    chance = REMEMBERED / (shared.learned if healthy else min(shared.learned, memory * tune.km))
    if relearning or shared.novelty > (1.0 if healthy else tune.nov):
        chance = max(chance, 1.0 if healthy else 0.5)
    remember(
        shared.neighbours, features, shared.rows, chance, shared.rule.seed, abnormal, tune.brief
    )
    if shared.learned % tails.BLOCK == 0:
        _end_block(shared, features, memory, healthy, warm)


@kernel(_nrt=False)
def _learn_feature(feature: Any, shared: Any) -> None:
    sensor, rows, seconds, tune = feature.sensor, 0, 0.0, shared.rule.tune
    for place in range(shared.incidents.count):
        incident = shared.incidents.open[place]
        if incident.episode == feature.incident:
            rows, seconds = incident.rows, shared.clock.elapsed - incident.opened_at
    if rows < tune.f:
        learn_value(sensor, not feature.incident)
    # Just after a new normal, the remembered rows are still those of the old one.
    if feature.unjudged_rows < RELEARNING_ROWS - 2 * DELAY:
        for view in range(VIEWS):
            tails.learn_signal(feature.directions[view], rows > tune.g, tune.h * sensor.spread)
    if learn_cycles(feature.cycles, sensor, shared.phase, shared.clock, seconds, tune.use):
        restart_cycle_views(feature, int(shared.rule.tune.c))


@kernel(_nrt=False)
def _end_block(shared: Any, features: Array, memory: float, healthy: bool, warm: bool) -> None:
    tune, age = shared.rule.tune, shared.age
    ceiling = tune.clip * shared.budget.threshold if warm and not healthy else np.inf
    for j in range(len(features)):
        feature, sensor = features[j], features[j].sensor
        floor = (
            max(tune.fl * sensor.spread, tune.res * sensor.resolution)
            if sensor.resolution
            else sensor.spread
        )
        for view in range(VIEWS):
            tails.end_block(
                feature.directions[view],
                max(floor, tune.d * np.sqrt(feature.directions[CHANGE].variance))
                if view == DRIFT
                else floor,
                np.inf if feature.unjudged_rows else ceiling / shared.rule.single_weight,
                feature.incident > 0 and tune.i > 0,
                healthy and view < NEIGHBOURS,
                age,
                memory,
                tune,
                False,
            )
        sides = feature.directions[VALUE].sides
        sensor.extent = max(sides[0].edge, sides[1].edge)
    for view in range(VIEWS):
        held = shared.incidents.count > 0 and tune.i > 0
        tails.end_block(
            shared.joint[view], tune.jfl, ceiling * tune.jclip, held, False, age, memory, tune, True
        )
