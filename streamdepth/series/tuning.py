"""The numbers that tune the series model, with their units and their reasons.

Judge a change with benchmarks/scoreboard.py, and not by one file. A score, or height, is an
outlyingness: 1 is the edge of what is usual. Where there are rows and seconds, the longer holds.
"""

DAY = 86_400.0
WEEK = 7 * DAY

# The window. Its shape is part of the snapshot format.
STRETCH_ROWS = 24  # long enough for a short average to form, short enough for many to fit
STRETCHES = 80  # as many as 40 KB a sensor allow
RECENT_STRETCHES = 10  # always kept, so that a new normal can be learned from them
MEMORY_ROWS, MEMORY_SECONDS = 20_000, 14 * DAY  # twice the reservoir's mean age: two weekends
ONSET_WEIGHT = 0.5  # of an incident's first stretch: only what comes very often is normal
REFRESH_STRETCHES = 160  # the most between two refreshes; a third of the window is new by then
LEVEL_LAG_STRETCHES = 100  # before a stretch counts for levels, so that a creep shows
ACCEPTED_STRETCHES = 40  # for which the first stretches of a new normal show how it moves
LEVEL_VIEW_STRETCHES = 40  # before levels are judged at all; half as many for similar rows
WARM_UP_ROWS = (100, 288)  # between these, a day
YOUNG_ROWS = 3000  # until then, the window keeps meeting normal things for the first time

# What is expected.
SPANS = (1, 4, 16, 64, 256)  # rows of the averages that the forecast is made from
MEAN_MISS_ROWS = 5.5  # over which misses are averaged, to show a small step
JITTER_ROWS = 32  # over which changes are averaged: a few turns of a short cycle
RIDGE = 1e-3  # share of a term's variance; the averages are nearly collinear
HOUR_PRIOR_ROWS = 24  # imagined in each hour, so that one seldom seen has the mean noise
FLOOR_SHARE = 0.025  # of a sensor's spread: nobody would see a smaller change on its plot
# A body is the distance from the centre within which most stretches stay. A spread counts for only
# so many, in the search and in the floor, or an error code that has lasted would set the scale.
MOST_BODIES = (200.0, 5.0)
SIMILAR_CAP = 2.0  # variances that one sensor can count for, so that a faulty one misleads little
OWN_WEIGHT = 0.1  # of a sensor in its own search: enough to choose between modes
ALIKE = 0.06  # variances by which the other sensors differ where similar rows count for half
CYCLE_CORRELATION = (0.3, 0.55)  # of new turns with a profile: to keep it in use, and to begin
OWN_CYCLE_CORRELATION = (0.7, 0.85)  # for a machine's own, whose phase may slip and then misleads
OWN_PERIOD_CORRELATION = 0.4  # the least autocorrelation at a period, and rise from the dip before
SUMMER_TIME_ERROR = 0.4  # the cycles move by an hour if that cuts their squared error to this

# Depth.
EDGE_SHARE = 0.05  # of the stretches pass the edge; fewer would rest it on one or two
FOOT_SHARE = 0.15  # of the stretches show how long the tail is
TAIL_BY_EXCESS = 1.5  # the tail's length, in mean excesses of those stretches
TAIL_BY_EDGE = 0.2  # and in edges, so that a bounded signal has one too
TAIL_CLIP = 30.0  # edges that one stretch can count for, so that an unseen burst deafens little
COMPRESSION = 0.35  # far out, scores grow as a square root, so that several directions beat one
SHRINKAGE = 0.005  # added to the correlations' diagonal; more hides a sensor that leaves its twin
# By view, in the order of kernels/views.py. Only SIMILAR, the seventh, sees modes.
VIEW_WEIGHTS = (1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.3, 1.0, 1.0, 1.0)
DIRECTION_WEIGHTS = (VIEW_WEIGHTS,) * 3  # for each sensor alone, given the others, and all together

# Context.
UPHEAVAL_SCORES = (2.0, 100.0)  # of the context: from which a move is one, and the most it excuses
UPHEAVAL_DECAY = 0.85  # by row: a process that has not begun to follow within 20 rows never will
STAYING_WEIGHT = 3.0  # a relation is trusted to a third of the way that it is extrapolated

# The threshold.
BUDGET_ROWS, BUDGET_SECONDS = 2000, DAY  # to a false incident, by default
SPENT_SHARE = 0.4  # of the budget; dead sensors and chance take the rest
SPARE_PEAKS = 3.0  # may pass before the threshold rises, since the first few may be real
MOST_CHARGED = 1.4  # thresholds, up to which an incident's growth counts for its peak
FADING = 3.0  # times its age at a peak, at which a model has outgrown it
LEAST_HEIGHT = 3.25  # plain noise almost never gets there
LEAST_HEIGHT_BY_SENSORS = 0.35  # added for each e times as many sensors, up to eight
LEAST_HEIGHT_BY_PACE = 0.25  # and as many rows a day, from one an hour to one a minute
YOUTH_MARGIN = 0.1  # added to the threshold's factor for each e times younger
YOUTH_MARGIN_BY_SENSORS = 0.85  # the same by the sensors, whose combinations take long to show
STEADY_DOUBT = 0.15  # the share of that for a sensor that is steady but for noise
TAIL_POWER = 4.0  # with which higher peaks are taken to get rarer, for another budget
GROSS_HEIGHT = 8.0  # pages whatever was spent, if the value is also
GROSS_WIDTHS = 2.0  # so many widths of its usual range outside that

# Incidents.
HOLD_SHARE = 0.62  # of the threshold keeps a sensor in an incident, so that it does not flicker
QUIET_ROWS, QUIET_SECONDS = 15, 1800.0  # end an incident; but never more than twice the rows
RELAPSE_PATIENCE = 3.0  # times as long at most, if it flaps; any longer hides the next fault
GROWTH_ROWS = 32  # in which other sensors that go wrong are part of the same fault
SECOND_FAULT = 2.0  # thresholds from which a later one is a fault of its own
ESCALATION = 4.0  # times its worst so far, from which a sensor's jump is another fault
LEEWAY_ROWS = 144.0  # in which a sensor that wanders may go four times as far by itself
LIKENESS = 0.3  # share of a miss by which the like of it may differ
CRITICAL = 2.0  # thresholds from which a deviation is critical
SETTLE_ROWS, SETTLE_SECONDS = 200, 6 * 3600.0  # longer than most outages

# Dead sensors.
STUCK_ROWS, MISSING_ROWS = 20, 10  # the shortest runs that are faults
SLOW_STEP_SECONDS = 6.0  # faster rows wait as long as rows at this step would
RUN_MARGIN = 3  # times the longest run that the sensor has had in health
DEAD_SENSOR_PATIENCE = 10  # times `settle_after`, since a dead sensor is seldom meant
