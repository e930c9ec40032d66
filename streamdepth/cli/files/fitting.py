"""Learning a healthy file, and saying which stretches of it did not look so."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamdepth.batch import Batch
from streamdepth.config.loading import Config
from streamdepth.fleet.keyed import KeyedMonitor
from streamdepth.incidents.annotations import Annotation
from streamdepth.incidents.listing import describe_faults
from streamdepth.results import Verdicts
from streamdepth.run.choosing import ModelChoice
from streamdepth.run.fitted import FittedModel
from streamdepth.run.summary import Summary
from streamdepth.wording import counted

_ADVICE = (
    "They were learned as healthy, unless annotated. If one was a real fault, list it as a "
    "`fault` in --annotations, or cut it out, and fit again."
)


class Fitting:
    """The `learner` takes every row as healthy. The `observer` judges them as `score` would."""

    def __init__(
        self, config: Config, fitted: FittedModel | None, *, keyed: bool, in_time: bool
    ) -> None:
        self.learner = ModelChoice(config, fitted, keyed=keyed, in_time=in_time)
        self.labelled_anomalous = 0
        if fitted and isinstance(fleet := self.learner.model, KeyedMonitor):
            fleet.max_keys = max(fleet.max_keys, len(fitted.keys))
            for key, monitor in fitted.keys.items():  # also those that this file lacks
                if fleet.conform(key, copy := monitor.warm_copy()):
                    fleet[key] = copy
        if config.series is not None:  # An observer that may not learn would never leave warm-up.
            learning = config.series.model_copy(update={"learning": True})
            config = config.model_copy(update={"series": learning})
        self.observer = ModelChoice(config, fitted, keyed=keyed, in_time=in_time)
        self.learner.conventions = self.observer.conventions

    def annotate(self, annotations: Sequence[Annotation]) -> None:
        self.learner.annotate(annotations)
        self.observer.annotate(annotations)

    def add(self, first_row: int, rows: Batch, verdicts: Verdicts) -> None:
        """Learn the rows that the observer has just judged."""
        if rows.labels is not None:
            self.labelled_anomalous += int(np.count_nonzero(rows.labels == 1))
        if verdicts.refused:
            rows = replace(rows, values=rows.values.copy())
            rows.values[list(verdicts.refused)] = np.nan
        for part in self.learner.parts(rows, healthy=True):
            self.learner.model.learn_batch(part)

    def describe(self, summary: Summary) -> list[str]:
        """The stretches on which the observer raised an alarm."""
        if not summary.scored:
            return ["Too few rows to check whether they look healthy"]
        checked = f" (the {counted(summary.warming, 'row')} of warm-up went unchecked)"
        checked *= summary.warming > 0
        found = describe_faults(summary.incidents)
        if not found:
            return [f"No stretch looked unhealthy{checked}"]
        return [f"Some stretches did not look healthy{checked}. Scoring gives", *found, _ADVICE]
