"""Giving annotations to a model, and saying which of them had no effect."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from streamdepth.fleet.keyed import KeyedMonitor
from streamdepth.incidents.annotations import Annotation

_NEEDS_KEYS = "matches no key, as the rows have none; add --key"


class Annotating:
    """Annotations for one model, with or without keys. Giving one twice changes nothing."""

    def __init__(self, model: Any) -> None:
        self.given: dict[Annotation, str | None] = {}  # -> why it had no effect
        self._model = model

    def add(self, annotations: Iterable[Annotation]) -> None:
        for annotation in annotations:
            if annotation not in self.given:
                self.given[annotation] = self._give(annotation)

    def unused(self) -> Iterator[str]:
        """A sentence for each annotation that has had no effect by now."""
        if not self.given:
            return
        reasons: Mapping[Annotation, str | None] = self.given
        if isinstance(self._model, KeyedMonitor):  # Its key may have come since.
            reasons = self._model.annotations.unused()
        features = set(map(str, self._model.features))
        for annotation in self.given:
            unknown = [name for name in annotation.features or () if str(name) not in features]
            if reason := reasons.get(annotation):
                yield f"the annotation {annotation} {reason}"
            elif unknown:
                yield f"the annotation {annotation} names {unknown[0]!r}, which is no feature"

    def _give(self, annotation: Annotation) -> str | None:
        if isinstance(self._model, KeyedMonitor):
            return self._model.add_annotation(annotation)
        if annotation.key not in (None, "*") or annotation.kind == "retired":
            return _NEEDS_KEYS
        taken = self._model.annotate(
            annotation.kind, annotation.start, annotation.end, annotation.features
        )
        return None if taken else "is too old to matter"
