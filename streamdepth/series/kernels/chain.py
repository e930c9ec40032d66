"""The way of each row through the stages."""

import math
from typing import Any

import numpy as np

from streamdepth.jit.binding import Pinned, unpin
from streamdepth.jit.compiler import Array, kernel
from streamdepth.series.kernels import (
    averages,
    blame,
    climb,
    cycles,
    depth,
    excursions,
    explaining,
    incidents,
    learning,
    refresh,
    sensors,
    similar,
    standstill,
    threshold,
)
from streamdepth.series.kernels.averages import GAP
from streamdepth.series.kernels.clock import EARLIEST, LATEST, tick
from streamdepth.series.kernels.excuses import MAINTENANCE, NORMAL
from streamdepth.series.kernels.views import HOURS, MEDIUM, is_beyond_window, strangeness
from streamdepth.series.tuning import (
    BUDGET_ROWS,
    BUDGET_SECONDS,
    DAY,
    GROSS_WIDTHS,
    MEMORY_ROWS,
    MEMORY_SECONDS,
    SPANS,
    SPENT_SHARE,
    STRETCH_ROWS,
    WARM_UP_ROWS,
)

# SCORE_ONLY changes SHARED and FEATURE, so pass copies of those.
WATCH, HEALTHY, SCORE_ONLY = range(3)


@kernel(_nrt=False)
def advance(
    model: Pinned,
    rows: Array,
    local_times: Array,
    utc_offsets: Array,
    decisions: Array,
    explained: Array,
    first: int,
    mode: int,
) -> tuple[int, bool, bool]:
    """Take rows from `first` on, until one needs Python, or an annotation begins or ends.

    Either array of times may be empty. Returns the rows taken, whether any of them is more than
    plainly normal, and whether the last one needs Python's attention.
    """
    state, features, archives, memories, directions = unpin(model)
    shared, archive, notable = state[0], archives[0], False
    shared.healthy = mode == HEALTHY
    shared.learning = mode == HEALTHY or (mode == WATCH and shared.rule.learning != 0)
    for row in range(first, len(rows)):
        local = local_times[row] if len(local_times) else np.nan
        utc_offset = utc_offsets[row] if len(utc_offsets) else np.nan
        if not _calendar_holds(shared, local, utc_offset):
            return row - first, notable, False
        decision = decisions[row]
        decision.outlyingness, decision.episode, decision.adapted = np.nan, 0, False
        tick(shared.clock, local, utc_offset)
        if not shared.threshold.height:
            _apply_budget(shared, archive, len(features))
        present = _read(shared, features, rows[row])
        hour = int((shared.clock.local + shared.phase.offset) / 3600 % HOURS) * shared.clock.timed
        if present:
            _look(shared, features, memories, hour)
            score = depth.measure(shared.depth, features, directions)
            _decide(shared, archive, features, memories, directions, score, decision)
        notable |= explaining.explain_row(
            shared, features, rows[row], explained[row], present > 0, decision
        )
        if mode == SCORE_ONLY:
            break
        explaining.keep_recent(
            shared, archive, memories, rows[row], explained[row], decision.episode
        )
        if present:
            learning.follow_row(shared, archive, features, memories, hour)
            if shared.learning:
                learning.learn_row(shared, archive, features, memories, hour)
                enough = WARM_UP_ROWS[0] if shared.healthy else shared.warm_up
                shared.warm |= shared.learned >= enough
        shared.unbinned += (shared.clock.leap - 1) * (shared.clock.leap > GAP) + (not present)
        shared.rows += 1
        if shared.schedule.jobs_left:
            refresh.do_job(shared, archive.window, features, memories, directions)
        if shared.attention:
            shared.attention = False
            return row + 1 - first, True, True
    return len(rows) - first, notable, False


@kernel(_nrt=False)
def _calendar_holds(shared: Any, local: float, utc_offset: float) -> bool:
    start, end, offset = shared.calendar[0], shared.calendar[1], shared.calendar[2]
    if start == -np.inf and end == np.inf:
        return True
    same_offset = offset == utc_offset or (offset != offset and utc_offset != utc_offset)
    if not EARLIEST < local < LATEST:
        local = shared.clock.local if shared.clock.timed else shared.rows
    return same_offset and start <= local < end


