"""When one key of a fleet was heard, and when it is usually away."""

import math
from collections.abc import Iterator
from typing import Literal

from streamdepth.monitor.stage import Stage, State

# "away" is overdue with an excuse, "silent" has an incident, and "gone" is no longer waited for.
Presence = Literal["present", "away", "silent", "gone"]

DAY = 86_400.0
GRACE_STEPS = 10.5  # ten rows are missing, and the next is due
MIN_GRACE_SECONDS = 60.0
MAX_HABIT_SECONDS = 4 * DAY  # a long weekend
MAX_HABITS = 32  # a month of nights
WEEKS_OF_HABIT = 3  # so that a weekend is remembered through a holiday
HABIT_SLACK = 0.15  # the share of its length by which a usual absence may move
MAX_HABIT_SLACK_SECONDS = 7200.0


class Attendance(Stage):
    """Stored with the key's monitor, and kept up to date by the fleet's roll call."""

    STORED = (
        *("local", "utc_offset", "step", "steps", "stayed", "lag", "behind", "absences"),
        *("row", "heard", "round", "turns", "usual_gap", "longest_gap"),
        *("presence", "due", "arrival"),
    )

    def __init__(self) -> None:
        # In seconds, by the key's own clock:
        self.local = self.utc_offset = math.nan  # of its last row
        self.step, self.steps = math.inf, 0  # between rows, and how many have been measured
        self.stayed = 0.0  # how long it has reported, without its gaps
        self.lag = 0.0  # by which its clock trailed the key before it, at its last turn
        self.behind = 0.0  # how far it must go to catch up, after a backlog or a resend
        self.absences: list[list[float]] = []  # the start and end of those it came back from
        # The fleet's count of rows, its seconds and its rounds at the key's last row:
        self.row, self.heard, self.round = 0, 0.0, 0.0
        self.turns = 0  # how often its row followed another key's
        self.usual_gap = self.longest_gap = 1.0  # rounds between its turns
        self.presence: Presence = "present"
        self.due = math.inf  # the fleet's seconds at which to look for it again
        self.arrival = 0  # its number among the latecomers of its family; 0 if it was there first

    @property
    def silent(self) -> bool:
        """Whether the monitor has a `silent` incident open."""
        return self.presence == "silent"

    @silent.setter
    def silent(self, is_open: bool) -> None:
        if is_open != self.silent:
            self.presence, self.due = "silent" if is_open else "away", self.heard

    @property
    def grace(self) -> float:
        """The seconds without a row after which the key is late."""
        return max(GRACE_STEPS * self.step, MIN_GRACE_SECONDS) if self.steps else MIN_GRACE_SECONDS

    def note_absence(self, start: float, end: float) -> None:
        if self.grace < end - start <= MAX_HABIT_SECONDS:
            self.absences = [*self.absences, [start, end]][-MAX_HABITS:]

    def precedents(self, now: float) -> Iterator[list[float]]:
        """Earlier absences that began at this time of the day or week, and lasted as long."""
        for absence in self.absences:
            start, end = absence
            days = round((self.local - start) / DAY)
            nightly = end - start < DAY and 0 < days < 7
            weekly = days % 7 == 0 and 0 < days <= 7 * WEEKS_OF_HABIT
            slack = max(self.grace, min(HABIT_SLACK * (end - start), MAX_HABIT_SLACK_SECONDS))
            began_alike = abs(self.local - days * DAY - start) <= slack
            if (nightly or weekly) and began_alike and now <= end + days * DAY + slack:
                yield absence

    def anew(self) -> "Attendance":
        """For a stream that starts here. Only the habits carry over."""
        twin = Attendance()
        twin.absences = list(self.absences)
        return twin

    def restore(self, state: State) -> None:
        super().restore(_from_format_2(state) if "deadline" in state else state)


def _from_format_2(old: State) -> State:
    """That format counted no rounds, so one round stands for one step.

    Its `place` and `deadline` followed from the other fields.
    """
    kept = ("local", "utc_offset", "step", "steps", "row", "heard", "turns")
    new = {name: old[name] for name in kept}
    if old["steps"]:
        new["stayed"] = old["turns"] * old["step"]
        new["longest_gap"] = max(1.0, old["longest_absence"] / old["step"])
    if old["silent"]:
        new |= {"presence": "silent", "due": old["heard"]}
    elif old["deadline"] == math.inf and old["turns"] >= 8 and old["steps"] >= 3:
        new["presence"] = "gone"
    return new
