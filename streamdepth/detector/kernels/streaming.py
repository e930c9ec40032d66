"""When each stage of a refresh is due, and the whole loop of scoring, learning and refreshing."""

from streamdepth.detector.kernels.projection import score_row
from streamdepth.detector.kernels.refresh import refresh
from streamdepth.detector.kernels.window import Window, admit
from streamdepth.jit.binding import Pinned
from streamdepth.jit.compiler import Array, kernel

# The rows learned, the next stage, the count of rows at which it is due, and at which its cycle
# began. A cycle is one run through all the stages.
Progress = tuple[int, int, int, int]


@kernel(_nrt=False)
def after_stage(learned: int, stage: int, cycle_start: int, stages: int, cycle: int) -> Progress:
    """The progress once `stage` is done. The stages are spread evenly over `cycle` rows."""
    stage += 1
    if stage == stages:
        stage, cycle_start = 0, learned
    cycle = min(cycle, max(cycle_start // 2, 1))  # A young window changes faster.
    return learned, stage, cycle_start + (cycle * (stage + 1) + stages - 1) // stages, cycle_start


@kernel(_nrt=False)
def stream(
    scorer: Pinned,
    window: Window,
    progress: Progress,
    stages: int,
    cycle: int,
    rows: Array,
    out: Array,
) -> Progress:
    """With a projection scorer, score each row into `out`, learn it, and refresh when due."""
    learned, stage, due, cycle_start = progress
    for row in range(len(rows)):
        out[row] = score_row(scorer, rows[row])
        admit(window, learned, rows[row])
        learned += 1
        while learned >= due:
            refresh(scorer, stage, window.rows[:learned], learned)
            _, stage, due, cycle_start = after_stage(learned, stage, cycle_start, stages, cycle)
    return learned, stage, due, cycle_start
