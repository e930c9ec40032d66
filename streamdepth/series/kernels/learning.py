"""What a judged row does to the averages, the window, the cycles and the reference."""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import Array, kernel
from streamdepth.series.kernels import (
    averages,
    context,
    cycles,
    depth,
    excursions,
    refresh,
    standstill,
    summer_time,
    window,
)
from streamdepth.series.kernels.blame import noise
from streamdepth.series.kernels.excursions import RECOVERED, SETTLED
from streamdepth.series.kernels.excuses import FAULT, MAINTENANCE
from streamdepth.series.kernels.sensors import OFF_SCALE
from streamdepth.series.kernels.state import HISTORY_BINS
from streamdepth.series.kernels.turns import DAY_SLOTS
from streamdepth.series.kernels.views import LEVEL, LONGEST, MEDIUM, SHORT, VALUE
from streamdepth.series.kernels.window import BARRED, BROKEN, CLEAN, CONVINCING, ONSET
from streamdepth.series.tuning import DAY, SPANS, STRETCH_ROWS

_WEIGH_EVERY = 4  # rows between two looks at whether the process has moved by an hour


@kernel(_nrt=False)
def follow_row(shared: Any, archive: Any, features: Array, memories: Array, hour: int) -> None:
    clock = shared.clock
    weighing = clock.timed and shared.learning and shared.learned % _WEIGH_EVERY == 0
    history_bin = shared.binned // shared.bin_rows
    for j in range(len(features)):
        feature, memory = features[j], memories[j]
        value, running, forecast = feature.sensor.value, feature.running, feature.forecast
        if shared.learning:
            window.write(memory.window, shared.cursor, value, running, _mark(feature))
            believed = averages.bounded(running, forecast, feature.sensor, value)
            usual = running.averages[SHORT] + running.cycle
            memory.history[history_bin] += believed if value == value else usual
        averages.end_row(running)
        if value == value:
            depth.count_down(feature.depth)
            if weighing and summer_time.follow_calendar(feature.cycles):
                swing = value - running.averages[LONGEST] - forecast.swing_centre
                unit = forecast.spread + forecast.floor + 3 * forecast.noise
                summer_time.weigh_shifts(
                    shared.phase, feature.cycles, memory.cycles, swing, unit, clock
                )
            if feature.excursion.active or feature.excursion.ending:
                standstill.follow(feature)
            if feature.excursion.displaced:
                averages.coast(running, forecast)
            elif feature.excursion.misplaced:
                miss = feature.depth.deviations[depth.GIVEN, VALUE]
                averages.stand_in(running, forecast, value - miss, hour)
            else:
                averages.follow(running, forecast, feature.sensor, hour)
            in_step = feature.excursion.misplaced or not feature.excursion.abnormal
            if shared.depth.upheaval and in_step:
                context.catch_up(running, forecast, shared.depth.upheaval)
            if shared.learning and feature.annotated != FAULT:
                _learn_cycles(shared, feature, memory)
        if feature.excursion.ending:
            _end_excursion(shared, archive, feature, memory)
    summer_time.notice_clock(shared.phase, clock)
    if weighing:
        summer_time.follow_hour_shift(shared.phase, _WEIGH_EVERY * clock.pace)


@kernel(_nrt=False, forceinline=True)
def _mark(feature: Any) -> int:
    """What is out of range or out of place is kept from the reference, but no change of mode."""
    excursion, blame = feature.excursion, feature.blame
    if feature.annotated in (FAULT, MAINTENANCE):
        return BARRED
    if not excursion.abnormal:
        return BROKEN if feature.running.broken else CLEAN
    if feature.excuses.verdict == FAULT:
        return BARRED
    only_moved = excursion.began or (blame.worst_view < LEVEL and not blame.relative)
    if feature.excuses.repairing and excursion.familiar:
        return BROKEN
    if feature.excuses.routine or (excursion.familiar and only_moved):
        return CLEAN
    return ONSET if excursion.began else BARRED


@kernel(_nrt=False, forceinline=True)
def _learn_cycles(shared: Any, feature: Any, memory: Any) -> None:
    clock, offset, excursion = shared.clock, shared.phase.offset, feature.excursion
    abnormal_for = clock.elapsed - excursion.since + clock.pace if excursion.active else 0.0
    standing = feature.standstill.standing
    time = clock.local + offset
    if standing or cycles.is_day_off(
        feature.cycles, memory.cycles, time, clock.step, noise(feature)
    ):
        abnormal_for = max(abnormal_for, DAY)  # Only the week can learn from it.
    changed, lost, adopted = cycles.learn(
        feature.cycles, memory.cycles, feature.sensor.value, clock, offset, abnormal_for
    )
    if changed and not standing:
        now = cycles.swing(feature.cycles, memory.cycles, clock.local, offset, clock.step)
        by = now - feature.running.cycle
        excursions.change_cycle(excursion, by)
        if adopted:
            level = cycles.level(feature.cycles)
            averages.adopt_cycle(feature.running, by, level, adopted / clock.pace)
        else:
            averages.change_cycle(feature.running, by, max(DAY / DAY_SLOTS / clock.pace, 1.0))
    if lost:
        depth.wait(feature.depth, 0, 3 * feature.cycles[0].period / clock.pace)
    if adopted:
        window.outdate(memory.window, shared.cursor, clock.elapsed + adopted)


@kernel(_nrt=False)
def _end_excursion(shared: Any, archive: Any, feature: Any, memory: Any) -> None:
    excursion, cursor, index = feature.excursion, shared.cursor, archive.window
    if excursion.ending != RECOVERED and abs(excursion.shift) < OFF_SCALE / 2:
        believed = not (excursion.displaced or excursion.misplaced)
        followed = believed and excursion.rows >= SPANS[MEDIUM]
        level = np.nan if followed else excursion.held + excursion.shift
        averages.accept(feature.running, feature.forecast, level)
        if feature.excuses.repairing:
            averages.forget_jump(feature.running, feature.forecast.noise)
    if excursion.ending == SETTLED or (excursion.ending != RECOVERED and excursion.outlying):
        depth.wait(feature.depth, CONVINCING * STRETCH_ROWS + refresh.JOBS + 2, 0)
        window.accept(memory.window, index, cursor, excursion.rows, shared.rule.memory_rows)
        window.publish(memory.window, index, cursor, False)
    if shared.learning and (excursion.ending == SETTLED or feature.member.episode):
        refresh.start(shared.schedule, cursor.serial)
    excursions.finish(excursion)


@kernel(_nrt=False)
def learn_row(shared: Any, archive: Any, features: Array, memories: Array, hour: int) -> None:
    cursor, index = shared.cursor, archive.window
    shared.learned += 1
    shared.binned += 1
    shared.attention |= shared.binned == HISTORY_BINS * shared.bin_rows
    if shared.depth.upheaval and context.news(features):
        cursor.favoured = max(cursor.favoured, context.STRETCHES_TO_LEARN)
        for j in range(len(features)):  # Their levels are normal, but moves like these are not.
            marks = memories[j].window.marks
            marks[cursor.slot] = max(marks[cursor.slot], BROKEN)
    if window.end_row(index, cursor, shared.clock.local, hour):
        due = (
            refresh.is_due(shared.schedule, cursor.serial + 1) or cursor.favoured % CONVINCING == 1
        )
        window.end_stretch(index, cursor, memories, shared.rule.memory_rows, shared.rule.seed)
        for j in range(len(features)):
            window.publish(memories[j].window, index, cursor, features[j].excursion.active)
        if due:
            refresh.start(shared.schedule, cursor.serial)
