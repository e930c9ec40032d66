"""Which key and which feature a series is."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

from streamdepth.prometheus.series import Labels, Series

Key = str | None


def key_of(values: Sequence[str]) -> Key:
    """The labels' values between bars, as a file's key of several columns is written."""
    if len(values) > 1:
        values = [value.replace("\\", "\\\\").replace("|", "\\|") for value in values]
    return "|".join(values) if any(values) else None


class Naming:
    """A feature is named after its query, and the labels that tell one key's series apart.

    A series keeps its name when another joins it. One that only succeeds another, as after a
    relabelling, takes over that name, and with it what was learned.
    """

    def __init__(self, key_labels: Sequence[str], stored: dict[str, Any] | None = None) -> None:
        self._key_labels = key_labels
        stored = stored or {"telling": {}, "holders": []}
        self._telling: dict[str, list[str]] = stored["telling"]  # each query's naming labels
        self._holders: dict[tuple[str, Key], dict[str, Labels]] = defaultdict(dict)  # by name
        for query, key, holders in stored["holders"]:
            self._holders[query, key] = holders

    def stored(self, keys: Iterable[Hashable]) -> dict[str, Any]:
        """Forget all but these keys, and give what is left as plain data."""
        kept = set(keys)
        for place in [place for place in self._holders if place[1] not in kept]:
            del self._holders[place]
        holders = [[*place, names] for place, names in self._holders.items()]
        return {"telling": self._telling, "holders": holders}

    def drop_all_but(self, queries: Collection[str]) -> list[str]:
        """Forget the other queries, and give the names of their features."""
        gone = [place for place in self._holders if place[0] not in queries]
        return sorted({name for place in gone for name in self._holders.pop(place)})

    def key_values(self, labels: Labels) -> list[str]:
        return [labels.get(label, "") for label in self._key_labels]

    def name(self, query: str, found: Iterable[Series]) -> list[tuple[Key, str, Series]]:
        """The key and the feature of each series that one query gave."""
        by_key: dict[Key, list[Series]] = defaultdict(list)
        for series in sorted(found, key=lambda series: series.steps[0]):
            by_key[key_of(self.key_values(series.labels))].append(series)
        telling = set(self._telling.get(query, ()))
        for siblings in by_key.values():
            telling |= _differing(siblings)
        self._telling[query] = sorted(telling)
        named = []
        for key, siblings in by_key.items():
            holders = self._holders[query, key]
            known = {frozenset(labels.items()): name for name, labels in holders.items()}
            ends: dict[str, int] = {}  # the last step of each name's series
            for series in sorted(siblings, key=lambda one: _identity(one) not in known):
                name = known.get(_identity(series)) or self._new_name(query, series, ends)
                holders[name], ends[name] = series.labels, series.steps[-1]
                named.append((key, name, series))
        return named

    def _new_name(self, query: str, series: Series, ends: dict[str, int]) -> str:
        values = (series.labels.get(label) for label in self._telling[query])
        name = ".".join([query, *filter(None, values)])
        while ends.get(name, -1) >= series.steps[0]:  # as for the values "a.b", "c" and "a", "b.c"
            name += "_"
        return name


def _identity(series: Series) -> frozenset[tuple[str, str]]:
    return frozenset(series.labels.items())


def _differing(siblings: list[Series]) -> set[str]:
    """The labels that differ between series which run at the same time. They come by start."""
    labels: set[str] = set()
    longest = siblings[0]
    for series in siblings[1:]:
        if series.steps[0] <= longest.steps[-1]:
            labels |= {label for label, _ in _identity(series) ^ _identity(longest)}
        if series.steps[-1] > longest.steps[-1]:
            longest = series
    return labels
