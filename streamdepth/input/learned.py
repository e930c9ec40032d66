"""What a restored model knows of its input: the columns, their units and the order of dates."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from streamdepth.batch import Batch
from streamdepth.input.clock.texts import Order
from streamdepth.input.pivot import Pivot
from streamdepth.input.trimming import without

NOT_IN_SNAPSHOT = "not in the snapshot"


@dataclass
class Conventions:
    """What an input's content settles. A model keeps it, so that later files are read alike."""

    # Column -> tag, or None without a pivot -> the unit that its readings are converted to.
    units: dict[str, dict[str | None, str]] = field(default_factory=dict)
    date_order: Order | None = None
    interval: float | None = None  # in seconds, of a pivot for which the user chose none
    # Each key's unfinished row and carried readings, where the next input continues this one.
    open_rows: Sequence[tuple[Any, Any]] = ()
    pivot: Pivot | None = None  # has them instead, once an input is being read

    def stored(self) -> dict[str, Any]:
        """As plain data, which the constructor takes back."""
        open_rows = self.open_rows if self.pivot is None else self.pivot.state()
        settled = {"units": self.units, "date_order": self.date_order, "interval": self.interval}
        return settled | {"open_rows": open_rows}


def as_in_snapshot(batches: Iterable[Batch], features: frozenset[str]) -> Iterator[Batch]:
    """Drop the columns that the run which made the snapshot must have left out.

    Those are the ones that the model lacks although they have a value in the first row. One that
    is empty there may be a sensor that has yet to start, which a single run would take.
    """
    unwanted: set[str] | None = None
    for rows in batches:
        present = ~np.isnan(rows.values)
        if unwanted is None and present.any():
            first = set(compress(rows.names, present[present.any(axis=1)][0]))
            unwanted = first - features if first & features else set()
        yield without(rows, unwanted or set(), NOT_IN_SNAPSHOT)
