"""Why rows got no verdict, in the few words that a metric's label may take."""

from collections import Counter

import numpy as np

from streamdepth.batch import Batch
from streamdepth.results import Verdicts

_WORDS = {
    None: "empty",
    "maintenance": "maintenance",
    "retired": "retired",
    "already seen": "already_seen",
}


def unjudged_rows(batch: Batch, verdicts: Verdicts) -> Counter[str]:
    """Unreadable and refused rows are left to the caller, who knows what became of them."""
    counts = Counter(warming=int(np.count_nonzero(verdicts.status == "warming")))
    for position in np.flatnonzero(verdicts.status == "skipped").tolist():
        if position not in batch.problems and position not in verdicts.refused:
            counts[_WORDS.get(verdicts.details.get(position, {}).get("reason"), "skipped")] += 1
    return counts
