"""The monitor's step for each scored row: decide, track the alarm, and learn what is safe.

Rows wait in quarantine before they reach the window and the calibration. So by the time a fault
proves to be lasting, none of it has been learned, and nothing is learned until it ends.
"""

from typing import Any, NamedTuple

import numpy as np

from streamdepth.detector.kernels.calibration import count_score, p_value, rebuild, rebuild_due
from streamdepth.detector.kernels.window import FIXED, Window, admit, unpack
from streamdepth.jit.binding import Pinned, unpin
from streamdepth.jit.compiler import Array, kernel

QUARANTINE = 32  # rows; an alarm also ends by the outlying rows among this many
ONSET = 16  # an alarm becomes lasting by the outlying rows among this many
_FEWEST_JUDGED, _FEWEST_ALERTS = 1000, 50  # before the share of alerts can be called excessive

RULE = np.dtype(
    [
        ("rate", "f8"),
        ("horizon", "f8"),  # scores that the calibration remembers
        ("threshold", "f8"),  # a fixed one, or NaN
        ("protect", "i8"),
        ("robust", "i8"),  # whether the notion withstands scattered anomalies in its window
        ("begin_count", "i8"),  # outlying rows among ONSET that make an alarm lasting
        ("end_count", "i8"),  # it ends with no more than these among QUARANTINE
        ("adapt_after", "i8"),  # 0: never
        ("confirm_count", "i8"),
        ("confirm_rows", "i8"),
        ("excessive_rate", "f8"),
    ]
)
ALARM = np.dtype(
    [
        ("judged", "i8"),
        ("held", "i8"),  # rows in quarantine
        ("in_onset", "i8"),  # outlying rows among the last ONSET
        ("in_quarantine", "i8"),
        ("in_confirm", "i8"),
        ("lasting", "i8"),  # rows of lasting alarm so far, or 0
        ("episode", "i8"),
        ("episode_open", "i8"),
        ("scores", "f8", QUARANTINE),
        ("all_judged", "i8"),  # unlike `judged`, not since the last new normal
        ("all_alerts", "i8"),
        ("excessive", "i8"),  # whether the share of alerts was ever excessive
    ]
)


class Alarm(NamedTuple):
    rule: Array  # one record each, of RULE, ALARM and CALIBRATION
    state: Array
    calibration: Array
    flags: Array  # whether each row was outlying: a ring, a power of two long
    recent: Array  # a ring of rows, the latest of which are the quarantine


class Deciding(NamedTuple):
    """What `decide` and `decide_packed` take pinned."""

    alarm: Alarm
    window: Window
    row: Array  # scratch for one row, and for one record of DECISION
    decision: Array


@kernel(_nrt=False, forceinline=True)
def _track(rule: Any, alarm: Any, flags: Array, outlying: bool) -> int:
    """Note one row's flag, and return its episode or 0."""
    now, mask = alarm.judged, len(flags) - 1
    alarm.in_onset += np.int64(outlying) - flags[(now - ONSET) & mask]
    alarm.in_quarantine += np.int64(outlying) - flags[(now - QUARANTINE) & mask]
    alarm.in_confirm += np.int64(outlying) - flags[(now - rule.confirm_rows) & mask]
    flags[now & mask] = outlying
    if not alarm.lasting:
        alarm.lasting = alarm.in_onset if alarm.in_onset >= rule.begin_count else 0
    else:
        alarm.lasting = alarm.lasting + 1 if alarm.in_quarantine > rule.end_count else 0
    if alarm.in_confirm < rule.confirm_count:
        alarm.episode_open &= alarm.lasting > 0
        return 0
    alarm.episode += not alarm.episode_open
    alarm.episode_open = True
    return alarm.episode


