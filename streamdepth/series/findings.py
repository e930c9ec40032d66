"""What a series monitor has found out about its data."""

from collections.abc import Hashable
from dataclasses import dataclass
from datetime import timedelta
from itertools import compress

from streamdepth.series.model import SeriesModel
from streamdepth.series.tuning import DAY, WEEK
from streamdepth.wording import counted, lasting, listed


@dataclass(frozen=True)
class Findings:
    """The step between rows, each feature's cycles, and what was odd about the clock.

    Attributes
    ----------
    step
        The usual time from row to row; None without a clock, when a row counts as a second.
    cycles
        For each feature that has any, the periods that help to predict it.
    gaps, repeats, steps_back, stray_times, unreadable_times
        How often the clock skipped ahead, stood still, was set back, was out of line for a single
        row, or could not be read.
    counters
        The features that were found to only add up, and are judged by their rate.
    """

    step: timedelta | None
    cycles: dict[Hashable, tuple[timedelta, ...]]
    gaps: int
    repeats: int
    steps_back: int
    stray_times: int
    unreadable_times: int
    counters: tuple[Hashable, ...] = ()

    def describe(self) -> list[str]:
        """The same in sentences."""
        lines = [f"A row every {lasting(self.step.total_seconds())}"] if self.step else []
        for period in sorted({period for periods in self.cycles.values() for period in periods}):
            names = [name for name, periods in self.cycles.items() if period in periods]
            lines.append(f"{self._cycle(period.total_seconds())} in {listed(names)}")
        if not self.cycles:
            lines.append("No cycle found")
        if self.counters:
            lines.append(f"A running total, judged by its rate, in {listed(self.counters)}")
        oddities = (
            (self.gaps, "The clock has {}", "gap"),
            (self.repeats, "The clock has {}", "repeated time"),
            (self.steps_back, "The clock steps back {}", "time"),
            (self.stray_times, "The clock has {} out of order or far from the rest", "time"),
            (self.unreadable_times, "The clock is missing or absurd in {}", "row"),
        )
        return lines + [text.format(counted(n, noun)) for n, text, noun in oddities if n]

    def _cycle(self, seconds: float) -> str:
        if not self.step:
            return f"A cycle of {counted(seconds, 'row')}"
        named = {DAY: "A daily cycle", WEEK: "A weekly cycle"}
        return named.get(seconds) or f"A cycle of {lasting(seconds)}"


def findings_of(model: SeriesModel) -> Findings:
    clock, cycles = model.shared["clock"][0], model.features["cycles"]
    found = {
        name: tuple(timedelta(seconds=period) for period in sorted(periods[used > 0].tolist()))
        for name, periods, used in zip(model.names, cycles["period"], cycles["used"], strict=True)
        if used.any()
    }
    step = timedelta(seconds=float(clock["step"])) if clock["moves"] else None
    gaps, repeats, steps_back, strays, unreadable = (
        int(clock[name]) for name in ("gaps", "repeats", "steps_back", "strays", "unreadable")
    )
    climbing = model.features["sensor"]["climb"]["found"]
    counters = tuple(compress(model.names, climbing))
    return Findings(step, found, gaps, repeats, steps_back, strays, unreadable, counters)
