"""How long a key has been quiet, measured so that no other key can decide it.

There are two measures, and a key is overdue only by both.

- *Rounds.* A key takes a turn when its row follows another key's, and a round is as many turns as
  there are keys. No clock is read, and a backlog or a resend is one turn however long it is.
- *Seconds.* The fleet's seconds run as fast as any key's clock, but leave out gaps. They keep a
  slow key from being overdue when faster ones join and the rounds speed up.

When all keys stop together, neither moves.
"""

from streamdepth.monitor.attendance import Attendance
from streamdepth.monitor.stage import Stage

OVERDUE_USUAL_GAPS = 8  # fewer than the ten steps of grace, since missing keys slow the rounds
OVERDUE_LONGEST_GAPS = 3
TURNS_TO_BE_REGULAR = 8  # before that, a key may be one block of a stream sorted by key
FIRST_STEPS = 3  # the shortest of these is the first estimate of the step
MAX_STEPS_IN_A_MOVE = 5  # a longer move of a clock is a gap, or a wrong time
SMOOTHING = 1 / 32  # the weight of the latest step or gap in the usual one
LONGEST_GAP_FADING = 0.5 ** (1 / 500)  # it halves in 500 turns


class Rounds(Stage):
    STORED = ("rows", "rounds", "seconds", "turn_seconds", "latest")

    def __init__(self) -> None:
        self.rows, self.rounds, self.seconds = 0, 0.0, 0.0
        self.turn_seconds = 0.0  # the fleet's seconds, as the key whose turn it is counts them
        self.latest = 0.0  # the time of the last row, in UTC if its offset is known

    def count(self, seen: Attendance, local: float, utc_offset: float, keys: int) -> None:
        """Count a row of one of so many keys that report."""
        move, step = local - seen.local, seen.step
        utc = local - utc_offset if utc_offset == utc_offset else local
        if seen.row == self.rows > 0:
            # One key going on alone is a backlog, the more likely the more keys are quiet.
            self.rounds += 2 * (1 / keys) ** keys if keys > 1 else 0.5
        else:
            self.rounds += 1 / keys
            seen.lag = self.latest - utc
            # A new key may begin with its history, which only catches up with the others.
            self.turn_seconds = seen.heard if seen.row else self.seconds - max(seen.lag, 0)
            seen.turns += 1
            if seen.turns > 2:  # The first round is long, since keys are still joining.
                gap, usual = self.rounds - seen.round, seen.usual_gap
                weight = SMOOTHING if seen.turns > 32 else 1 / (seen.turns - 2)
                seen.usual_gap = usual + (gap - usual) * weight
                faded = seen.longest_gap * LONGEST_GAP_FADING
                seen.longest_gap = gap if gap > faded else faded
        if move > 0:
            longest = MAX_STEPS_IN_A_MOVE * step
            if seen.steps < FIRST_STEPS:
                seen.step, seen.steps = min(step, move), seen.steps + 1
            else:
                seen.step = step + ((move if move < longest else longest) - step) * SMOOTHING
            if move <= longest and seen.steps > 1:
                seen.stayed += move
                self.turn_seconds += move
                if self.turn_seconds > self.seconds:
                    self.seconds = self.turn_seconds
        elif move < 0:  # A resend goes back, and comes forward again to where it was.
            self.turn_seconds += move
        self.latest, seen.local, seen.utc_offset = utc, local, utc_offset
        seen.row = self.rows = self.rows + 1
        seen.heard, seen.round = self.seconds, self.rounds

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


def allowed_gap(seen: Attendance) -> float:
    """In rounds."""
    return max(OVERDUE_USUAL_GAPS * seen.usual_gap, OVERDUE_LONGEST_GAPS * seen.longest_gap)


def is_regular(seen: Attendance) -> bool:
    """Whether the key has taken turns for long enough to be missed."""
    return seen.turns >= TURNS_TO_BE_REGULAR and seen.steps >= FIRST_STEPS
