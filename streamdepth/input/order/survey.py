"""Which way the time mostly runs."""

import numpy as np

from streamdepth.errors import InputError
from streamdepth.input.context import RecordBatch
from streamdepth.input.names import quoted
from streamdepth.input.order.steps import Floats, StepFinder

_MOST_TURNS = 200_000
_SHUFFLED = 0.2  # The share of steps against the main direction, from which there is none.
_STEPS_BACK_TO_REFUSE = 8
ROWS_TO_BE_SURE = 30
_TIMES_OVER = 1.3


class Survey:
    """Counts the steps forward and back within each series."""

    def __init__(self) -> None:
        self.rows = self.forward = self.back = self.repeats = 0
        self._finder = StepFinder()
        self._travel = np.zeros(2)  # seconds forward, and back
        self._earliest, self._latest = np.inf, -np.inf
        self.bytes_in_row = 0.0

    def add(self, rows: RecordBatch) -> Floats:
        """Gives each row's step, or NaN."""
        found, steps = self._finder.add(rows), np.full(len(rows.values), np.nan)
        steps[found.positions] = found.instants - found.before
        self.forward += int(np.count_nonzero(steps > 0))
        self.back += int(np.count_nonzero(steps < 0))
        self.repeats += int(np.count_nonzero(steps == 0))
        self._travel += steps[steps > 0].sum(), -steps[steps < 0].sum()
        self._earliest = found.instants.min(initial=self._earliest)
        self._latest = found.instants.max(initial=self._latest)
        self.rows += len(steps)
        self.bytes_in_row += (rows.values.nbytes - self.bytes_in_row * len(steps)) / self.rows
        return steps

    @property
    def direction(self) -> int:
        """1 for oldest first, and -1 for newest first."""
        return -1 if self.back > self.forward else 1

    @property
    def is_shuffled(self) -> bool:
        turns = min(self.forward, self.back)
        return turns > _MOST_TURNS or turns > max(1, _SHUFFLED * (self.forward + self.back))

    @property
    def covers_time_twice(self) -> bool:
        """Of rows that should be one series, whether many are for a time that has its row."""
        goes_over = self._travel.max() > _TIMES_OVER * (self._latest - self._earliest)
        return self.rows >= ROWS_TO_BE_SURE and (goes_over or 3 * self.repeats > self.rows)

    @property
    def arrangement(self) -> str:
        """How the rows lay, in words."""
        if self.direction < 0 and not self.is_shuffled:
            return "newest first"
        return "out of time order" if self.back else "not in time order across keys or sensors"


class ForwardCheck:
    """A pipe cannot be sorted, so one whose time mostly or often runs back is refused."""

    def __init__(self) -> None:
        self._survey = Survey()

    def first_refused(self, rows: RecordBatch) -> int | None:
        """The position of the row that shows it, if that is among these."""
        survey = self._survey
        back, forward, steps = survey.back, survey.forward, survey.add(rows)
        if survey.back < _STEPS_BACK_TO_REFUSE:
            return None
        backs, forwards = back + np.cumsum(steps < 0), forward + np.cumsum(steps > 0)
        shown = (backs >= _STEPS_BACK_TO_REFUSE) & (2 * backs > forwards)
        return int(shown.argmax()) if shown.any() else None

    @property
    def ran_backwards(self) -> bool:
        """Of a pipe that has ended, perhaps after a few rows."""
        return self._survey.back > 1 and not self._survey.forward

    @staticmethod
    def refusal(rows: RecordBatch, position: int) -> InputError:
        line = f"line {rows.lines[position]}: " if rows.lines else ""
        time = quoted(rows.times[position] if rows.times else "")
        return InputError(
            f"{line}the time runs backwards, to {time}; expected a pipe with the oldest row first. "
            "Name a file instead, which may be in any order, or give each machine its --key"
        )
