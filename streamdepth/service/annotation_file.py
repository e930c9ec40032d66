"""The annotations of a running `watch`, from a file that people edit."""

import logging
import time
from pathlib import Path

from streamdepth.errors import InputError, UsageError
from streamdepth.incidents.annotations import Annotation
from streamdepth.input.clock.texts import Order
from streamdepth.run.annotation_table import read_annotations
from streamdepth.run.choosing import ModelChoice
from streamdepth.service.metrics import Metrics
from streamdepth.wording import counted

logger = logging.getLogger(__name__)

# An annotation cannot be taken back, so a file that is still being written must not be read.
_STILL_SECONDS = 0.5
_MOST_LOGGED = 20


class AnnotationFile:
    """A file that cannot be read stops the service at its start, and later is only reported."""

    def __init__(self, path: Path, day_first: bool | None, metrics: Metrics) -> None:
        self._path, self._day_first, self._metrics = path, day_first, metrics
        self._seen, self._seen_at = self._version(), time.monotonic()
        self._read: tuple[int, ...] | None = None  # the version that was last read
        self._given: set[Annotation] = set()
        self._told: set[str] = set()
        self._unchecked = 0

    def apply_if_changed(self, choice: ModelChoice) -> bool:
        """Whether the model got new annotations."""
        at_start, version = self._read is None, self._version()
        if version != self._seen:
            self._seen, self._seen_at = version, time.monotonic()
        is_still = time.monotonic() - self._seen_at > _STILL_SECONDS
        if not at_start and (version == self._read or not is_still):
            return False
        self._read = version
        self._metrics.notes.pop("annotations", None)
        try:
            table = read_annotations(self._path, self._order(choice))
            if table.problems and not table.annotations:
                raise InputError(f"no annotation could be read; {table.problems[0]}")
        except UsageError as error:
            if at_start:
                raise
            self._tell("unreadable", [f"{error}; the earlier annotations still hold"])
            return False
        self._tell("unreadable", table.problems)
        new = [annotation for annotation in table.annotations if annotation not in self._given]
        choice.annotate(new)
        self._given.update(new)
        logger.info("%s: took in %s", self._path, counted(len(new), "annotation"))
        self._unchecked += len(new)
        return bool(new)

    def report_unused(self, choice: ModelChoice) -> None:
        """Call this when the keys are known."""
        if self._unchecked:
            unused = [one for one in choice.unused_annotations() if one not in self._told]
            self._told.update(unused)
            self._tell("too_old", [one for one in unused if "too old" in one])
            self._tell("unmatched", [one for one in unused if "too old" not in one])
            self._metrics.annotations.labels("applied").inc(max(self._unchecked - len(unused), 0))
            self._unchecked = 0

    def _tell(self, outcome: str, sentences: list[str]) -> None:
        for sentence in sentences[:_MOST_LOGGED]:
            logger.warning("%s", sentence)
        if sentences:
            self._metrics.annotations.labels(outcome).inc(len(sentences))
            self._metrics.notes.setdefault("annotations", sentences[0])

    def _order(self, choice: ModelChoice) -> Order | None:
        if self._day_first is None:
            return choice.conventions.date_order
        return "day" if self._day_first else "month"

    def _version(self) -> tuple[int, ...]:
        try:
            status = self._path.stat()
        except OSError:
            return ()
        return status.st_ino, status.st_mtime_ns, status.st_size
