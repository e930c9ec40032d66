"""The monitor's step for each scored row: decide, track the alarm, and learn what is safe.

Rows wait in quarantine before they reach the window and the calibration. So by the time a fault
proves to be lasting, none of it has been learned, and nothing is learned until it ends.
"""

from typing import Any

import numpy as np

from streamdepth.kernels.jit import Array, kernel
from streamdepth.kernels.stream.calibration import count_score, p_value, rebuild, rebuild_due
from streamdepth.kernels.stream.window import FIXED, admit

QUARANTINE = 32  # rows; an alarm also ends by the outlying rows among this many
ONSET = 16  # an alarm becomes lasting by the outlying rows among this many

RULE = np.dtype(
    [
        ("rate", "f8"),
        ("horizon", "f8"),  # scores that the calibration remembers
        ("threshold", "f8"),  # a fixed one, or NaN
        ("protect", "i8"),
        ("robust", "i8"),  # whether the notion withstands scattered anomalies in its window
        ("begin_count", "i8"),
        ("end_count", "i8"),
        ("adapt_after", "i8"),  # 0: never
        ("confirm_count", "i8"),
        ("confirm_rows", "i8"),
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
    ]
)
DECISION = np.dtype(
    [
        ("outlyingness", "f8"),
        ("threshold", "f8"),
        ("p_value", "f8"),
        ("episode", "i8"),  # 0 unless the row is an anomaly
        ("adapted", "?"),
    ],
    align=True,
)


@kernel(_nrt=False, forceinline=True)
def _track(rule: Any, alarm: Any, flags: Array, outlying: bool) -> int:
    """Note one row's flag, and return its episode or 0. `flags` is a ring, a power of two long."""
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


@kernel(_nrt=False)
def decide(
    rows: Array,
    scores: Array,
    out: Array,
    rules: Array,
    alarms: Array,
    calibrations: Array,
    flags: Array,
    recent: Array,
    window: Array,
    policy: tuple[int, int, float],
    learned: int,
    due: int,
    discrete: bool,
) -> tuple[int, int, int, bool]:
    """Decide on rows until the reference is due for a refresh, or a new normal is accepted.

    Returns the rows decided, the reference's new count, the anomalies, and whether to adapt.
    """
    rule, alarm, calibration = rules[0], alarms[0], calibrations[0]
    training = policy[0] == FIXED and learned < len(window)  # its first rows are normal by decree
    protect = rule.protect and not training
    anomalies = 0
    slot = alarm.judged % len(recent)
    for row in range(len(rows)):
        score, decision = scores[row], out[row]
        threshold = calibration.threshold if np.isnan(rule.threshold) else rule.threshold
        decision.outlyingness, decision.threshold = score, threshold
        decision.p_value = p_value(calibration, score)
        decision.episode = _track(rule, alarm, flags, score > threshold)
        anomalies += decision.episode > 0

        if not protect:
            admit(window, policy, learned, rows, row)
            learned += 1
        if protect and alarm.lasting:
            alarm.held = 0
        elif alarm.held < QUARANTINE:
            alarm.held += 1
        else:
            released, equal = alarm.scores[alarm.judged & (QUARANTINE - 1)], 0
            for other in range(QUARANTINE):
                equal += alarm.scores[other] == released
            count_score(calibration, released, equal > 1)
            if rebuild_due(calibration):
                rebuild(calibration, rule.rate, rule.horizon, rule.robust != 0, discrete)
            # Dropping every row past a fixed threshold would shrink the window without end.
            if protect and (rule.robust or released <= max(threshold, calibration.threshold)):
                oldest = (
                    slot - QUARANTINE if slot >= QUARANTINE else slot - QUARANTINE + len(recent)
                )
                admit(window, policy, learned, recent, oldest)
                learned += 1
        alarm.scores[alarm.judged & (QUARANTINE - 1)] = score
        for column in range(rows.shape[1]):
            recent[slot, column] = rows[row, column]
        alarm.judged += 1
        slot = slot + 1 if slot + 1 < len(recent) else 0

        patience = _patience(rule, learned, len(window), len(recent))
        if rule.adapt_after and alarm.lasting >= patience and not training:
            decision.adapted = True
            return row + 1, learned, anomalies, True
        if learned >= due:
            return row + 1, learned, anomalies, False
    return len(rows), learned, anomalies, False


@kernel(_nrt=False, forceinline=True)
def _patience(rule: Any, learned: int, window_size: int, recent_rows: int) -> int:
    # A window that has hardly begun has seen too little to outvote a longer stretch of rows.
    if 4 * learned < window_size:
        return min(rule.adapt_after, max(learned, recent_rows))
    return rule.adapt_after
