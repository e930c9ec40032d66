"""What a run tells its user at the end."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from textwrap import TextWrapper
from typing import TYPE_CHECKING, Any

import numpy as np

from streamdepth.batch import Batch
from streamdepth.input.columns import loosely
from streamdepth.input.names import quoted
from streamdepth.run.column_usage import ColumnUsage
from streamdepth.run.episodes import Episode, EpisodeLog
from streamdepth.run.grading import Grades

if TYPE_CHECKING:
    from streamdepth.results import Verdicts

_EPISODES_SHOWN = 10
_CAUSES_SHOWN = 3
_LEAST_SHARE_SHOWN = 0.1
_KEYS_SHOWN = 5


def counted(number: int, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


class Summary:
    """Counts, episodes and grades of the batches so far."""

    def __init__(self, graded: bool) -> None:
        self.rows = self.scored = self.warming = self.unreadable = self.alerts = 0
        self.columns = ColumnUsage()
        self.episodes = EpisodeLog()
        self.grades = Grades() if graded else None

    def add(self, rows: Batch, verdicts: "Verdicts") -> None:
        """Take in the next batch."""
        scored = verdicts.status == "ok"
        self.columns.add(rows)
        self.episodes.add(self.rows, verdicts, rows.keys, rows.times)
        if self.grades is not None and rows.labels is not None:
            self.grades.add(rows.labels[scored], verdicts.score[scored], verdicts.anomaly[scored])
        self.rows += len(scored)
        self.scored += int(np.count_nonzero(scored))
        self.warming += int(np.count_nonzero(verdicts.status == "warming"))
        self.alerts += int(np.count_nonzero(verdicts.anomaly))
        self.unreadable += len(rows.problems)

    def describe(self, rows_until_warm: dict[Any, int], width: int) -> list[str]:
        """The lines, at most `width` long. The dict has each model's key, or None for one model."""
        if not self.rows:
            return ["0 rows: the input has no data"]
        parts = {
            "scored": self.scored,
            "warming": self.warming,
            "skipped as empty": self.rows - self.scored - self.warming - self.unreadable,
            "skipped as unreadable": self.unreadable,
        }
        keys = "" if None in rows_until_warm else f" of {counted(len(rows_until_warm), 'key')}"
        counts = ", ".join(f"{number:,} {what}" for what, number in parts.items() if number)
        lines = [f"{counted(self.rows, 'row')}{keys}: {counts}", *self.columns.describe()]
        lines += _still_warming(rows_until_warm)
        if self.scored:
            lines += self._alerts(width)
        if self.grades is not None:
            lines += self.grades.describe()
        doubts = [*self.columns.doubts(), *islice(_alike_keys(rows_until_warm), _KEYS_SHOWN)]
        lines += [f"Note: {doubt}" for doubt in doubts]
        wrapper = TextWrapper(width, subsequent_indent="    ", break_on_hyphens=False)
        return [part for line in lines for part in wrapper.wrap(line)]

    def _alerts(self, width: int) -> list[str]:
        if not self.alerts:
            return ["No alerts"]
        worst = sorted(self.episodes.worst(_EPISODES_SHOWN), key=lambda episode: episode.start_row)
        which = f"; the {len(worst)} worst" if len(worst) < self.episodes.count else ""
        title = (
            f"{counted(self.alerts, 'alert')} ({self.alerts / self.scored:.1%} of scored rows) "
            f"in {counted(self.episodes.count, 'episode')}{which}:"
        )
        episodes = [_episode_cells(episode) for episode in worst]
        table = _table(episodes)
        return [title, *(table if max(map(len, table)) <= width else _stacked(episodes))]


def _still_warming(rows_until_warm: dict[Any, int]) -> list[str]:
    cold = {key: rows for key, rows in rows_until_warm.items() if rows}
    if None in cold:
        return [f"Still warming: {counted(cold[None], 'more row')} needed before scoring starts"]
    if not cold:
        return []
    shown = islice(cold.items(), _KEYS_SHOWN)
    needs = ", ".join(f"{quoted(key)} needs {counted(rows, 'more row')}" for key, rows in shown)
    more = len(cold) - _KEYS_SHOWN
    return [f"Still warming: {needs}" + f", and {counted(more, 'other key')}" * (more > 0)]


def _alike_keys(keys: Iterable[Any]) -> Iterator[str]:
    spellings: dict[str, Any] = {}
    for key in keys:
        first = spellings.setdefault(loosely(str(key)).rstrip(".,;"), key)
        if first != key:
            yield f"the keys {quoted(first)} and {quoted(key)} look alike, but have a model each"


def _plain(text: object) -> str:
    return quoted(text)[1:-1]


def _episode_cells(episode: Episode) -> dict[str, str]:
    def moment(row: int, time: object) -> str:
        return f"row {row}" if time is None else f"{_plain(time)} (row {row})"

    leading = enumerate(islice(episode.contributions.items(), _CAUSES_SHOWN))
    cause = ", ".join(
        f"{_plain(name)} {share:.0%}"
        for rank, (name, share) in leading
        if rank == 0 or share >= _LEAST_SHARE_SHOWN
    )
    return {
        **({} if episode.key is None else {"key": _plain(episode.key)}),
        "episode": str(episode.number),
        "start": moment(episode.start_row, episode.start_time),
        "end": moment(episode.end_row, episode.end_time),
        "alerts": f"{episode.alerts:,}",
        "peak": f"{episode.peak_score:.4f} (row {episode.peak_row})",
        "cause": cause + "; became the new normal" * episode.adapted,
    }


def _stacked(episodes: Sequence[dict[str, str]]) -> Iterator[str]:
    """Two lines for each episode, where the table is too wide."""
    for cells in episodes:
        key = f"{cells['key']} " if "key" in cells else ""
        end = f" to {cells['end']}" * (cells["end"] != cells["start"])
        alerts = f"{cells['alerts']} alert{'s' * (cells['alerts'] != '1')}"
        yield f"  {key}#{cells['episode']}: {cells['start']}{end}"
        yield f"    {alerts}, peak {cells['peak']}: {cells['cause']}"


def _table(rows: Sequence[dict[str, str]]) -> list[str]:
    cells = [list(rows[0]), *(list(row.values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
