"""A monitor's own state: its calibration, its alarm and the rows that it has just seen."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from streamdepth.detector.kernels.alarm import (
    ALARM,
    ONSET,
    QUARANTINE,
    RULE,
    Alarm,
    Deciding,
    decide,
    decide_packed,
)
from streamdepth.detector.kernels.calibration import CALIBRATION, count_all
from streamdepth.detector.reference import Reference
from streamdepth.detector.scorers.notions import NOTIONS
from streamdepth.jit.binding import bind
from streamdepth.jit.compiler import Array
from streamdepth.monitor.decision import DECISION
from streamdepth.monitor.features import Names
from streamdepth.monitor.stage import Stage, State
from streamdepth.options import DEFAULT_RATE, DetectorOptions, MonitorOptions

_EXCESSIVE = 10  # times the rate asked for
_ALARMS_REMEMBERED = 50  # the calibration reaches back this many false alarms
_LONGEST_STRETCH = 2048  # rows scored in one go, which must be scored again after adapting


class Alerting(Stage):
    """Decides on scored rows, and passes the safe ones on to a reference."""

    STORED = ("alarm", "calibration", "flags", "recent", "warned")

    def __init__(
        self, options: MonitorOptions, detector: DetectorOptions, reference: Reference
    ) -> None:
        self._reference = reference
        self.rule = _rule(options, detector)
        self.alarm = np.zeros(1, ALARM)
        self.calibration = np.zeros(1, CALIBRATION)
        remembered = max(QUARANTINE, options.confirm[1] if options.confirm else 1)
        self.flags = np.zeros(1 << remembered.bit_length(), np.int8)
        # The quarantine, and enough rows beyond it to begin a new normal without a new warm-up.
        self.recent = np.zeros((max(QUARANTINE, detector.warm_up), 0))
        self.names: Names = ()
        self.warned = self._calibrated = False

    @property
    def _arrays(self) -> Deciding:
        alarm = Alarm(self.rule, self.alarm, self.calibration, self.flags, self.recent)
        scratch = np.empty(self.recent.shape[1]), np.zeros(1, DECISION)
        return Deciding(alarm, self._reference.window, *scratch)

    @cached_property
    def _decide(self) -> Callable[..., tuple[int, int, int, bool]]:
        arrays = self._arrays
        return bind(decide, arrays, 0, 0, self.recent, arrays.row, False, arrays.decision)

    @cached_property
    def decide_packed(self) -> Callable[[int, bool, bytes, float], tuple[int, float, int, bool]]:
        return bind(decide_packed, self._arrays, 0, False, b"", 0.0)

    def _follow_features(self) -> None:
        """Take up the reference's features."""
        reference = self._reference
        if self.names is not reference.names:
            self.recent = reference.arranged(self.recent, self.names, reference.names)
            self.names = reference.names
            vars(self).pop("_decide", None)
            vars(self).pop("decide_packed", None)

    def calibrate(self, held_out: Array | None = None) -> None:
        """Begin from the reference's own rows and any others, once it is warm."""
        reference = self._reference
        if self._calibrated or reference.scorer is None:
            return
        if not self.calibration["counted"][0]:
            scores = reference.held_out_outlyingness()
            if held_out is not None and len(held_out):
                scores = np.concatenate([scores, reference.outlyingness(held_out)])
            self._count(scores)
        self._calibrated = True

    def _count(self, scores: Array) -> None:
        rate, horizon, robust = self.rule[["rate", "horizon", "robust"]].item(0)
        count_all(self.calibration, scores, rate, horizon, bool(robust), self._reference.discrete)

    @property
    def threshold(self) -> float:
        """The outlyingness above which a row is outlying."""
        fixed = float(self.rule["threshold"][0])
        return float(self.calibration["threshold"][0]) if math.isnan(fixed) else fixed

    def decide(self, rows: Array, out: Array) -> tuple[int, int, bool]:
        """Decide on the first rows, up to a refresh: how many, the anomalies, whether to adapt."""
        self._follow_features()
        reference = self._reference
        # The quarantine may put the refresh off. Rows scored beyond it are scored again.
        rows = rows[: min(max(reference.due - reference.learned, QUARANTINE), _LONGEST_STRETCH)]
        count, reference.learned, anomalies, adapt = self._decide(
            reference.learned,
            reference.due,
            np.ascontiguousarray(rows),
            reference.outlyingness(rows),
            reference.discrete,
            out,
        )
        return count, anomalies, adapt

    def take_warning(self) -> str | None:
        """What to tell the user, once, when far more rows alert than were asked for."""
        if self.warned or not self.alarm["excessive"][0]:
            return None
        self.warned = True
        rate, excessive = self.rule[["rate", "excessive_rate"]].item(0)
        return (
            f"over {excessive * 100:g}% of the rows alerted, where {rate * 100:g}% were asked for. "
            "Unless they are faulty, they probably follow each other in time: use SeriesMonitor, "
            "which learns cycles and drift"
        )

    def close_alarm(self) -> None:
        self.flags[:] = 0
        self.alarm[["in_onset", "in_quarantine", "in_confirm", "lasting", "episode_open"]] = 0

    def restart_counts(self) -> None:
        self.alarm[["episode", "all_judged", "all_alerts", "excessive"]] = 0
        self.warned = False

    def start_over(self) -> Array:
        """Forget all but the counts, and return the latest rows of the lasting alarm."""
        self._follow_features()
        judged, lasting = self.alarm[["judged", "lasting"]].item(0)
        rows = self.recent[
            np.arange(judged - min(lasting, len(self.recent)), judged) % len(self.recent)
        ]
        self.close_alarm()
        self.alarm[["judged", "held", "scores"]] = self.calibration[:] = 0
        self._calibrated = False
        return rows

    def take_over(self, other: "Alerting") -> None:
        """Go on from a stage with the same reference, and perhaps another rule."""
        state = other.state()
        if self.rule.tobytes() == other.rule.tobytes():
            self.restore(state)
            return
        self.restore({name: part for name, part in state.items() if name != "flags"})
        self.close_alarm()
        if self.calibration["counted"][0]:
            self._count(np.empty(0))

    def state(self) -> State:
        self._follow_features()
        return super().state()

    def restore(self, state: State) -> None:
        self._follow_features()
        super().restore(state)
        self._calibrated = False


def _rule(options: MonitorOptions, detector: DetectorOptions) -> Array:
    notion = NOTIONS[detector.notion]
    rate = options.false_alarm_rate or DEFAULT_RATE
    rule = np.zeros(1, RULE)
    rule["rate"] = rate
    rule["horizon"] = min(max(_ALARMS_REMEMBERED / rate, 2 * detector.window_size), 1e6)
    rule["threshold"], rule["excessive_rate"] = np.nan, min(_EXCESSIVE * rate, (1 + rate) / 2)
    if options.depth_threshold is not None:
        rule["excessive_rate"] = np.inf
        rule["threshold"] = notion.scale.outlyingness(np.array([options.depth_threshold]))
    rule["protect"], rule["robust"] = options.protect_anomaly_detector, notion.robust
    rule["begin_count"] = round(ONSET * (0.5 + 0.9 * rate))
    rule["end_count"] = round(QUARANTINE * (0.18 + rate))
    rule["adapt_after"] = options.adapt_after or 0
    rule["confirm_count"], rule["confirm_rows"] = options.confirm or (1, 1)
    return rule
