"""Which sensors begin an excursion, which excursions page, and which of those share an incident."""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import Array, kernel
from streamdepth.series.kernels import aftermath, averages, blame, excursions, excuses, precedents
from streamdepth.series.kernels.excursions import RECOVERED
from streamdepth.series.kernels.excuses import FAULT, NORMAL
from streamdepth.series.kernels.views import JITTER, ROUGHNESS, SHORT
from streamdepth.series.tuning import (
    GROWTH_ROWS,
    HOLD_SHARE,
    MOST_CHARGED,
    QUIET_ROWS,
    SECOND_FAULT,
    SPANS,
)

MEMBER = np.dtype(
    [
        ("episode", "i8"),  # the open incident that the sensor has had a part in, or 0
        ("paging", "?"),  # whether its present excursion is such a part
        ("outcome", "i1"),  # how its last part ended
        ("gradual", "?"),
        ("restless", "?"),  # whether its variation is at fault, more than its level
        ("opened_row", "i8"),  # of the incident, and the clock's `elapsed` then
        ("opened_at", "f8"),
        ("peak", "f8"),  # its highest score, in thresholds
        ("worst_miss", "f8"),  # and these four of the row with that miss
        ("worst_reading", "f8"),
        ("worst_expected", "f8"),
        ("worst_value", "f8"),
        ("worst_gain", "f8"),
        ("last_row", "i8"),  # that was abnormal, and its local time
        ("last_time", "f8"),
    ],
    align=True,
)
INCIDENTS = np.dtype(
    [
        ("episodes", "i8"),  # the highest number used
        ("newest", "i8"),  # the latest deviation, its age in rows, and `elapsed` at its opening
        ("newest_rows", "i8"),
        ("newest_since", "f8"),
        # Of the present row:
        ("episode", "i8"),
        ("paging", "i8"),  # sensors in excursions that page
        ("chargeable", "f8"),  # the score that counts against the budget
    ]
)


@kernel(_nrt=False)
def track(
    shared: Any, archive: Any, features: Array, memories: Array, directions: Array, score: float
) -> float:
    """Begin, follow and end excursions, given the other sensors' score. Returns the row's."""
    incidents, threshold, active = shared.incidents, shared.threshold.present, 0
    leader = blame.assess(features, directions, threshold, score > threshold)
    for j in range(len(features)):
        feature = features[j]
        aftermath.follow(feature)
        plainly = min(feature.blame.score, feature.blame.alone_score) > HOLD_SHARE * threshold
        began = not feature.excursion.active and (j == leader or plainly)
        if began:
            excursions.begin(feature, shared.rows, shared.clock, threshold)
        if feature.excursion.active:
            excursions.measure(feature, threshold, began, _may_settle(shared.rule, feature))
            active += 1
        else:
            excursions.stay_calm(feature, shared.rows, shared.clock.local)
            excuses.stay_calm(feature, shared.clock.pace)
            if leader >= 0:  # The leader has misled its search for similar rows.
                averages.disregard_search(feature.running)
    incidents.episode, incidents.paging, incidents.chargeable = 0, 0, score
    incidents.newest_rows += 1
    precedents.count_row(shared.spell, active > 0, shared.clock.local)
    return max(score, _follow(shared, archive, features, memories)) if active else score


