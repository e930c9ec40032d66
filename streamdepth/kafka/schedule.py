"""When a partition is checkpointed.

A model is as large as thousands of records, so writing every model often would be most of the
service's traffic. Waiting costs a longer replay after a crash, and the input must keep its records.
"""

import math
import time
from collections.abc import Mapping

from streamdepth.config.kafka import KafkaOptions

SHORTEST_SECONDS, LONGEST_SECONDS = 300.0, 3600.0
LEAST_RECORDS = 250_000
RECORDS_FOR_EACH_MODEL = 500
_SHARE_OF_RETENTION = 0.1  # The rest is for outages.


class CheckpointSchedule:
    def __init__(self, options: KafkaOptions) -> None:
        seconds, self._records = options.checkpoint_seconds, options.checkpoint_records
        self._seconds = SHORTEST_SECONDS if seconds == "auto" else seconds
        # The first comes early, or a partition that often moves might never have one.
        self._due_at = time.monotonic() + min(self._seconds, SHORTEST_SECONDS)

    def is_due(self, records: int, models: int) -> bool:
        """Whether it is, so many records after the last one."""
        enough = self._records
        if enough == "auto":
            enough = max(LEAST_RECORDS, RECORDS_FOR_EACH_MODEL * models)
        return records >= enough or time.monotonic() >= self._due_at

    def restart(self) -> None:
        self._due_at = time.monotonic() + self._seconds


def seconds_for(input_settings: Mapping[str, str]) -> float:
    """The time between checkpoints that is safe for an input topic with these settings."""
    kept = int(input_settings.get("retention.ms", 0)) / 1000
    if kept < 0:
        kept = math.inf
    if "compact" in input_settings.get("cleanup.policy", ""):
        kept = min(kept, int(input_settings.get("min.compaction.lag.ms", 0)) / 1000)
    if int(input_settings.get("retention.bytes", -1)) >= 0:
        kept = 0  # How long that many bytes last is not known.
    return min(max(_SHARE_OF_RETENTION * kept, SHORTEST_SECONDS), LONGEST_SECONDS)
