"""What an input held that never became a row to judge, and why."""

from collections import Counter
from enum import Enum

from streamdepth.wording import counted


class Reason(Enum):
    """Each has its unit, its words, and whether readings were lost by it.

    The name in lower case serves as a metric's label.
    """

    ABOVE_HEADER = "line", "of numbers above the header", True
    UNREADABLE = "record", "that could not be read", True
    LATE = "record", "that came too late for a row, or had a stray time", True
    DISPLACED = "record", "replaced by another of the same sensor and time", True
    OTHER_SHEETS = "row", "on other sheets with the same columns", True
    CUT_SHORT = "line", "cut short by the signal to stop", True
    NOT_READINGS = "line", "with settings, totals or a logger's own marks", False
    ALREADY_SEEN = "record", "already seen", False
    WAITING = "row", "still being filled, which the next run will finish", False

    def __init__(self, unit: str, words: str, is_loss: bool) -> None:
        self.unit, self.words, self.is_loss = unit, words, is_loss


class Account:
    """`records` counts the lines or records that were met, whatever became of them."""

    def __init__(self) -> None:
        self.records = 0
        self.counts: Counter[Reason] = Counter()
        self._examples: dict[Reason, str] = {}

    def add(self, reason: Reason, count: int = 1, example: str | None = None) -> None:
        """`example` tells where the first of them is, and what to do."""
        if count:
            self.counts[reason] += count
            if example:
                self._examples.setdefault(reason, example)

    def pass_over(self, reason: Reason, count: int = 1, example: str | None = None) -> None:
        """As `add`, for lines that no batch will hold, and that are thus not counted yet."""
        self.records += count
        self.add(reason, count, example)

    def lost(self) -> dict[str, int]:
        """The counts of lost readings, by a phrase such as "records that could not be read"."""
        return {f"{why.unit}s {why.words}": n for why, n in self.counts.items() if why.is_loss}

    def describe(self) -> list[str]:
        """A phrase for each reason, the losses first."""
        return [
            f"{counted(self.counts[why], why.unit)} {why.words}"
            + (f"; {self._examples[why]}" if why in self._examples else "")
            for why in Reason
            if why in self.counts
        ]
