"""What `watch` does whatever its source: it saves the state, and then tells what happened."""

import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from streamdepth.batch import Batch
from streamdepth.fleet.keyed import KeyedMonitor
from streamdepth.incidents.events import IncidentEvent
from streamdepth.results import Verdicts
from streamdepth.run.choosing import ModelChoice
from streamdepth.run.column_usage import ColumnUsage
from streamdepth.service.annotation_file import AnnotationFile
from streamdepth.service.incident_file import IncidentFile
from streamdepth.service.metrics import Metrics
from streamdepth.service.remarks import Remarks
from streamdepth.service.unjudged import unjudged_rows
from streamdepth.wording import shown

logger = logging.getLogger(__name__)

Record = dict[str, Any]

PARTITION = 0
# Saving may take these shares of the time: little as a routine, and more when an event waits.
_ROUTINE_SHARE, _URGENT_SHARE = 0.02, 0.25


class Keeper:
    """An event reaches the file, the log and the metrics only once a saved state has it.

    So a run that starts from that state neither repeats an event nor misses one. `progress` is the
    source's own plain data, which is saved with the model. `encode` gives the file's text.
    """

    def __init__(
        self,
        choice: ModelChoice,
        state: Path,
        metrics: Metrics,
        incidents: IncidentFile | None,
        encode: Callable[[Sequence[Record]], bytes],
        annotations: AnnotationFile | None,
    ) -> None:
        self.choice, self.state, self.metrics = choice, state, metrics
        self._incidents, self._encode, self._annotations = incidents, encode, annotations
        self._kept = choice.extras.setdefault("watch", {"progress": {}, "addition": None})
        self.progress: dict[str, Any] = self._kept["progress"]
        self.before_saving: Callable[[], None] = lambda: None
        self.may_page = True
        self.has_learned = bool(choice.learned)
        self._events: list[IncidentEvent] = []
        self._records: list[Record] = []
        self._unsaved = self._urgent = self._names_checked = False
        self._saved_at, self._seconds_to_save = time.monotonic(), 0.0
        self.fleet = _as_fleet(choice)
        if incidents and self._kept["addition"]:
            incidents.complete(self._kept["addition"])

    def count(self, batch: Batch, verdicts: Verdicts) -> None:
        """Note that the model has taken these rows."""
        self._unsaved = True
        self.has_learned = self.has_learned or bool((verdicts.status != "skipped").any())
        self.metrics.records.inc(len(verdicts))
        self.metrics.alerts.inc(int(verdicts.anomaly.sum()))
        self.metrics.count_unjudged(unjudged_rows(batch, verdicts))
        self.metrics.count_unjudged({"refused": len(verdicts.refused)})
        self.metrics.evictions.inc(len(verdicts.evicted))

    def announce(
        self, events: Sequence[IncidentEvent], records: Sequence[Record] | None = None
    ) -> None:
        """Tell of these events at the next commit."""
        if self.may_page:
            self._events += events
            self._records += [event.to_dict() for event in events] if records is None else records

    def attend(self) -> None:
        """Answer the probes and the page. Call it often, between batches and during waits."""
        self.metrics.beat()
        self.metrics.questions.answer({PARTITION: self.fleet})

    def follow_annotations(self) -> None:
        if self._annotations and self._annotations.apply_if_changed(self.choice):
            self._unsaved = self._urgent = True
        self.announce(self.fleet.take_events())

    def check_names(self, remarks: Remarks) -> None:
        """Say, once, which names in the model's options are no features."""
        if not self._names_checked and (features := self.fleet.features):
            self._names_checked = True
            tables = self.fleet.settings | self.choice.settings.group_tables
            for sentence in ColumnUsage(map(str, features)).unmatched_features(tables):
                remarks.say(sentence)

    def show(self, lag: int, last_record: float | None) -> None:
        if self.may_page:
            self.metrics.show_partition(PARTITION, lag, len(self.fleet), last_record)

    def show_incidents(self) -> None:
        """For a model that stands as it was saved."""
        if self.may_page:
            self.metrics.show_incidents(PARTITION, self.fleet.open_incidents)

    def commit_if_due(self, every_seconds: float) -> None:
        rested = time.monotonic() - self._saved_at
        routine = self._unsaved and rested > self._seconds_to_save / _ROUTINE_SHARE
        urgent = (self._events or self._urgent) and rested > self._seconds_to_save / _URGENT_SHARE
        if urgent or (routine and rested > every_seconds):
            self.commit()

    def commit(self) -> None:
        started = time.monotonic()
        addition = self._incidents and self._incidents.plan(self._encode(self._records))
        self._kept["addition"] = addition
        self.before_saving()
        self.choice.save(self.state)
        if self._incidents and addition:
            self._incidents.add(addition)
        events, self._events, self._records = self._events, [], []
        self._unsaved = self._urgent = False
        self.show_incidents()
        self.metrics.count_events(events)
        if self._annotations and self.may_page and self.has_learned:
            self._annotations.report_unused(self.choice)
        for event in events:
            key = "" if event.key is None else f"{shown(event.key)} "
            logger.info("%s#%d %s: %s", key, event.episode, event.event, event.summary)
        self._saved_at = time.monotonic()
        self._seconds_to_save = self._saved_at - started
        self.metrics.checkpoint_seconds.observe(self._seconds_to_save)


def _as_fleet(choice: ModelChoice) -> KeyedMonitor:
    """The page and the metrics know only fleets, so a lone monitor is shown as one of one key."""
    if isinstance(choice.model, KeyedMonitor):
        return choice.model
    fleet = KeyedMonitor(choice.model.fresh())
    fleet[None] = choice.model
    return fleet
