"""How long a key has been quiet, measured so that no other key can decide it.

There are two measures, and a key is overdue only by both.

- *Rounds.* A key takes a turn when its row follows another key's, and in a round every key takes
  one. So a backlog or a resend is one turn however long it is, and no clock can hurry the rounds.
- *Seconds.* The fleet's seconds run as fast as any key's clock, but leave out gaps. They keep a
  slow key from being overdue when faster ones join and the rounds speed up.

Neither moves while all keys stop together, or while a key only catches up with the others.
"""

from streamdepth.monitor.attendance import DAY, Attendance
from streamdepth.monitor.stage import Stage

OVERDUE_USUAL_GAPS = 8  # fewer than the ten steps of grace, since missing keys slow the rounds
OVERDUE_LONGEST_GAPS = 3
TURNS_TO_BE_REGULAR = 8  # before that, a key may be one block of a stream sorted by key
FIRST_STEPS = 3  # the shortest of these is the first estimate of the step
MAX_STEPS_IN_A_MOVE = 5  # a longer move of a clock is a gap, or a wrong time
MAX_BACKLOG_ROWS, MAX_BACKLOG_SECONDS = 2000, DAY  # a key that goes on alone past both is live
SMOOTHING = 1 / 32  # the weight of the latest step or gap in the usual one
LONGEST_GAP_FADING = 0.5 ** (1 / 500)  # it halves in 500 turns


class Rounds(Stage):
    STORED = ("rows", "rounds", "seconds", "latest")

    def __init__(self) -> None:
        self.rows, self.rounds, self.seconds = 0, 0.0, 0.0
        self.latest = 0.0  # the time of the last row, in UTC if its offset is known

    def count(self, seen: Attendance, local: float, utc_offset: float, keys: int) -> None:
        """Count a row of one of so many keys that report. This runs for every row."""
        utc = local - utc_offset if utc_offset == utc_offset else local
        if seen.row:
            is_live = self._follow_clock(seen, local - seen.local)
        else:  # A new key may begin with its history.
            is_live, seen.behind = True, max(self.latest - utc, 0.0) if self.rows else 0.0
        rows_between = self.rows - seen.row
        if rows_between or not seen.row:
            if is_live:
                # When only a quarter of the keys go on, the rounds go at half speed.
                going_on = rows_between + 1 if rows_between < keys else keys
                self.rounds += (keys * going_on) ** -0.5
            seen.lag = self.latest - utc
            _learn_gap(seen, self.rounds - seen.round)
        elif is_live:
            self.rounds += _rounds_alone(keys, seen.step)
        self.latest, seen.local, seen.utc_offset = utc, local, utc_offset
        seen.row = self.rows = self.rows + 1
        seen.heard, seen.round = self.seconds, self.rounds

    def _follow_clock(self, seen: Attendance, move: float) -> bool:
        """False for a row that only catches up with time that the other keys have been through."""
        step, passed = seen.step, self.seconds - seen.heard
        longest = MAX_STEPS_IN_A_MOVE * step
        if move > 0 and seen.steps < FIRST_STEPS:
            seen.step, seen.steps = min(step, move), seen.steps + 1
            longest = MAX_STEPS_IN_A_MOVE * seen.step if seen.steps > 1 else 0
        elif move > 0:
            seen.step = step + ((move if move < longest else longest) - step) * SMOOTHING
        if move > longest:
            seen.behind = max(seen.behind - move, 0.0)
            return True
        if move > 0:
            seen.stayed += move
        others_go_on = passed > step / 2
        behind = passed - move if others_go_on else seen.behind + passed - move
        if behind < 0:
            self.seconds -= behind
            seen.behind = 0.0
            return True
        seen.behind = behind
        return others_go_on

    def is_overdue(self, seen: Attendance) -> bool:
        """One that is not regular pages nobody, and need not slow the rounds for long."""
        late = self.seconds - seen.heard > seen.grace
        return late and (self.rounds - seen.round > allowed_gap(seen) or not is_regular(seen))

    def forgive(self, seen: Attendance) -> None:
        """Before a key's first row after an absence: limit what that teaches about its gaps."""
        if not is_regular(seen):
            most = allowed_gap(seen)
        else:  # A key that keeps falling silent gets half as long again each time.
            most = allowed_gap(seen) / 2 if seen.silent else seen.usual_gap
        seen.round = max(seen.round, self.rounds - most)

    def adopt(self, seen: Attendance) -> None:
        """Count a key from another fleet as just heard."""
        seen.row = self.rows = self.rows + 1
        seen.heard = seen.due = self.seconds
        seen.round = self.rounds

    def catch_up_with(self, seen: Attendance) -> None:
        """For keys that were stored without the fleet's own counts."""
        self.rows = max(self.rows, seen.row)
        self.rounds, self.seconds = max(self.rounds, seen.round), max(self.seconds, seen.heard)


def _rounds_alone(keys: int, step: float) -> float:
    """What a row counts that follows its own key's. The more keys are quiet, the likelier it is
    a backlog: one key of two is missed after 16 such rows, and two of three after 108.
    """
    least = OVERDUE_USUAL_GAPS * min(1 / MAX_BACKLOG_ROWS, step / MAX_BACKLOG_SECONDS)
    return max(least, min(0.5, 2 * (1 / keys) ** keys))


def _learn_gap(seen: Attendance, gap: float) -> None:
    seen.turns = turns = seen.turns + 1
    if turns > 2:  # The first round is long, since keys are still joining.
        seen.usual_gap += (gap - seen.usual_gap) * (SMOOTHING if turns > 32 else 1 / (turns - 2))
        faded = seen.longest_gap * LONGEST_GAP_FADING
        seen.longest_gap = gap if gap > faded else faded


def allowed_gap(seen: Attendance) -> float:
    """In rounds."""
    return max(OVERDUE_USUAL_GAPS * seen.usual_gap, OVERDUE_LONGEST_GAPS * seen.longest_gap)


def is_regular(seen: Attendance) -> bool:
    """Whether the key has taken turns for long enough to be missed."""
    return seen.turns >= TURNS_TO_BE_REGULAR and seen.steps >= FIRST_STEPS
