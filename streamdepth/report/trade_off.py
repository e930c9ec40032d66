"""What a backtest found for each budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class TradeOff:
    """`results` are what `backtest --output` writes, and `chosen` is the `budget` of one of them.

    The rest of the report shows that budget's run. `configuration` is its lines of TOML.
    """

    results: Sequence[Mapping[str, Any]]
    chosen: Any
    configuration: str

    @property
    def choice(self) -> Mapping[str, Any]:
        return next(one for one in self.results if one["budget"] == self.chosen)

    @property
    def points(self) -> list[dict[str, Any]]:
        """For the picture."""
        fields = ("budget", "faults", "caught", "false_per_week")
        return [
            {name: one[name] for name in fields} | {"chosen": one is self.choice}
            for one in self.results
        ]
