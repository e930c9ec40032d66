"""How far a watch has come, as its state file keeps it."""

from collections.abc import Hashable, Iterable
from typing import Any

from streamdepth.config.prometheus import PrometheusOptions
from streamdepth.errors import ConfigError
from streamdepth.prometheus.naming import Naming


class Progress:
    """`is_warm` is whether the history has been read, and `last_record` the newest row's time.

    `proven_queries` are those that the stored run used as they stand now.
    """

    def __init__(self, options: PrometheusOptions, stored: dict[str, Any], place: str) -> None:
        self._options = options
        self._fixed = options.model_dump(mode="json", include={"step", "key"})
        for name, now in self._fixed.items():
            if (before := stored.get(name, now)) != now:
                raise ConfigError(
                    f"the configuration disagrees with {place} (prometheus.{name} was {before} and "
                    f"is now {now}); change it back, or give --state another name to learn afresh"
                )
        self.next_step: int | None = stored.get("next_step")
        self.is_warm: bool = stored.get("is_warm", False)
        self.last_record: float | None = stored.get("last_record")
        self.naming = Naming(options.key, stored.get("naming"))
        queries = stored.get("queries", {})
        self.proven_queries = {
            name for name, query in options.queries.items() if queries.get(name) == query
        }

    def stored(self, keys: Iterable[Hashable]) -> dict[str, Any]:
        return self._fixed | {
            "queries": self._options.queries,
            "next_step": self.next_step,
            "is_warm": self.is_warm,
            "last_record": self.last_record,
            "naming": self.naming.stored(keys),
        }
