"""The sentence of each event."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from streamdepth.incidents.events import BlamedFeature, Reason
from streamdepth.wording import counted, lasting, listed, shown, told_apart

_ENDINGS: dict[Reason, str] = {
    "recovered": "back to normal after {}",
    "new_normal": "not recovered after {}, and now taken as the new normal",
    "annotated": "closed by an annotation after {}",
    "forgotten": "no longer watched after {}",
}


class Symptom(NamedTuple):
    """What one sensor did. A counter's reading and expectation are rates."""

    name: Any
    reading: float
    expected: float
    counter: bool
    gradual: bool
    restless: bool


def deviation(symptoms: Sequence[Symptom], *, at_worst: bool = False) -> str:
    parts = [_symptom(symptom, at_worst) for symptom in symptoms[:2]]
    return "; ".join(parts) + f"; and {len(symptoms) - 2} more" * (len(symptoms) > 2)


def _symptom(symptom: Symptom, at_worst: bool) -> str:
    reading, expected = told_apart(symptom.reading, symptom.expected)
    high = symptom.reading > symptom.expected
    if symptom.counter:
        state = f"{'rose' if at_worst else 'rises'} by {reading} a second"
    elif symptom.gradual:
        state = f"is on a slow {'upward' if high else 'downward'} trend, and has reached {reading}"
    elif symptom.restless:
        state = f"{'varied' if at_worst else 'varies'} unlike it usually does, at {reading}"
    elif at_worst:
        state = f"went as {'high' if high else 'low'} as {reading}"
    else:
        state = f"is {reading}"
    return f"{shown(symptom.name)} {state}, expected {expected}"


def dead_sensors(blamed: Sequence[BlamedFeature], duration: str) -> str:
    names = listed([feature.name for feature in blamed])
    subject = f"{names} {'has' if len(blamed) == 1 else 'have'}"
    if blamed[0].reading is None:
        return f"{subject} not reported for {duration}"
    return f"{subject} been stuck at {_stuck_values(blamed)} for {duration}"


def dead_sensors_ended(blamed: Sequence[BlamedFeature]) -> str:
    names = listed([feature.name for feature in blamed])
    if blamed[0].reading is None:
        return f"{names} did not report"
    return f"{names} {'was' if len(blamed) == 1 else 'were'} stuck at {_stuck_values(blamed)}"


def _stuck_values(blamed: Sequence[BlamedFeature]) -> str:
    return f"{blamed[0].reading:.10g}" if len(blamed) == 1 else "the same values"


def ending(what_happened: str, reason: Reason, duration: str) -> str:
    return f"{what_happened}; {_ENDINGS[reason].format(duration)}"


def between(start: datetime | int, end: datetime | int) -> str:
    """The length of a period that does not include its end."""
    if isinstance(start, datetime) and isinstance(end, datetime):
        if None in (start.tzinfo, end.tzinfo):
            start, end = start.replace(tzinfo=None), end.replace(tzinfo=None)
        return lasting(math.fabs((end - start).total_seconds()))
    if isinstance(start, int) and isinstance(end, int):
        return counted(end - start, "row")
    return "some time"
