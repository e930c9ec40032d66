"""Known faults against the incidents that opened: which were caught, and what else paged."""

from bisect import bisect_left
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import median
from typing import Any

from streamdepth.cli.backtest.coverage import Coverage, KeyCoverage
from streamdepth.incidents.annotations import Annotation
from streamdepth.monitor.times import read_time

# A log that gives only the moment of a fault is taken to mean the longer of these.
_SECONDS_WITHOUT_END, _ROWS_WITHOUT_END = 3600, 10

Openings = Mapping[Hashable, Sequence[datetime]]  # when each key's incidents opened


@dataclass(frozen=True)
class Fault:
    """`keys` are those that the annotation names, and that have rows from before its end."""

    annotation: Annotation
    keys: dict[Hashable, KeyCoverage]

    def period(self, key: Hashable, utc_offset: float) -> tuple[float, float]:
        start, end = self.annotation.period(utc_offset)
        if self.annotation.end is None:
            end = start + max(_SECONDS_WITHOUT_END, _ROWS_WITHOUT_END * self.keys[key].step)
        return start, end

    @property
    def in_warm_up(self) -> bool:
        return all(
            self.period(key, own.utc_offset)[1] <= own.first_judged
            for key, own in self.keys.items()
        )


def faults_in_data(
    annotations: Sequence[Annotation], coverage: Coverage, lead: float
) -> tuple[list[Fault], list[str]]:
    """The faults that could have been caught, and a sentence on each of the others."""
    faults, notes = [], []
    # A key that has stopped can still be found silent, for as long as the others go on.
    last = max(own.last for own in coverage.keys.values())
    for annotation in annotations:
        named = {key: own for key, own in coverage.keys.items() if _names(annotation, key)}
        fault, within = Fault(annotation, named), {}
        for key, own in named.items():
            start, end = fault.period(key, own.utc_offset)
            if start - lead <= last and end > own.first:
                within[key] = own
        if within:
            faults.append(Fault(annotation, within))
        else:
            why = "lies outside the rows' time" if named else "matches no key"
            why += "; add --key" * (not named and None in coverage.keys)
            notes.append(f"the annotation {annotation} is not counted, as it {why}")
    return faults, notes


def _names(annotation: Annotation, key: Hashable) -> bool:
    return annotation.key in (None, "*") if key is None else annotation.matches(key)


@dataclass(frozen=True)
class Outcome:
    """What one budget did. `delays` has the seconds from each fault to its page, or None."""

    budget: int | str
    faults: Sequence[Fault]
    delays: list[float | None]
    false: int
    weeks: float

    @classmethod
    def of(
        cls,
        budget: int | str,
        faults: Sequence[Fault],
        openings: Openings,
        lead: float,
        weeks: float,
    ) -> "Outcome":
        """An incident from `lead` before a fault up to its end is true, and any other is false."""
        pages = {key: sorted(map(read_time, times)) for key, times in openings.items()}
        true: set[tuple[Hashable, int]] = set()
        delays = []
        for fault in faults:
            found = []
            for key in fault.keys.keys() & pages.keys():
                # Summer time may put an hour between the offset of a page and that of the last row.
                start, end = fault.period(key, fault.keys[key].utc_offset)
                near = (bisect_left(pages[key], (at,)) for at in (start - lead - 3600, end + 3600))
                for number in range(*near):
                    time, utc_offset = pages[key][number]
                    start, end = fault.period(key, utc_offset)
                    if start - lead <= time < end:
                        true.add((key, number))
                        found.append(time - start)
            delays.append(min(found, default=None))
        return cls(budget, faults, delays, sum(map(len, pages.values())) - len(true), weeks)

    @property
    def caught(self) -> int:
        return len(self.delays) - self.delays.count(None)

    @property
    def median_delay(self) -> float | None:
        """Negative for a warning."""
        return median(one for one in self.delays if one is not None) if self.caught else None

    def to_dict(self) -> dict[str, Any]:
        """The object that `--output` writes."""
        graded = zip(self.faults, self.delays, strict=True)
        return {
            "budget": self.budget,
            "faults": len(self.faults),
            "caught": self.caught,
            "missed": [fault.annotation.to_dict() for fault, delay in graded if delay is None],
            "median_delay_seconds": self.median_delay,
            "false_per_week": self.false / self.weeks,
        }
