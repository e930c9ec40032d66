"""Keys that come and go, such as pods and jobs. That one of them stops is no fault."""

import re
from collections.abc import Hashable
from functools import lru_cache
from itertools import takewhile
from typing import Any

from streamdepth.monitor.attendance import DAY, Attendance
from streamdepth.monitor.stage import Stage

MIN_LATECOMERS = 3  # one or two are machines that were added
MAX_VISIT_SECONDS = DAY
MIN_TURNOVERS = 3  # a family that has been replaced this often has no lasting keys, but for:
FIXTURE_TURNOVERS = 5  # a key that has outlasted this many turnovers
MAX_TURNOVER_SECONDS = 14 * DAY
MAX_FAMILIES = 1000
MAX_ARRIVALS = 1000  # kept for one family, until each takes the place of a key that left


@lru_cache(maxsize=16_384)
def family_of(name: str) -> str:
    """The words before a key's own part: "web" for "web-7f9c-x2k", "web-b" and "web3"."""
    *leading, last = re.split(r"[\W_]+", name.strip("()'"))
    if not leading:
        leading = [last.rstrip("0123456789")]
    words = (word.rstrip("0123456789") for word in leading[:1])
    return " ".join(takewhile(str.isalpha, [*words, *leading[1:]]))


class Turnover(Stage):
    """Counts latecomers: the keys that first appear when others already report regularly."""

    STORED = ("families",)

    def __init__(self) -> None:
        # By family: how many latecomers there were, and the fleet's seconds at the latest ones.
        self.families: dict[str, Any] = {}

    def note_latecomer(self, key: Hashable, seen: Attendance, seconds: float) -> None:
        family = family_of(str(key))
        count, arrivals = self.families.pop(family, (0, []))
        seen.arrival = count + 1
        self.families[family] = count + 1, [*arrivals, seconds][-MAX_ARRIVALS:]
        if len(self.families) > MAX_FAMILIES:
            del self.families[next(iter(self.families))]

    def explains_leaving(self, key: Hashable, seen: Attendance, family_size: int) -> bool:
        """Whether the key was a visitor, or a latecomer has taken its place."""
        family = family_of(str(key))
        count, arrivals = self.families.get(family, (0, []))
        if count >= MIN_LATECOMERS and seen.arrival and seen.stayed < MAX_VISIT_SECONDS:
            return True
        if count - seen.arrival > FIXTURE_TURNOVERS * family_size:
            return False
        for index, arrival in enumerate(arrivals):
            if count > seen.arrival and -seen.grace <= arrival - seen.heard <= 2 * seen.grace:
                self.families[family] = count, arrivals[:index] + arrivals[index + 1 :]
                return True
        if count >= MIN_TURNOVERS * family_size:
            return seen.stayed < MAX_TURNOVER_SECONDS
        return count >= max(MIN_LATECOMERS, family_size / 4) and seen.stayed < MAX_VISIT_SECONDS
