"""The records that hold a series model. Each stage has its own part.

`SHARED` and `FEATURE` are small, and change with every row. `ARCHIVE` and `MEMORY` are large, and
change only when a row is learned.
"""

import numpy as np

from streamdepth.jit.lanes import LANES
from streamdepth.series.kernels import precedents, threshold, window
from streamdepth.series.kernels.aftermath import AFTERMATH
from streamdepth.series.kernels.averages import RUNNING
from streamdepth.series.kernels.blame import BLAME
from streamdepth.series.kernels.clock import CLOCK
from streamdepth.series.kernels.cycles import CYCLE, CYCLES, TABLES
from streamdepth.series.kernels.depth import DEPTH, JOINT_DEPTH
from streamdepth.series.kernels.excursions import EXCURSION
from streamdepth.series.kernels.excuses import EXCUSES
from streamdepth.series.kernels.incidents import INCIDENTS, MEMBER
from streamdepth.series.kernels.refresh import SCHEDULE
from streamdepth.series.kernels.sensors import SENSOR
from streamdepth.series.kernels.similar import CANDIDATE_LANES
from streamdepth.series.kernels.standstill import STANDSTILL
from streamdepth.series.kernels.summer_time import PHASE
from streamdepth.series.kernels.views import FORECAST

HISTORY_BINS = 512  # in which a sensor's own period is looked for
RECENT_ROWS = 100

RULE = np.dtype(
    [
        ("budget_rows", "f8"),  # one false incident in the longer of these two; 0 for the default
        ("budget_seconds", "f8"),
        ("settle_rows", "f8"),  # a new normal after the longer of these two
        ("settle_seconds", "f8"),
        ("learning", "i8"),
        ("seed", "i8"),
        ("pages", "i8"),  # whether deviations are among the kinds of incident to open
        ("pages_stuck", "i8"),  # and stuck sensors
        # From those and the pace of the rows:
        ("memory_rows", "f8"),
        ("spent", "f8"),  # incidents of dead sensors, less what the budget has allowed since
        ("patience", "f8"),  # how many times longer than by default a dead sensor is waited for
    ]
)
SHARED = np.dtype(
    [
        ("rows", "i8"),  # seen, blank ones too
        ("learned", "i8"),
        ("warm_up", "i8"),  # rows, as far as the step is known
        ("warm", "?"),
        ("healthy", "?"),  # whether the present rows are known to be
        ("learning", "?"),  # whether they are learned
        ("attention", "?"),  # whether Python has something to do before the next row
        ("binned", "i8"),  # rows in the history, which is searched for periods when full
        ("bin_rows", "i8"),
        ("unbinned", "f8"),  # rows that the history lacks, since they were blank or never came
        # Annotations say the same of all local times between these two, at this UTC offset.
        ("calendar", "f8", 3),
        ("rule", RULE),
        ("clock", CLOCK),
        ("phase", PHASE),
        ("cursor", window.CURSOR),
        ("schedule", SCHEDULE),
        ("depth", JOINT_DEPTH),
        ("threshold", threshold.THRESHOLD),
        ("incidents", INCIDENTS),
        ("spell", precedents.SPELL),
        ("distances", "f4", (CANDIDATE_LANES, LANES)),
    ],
    align=True,
)
FEATURE = np.dtype(
    [
        ("annotated", "i8"),  # what annotations say of the present row
        ("sensor", SENSOR),
        ("cycles", CYCLE, CYCLES),
        ("running", RUNNING),
        ("forecast", FORECAST),
        ("depth", DEPTH),
        ("blame", BLAME),
        ("excursion", EXCURSION),
        ("excuses", EXCUSES),
        ("aftermath", AFTERMATH),
        ("standstill", STANDSTILL),
        ("precedented", "i8"),  # whether the like of its present row was once declared normal
        ("member", MEMBER),
    ],
    align=True,
)
ARCHIVE = np.dtype(
    [
        ("window", window.INDEX),
        ("peaks", threshold.HISTORY),
        ("precedents", precedents.INDEX),
        ("recent_times", "f8", RECENT_ROWS),
        ("recent_episodes", "i4", RECENT_ROWS),
    ],
    align=True,
)
MEMORY = np.dtype(
    [
        ("window", window.WINDOW),
        ("cycles", *TABLES),
        ("history", "f4", HISTORY_BINS),
        ("precedents", precedents.READINGS),
        ("recent_readings", "f4", RECENT_ROWS),
        ("recent_expected", "f4", RECENT_ROWS),
        ("recent_bands", "u2", (RECENT_ROWS, 2)),  # the ends, from the expected reading, packed
    ],
    align=True,
)
