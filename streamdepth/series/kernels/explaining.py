"""What a verdict says of each sensor: its range, and its share of the blame."""

from typing import Any

import numpy as np

from streamdepth.jit.bfloat import pack
from streamdepth.jit.compiler import Array, kernel
from streamdepth.series.kernels import blame, incidents
from streamdepth.series.kernels.blame import EXPECTED, HIGH, LOW, SHARE
from streamdepth.series.kernels.excursions import RECOVERED
from streamdepth.series.kernels.excuses import MAINTENANCE
from streamdepth.series.kernels.state import RECENT_ROWS

NO_SHARE, UNJUDGED = -1.0, -2.0  # The second has a reading, but is still being learned.


@kernel(_nrt=False)
def explain_row(
    shared: Any, features: Array, readings: Array, explained: Array, present: bool, decision: Any
) -> bool:
    """Returns whether the row is more than plainly normal."""
    judged, plain, total = 0, 0, 0.0
    for j in range(len(features)):
        feature, out, reading = features[j], explained[j], readings[j]
        warm = shared.warm and not (feature.depth.fast_wait and feature.depth.slow_wait)
        blame.explain(feature, reading, feature.excursion.expected if warm else np.nan, out)
        out[SHARE] = NO_SHARE
        if reading == reading and feature.annotated != MAINTENANCE:
            known = warm and feature.blame.above < np.inf
            out[SHARE] = NO_SHARE if known or feature.sensor.context else UNJUDGED
            judged += known and not feature.sensor.context
            plain += out[SHARE] == NO_SHARE
        if feature.member.paging and present:
            incidents.keep_account(shared, feature, reading, out[EXPECTED])
            decision.adapted |= feature.excursion.ending > RECOVERED
            if feature.excursion.abnormal and feature.member.episode == decision.episode:
                out[SHARE] = max(feature.blame.score, 1e-9) ** 2
                total += out[SHARE]
    for j in range(len(features) if total else 0):
        explained[j, SHARE] /= total if explained[j, SHARE] > 0 else 1.0
    if not judged:
        decision.outlyingness = np.nan
    return not judged or plain < len(features) or decision.episode > 0


@kernel(_nrt=False)
def keep_recent(
    shared: Any, archive: Any, memories: Array, readings: Array, explained: Array, episode: int
) -> None:
    at = shared.rows % RECENT_ROWS
    archive.recent_times[at] = shared.clock.local if shared.clock.timed else np.nan
    archive.recent_episodes[at] = episode
    for j in range(len(memories)):
        memory, expected = memories[j], explained[j, EXPECTED]
        memory.recent_readings[at], memory.recent_expected[at] = readings[j], expected
        memory.recent_bands[at, 0] = pack(explained[j, LOW] - expected)
        memory.recent_bands[at, 1] = pack(explained[j, HIGH] - expected)