@kernel(_nrt=False, forceinline=True)
def _judge(alarm: Alarm, score: float, decision: Any) -> None:
    rule, state, calibration = alarm.rule[0], alarm.state[0], alarm.calibration[0]
    decision.outlyingness = score
    decision.threshold = calibration.threshold if np.isnan(rule.threshold) else rule.threshold
    decision.p_value = p_value(calibration, score)
    decision.episode = _track(rule, state, alarm.flags, score > decision.threshold)
    state.all_judged += 1
    if decision.episode:
        state.all_alerts += 1
        if state.all_judged >= _FEWEST_JUDGED and state.all_alerts >= _FEWEST_ALERTS:
            state.excessive |= state.all_alerts > rule.excessive_rate * state.all_judged


@kernel(_nrt=False, forceinline=True)
def _release(alarm: Alarm, threshold: float, discrete: bool) -> bool:
    """Count the score of the quarantine's oldest row, and say whether the row is safe to learn."""
    rule, state, calibration = alarm.rule[0], alarm.state[0], alarm.calibration[0]
    score, equal = state.scores[state.judged & (QUARANTINE - 1)], 0
    for other in range(QUARANTINE):
        equal += state.scores[other] == score
    count_score(calibration, score, equal > 1)
    if rebuild_due(calibration):
        rebuild(calibration, rule.rate, rule.horizon, rule.robust != 0, discrete)
    # Dropping every row past a fixed threshold would narrow the reference more and more.
    return rule.robust != 0 or score <= max(threshold, calibration.threshold)


@kernel(_nrt=False, forceinline=True)
def _is_new_normal(alarm: Alarm, learned: int, window_size: int) -> bool:
    patience = alarm.rule[0].adapt_after
    # While the window is under a quarter full, an alarm that outlasts it is the new normal.
    if 4 * learned < window_size:
        patience = min(patience, max(learned, len(alarm.recent)))
    return 0 < patience <= alarm.state[0].lasting


@kernel(_nrt=False)
def _step(
    alarm: Alarm, window: Window, learned: int, discrete: bool, row: Array, score: float, out: Any
) -> int:
    """Decide on one row, and return the count of rows learned."""
    state, recent = alarm.state[0], alarm.recent
    _judge(alarm, score, out)
    training = window.kind == FIXED and learned < len(window.rows)  # rows known to be normal
    protect = alarm.rule[0].protect != 0 and not training
    slot = state.judged % len(recent)
    safe = not protect
    if protect and state.lasting:
        state.held = 0
    elif state.held < QUARANTINE:
        state.held += 1
    else:
        safe |= _release(alarm, out.threshold, discrete)
    if safe and protect:
        admit(window, learned, recent[slot - QUARANTINE])
    elif safe:
        admit(window, learned, row)
    state.scores[state.judged & (QUARANTINE - 1)] = score
    for column in range(len(row)):
        recent[slot, column] = row[column]
    state.judged += 1
    out.adapted = not training and _is_new_normal(alarm, learned + safe, len(window.rows))
    return learned + safe


@kernel(_nrt=False)
def decide(
    pinned: Pinned, learned: int, due: int, rows: Array, scores: Array, discrete: bool, out: Array
) -> tuple[int, int, int, bool]:
    """Decide on rows until the reference is due for a refresh, or a new normal is accepted.

    Returns the rows decided, the reference's new count, the anomalies, and whether to adapt.
    """
    alarm, window, _, _ = unpin(pinned)
    anomalies = 0
    for row in range(len(rows)):
        learned = _step(alarm, window, learned, discrete, rows[row], scores[row], out[row])
        anomalies += out[row].episode > 0
        if out[row].adapted or learned >= due:
            return row + 1, learned, anomalies, out[row].adapted
    return len(rows), learned, anomalies, False


@kernel(_nrt=False, nogil=False)
def decide_packed(
    pinned: Pinned, learned: int, discrete: bool, packed: bytes, score: float
) -> tuple[int, float, int, bool]:
    """`decide` for one row of packed doubles: the new count, p-value, episode, whether to adapt."""
    alarm, window, row, out = unpin(pinned)
    unpack(packed, row)
    learned = _step(alarm, window, learned, discrete, row, score, out[0])
    return learned, out[0].p_value, out[0].episode, out[0].adapted
