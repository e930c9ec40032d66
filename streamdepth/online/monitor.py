"""The river anomaly filter that turns scores into verdicts."""

import copy
from collections.abc import Mapping
from typing import Any, Self

from river import base

from streamdepth.batch import Batch
from streamdepth.errors import ConfigError
from streamdepth.incidents import IncidentEvent
from streamdepth.kernels.jit import Array
from streamdepth.online import features
from streamdepth.online.alerting import Alerting
from streamdepth.online.detector import DepthDetector, score_of
from streamdepth.online.explaining import causes
from streamdepth.online.features import Names
from streamdepth.online.scorers.notions import NOTIONS
from streamdepth.online.sheet import Sheet
from streamdepth.options import DetectorOptions, MonitorOptions
from streamdepth.results import Verdict, Verdicts


class DepthMonitor(base.AnomalyFilter):
    """Raises alerts at a chosen false-alarm rate, and says which features are to blame.

    Parameters
    ----------
    anomaly_detector
        A `DepthDetector`, new or trained. None makes a default one.
    false_alarm_rate
        The share of normal rows that may alert. It is 0.01 when neither rule is given.
    depth_threshold
        Instead of a rate: a row is outlying when its depth is below this.
    protect_anomaly_detector
        Whether to keep lasting faults out of the reference and the calibration.
    adapt_after
        The rows of lasting alarm that make a new normal. None is never.
    confirm
        (k, n): alert once k of the last n rows are outlying.

    Examples
    --------
    >>> import numpy as np
    >>> from streamdepth import DepthMonitor
    >>> monitor = DepthMonitor(false_alarm_rate=0.001)
    >>> for flow, heat in np.random.RandomState(0).normal(size=(500, 2)):
    ...     verdict = monitor.observe_one({"flow": flow, "heat": heat})
    >>> verdict = monitor.observe_one({"flow": 0.5, "heat": 9.0})
    >>> verdict.anomaly, next(iter(verdict.contributions))
    (True, 'heat')
    """

    anomaly_detector: DepthDetector

    def __init__(
        self,
        anomaly_detector: DepthDetector | None = None,
        *,
        false_alarm_rate: float | None = None,
        depth_threshold: float | None = None,
        protect_anomaly_detector: bool = True,
        adapt_after: int | None = 5000,
        confirm: tuple[int, int] | None = None,
    ) -> None:
        detector = DepthDetector() if anomaly_detector is None else anomaly_detector
        if not isinstance(detector, DepthDetector):
            raise ConfigError(
                f"DepthMonitor: anomaly_detector: found {type(detector).__name__}, expected a "
                "DepthDetector, which needs no scaler in front"
            )
        super().__init__(detector, protect_anomaly_detector)
        self.false_alarm_rate = false_alarm_rate
        self.depth_threshold = depth_threshold
        self.adapt_after = adapt_after
        self.confirm = confirm
        arguments = {name: getattr(self, name) for name in MonitorOptions.model_fields}
        self._options = MonitorOptions.checked(arguments, "DepthMonitor")
        self._scale = NOTIONS[detector._options.notion].scale
        self._alerting = Alerting(self._options, detector._options, ())
        self._calibrate()

    @property
    def rows_until_warm(self) -> int:
        """How many more rows must be seen before verdicts begin."""
        return self.anomaly_detector._rows_until_warm

    @property
    def features(self) -> Names:
        """The names of the features learned."""
        return self.anomaly_detector._reference.names

    @property
    def settings(self) -> dict[str, Any]:
        """The options, by the name of their table in a configuration."""
        return {"detector": self.anomaly_detector._options, "monitor": self._options}

    @property
    def open_incidents(self) -> tuple[IncidentEvent, ...]:
        """Always empty: only a `SeriesMonitor` has incidents."""
        return ()

    def learn_batch(self, batch: Batch) -> None:
        """Learn rows that are known to be healthy."""
        self.anomaly_detector._learn_table(*features.in_model_order(batch))
        self._alerting.follow(self.anomaly_detector._reference)

    def warm_copy(self) -> "DepthMonitor":
        """A copy of what was learned, with no open alarm and episodes from 1."""
        self._calibrate()
        twin = copy.deepcopy(self)
        twin._alerting.alarm[:] = 0
        twin._alerting.flags[:] = 0
        return twin

    def observe_one(self, x: Mapping[Any, Any]) -> Verdict:
        """Judge a row, then learn it."""
        return self._observe_row(*self.anomaly_detector._reader.one(x))

    def observe_many(self, X: Any) -> Verdicts:
        """`observe_one` for each row of a 2-D array or a data frame, without the explanations."""
        names, values = self.anomaly_detector._reader.many(X)
        filled = features.with_values(values)
        sheet = Sheet(len(values), filled, explain=False)
        self._observe(names, values if filled is None else values[filled], sheet)
        return sheet.verdicts(self._scale)

    def judge(self, batch: Batch, *, ranges: bool = False) -> Verdicts:
        """Judge and learn each row in order, with explanations. A row past a limit is skipped."""
        names, values = features.in_model_order(batch)
        filled = features.with_values(values)
        sheet = Sheet(len(values), filled, explain=True, lenient=True)
        self._observe(names, values if filled is None else values[filled], sheet)
        return sheet.verdicts(self._scale)

    def learn_one(self, x: Mapping[Any, Any], **kwargs: Any) -> None:
        """`observe_one`, without the verdict."""
        self.observe_one(x)

    def classify(self, score: float) -> bool:
        """Whether a row with this score would be outlying now, before any `confirm` rule."""
        if self.rows_until_warm:
            return False
        self._calibrate()
        return bool(score > score_of(self._alerting.threshold))

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """river's `clone`. With `include_attributes`, the detector keeps its training too."""
        clone = super().clone(new_params, include_attributes)
        if include_attributes:
            clone.anomaly_detector = copy.deepcopy(self.anomaly_detector)
        return clone

    def fresh(self) -> "DepthMonitor":
        """Like river's `clone`, but several times quicker, which counts with many keys."""
        return build_monitor(self.anomaly_detector._options, self._options)

    _fresh = fresh

    def _calibrate(self) -> None:
        if not self.rows_until_warm:
            self._alerting.calibrate(self.anomaly_detector._reference)

    def _observe_row(self, names: Names, values: Array) -> Verdict:
        if features.is_blank(values):
            return Verdict("skipped")
        sheet = Sheet(1, None, explain=True)
        self._observe(names, values, sheet)
        return sheet.verdict(self._scale)

    def _observe(self, names: Names, values: Array, sheet: Sheet, first: int = 0) -> None:
        """Judge and learn rows that each hold a value, writing to the sheet from `first` on."""
        detector = self.anomaly_detector
        for start, readings in detector._runs(
            names, values, lambda row, error: sheet.refuse(first + row, error)
        ):
            index, known = first + start, detector._reference.names
            self._alerting.follow(detector._reference)
            if sheet.explain:
                for row, absent in features.absent(readings, known):
                    sheet.note(index + row, missing=absent)
            if warming := detector._rows_until_warm:
                detector._learn(readings[:warming])
            self._calibrate()
            if len(readings) > warming:
                self._judge(*detector._advance(readings[warming:]), sheet, index + warming)

    def _judge(self, rows: Array, trends: Array | None, sheet: Sheet, first: int) -> None:
        detector, start = self.anomaly_detector, 0
        reference = detector._reference
        while start < len(rows):
            if warming := detector._rows_until_warm:  # after adapting to too few rows
                reference.learn(rows[start : start + warming])
                self._calibrate()
                start += warming
                continue
            out = sheet.decisions[first + start :]
            count, anomalies, adapt = self._alerting.decide(rows[start:], reference, out)
            if anomalies and sheet.explain:
                episodes = out["episode"][:count]
                (flagged,) = episodes.nonzero()
                at = flagged + start
                explained = causes(reference, rows[at], None if trends is None else trends[at])
                for row, episode, (shares, expected) in zip(
                    at.tolist(), episodes[flagged].tolist(), explained, strict=True
                ):
                    sheet.note(
                        first + row, episode=episode, contributions=shares, expected=expected
                    )
            start += count
            if adapt:
                sheet.note(first + start - 1, adapted=True)
                reference.forget()
                reference.learn(self._alerting.start_over())
                self._calibrate()
            elif reference.learned >= reference.due:
                reference.refresh_if_due()
                if reference.is_final:  # Scores so far came from a part of the window.
                    self._alerting.start_over()
                    self._calibrate()

    def _stored(self) -> dict[str, Any]:
        self._alerting.follow(self.anomaly_detector._reference)
        return {"detector": self.anomaly_detector._stored(), "alerting": self._alerting.stored()}

    def _restore(self, state: dict[str, Any]) -> None:
        self.anomaly_detector._restore(state["detector"])
        self._alerting.follow(self.anomaly_detector._reference)
        self._alerting.restore(state["alerting"])


def build_monitor(detector: DetectorOptions, monitor: MonitorOptions) -> DepthMonitor:
    return DepthMonitor(DepthDetector(**vars(detector)), **vars(monitor))
