"""When one key of a fleet was heard, and when it is usually away."""

import math
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np

from streamdepth.monitor.stage import Stage, State

# "away" is overdue with an excuse, "silent" has none, and "gone" is no longer waited for.
Presence = Literal["present", "away", "silent", "gone"]

DAY = 86_400.0
GRACE_STEPS = 10.5  # ten rows are missing, and the next is due
MIN_GRACE_SECONDS = 60.0
FIRST_STEPS = 3  # the shortest of these is the first estimate of the step
TURNS_TO_BE_REGULAR = 8  # before that, a key may be one block of a stream sorted by key
MAX_HABIT_SECONDS = 4 * DAY  # a long weekend
MAX_HABITS = 32  # a month of nights
WEEKS_OF_HABIT = 3  # so that a weekend is remembered through a holiday
HABIT_SLACK = 0.15  # the share of its length by which a usual absence may move
MAX_HABIT_SLACK_SECONDS = 7200.0


ATTENDANCE = np.dtype(
    [
        # In seconds, by the key's own clock:
        ("local", "f8"),  # the time of its last row
        ("utc_offset", "f8"),
        ("step", "f8"),  # between its rows
        ("stayed", "f8"),  # how long it has reported, without its gaps
        ("lag", "f8"),  # by which its clock trailed the others', at its last turn
        ("behind", "f8"),  # how far it must go to catch up, after a backlog or a resend
        # The fleet's count of rows, its seconds and its rounds at the key's last row:
        ("row", "i8"),
        ("heard", "f8"),
        ("round", "f8"),
        ("steps", "i8"),  # how many have been measured, up to FIRST_STEPS
        ("turns", "i8"),  # how often its row followed another key's
        ("usual_gap", "f8"),  # rounds between its turns
        ("longest_gap", "f8"),
        ("overdue", "i8"),  # only for the roll call under way; it is last, and not stored
    ]
)
_STORED_FIELDS = (ATTENDANCE.names or ())[:-1]
_NEW = np.zeros(1, ATTENDANCE)
_NEW[["local", "utc_offset", "step", "usual_gap", "longest_gap"]] = (
    math.nan,
    math.nan,
    math.inf,
    1,
    1,
)


def grace_of(seen: Any) -> float:
    """The seconds without a row after which a key is late."""
    return max(GRACE_STEPS * seen.step, MIN_GRACE_SECONDS) if seen.steps else MIN_GRACE_SECONDS


def is_regular(seen: Any) -> bool:
    """Whether a key has taken turns for long enough to be missed."""
    return seen.turns >= TURNS_TO_BE_REGULAR and seen.steps >= FIRST_STEPS


class Field:
    """An attribute that lives in its owner's `record`, where compiled code can reach it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, owner: Any, _: type) -> Any:
        return self if owner is None else owner.record[self._name].item()

    def __set__(self, owner: Any, value: float) -> None:
        owner.record[self._name] = value


class Attendance(Stage):
    """Stored with the key's monitor, and kept up to date by the fleet's roll call."""

    STORED = ("record", "absences", "presence", "due", "arrival")
    local, utc_offset, step, stayed, lag = Field(), Field(), Field(), Field(), Field()
    row, heard, round, steps, turns = Field(), Field(), Field(), Field(), Field()
    usual_gap, longest_gap = Field(), Field()

    def __init__(self) -> None:
        self.record = _NEW.copy()
        self.absences: list[list[float]] = []  # the start and end of those it came back from
        self.presence: Presence = "present"
        self.due = math.inf  # the fleet's seconds at which to look for it again
        self.arrival = 0  # its number among the latecomers of its family; 0 if it was there first

    @property
    def silent(self) -> bool:
        """Whether the monitor has a `silent` incident open, or would if its `kinds` allowed."""
        return self.presence == "silent"

    @silent.setter
    def silent(self, is_open: bool) -> None:
        if is_open != self.silent:
            self.presence, self.due = "silent" if is_open else "away", self.heard

    @property
    def grace(self) -> float:
        return grace_of(self)

    def note_absence(self, start: float, end: float) -> None:
        if self.grace < end - start <= MAX_HABIT_SECONDS:
            self.absences = [*self.absences, [start, end]][-MAX_HABITS:]

    def precedents(self, now: float) -> Iterator[list[float]]:
        """Earlier absences that began at this time of the day or week, and lasted as long."""
        local, grace = self.local, self.grace
        for absence in self.absences:
            start, end = absence
            days = round((local - start) / DAY)
            nightly = end - start < DAY and 0 < days < 7
            weekly = days % 7 == 0 and 0 < days <= 7 * WEEKS_OF_HABIT
            slack = max(grace, min(HABIT_SLACK * (end - start), MAX_HABIT_SLACK_SECONDS))
            began_alike = abs(local - days * DAY - start) <= slack
            if (nightly or weekly) and began_alike and now <= end + days * DAY + slack:
                yield absence

    def anew(self) -> "Attendance":
        """For a stream that starts here. Only the habits carry over."""
        twin = Attendance()
        twin.absences = list(self.absences)
        return twin

    def state(self) -> State:
        """The record as numbers by name, which take less room than its layout would."""
        return super().state() | {
            "record": dict(zip(_STORED_FIELDS, self.record.item(0), strict=False))
        }

    def restore(self, state: State) -> None:
        state = _from_format_2(state) if "deadline" in state else dict(state)
        for name, value in state.pop("record", {}).items():
            self.record[name] = value
        super().restore(state)


def _from_format_2(old: State) -> State:
    """That format counted no rounds, so one round stands for one step.

    Its `place` and `deadline` followed from the other fields.
    """
    kept = ("local", "utc_offset", "step", "steps", "row", "heard", "turns")
    record = {name: old[name] for name in kept}
    if old["steps"]:
        record["stayed"] = old["turns"] * old["step"]
        record["longest_gap"] = max(1.0, old["longest_absence"] / old["step"])
    if old["silent"]:
        return {"record": record, "presence": "silent", "due": old["heard"]}
    given_up = old["deadline"] == math.inf and is_regular(SimpleNamespace(**old))
    return {"record": record, "presence": "gone" if given_up else "present"}
