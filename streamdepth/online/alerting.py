"""A monitor's own state: its calibration, its alarm and the rows that it has just seen."""

import math

import numpy as np

from streamdepth.kernels.jit import Array
from streamdepth.kernels.stream.alarm import ALARM, ONSET, QUARANTINE, RULE, decide
from streamdepth.kernels.stream.calibration import CALIBRATION, start_over
from streamdepth.online.features import Names
from streamdepth.online.reference import Reference
from streamdepth.online.scorers.notions import NOTIONS
from streamdepth.online.stored import Stored
from streamdepth.options import DetectorOptions, MonitorOptions

DEFAULT_RATE = 0.01
_ALARMS_REMEMBERED = 50  # the calibration reaches back this many false alarms
_LONGEST_STRETCH = 2048  # rows scored ahead; adapting throws those scores away


class Alerting(Stored):
    """Decides on scored rows, and passes the safe ones on to a reference."""

    STORED = ("alarm", "calibration", "flags", "recent")

    def __init__(self, options: MonitorOptions, detector: DetectorOptions, names: Names) -> None:
        self.rule = _rule(options, detector)
        self.alarm = np.zeros(1, ALARM)
        self.calibration = np.zeros(1, CALIBRATION)
        remembered = max(QUARANTINE, options.confirm[1] if options.confirm else 1)
        self.flags = np.zeros(1 << remembered.bit_length(), np.int8)
        # The quarantine, and enough rows beyond it to begin a new normal without a new warm-up.
        self.names = names
        self.recent = np.zeros(
            (max(QUARANTINE, detector.warm_up), len(names) * (detector.lags + 1))
        )

    def calibrate(self, reference: Reference) -> None:
        """Begin from the reference's own rows, unless that is done."""
        if not self.calibration["counted"][0]:
            rate, horizon, robust = self.rule[["rate", "horizon", "robust"]].item(0)
            scores = reference.held_out_outlyingness()
            start_over(self.calibration, scores, rate, horizon, bool(robust), reference.discrete)

    @property
    def threshold(self) -> float:
        """The outlyingness above which a row is outlying."""
        fixed = float(self.rule["threshold"][0])
        return float(self.calibration["threshold"][0]) if math.isnan(fixed) else fixed

    def follow(self, reference: Reference) -> None:
        """Take up the reference's new features."""
        if self.names is not reference.names:
            self.recent = reference.arranged(self.recent, self.names, reference.names)
            self.names = reference.names

    def decide(self, rows: Array, reference: Reference, out: Array) -> tuple[int, int, bool]:
        """Decide on the first rows, up to a refresh: how many, the anomalies, whether to adapt."""
        # The quarantine may put the refresh off. Rows scored beyond it are scored again.
        rows = rows[: min(max(reference.due - reference.learned, QUARANTINE), _LONGEST_STRETCH)]
        count, reference.learned, anomalies, adapt = decide(
            rows,
            reference.outlyingness(rows),
            out,
            self.rule,
            self.alarm,
            self.calibration,
            self.flags,
            self.recent,
            reference.window,
            reference.policy,
            reference.learned,
            reference.due,
            reference.discrete,
        )
        return count, anomalies, adapt

    def start_over(self) -> Array:
        """Forget all but the episode count, and return the latest rows of the lasting alarm."""
        judged, lasting, episode = self.alarm[["judged", "lasting", "episode"]].item(0)
        rows = self.recent[
            np.arange(judged - min(lasting, len(self.recent)), judged) % len(self.recent)
        ]
        self.alarm, self.calibration = np.zeros(1, ALARM), np.zeros(1, CALIBRATION)
        self.alarm["episode"] = episode
        self.flags[:] = 0
        return rows


def _rule(options: MonitorOptions, detector: DetectorOptions) -> Array:
    notion = NOTIONS[detector.notion]
    rate = options.false_alarm_rate or DEFAULT_RATE
    rule = np.zeros(1, RULE)
    rule["rate"] = rate
    rule["horizon"] = min(max(_ALARMS_REMEMBERED / rate, 2 * detector.window_size), 1e6)
    rule["threshold"] = np.nan
    if options.depth_threshold is not None:
        rule["threshold"] = notion.scale.outlyingness(np.array([options.depth_threshold]))
    rule["protect"], rule["robust"] = options.protect_anomaly_detector, notion.robust
    rule["begin_count"] = round(ONSET * (0.5 + 0.9 * rate))
    rule["end_count"] = round(QUARANTINE * (0.18 + rate))
    rule["adapt_after"] = options.adapt_after or 0
    rule["confirm_count"], rule["confirm_rows"] = options.confirm or (1, 1)
    return rule
