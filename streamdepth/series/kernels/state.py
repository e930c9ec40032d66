"""The records that hold a series model: one that all features share, and one for each feature."""

import numpy as np

from streamdepth.series.kernels.budget import BUDGET
from streamdepth.series.kernels.clock import CLOCK
from streamdepth.series.kernels.cycles import CYCLE, CYCLES, HISTORY, PHASE
from streamdepth.series.kernels.incidents import INCIDENTS
from streamdepth.series.kernels.levels import LEVELS
from streamdepth.series.kernels.neighbours import NEIGHBOURS, REMEMBERED
from streamdepth.series.kernels.sensors import SENSOR
from streamdepth.series.kernels.tails import DIRECTION
from streamdepth.series.kernels.views import VIEWS

RULE = np.dtype(
    [
        ("budget_rows", "f8"),  # one false incident in the longer of these two
        ("budget_seconds", "f8"),
        ("settle_rows", "f8"),  # a new normal after the shorter of these two
        ("settle_seconds", "f8"),
        ("learning", "i8"),
        ("seed", "i8"),
        ("weights", "f8", VIEWS),  # of each view of a single feature, and of all together
        ("joint_weights", "f8", VIEWS),
    ]
)
SHARED = np.dtype(
    [
        ("rows", "i8"),  # seen, blank ones too
        ("learned", "i8"),
        ("age", "i8"),  # rows learned while watching, by which peaks grow old
        ("warm_up", "i8"),  # rows, as far as the step is known
        ("warm", "i8"),
        ("attention", "i8"),  # whether Python has something to do before the next row
        ("worst", "f8"),  # the greatest outlyingness of one feature of the present row
        ("rule", RULE),
        ("clock", CLOCK),
        ("phase", PHASE),
        ("incidents", INCIDENTS),
        ("joint", DIRECTION, VIEWS),
        ("budget", BUDGET),
        ("neighbours", NEIGHBOURS),
    ]
)
FEATURE = np.dtype(
    [
        ("incident", "i8"),  # the open deviation that it belongs to, or 0
        ("unjudged_rows", "i8"),  # to learn before it is judged
        # Of the present row:
        ("learnable", "i8"),
        ("change", "f8"),  # the outlyingness in the view of change alone
        ("outlyingness", "f8"),
        ("sensor", SENSOR),
        ("levels", LEVELS),
        ("directions", DIRECTION, VIEWS),
        ("cycles", CYCLE, CYCLES),
        ("remembered", "f4", REMEMBERED),
        ("history", "f4", HISTORY),
    ]
)
