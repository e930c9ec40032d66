"""What the models return."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from streamdepth.incidents.events import IncidentEvent

Array = NDArray[Any]
_COLUMNS = ("status", "score", "depth", "p_value", "anomaly", "adapted", "episode", "threshold")


@dataclass(frozen=True)
class Explanation:
    """Why a row scores as it does. All three are empty while the detector is warming up.

    Attributes
    ----------
    direction
        The direction in which the row stands out most: in input units, of unit length.
    contributions
        Each feature's share: non-negative, free of units, largest first, summing to 1.
    expected
        The value that would have been normal, given the other features.
    """

    direction: dict[Hashable, float]
    contributions: dict[Hashable, float]
    expected: dict[Hashable, float]


@dataclass(frozen=True)
class Verdict:
    """A monitor's decision on one row.

    Attributes
    ----------
    status
        "warming", "ok", or "skipped" for a row with nothing to score. Only "ok" has numbers.
    score, depth
        Both in [0, 1]. A high score and a low depth are anomalous.
    p_value
        The estimated share of normal rows that are at least as outlying.
    anomaly
        Whether the row raises an alert.
    missing
        The model's features for which the row has no value.
    adapted
        True on the row where a lasting change was accepted as the new normal.
    episode, contributions, expected
        For anomalies: the number that consecutive alerts share, from 1, and as in `Explanation`.
    events
        The incidents that opened or closed at this row, usually none.
    warming
        Features that were not judged, since they are new or are being learned afresh.
    reason
        Why a row that has values was skipped, such as "maintenance".
    """

    status: str
    score: float | None = None
    depth: float | None = None
    p_value: float | None = None
    anomaly: bool = False
    missing: tuple[Hashable, ...] = ()
    adapted: bool = False
    episode: int | None = None
    contributions: dict[Hashable, float] | None = None
    expected: dict[Hashable, float] | None = None
    events: tuple[IncidentEvent, ...] = ()
    warming: tuple[Hashable, ...] = ()
    reason: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The first five fields, and the others where they apply."""
        record = {
            name: value
            for index, (name, value) in enumerate(vars(self).items())
            if index < 5 or (value and name != "events")
        }
        return record | {
            name: list(record[name]) for name in ("missing", "warming") if name in record
        }


_QUIET = dict(Verdict("ok").__dict__.items())
_new, _set_fields = object.__new__, vars(Verdict)["__dict__"].__set__


def scored(score: float, depth: float, p_value: float) -> Verdict:
    """The verdict on an ordinary row, made in a fraction of a frozen dataclass's time."""
    verdict, fields = _new(Verdict), _QUIET.copy()
    fields["score"], fields["depth"], fields["p_value"] = score, depth, p_value
    _set_fields(verdict, fields)
    return verdict


@dataclass(frozen=True, eq=False)
class Verdicts:
    """The scalar fields of `Verdict` as arrays, by attribute or by name in brackets.

    A number that does not apply is NaN, and `episode` is 0. `threshold` is the depth below which
    each row would have been outlying. `events` are the incidents that opened or closed, in order.
    """

    status: Array
    score: Array
    depth: Array
    p_value: Array
    anomaly: Array
    adapted: Array
    episode: Array
    threshold: Array
    events: tuple[IncidentEvent, ...] = ()
    # The rest is for the engine and the report. A position counts the rows of the batch.
    event_positions: tuple[int, ...] = ()
    details: dict[int, dict[str, Any]] = field(default_factory=dict)  # what only some rows have
    refused: dict[int, str] = field(default_factory=dict)  # which limit a row was past
    evicted: list[Hashable] = field(default_factory=list)  # keys forgotten to make room
    # On request, by row and column: the lowest normal, the expected and the highest normal reading.
    bands: Array | None = None

    def __len__(self) -> int:
        return len(self.status)

    def __getitem__(self, name: str) -> Array:
        return self.to_dict()[name]

    def to_dict(self) -> dict[str, Array]:
        """The columns, as a data frame's constructor takes them."""
        return {name: getattr(self, name) for name in _COLUMNS}
