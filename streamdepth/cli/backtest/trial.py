"""One budget's model, on the rows that all budgets share."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from streamdepth.batch import Batch
from streamdepth.config.loading import Config
from streamdepth.results import Verdicts
from streamdepth.run.choosing import ModelChoice
from streamdepth.run.fitted import FittedModel
from streamdepth.run.settings import groups_of
from streamdepth.run.summary import Summary
from streamdepth.series.options import SeriesOptions

if TYPE_CHECKING:
    from streamdepth.report.builder import ReportBuilder

Budget = int | timedelta


class Trial:
    """A budget also decides which rows are learned, so each needs a model of its own."""

    def __init__(
        self, budget: Budget, config: Config, fitted: FittedModel | None, *, keyed: bool
    ) -> None:
        self.choice = ModelChoice(_with_budget(config, fitted, budget), fitted, keyed=keyed)
        self.choice.require_learning()
        self.budget: int | str = self.choice.settings.tables["series"]["false_incident_every"]
        self.summary = Summary()
        self.report: ReportBuilder | None = None
        self.openings: dict[Hashable, list[datetime]] = defaultdict(list)

    def judge(self, first_row: int, rows: Batch, others: Verdicts) -> None:
        """Take in rows that another trial's model has judged."""
        verdicts = self.choice.judge(replace(rows), bands=self.report is not None)
        self.add(first_row, rows, verdicts)
        self.summary.add(rows, verdicts)

    def add(self, first_row: int, rows: Batch, verdicts: Verdicts) -> None:
        """Take in the verdicts of this trial's model."""
        for event in verdicts.events:
            if event.event == "opened" and event.time is not None:
                self.openings[event.key].append(event.time)
        if self.report is not None:
            self.report.add(first_row, rows, verdicts)


def _with_budget(config: Config, fitted: FittedModel | None, budget: Budget) -> Config:
    change = {"false_incident_every": budget}
    groups = config.groups
    if groups is None and fitted is not None:
        groups = {pattern: SeriesOptions(**options) for pattern, options in groups_of(fitted.model)}
    return config.model_copy(
        update={
            "series": (config.series or SeriesOptions()).model_copy(update=change),
            "groups": {name: own.model_copy(update=change) for name, own in (groups or {}).items()},
        }
    )
