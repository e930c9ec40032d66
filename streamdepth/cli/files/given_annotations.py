"""What `--annotations` gives a run."""

from collections.abc import Iterable
from itertools import islice

from streamdepth.cli.files.terminal import tell
from streamdepth.config.input import InputOptions
from streamdepth.errors import InputError
from streamdepth.incidents.annotations import Annotation
from streamdepth.input.clock.texts import Order
from streamdepth.run.annotation_table import AnnotationTable, read_annotations
from streamdepth.run.choosing import ModelChoice
from streamdepth.wording import counted

_SHOWN = 20


class GivenAnnotations:
    """A file that may not have been named. It is read when the input's order of dates is known."""

    def __init__(self, name: str | None, options: InputOptions) -> None:
        self.name, self._day_first = name, options.day_first
        self._table = AnnotationTable()

    def read(self, choice: ModelChoice) -> list[Annotation]:
        if self.name is None:
            return []
        stated: Order | None = "day" if self._day_first else "month"
        order = choice.conventions.date_order if self._day_first is None else stated
        table = self._table = read_annotations(self.name, order)
        if table.problems and not table.annotations:
            raise InputError(f"no annotation could be read; {table.problems[0]}")
        for problem in _first_few(table.problems):
            tell(f"streamdepth: {problem}")
        return table.annotations

    def describe(self, unused: Iterable[str]) -> list[str]:
        """Notes for the summary, given a sentence for each annotation that had no effect."""
        count = len(self._table.problems)
        unreadable = [f"{counted(count, 'annotation')} in {self.name} could not be read"]
        return [*(unreadable if count else ()), *_first_few(list(unused))]


def _first_few(sentences: list[str]) -> list[str]:
    more = len(sentences) - _SHOWN
    return [*islice(sentences, _SHOWN), *[f"and {more:,} more like those"] * (more > 0)]
