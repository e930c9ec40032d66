"""The river anomaly filter that turns scores into verdicts."""

import copy
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from river import base

from streamdepth.batch import Batch
from streamdepth.detector.detector import DepthDetector
from streamdepth.detector.verdict_chain import VerdictChain
from streamdepth.errors import ConfigError
from streamdepth.incidents.events import IncidentEvent
from streamdepth.jit.compiler import Array
from streamdepth.monitor import features
from streamdepth.monitor.features import Names
from streamdepth.monitor.protocol import judge_batch
from streamdepth.monitor.scales import Scale, score_of
from streamdepth.monitor.stage import State, other_attributes
from streamdepth.monitor.writer import VerdictWriter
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
    table = "monitor"
    reads_blank_rows = follows_time = gives_bands = False
    context = None
    open_incidents: tuple[IncidentEvent, ...] = ()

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
        self._chain = VerdictChain(
            detector.chain, MonitorOptions.checked(arguments, "DepthMonitor")
        )

    @property
    def rows_until_warm(self) -> int:
        """How many more rows must be seen before verdicts begin."""
        return self._chain.rows_until_warm

    def observe_one(self, x: Mapping[Any, Any]) -> Verdict:
        """Judge a row, then learn it."""
        chain = self._chain
        if packed := chain.scoring.reader.complete(x):
            return chain.observe_packed(packed)
        return chain.observe_row(*chain.scoring.reader.one(x))

    def observe_many(self, X: Any) -> Verdicts:
        """`observe_one` for each row of a 2-D array or a data frame, without the explanations."""
        names, values = self._chain.scoring.reader.many(X)
        filled = features.with_values(values)
        out = VerdictWriter(len(values), filled, explain=False)
        self._chain.judge_into(names, values if filled is None else values[filled], out, 0)
        return out.verdicts(self.scale)

    def learn_one(self, x: Mapping[Any, Any], **kwargs: Any) -> None:
        """`observe_one`, without the verdict."""
        self.observe_one(x)

    def score_one(self, *args: Any, **kwargs: Any) -> float:
        """The detector's score."""
        self._chain.end_training()
        return self.anomaly_detector.score_one(*args, **kwargs)

    def classify(self, score: float) -> bool:
        """Whether a row with this score would be outlying now, before any `confirm` rule."""
        self._chain.prepare()
        return not self.rows_until_warm and bool(score > score_of(self._chain.alerting.threshold))

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """river's `clone`. With `include_attributes`, new arguments apply to what was learned."""
        if not include_attributes:
            return super().clone(new_params)
        self._chain.end_training()
        given = (new_params or {}).get("anomaly_detector", self.anomaly_detector)
        detector = self.anomaly_detector.clone(given[1], True) if type(given) is tuple else given
        clone = super().clone({**(new_params or {}), "anomaly_detector": detector})
        if detector is self.anomaly_detector:
            clone._chain.alerting.take_over(self._chain.alerting)
        vars(clone).update(copy.deepcopy(other_attributes(self, clone)))
        return clone

    # The rest is the `Monitor` protocol.

    @property
    def scale(self) -> Scale:
        return self._chain.scale

    @property
    def settings(self) -> dict[str, Any]:
        return {"detector": self._chain.scoring.options, "monitor": self._chain.options}

    @property
    def features(self) -> Names:
        return self._chain.scoring.features.names

    def fresh(self) -> "DepthMonitor":
        return build_monitor(**self.settings)

    def warm_copy(self) -> "DepthMonitor":
        self._chain.prepare()
        twin = self.fresh()
        twin.restore(self.state())
        twin._chain.restart_alarms()
        return twin

    def warm_up_kernels(self) -> None:
        """Load or compile the kernels that these options need, by running a small twin."""
        small = {"window_size": 100, "warm_up": 32, "refresh_every": None, "recency": None}
        detector = self._chain.scoring.options.model_copy(update=small)
        values = np.random.RandomState(0).standard_normal((400, 1))
        values[-40:] += 1000  # an alarm, so that explanations are compiled too
        build_monitor(detector, self._chain.options).judge(Batch(["x"], values))

    def learn_batch(self, batch: Batch) -> None:
        self._chain.learn_healthy(*features.in_model_order(batch))

    def judge(self, batch: Batch, *, bands: bool = False) -> Verdicts:
        return judge_batch(self, batch, bands)

    def judge_into(
        self,
        names: Names,
        values: Array,
        clock: Array | None,
        utc_offsets: Array | None,
        out: VerdictWriter,
        first: int,
    ) -> None:
        self._chain.judge_into(names, values, out, first)

    def observe_row(self, names: Names, values: Array, t: Any) -> Verdict:
        return self._chain.observe_row(names, values)

    def state(self) -> State:
        return self._chain.state()

    def restore(self, state: State) -> None:
        self._chain.restore(state)


def build_monitor(detector: DetectorOptions, monitor: MonitorOptions) -> DepthMonitor:
    return DepthMonitor(DepthDetector(**vars(detector)), **vars(monitor))
