"""One partition's models and half-filled intervals, and how they differ from its checkpoint."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self, cast

import msgspec

from streamdepth.batch import Batch
from streamdepth.config.kafka import KafkaOptions
from streamdepth.incidents.events import IncidentEvent
from streamdepth.input.pivot import Pivot
from streamdepth.kafka import checkpoint
from streamdepth.kafka.checkpoint import Entry, Key, Manifest, StateRecords
from streamdepth.kafka.model_spec import InitialModel, ModelSpec
from streamdepth.results import Verdicts
from streamdepth.snapshot import dumps

_INITIAL_MODEL, _INTERVALS = "initial_model", "intervals"


class Models:
    """A `KeyedMonitor`, and with `input.pivot` a `Pivot`, that checkpoint only what has changed.

    `leftovers` are keys in the state partition that the next checkpoint deletes or overwrites.
    """

    def __init__(self, options: KafkaOptions, spec: ModelSpec, leftovers: Iterable[bytes] = ()):
        self.spec = spec
        self.fleet = spec.build_fleet()
        self.pivot = self._pivot_with([])
        self.first_format = checkpoint.FORMAT
        self.last_record: float | None = None
        self._options = options
        self._changed: set[Any] = set()
        self._with_incidents: set[Any] = set()  # and some whose incidents have since closed
        self._entries: dict[str, Entry] = {}  # by name, what the state partition holds
        self._leftovers = set(leftovers)

    @classmethod
    def load(
        cls, options: KafkaOptions, manifest: Manifest, records: StateRecords, wanted: ModelSpec
    ) -> Self:
        """What a manifest lists, as it was. Its records are freed as they are read."""
        entries = {checkpoint.model_name(key): entry for key, entry in manifest.models}
        entries |= {checkpoint.section_name(name): e for name, e in manifest.sections.items()}

        def take(name: str) -> bytes:
            return checkpoint.take(options.generation, name, entries[name], records)

        sections = {name: take(checkpoint.section_name(name)) for name in manifest.sections}
        initial = None
        if snapshot := sections.get(_INITIAL_MODEL):
            same = wanted.initial is not None and wanted.initial.snapshot == snapshot
            initial = wanted.initial if same else InitialModel.from_snapshot(snapshot)
        spec = ModelSpec(manifest.settings, manifest.max_keys or wanted.max_keys, initial)
        models = cls(options, spec)
        for key, _ in manifest.models:
            models.fleet[key] = checkpoint.load_model(take(checkpoint.model_name(key)))
        if intervals := sections.get(_INTERVALS):
            models.pivot = models._pivot_with(msgspec.msgpack.decode(intervals))
        models.first_format, models.last_record = manifest.first_format, manifest.last_record
        models._with_incidents = set(models.fleet)
        models._entries, models._leftovers = entries, set(records)
        return models

    def judge(self, rows: Batch) -> Verdicts:
        """Judge and learn rows that have keys."""
        verdicts = self.fleet.judge(rows)
        # A key that falls silent changes at another key's row.
        with_events = {event.key for event in verdicts.events}
        self._with_incidents |= with_events
        self._changed.update(rows.keys or (), with_events)
        for keys in (self._changed, self._with_incidents):
            if len(keys) > 2 * self.spec.max_keys:
                keys.intersection_update(self.fleet)
        return verdicts

    def forget(self, key: Key) -> None:
        """Drop all that is known of a key."""
        self.fleet.forget(key)
        if self.pivot is not None:
            self.pivot.forget(key)

    def open_incidents(self) -> list[IncidentEvent]:
        """The opening event of each incident that has not closed."""
        events = [
            replace(event, key=key)
            for key in self._with_incidents
            if key in self.fleet
            for event in self.fleet[key].open_incidents
        ]
        self._with_incidents = {event.key for event in events}
        return events

    def change_to(self, spec: ModelSpec) -> None:
        """Go on under another spec, with all that was learned. A checkpoint must follow."""
        if spec.settings != self.spec.settings:
            self._changed.update(self.fleet)
        if spec.initial != self.spec.initial:
            self._retire(checkpoint.section_name(_INITIAL_MODEL))
        before, self.spec, self.fleet = self.fleet, spec, spec.build_fleet()
        for key in before:
            spec.settings.adjust(before[key])
            self.fleet[key] = before[key]
        self.pivot = self._pivot_with(self._intervals())

    def checkpoint(self, offset: int, partitions: int) -> Iterator[tuple[bytes, bytes | None]]:
        """The records that bring the state partition up to date, a model at a time.

        They count as stored from here on: if they are not committed, discard this object.
        """
        keys = {checkpoint.model_name(key): key for key in cast(Iterable[Key], self.fleet)}
        sections = self._sections()
        writers = {name: partial(self._snapshot, key) for name, key in keys.items()} | {
            checkpoint.section_name(name): write for name, write in sections.items()
        }
        stale = [*map(checkpoint.model_name, self._changed), checkpoint.section_name(_INTERVALS)]
        for name in [*stale, *(self._entries.keys() - writers.keys())]:
            self._retire(name)
        generation = self._options.generation
        for name, write in writers.items():
            if name not in self._entries:
                self._entries[name], records = checkpoint.cut(generation, name, write())
                self._leftovers.difference_update(records)
                yield from records.items()
        manifest = Manifest(
            self._options.input_topic,
            partitions,
            offset,
            self.spec.settings,
            models=[(key, self._entries[name]) for name, key in keys.items()],
            sections={name: self._entries[checkpoint.section_name(name)] for name in sections},
            first_format=self.first_format,
            max_keys=self.spec.max_keys,
            last_record=self.last_record,
        )
        records = checkpoint.manifest_records(generation, manifest)
        yield from records.items()
        yield from ((key, None) for key in sorted(self._leftovers.difference(records)))
        self._changed, self._leftovers = set(), set(records)

    def _sections(self) -> dict[str, Callable[[], bytes]]:
        sections = {}
        if (initial := self.spec.initial) is not None:
            sections[_INITIAL_MODEL] = lambda: initial.snapshot
        if self.pivot is not None:
            sections[_INTERVALS] = lambda: msgspec.msgpack.encode(self._intervals())
        return sections

    def _snapshot(self, key: Key) -> bytes:
        return dumps(self.fleet[key])

    def _retire(self, name: str) -> None:
        if (entry := self._entries.pop(name, None)) is not None:
            generation = self._options.generation
            self._leftovers.update(checkpoint.record_keys(generation, name, entry.chunks))

    def _intervals(self) -> list[tuple[Any, Any]]:
        pivot = self.pivot
        return [] if pivot is None else [(key, pivot.dump(key)) for key in pivot.keys()]  # noqa: SIM118

    def _pivot_with(self, intervals: list[tuple[Any, Any]]) -> Pivot | None:
        options = self.spec.settings.input_options()
        if not options.pivots:
            return None
        pivot = Pivot(options, max_keys=self.spec.max_keys)
        for key, state in intervals:
            pivot.restore(key, state)
        return pivot
