"""The annotations that a fleet was given, kept for the keys that come later."""

from collections.abc import Hashable, Iterator

from streamdepth.fleet.notices import TimedMonitor
from streamdepth.incidents.annotations import Annotation, AnnotationKind
from streamdepth.monitor.stage import Stage, State

NO_KEY, TOO_OLD = "matches no key", "is too old to matter"
MAX_CACHED_KEYS = 20_000


class AnnotationBook(Stage):
    def __init__(self) -> None:
        self.has_retirements = False
        self._problems: dict[Annotation, str | None] = {}  # why each has had no effect so far
        self._by_key: dict[str, list[Annotation]] = {}  # those for one key, by its printed name
        self._for_many: list[Annotation] = []
        self._numbers: dict[Annotation, int] = {}  # the order in which they were given
        self._matches: dict[Hashable, list[Annotation]] = {}  # a cache

    def __iter__(self) -> Iterator[Annotation]:
        return iter(self._problems)

    def __contains__(self, annotation: Annotation) -> bool:
        return annotation in self._problems

    def add(self, annotation: Annotation, problem: str | None = NO_KEY) -> None:
        key = annotation.key
        self._problems[annotation], self._numbers[annotation] = problem, len(self._numbers)
        self.has_retirements |= annotation.kind == "retired"
        self._matches.clear()
        if key is None or (isinstance(key, str) and "*" in key):
            self._for_many.append(annotation)
        else:
            self._by_key.setdefault(str(key), []).append(annotation)

    def problem(self, annotation: Annotation) -> str | None:
        return self._problems[annotation]

    def unused(self) -> dict[Annotation, str]:
        """Those that have had no effect so far, each with the reason."""
        return {annotation: why for annotation, why in self._problems.items() if why}

    def of_key(self, key: Hashable) -> list[Annotation]:
        if key not in self._matches:
            if len(self._matches) > MAX_CACHED_KEYS:
                self._matches.clear()
            candidates = [*self._by_key.get(str(key), ()), *self._for_many]
            matches = (annotation for annotation in candidates if annotation.matches(key))
            self._matches[key] = sorted(matches, key=self._numbers.__getitem__)
        return self._matches[key]

    def apply(self, annotation: Annotation, monitor: TimedMonitor, over: bool = False) -> None:
        """Give it to a matching key's monitor. It is `over` if it ended before that saw a row."""
        kind, start, end = annotation.kind, annotation.start, annotation.end
        matters = kind == "retired" or monitor.annotate(kind, start, end, annotation.features)
        if self._problems[annotation]:
            self._problems[annotation] = None if matters and not over else TOO_OLD

    def apply_to_new(
        self, key: Hashable, monitor: TimedMonitor, local: float, utc_offset: float
    ) -> None:
        """For a key whose first row has this time."""
        untrained = not monitor.features
        for annotation in self.of_key(key):
            self.apply(annotation, monitor, untrained and annotation.period(utc_offset)[1] <= local)

    def covers(
        self, key: Hashable, kind: AnnotationKind, start: float, end: float, utc_offset: float
    ) -> bool:
        """Whether a period of this kind, for all the key's features, overlaps that one."""
        whole = (one for one in self.of_key(key) if one.kind == kind and one.features is None)
        for annotation in whole:
            first, last = annotation.period(utc_offset)
            if annotation.end is None and kind != "maintenance":
                last = first  # It is about what was happening then.
            if first <= end and start < last:
                return True
        return False

    def may_retire(self, key: Hashable) -> bool:
        return any(annotation.kind == "retired" for annotation in self.of_key(key))

    def retires(self, key: Hashable, local: float, utc_offset: float) -> bool:
        """Whether the key is retired at this time. Only a later `replaced` ends that."""
        changes = (one for one in self.of_key(key) if one.kind in ("retired", "replaced"))
        begun = [one for one in changes if one.period(utc_offset)[0] <= local]
        latest = max(begun, key=lambda one: one.period(utc_offset)[0], default=None)
        if latest is None or latest.kind != "retired":
            return False
        self._problems[latest] = None
        return True

    def state(self) -> State:
        return {"given": [(one.to_dict(), why) for one, why in self._problems.items()]}

    def restore(self, state: State) -> None:
        for fields, problem in state["given"]:
            if (annotation := Annotation.from_dict(fields)) not in self:
                self.add(annotation, problem)