@kernel(_nrt=False)
def _follow(shared: Any, archive: Any, features: Array, memories: Array) -> float:
    """Returns the highest score among the sensors in excursions."""
    incidents, threshold, worst = shared.incidents, shared.threshold.present, 0.0
    precedents.compare(archive.precedents, features, memories)
    status, newest_open, begun, paged = precedents.FREE, False, False, False
    newest_ongoing = False
    for j in range(len(features)):
        if features[j].member.paging and features[j].member.episode == incidents.newest:
            newest_open = True
            newest_ongoing |= features[j].excursion.quiet_rows < SPANS[SHORT] - 1
    for j in range(len(features)):
        feature = features[j]
        excursion, member = feature.excursion, feature.member
        if not excursion.active:
            continue
        if excursion.abnormal and feature.annotated in (NORMAL, FAULT):
            feature.excuses.verdict = feature.annotated
        if _pages_anew(shared, feature, memories[j]):
            strong = feature.blame.score > SECOND_FAULT * threshold
            _enlist(shared, feature, newest_ongoing if strong else newest_open, strong)
            newest_open = newest_ongoing = True
        verdict = feature.excuses.verdict
        vouched = verdict == NORMAL or (shared.healthy and verdict != FAULT)
        if excursion.abnormal and (member.paging or vouched):
            status = max(status, precedents.HARMLESS if vouched else precedents.UNJUDGED)
            incidents.episode = max(incidents.episode, member.episode * member.paging)
        incidents.paging += member.paging
        begun, paged = begun or excursion.began, paged or (excursion.began and member.paging)
        worst = max(worst, feature.blame.score)
        repaired = not member.paging and excuses.is_repaired(feature)
        excursions.advance(
            feature, shared.rule, shared.clock, repaired, _may_settle(shared.rule, feature)
        )
        if excursion.ending:
            excuses.remember_ending(feature, shared.rule.memory_rows, shared.clock.pace)
    incidents.chargeable *= paged or not begun
    # A peak that pages counts for more than the height at which it crossed, but a fault for little.
    if newest_open and incidents.newest_rows < QUIET_ROWS:
        incidents.chargeable = max(incidents.chargeable, min(worst, MOST_CHARGED * threshold))
    if status and shared.learning:
        precedents.record(archive.precedents, shared, features, memories, status)
    return worst


@kernel(_nrt=False, forceinline=True)
def _may_settle(rule: Any, feature: Any) -> bool:
    return rule.learning != 0 and rule.settle_rows < np.inf and feature.excuses.verdict != FAULT


@kernel(_nrt=False)
def _pages_anew(shared: Any, feature: Any, memory: Any) -> bool:
    excursion, threshold = feature.excursion, shared.threshold.present
    if feature.member.paging:
        return excursion.jumped
    excused = excuses.has_excuse(shared, feature, memory, threshold)
    outlying = excursion.abnormal and (excursion.began or feature.blame.score > threshold)
    return outlying and not (excused or shared.healthy or not shared.rule.pages)


@kernel(_nrt=False)
def _enlist(shared: Any, feature: Any, newest_open: bool, strong: bool) -> None:
    """Join the newest incident while that is growing, or if this is too weak to stand alone."""
    incidents, member, excursion = shared.incidents, feature.member, feature.excursion
    returned = strong and shared.rows - member.last_row > 2 * GROWTH_ROWS
    if excursion.jumped or returned or not member.episode:
        growing = incidents.newest_rows <= GROWTH_ROWS and member.episode != incidents.newest
        if not (newest_open and (growing or not (strong or excursion.jumped))):
            incidents.newest = incidents.episodes = incidents.episodes + 1
            incidents.newest_rows, incidents.newest_since = 0, shared.clock.elapsed
            shared.attention = True
        member.episode, member.peak, member.worst_miss = incidents.newest, 0.0, -1.0
        member.restless = feature.blame.worst_view in (JITTER, ROUGHNESS)
        member.restless &= not excursion.displaced
        member.opened_row = shared.rows - incidents.newest_rows
        member.opened_at = incidents.newest_since
    member.paging, member.outcome = True, RECOVERED
    excursions.join(excursion, shared, member.opened_row, member.opened_at)
    feature.excuses.routine = feature.excuses.repairing = False


@kernel(_nrt=False, forceinline=True)
def _is_worse(member: Any, value: float, miss: float) -> bool:
    """Of misses on one side that are alike in size, the one with the more extreme value is."""
    same_side = miss * (member.worst_reading - member.worst_expected) > 0
    if same_side and member.worst_miss < 2 * abs(miss) < 4 * member.worst_miss:
        return (value - member.worst_value) * miss >= 0
    return abs(miss) > member.worst_miss


@kernel(_nrt=False)
def keep_account(shared: Any, feature: Any, reading: float, expected: float) -> None:
    """Note the worst and the last abnormal row of a sensor that pages, and how its part ends."""
    member, excursion = feature.member, feature.excursion
    if excursion.abnormal:
        miss = feature.sensor.value - excursion.expected
        if _is_worse(member, feature.sensor.value, miss):
            member.worst_miss, member.worst_value = abs(miss), feature.sensor.value
            member.worst_reading, member.worst_expected = reading, expected
            member.worst_gain = feature.sensor.gain
        member.peak = max(member.peak, feature.blame.score / shared.threshold.present)
        member.last_row, member.last_time = shared.rows, shared.clock.local
    member.gradual = excursion.gradual
    if excursion.ending:
        member.paging, member.outcome, shared.attention = False, excursion.ending, True
