"""What a run tells its user at the end."""

from collections import Counter
from collections.abc import Hashable
from itertools import islice
from typing import Any

import numpy as np

from streamdepth.batch import Batch
from streamdepth.incidents.listing import describe_gaps, describe_incidents
from streamdepth.incidents.log import IncidentLog
from streamdepth.results import Verdicts
from streamdepth.run.column_usage import ColumnUsage
from streamdepth.run.remarks import KEYS_SHOWN, alike_keys, monitors_of
from streamdepth.wording import counted

_MOST_KEYS = 100_000  # that are counted


class Summary:
    """Counts and incidents of the batches so far, for the terminal and the report.

    `skipped` counts readable rows that were not judged, and `lost` what never became a row, each
    by the reason. `notes` are sentences on whatever else the user should know of the run.
    """

    def __init__(self) -> None:
        self.rows = self.scored = self.warming = self.unreadable = self.alerts = 0
        self.skipped: Counter[str] = Counter()
        self.lost: dict[str, int] = {}
        self.first_problem: str | None = None
        self.notes: list[str] = []
        self.columns = ColumnUsage()
        self.incidents = IncidentLog()
        self._keys: set[Hashable] = set()

    def add(self, rows: Batch, verdicts: Verdicts) -> None:
        """Take in the next batch."""
        scored = verdicts.status == "ok"
        self.columns.add(rows)
        self.incidents.add(self.rows, rows, verdicts)
        self.rows += len(scored)
        if rows.keys and len(self._keys) <= _MOST_KEYS:
            self._keys.update(rows.keys)
        self.scored += int(np.count_nonzero(scored))
        self.warming += int(np.count_nonzero(verdicts.status == "warming"))
        self.alerts += int(np.count_nonzero(verdicts.anomaly))
        self.unreadable += len(rows.problems)
        for position, details in verdicts.details.items():
            if "reason" in details and position not in rows.problems:
                self.skipped[details["reason"]] += int(verdicts.status[position] == "skipped")

    def doubts(self, model: Any) -> list[str]:
        """What the columns and the keys suggest may be wrong."""
        series = model.settings.get("series")
        timed = (one for one in monitors_of(model).values() if one.follows_time)
        totals = {name for one in timed for name in one.findings.counters}
        return [*self.columns.doubts(series, totals), *islice(alike_keys(model), KEYS_SHOWN)]

    def describe_rows(self, used: dict[str, int]) -> str:
        """One line that accounts for every row. `used` counts those that had readings, by fate."""
        if not self.rows:
            return "0 rows: the input has no data"
        parts = used | {f"skipped as {reason}": count for reason, count in self.skipped.items()}
        with_reason = self.scored + self.warming + self.skipped.total() + self.unreadable
        parts["skipped as empty"] = self.rows - with_reason
        parts["skipped as unreadable"] = self.unreadable
        count = len(self._keys - {None})
        keys = f" of {'at least ' * (count >= _MOST_KEYS)}{counted(count, 'key')}" * (count > 0)
        counts = ", ".join(f"{number:,} {what}" for what, number in parts.items() if number)
        return f"{counted(self.rows, 'row')}{keys}: {counts}"

    def describe_alarms(self) -> list[str]:
        """The incidents, and the gaps in time that could hide others."""
        judged = self.scored or self.incidents.opened
        return [*(describe_incidents(self.incidents) if judged else ()), *self.describe_gaps()]

    def describe_gaps(self) -> list[str]:
        return [f"Not checked: {gap}" for gap in describe_gaps(self.incidents)]
