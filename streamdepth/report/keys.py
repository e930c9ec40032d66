"""Counts for each key, and depth over time for the keys that matter most."""

from collections import Counter
from collections.abc import Hashable, Sequence

from streamdepth.report.envelope import Envelope
from streamdepth.report.recent import Recent, Stretch
from streamdepth.report.timeline import trace_depth

MAX_COUNTED = 100_000
MAX_FOLLOWED = 24
BINS = 400


class Keys:
    """Follows the first keys seen; a key with one of the worst episodes takes another's place."""

    def __init__(self) -> None:
        self.rows: Counter[Hashable] = Counter()
        self.alerts: Counter[Hashable] = Counter()
        self.overflowed = False
        self.timelines: dict[Hashable, Envelope] = {}

    def add(self, stretch: Stretch, recent: Recent, worst: Sequence[Hashable]) -> None:
        """Take in the newest of `recent`. `worst` has at most `MAX_FOLLOWED` keys."""
        for key, rows in Counter(stretch.keys.tolist()).items():
            if key is None:  # an unreadable row
                continue
            if key in self.rows or len(self.rows) < MAX_COUNTED:
                self.rows[key] += rows
            else:
                self.overflowed = True
            if len(self.timelines) < MAX_FOLLOWED and key not in self.timelines:
                self.timelines[key] = Envelope(BINS)
        self.alerts.update(key for key in stretch.keys[stretch.anomaly] if key in self.rows)

        for key in worst:
            if key not in self.timelines:
                others = (other for other in self.timelines if other not in worst)
                del self.timelines[min(others, key=self.alerts.__getitem__)]
                self.timelines[key] = Envelope(BINS)
        for key, envelope in self.timelines.items():
            # A key that is newly followed starts from as far back as is still known.
            for own in recent.since(key, stretch.rows[0] if envelope.last_row >= 0 else 0):
                envelope.mark(own.rows, own.times)
                trace_depth(envelope, own.rows, own.depth, own.threshold, own.anomaly)
