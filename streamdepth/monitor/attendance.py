"""When one key of a fleet was heard."""

import math

from streamdepth.monitor.stage import Stage


class Attendance(Stage):
    """When one key was heard. It is stored with the key's monitor; nothing else is."""

    STORED = (
        *("local", "utc_offset", "step", "steps", "place", "heard"),
        *("row", "turns", "longest_absence", "deadline", "silent"),
    )

    def __init__(self) -> None:
        self.local = self.utc_offset = math.nan  # of its last row
        self.step, self.steps = math.inf, 0
        self.place = self.heard = 0.0  # on the fleet's time, as are the deadline and the absence
        self.row = 0  # the fleet's count of rows at its last one
        self.turns = 0  # how often it came back after another key
        self.longest_absence = 0.0
        self.deadline = math.inf  # to go silent or, if it is, to be given up
        self.silent = False
