"""What a feature did during an episode, in terms that an engineer can check on a trend."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from streamdepth.report.cases import Alert, Case

# The share of an episode's alerts that must lie beyond the usual range, on one side or on each.
ONE_SIDE = 1 / 3
EACH_SIDE = 1 / 6


@dataclass(frozen=True)
class Symptom:
    """`lowest` and `highest` are readings at alerts; `witness` is farthest from the expected.

    A feature is "out of step" when it mostly stays in its usual range, but not where the other
    features would have it.
    """

    kind: Literal["high", "low", "swinging", "out of step"]
    lowest: float
    highest: float
    usual: tuple[float, float] | None
    witness: Alert


def symptom(case: Case, name: str) -> Symptom | None:
    """None if no kept alert has both a reading and an expected value of this feature."""
    alerts = [alert for alert in case.alerts if name in alert.values and name in alert.expected]
    if not alerts:
        return None
    witness = max(alerts, key=lambda alert: abs(alert.values[name] - alert.expected[name]))
    flagged, usual = case.trace["alert", name], case.usual_range(name)
    low, high = usual or (-np.inf, np.inf)
    values = np.array([alert.values[name] for alert in alerts])
    below, above = np.mean(values < low), np.mean(values > high)
    extremes = np.concatenate([flagged.low, flagged.high, values])
    facts = float(np.nanmin(extremes)), float(np.nanmax(extremes)), usual, witness
    if min(below, above) >= EACH_SIDE:
        return Symptom("swinging", *facts)
    if max(below, above) >= ONE_SIDE:
        return Symptom("high" if above > below else "low", *facts)
    return Symptom("out of step", *facts)
