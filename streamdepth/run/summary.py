"""What a run tells its user at the end."""

from itertools import islice
from typing import Any

import numpy as np

from streamdepth.batch import Batch
from streamdepth.incidents.listing import describe_gaps, describe_incidents
from streamdepth.incidents.log import IncidentLog
from streamdepth.results import Verdicts
from streamdepth.run.column_usage import ColumnUsage
from streamdepth.run.findings import alike_keys, is_series, monitors_of
from streamdepth.run.grading import EventGrades, RowGrades
from streamdepth.run.wording import KEYS_SHOWN, counted


class Summary:
    """Counts, incidents or episodes, and grades of the batches so far.

    `notes` are sentences on whatever else the user should know of the run.
    """

    def __init__(self, graded: bool) -> None:
        self.rows = self.scored = self.warming = self.unreadable = self.alerts = 0
        self.first_problem: str | None = None
        self.notes: list[str] = []
        self.columns = ColumnUsage()
        self.incidents = IncidentLog()
        self.row_grades = RowGrades() if graded else None
        self.event_grades = EventGrades()

    def add(self, rows: Batch, verdicts: Verdicts, *, series: bool) -> None:
        """Take in the next batch, and whether a `SeriesMonitor` judged it."""
        scored = verdicts.status == "ok"
        self.columns.add(rows)
        self.incidents.add(self.rows, rows, verdicts)
        if self.row_grades is not None and rows.labels is not None:
            graded = (rows.labels, verdicts.score, verdicts.anomaly)
            self.row_grades.add(*(column[scored] for column in graded))
            self.event_grades.add(rows, verdicts, by_incidents=series)
        self.rows += len(scored)
        self.scored += int(np.count_nonzero(scored))
        self.warming += int(np.count_nonzero(verdicts.status == "warming"))
        self.alerts += int(np.count_nonzero(verdicts.anomaly))
        self.unreadable += len(rows.problems)

    def doubts(self, model: Any) -> list[str]:
        """What the columns and the keys suggest may be wrong."""
        series = model.settings.get("series")
        return [*self.columns.doubts(series), *islice(alike_keys(model), KEYS_SHOWN)]

    def describe_rows(self, model: Any, used: dict[str, int]) -> str:
        """One line that accounts for every row. `used` counts those that had readings, by fate."""
        if not self.rows:
            return "0 rows: the input has no data"
        parts = used | {
            "skipped as empty": self.rows - self.scored - self.warming - self.unreadable,
            "skipped as unreadable": self.unreadable,
        }
        monitors = monitors_of(model)
        keys = "" if None in monitors else f" of {counted(len(monitors), 'key')}"
        counts = ", ".join(f"{number:,} {what}" for what, number in parts.items() if number)
        return f"{counted(self.rows, 'row')}{keys}: {counts}"

    def describe_alarms(self, model: Any) -> list[str]:
        """The incidents, the gaps in time that could hide others, and the grades."""
        lines = describe_incidents(self.incidents) if self.scored or self.incidents.opened else []
        lines += [f"Not checked: {gap}" for gap in describe_gaps(self.incidents)]
        if self.row_grades is not None:
            lines += self.row_grades.describe()
            lines += self.event_grades.describe("incident" if is_series(model) else "episode")
        return lines
