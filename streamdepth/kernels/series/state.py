"""The records that hold a series model: one that all features share, and one for each feature."""

import numpy as np

from streamdepth.kernels.series.budget import BUDGET
from streamdepth.kernels.series.clock import CLOCK
from streamdepth.kernels.series.cycles import CYCLE, CYCLES, HISTORY, PHASE
from streamdepth.kernels.series.incidents import INCIDENTS
from streamdepth.kernels.series.neighbours import NEIGHBOURS, REMEMBERED
from streamdepth.kernels.series.sensors import SENSOR
from streamdepth.kernels.series.tails import DIRECTION
from streamdepth.kernels.series.views import LEVELS, VIEWS

TUNE = np.dtype(
    [
        (n, "f8")
        for n in "frac scap al steady cap cap0 gam spend PR base hold jfl km nov brief clip jclip fl res a b c d e f g h i lo jal jb use".split()
    ]
)
RULE = np.dtype(
    [
        ("budget_rows", "f8"),  # one false incident in the longer of these two
        ("budget_seconds", "f8"),
        ("settle_rows", "f8"),  # a new normal after the shorter of these two
        ("settle_seconds", "f8"),
        ("learning", "i8"),
        ("seed", "i8"),
        ("single_weight", "f8"),  # of one feature among many
        ("weights", "f8", VIEWS),
        ("joint_weights", "f8", VIEWS),
        ("tune", TUNE),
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
        ("novelty", "f8"),  # of the present row, among the remembered ones
        ("joint_outlyingness", "f8"),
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
        ("change", "f8"),  # the outlyingness in the views of change alone
        ("outlyingness", "f8"),
        ("sensor", SENSOR),
        ("levels", LEVELS),
        ("directions", DIRECTION, VIEWS),
        ("cycles", CYCLE, CYCLES),
        ("remembered", "f4", REMEMBERED),
        ("history", "f4", HISTORY),
    ]
)