@kernel(_nrt=False)
def _apply_budget(shared: Any, archive: Any, count: int) -> None:
    """Turn the durations into rows at the present pace, and set the threshold."""
    rule, clock = shared.rule, shared.clock
    rows_a_second = 1 / clock.pace if clock.timed else 0.0
    default = max(BUDGET_ROWS, BUDGET_SECONDS * rows_a_second)
    allowed = max(rule.budget_rows, rule.budget_seconds / clock.pace) or default
    rule.memory_rows = max(MEMORY_ROWS, MEMORY_SECONDS * rows_a_second)
    # Dead sensors have their share of the budget. While that is overspent, runs must be longer.
    rule.spent = max(rule.spent - (1 - SPENT_SHARE) * STRETCH_ROWS / allowed, 0.0)
    rule.patience = math.sqrt(max(allowed / default, 1.0)) * 2.0 ** max(rule.spent - 1, 0.0)
    shared.warm_up = min(max(DAY * rows_a_second, WARM_UP_ROWS[0]), WARM_UP_ROWS[1])
    if shared.warm:
        limits, strictness = shared.threshold, allowed / default
        pace = clock.pace if clock.timed else threshold.USUAL_PACE
        threshold.set_height(
            limits, archive.peaks, allowed, strictness, shared.learned, count, pace
        )


@kernel(_nrt=False)
def _read(shared: Any, features: Array, readings: Array) -> int:
    """Returns the number of readings."""
    present, died, watching = 0, False, shared.warm and not shared.healthy
    for j in range(len(features)):
        sensor = features[j].sensor
        if features[j].annotated == MAINTENANCE:
            sensors.rest(sensor)
        else:
            watched = watching and features[j].annotated != NORMAL
            changed = sensors.read(
                sensor, readings[j], shared.clock, shared.rule, shared.rows, watched
            )
            shared.attention |= changed
            died |= changed and sensor.fault in (sensors.STUCK, sensors.MISSING)
            present += readings[j] == readings[j]
            if climb.is_proven(sensor.climb) and shared.learning and _is_calm(features[j]):
                sensor.climb.possible, sensor.climb.found = False, True
                shared.attention = True
    shared.rule.spent += died * shared.learning
    return present


@kernel(_nrt=False, forceinline=True)
def _is_calm(feature: Any) -> bool:
    return not (feature.excursion.active or feature.member.episode or feature.sensor.fault)


@kernel(_nrt=False)
def _look(shared: Any, features: Array, memories: Array, hour: int) -> None:
    """Take each sensor's views."""
    clock = shared.clock
    similar.search(features, memories, shared.distances)
    for j in range(len(features)):
        feature, memory, running = features[j], memories[j], features[j].running
        cycle = cycles.swing(
            feature.cycles, memory.cycles, clock.local, shared.phase.offset, clock.step
        )
        cycle = running.cycle if standstill.holds(feature) else cycle
        own = feature.cycles[0]
        if clock.resumed and own.used and not own.follows_calendar:  # Its phase must be found anew.
            depth.wait(feature.depth, 0, 4 * own.period / clock.pace)
        if cycle and is_beyond_window(feature.forecast, cycle):
            depth.wait(feature.depth, 5 * SPANS[MEDIUM], 0)  # until that average is back
        if feature.excursion.active:
            step = excursions.step_back(feature, feature.sensor.value - cycle)
            if step:
                averages.undo(running, step, feature.excursion.rows_followed)
                feature.excursion.rows_followed = 0
        elif feature.sensor.value == feature.sensor.value and feature.sensor.intervals > GAP:
            level, noise = cycles.level(feature.cycles), blame.noise(feature)
            averages.bridge_gap(running, feature.forecast, feature.sensor, cycle, level, noise)
        unlike = running.unlike * running.likeness
        averages.look(running, feature.forecast, feature.sensor.value, cycle, unlike, hour)


@kernel(_nrt=False)
def _decide(
    shared: Any,
    archive: Any,
    features: Array,
    memories: Array,
    directions: Array,
    score: float,
    decision: Any,
) -> None:
    limits, gross, score = shared.threshold, 0, score if shared.warm else 0.0
    for j in range(len(features) if score > limits.gross else 0):
        feature = features[j]
        strange = strangeness(feature.forecast, feature.sensor.value - feature.running.cycle)
        gross += feature.depth.worst > limits.gross and strange > GROSS_WIDTHS
    threshold.choose(limits, gross)
    outlyingness = incidents.track(shared, archive, features, memories, directions, score)
    if not shared.warm:
        return
    decision.outlyingness, decision.threshold = outlyingness, limits.present
    decision.p_value = threshold.p_value(archive.peaks, outlyingness)
    decision.episode = shared.incidents.episode
    if shared.learning:
        chargeable, normal = shared.incidents.chargeable, not shared.incidents.paging
        threshold.count(limits, archive.peaks, chargeable, normal, shared.clock.local)
