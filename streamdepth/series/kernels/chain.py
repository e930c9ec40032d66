"""The way of each row through the stages."""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import Array, kernel
from streamdepth.series.kernels import budget
from streamdepth.series.kernels.blame import explain
from streamdepth.series.kernels.clock import DAY, tick
from streamdepth.series.kernels.cycles import follow_clock
from streamdepth.series.kernels.incidents import NEW_NORMAL, track
from streamdepth.series.kernels.learning import learn
from streamdepth.series.kernels.levels import follow_levels
from streamdepth.series.kernels.sensors import read
from streamdepth.series.kernels.views import CHANGE, DRIFT, assess

WATCH, HEALTHY, PEEK = range(3)  # PEEK scores, and spoils its copy of the state
SHORTEST_WARM_UP, LONGEST_WARM_UP = 100, 288  # rows; between them, a day
_DAYS_REMEMBERED = 10


@kernel(_nrt=False)
def advance(
    state: Array,
    features: Array,
    rows: Array,
    local_times: Array,
    utc_offsets: Array,
    decisions: Array,
    explained: Array,
    first: int,
    mode: int,
    explain_all: bool,
) -> tuple[int, int, int, bool]:
    """Take rows from `first` on, until one needs Python's attention.

    Either array of times may be empty. Returns the rows taken, the anomalies among them, the
    values that they lack, and whether the last one needs attention.
    """
    shared = state[0]
    clock, anomalies, blanks = shared.clock, 0, 0
    shared.attention = False
    for row in range(first, len(rows)):
        local = local_times[row] if len(local_times) else np.nan
        tick(clock, local, utc_offsets[row] if len(utc_offsets) else np.nan)
        follow_clock(shared.phase, clock)
        present = 0
        for j in range(len(features)):
            shared.attention |= read(
                features[j].sensor, rows[row, j], clock, shared.rule, mode != HEALTHY
            )
            present += rows[row, j] == rows[row, j]
        blanks += len(features) - present
        decisions[row].outlyingness, decisions[row].episode = np.nan, 0
        if present:
            anomalies += _judge(shared, features, decisions[row], explained[row], mode, explain_all)
        shared.rows += 1
        if shared.attention:
            return row + 1 - first, anomalies, blanks, True
    return len(rows) - first, anomalies, blanks, False


@kernel(_nrt=False)
def _judge(
    shared: Any, features: Array, decision: Any, explained: Array, mode: int, explain_all: bool
) -> bool:
    rule, clock, incidents = shared.rule, shared.clock, shared.incidents
    rows_a_day = DAY / clock.pace if clock.timed else 0.0
    allowed = max(rule.budget_rows, rule.budget_seconds / clock.pace)
    if not allowed:
        allowed = max(budget.DEFAULT_ROWS, rows_a_day)
    budget.note_spending(shared.budget, len(features), incidents.episodes, allowed)
    if not shared.budget.threshold:
        budget.set_threshold(shared.budget, allowed)
    outlyingness, episode = assess(shared, features), 0
    threshold = shared.budget.threshold
    if shared.warm:
        place = track(shared, features, outlyingness) if mode == WATCH else -1
        episode = incidents.open[place].episode if place >= 0 else 0
        decision.outlyingness, decision.threshold = outlyingness, threshold
        decision.p_value, decision.episode = budget.p_value(shared.budget, outlyingness), episode
        decision.adapted = place >= 0 and incidents.open[place].closed == NEW_NORMAL
        if episode or explain_all:
            explain(shared, features, episode, explained)
    for j in range(len(features)):
        feature = features[j]
        if feature.learnable:
            follow_levels(feature, feature.directions[CHANGE], feature.directions[DRIFT])
    if mode == HEALTHY or (mode == WATCH and rule.learning):
        if shared.warm:
            budget.count(shared.budget, outlyingness, incidents.count > 0, allowed)
        memory = _DAYS_REMEMBERED * max(budget.DEFAULT_ROWS, rows_a_day)
        learn(shared, features, memory, mode == HEALTHY)
        for j in range(len(features)):
            feature = features[j]
            feature.unjudged_rows -= feature.unjudged_rows > 0 and feature.learnable
            # A level takes this long to fall as far behind a ramp as it will stay.
            if feature.levels.lag and shared.learned < LONGEST_WARM_UP:
                feature.unjudged_rows = max(feature.unjudged_rows, 1)
        shared.warm_up = min(max(rows_a_day, SHORTEST_WARM_UP), LONGEST_WARM_UP)
        enough = SHORTEST_WARM_UP if mode == HEALTHY else shared.warm_up
        if not shared.warm and shared.learned >= enough:
            shared.warm, shared.budget.threshold = True, 0.0
    return episode > 0
