"""All that one partition has learned: its models, half-filled intervals and recent rows."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, Self, cast

import msgspec
import numpy as np

from streamdepth.batch import Batch
from streamdepth.config.kafka import KafkaOptions
from streamdepth.incidents.events import IncidentEvent
from streamdepth.kafka import checkpoint
from streamdepth.kafka.checkpoint import Key, Manifest, Record, StateRecords
from streamdepth.kafka.model_spec import InitialModel, ModelSpec
from streamdepth.kafka.resends import Resends
from streamdepth.kafka.stored import Stage, StoredParts, Writers
from streamdepth.results import Verdicts
from streamdepth.snapshot import dumps

_INITIAL_MODEL, _INTERVALS, _FLEET = "initial_model", "intervals", "fleet"
_RECENT_ROWS, _ANNOTATIONS = "recent_rows", "annotations"


class Models:
    """A `KeyedMonitor`, and with `input.pivot` a `Pivot`, that checkpoint only what has changed.

    `leftovers` are keys in the state partition that the next checkpoint deletes or overwrites.
    """

    def __init__(self, options: KafkaOptions, spec: ModelSpec, leftovers: Iterable[bytes] = ()):
        self.spec = spec
        self.fleet = spec.build_fleet()
        self.pivot = spec.build_pivot()
        self.annotations_taken: set[str] = set()  # records of the annotation topic
        self.first_format = checkpoint.FORMAT
        self.last_record: float | None = None
        self._options = options
        self._resends = Resends()
        self._stored = StoredParts(options.generation, {}, leftovers)
        self._changed: set[Any] = set()  # since the checkpoint

    @classmethod
    def load(
        cls, options: KafkaOptions, manifest: Manifest, records: StateRecords, wanted: ModelSpec
    ) -> Self:
        """What a manifest lists, as it was. Its records are freed as they are read."""
        entries = manifest.entries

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
        models._restore(sections)
        models.first_format, models.last_record = manifest.first_format, manifest.last_record
        models._stored = StoredParts(options.generation, entries, leftovers=records)
        return models

    def judge(self, rows: Batch) -> Verdicts:
        """Judge and learn rows that have keys. Rows that were sent before are skipped."""
        resent = self._resends.find(rows) if self.fleet.monitor.follows_time else []
        if resent:
            problems = rows.problems | dict.fromkeys(resent, "")  # These reach no model.
            rows = replace(rows, values=rows.values.copy(), problems=problems)
            rows.values[resent] = np.nan
        verdicts = self.fleet.judge(rows)
        verdicts.details.update((at, {"reason": "already seen"}) for at in resent)
        return verdicts

    def forget(self, key: Key) -> list[IncidentEvent]:
        """Drop all that is known of a key, and close its incidents."""
        self.fleet.forget(key)
        if self.pivot is not None:
            self.pivot.forget(key)
        return self.fleet.take_events()

    def take_changed_keys(self) -> set[Any]:
        """The keys whose models have changed since the last call."""
        changed = self.fleet.take_changed_keys()
        self._changed |= changed
        if len(self._changed) > 2 * self.spec.max_keys:
            self._changed.intersection_update(self.fleet)
        return changed

    def resume_incidents(self, key: Key, events: list[IncidentEvent], last_episode: int) -> None:
        """Make a key's model go on from the incidents that the output has."""
        self.fleet[key].resume_incidents(events, last_episode)
        self.fleet[key] = self.fleet[key]  # The fleet must hear whether it is silent now.
        self._changed.add(key)

    def change_to(self, spec: ModelSpec) -> None:
        """Go on under another spec, with all that still holds. A checkpoint must follow."""
        if spec.initial != self.spec.initial:
            self._stored.outdate([checkpoint.section_name(_INITIAL_MODEL)])
        before = self.fleet
        for key in spec.settings.outdated(before):
            before.forget(key)
        before.max_keys = spec.max_keys
        if spec.settings != self.spec.settings:
            self._changed.update(before)
        self.take_changed_keys()
        # Built as a restore builds it, so that the two cannot differ.
        self.spec, self.fleet = spec, spec.build_fleet()
        for key in before:
            spec.settings.adjust(before[key], key)
            self.fleet[key] = before[key]
        self.fleet.restore(before.state())
        self.pivot = spec.build_pivot(self._intervals())

    def begin_checkpoint(self) -> None:
        """Mark what has to be written. Nothing may change until `finish_checkpoint`."""
        self.take_changed_keys()
        self._stored.outdate(map(checkpoint.model_name, self._changed))
        self._stored.outdate(
            map(checkpoint.section_name, self._sections().keys() - {_INITIAL_MODEL})
        )
        self._changed = set()

    def next_stage(self, most_bytes: float) -> Stage:
        """The next models and sections that have changed."""
        models = {checkpoint.model_name(key): partial(dumps, self.fleet[key]) for key in self._keys}
        sections = {checkpoint.section_name(n): write for n, write in self._sections().items()}
        return self._stored.next_stage(models | sections, most_bytes)

    def finish_checkpoint(self, offset: int, partitions: int) -> list[Record]:
        """The records that make the stages the checkpoint."""
        entries = self._stored.entries
        manifest = Manifest(
            self._options.input_topic,
            partitions,
            offset,
            self.spec.settings,
            models=[(key, entries[checkpoint.model_name(key)]) for key in self._keys],
            sections={name: entries[checkpoint.section_name(name)] for name in self._sections()},
            first_format=self.first_format,
            max_keys=self.spec.max_keys,
            last_record=self.last_record,
        )
        return self._stored.finish(manifest)

    @property
    def _keys(self) -> Iterable[Key]:
        return cast(Iterable[Key], self.fleet)

    def _sections(self) -> Writers:
        encode = msgspec.msgpack.encode
        sections: dict[str, Callable[[], bytes]] = {
            _FLEET: lambda: encode(self.fleet.state()),
            _RECENT_ROWS: self._resends.state,
        }
        if (initial := self.spec.initial) is not None:
            sections[_INITIAL_MODEL] = lambda: initial.snapshot
        if self.pivot is not None:
            sections[_INTERVALS] = lambda: encode(self._intervals())
        if self.annotations_taken:
            sections[_ANNOTATIONS] = lambda: encode(sorted(self.annotations_taken))
        return sections

    def _restore(self, sections: dict[str, bytes]) -> None:
        decode = msgspec.msgpack.decode
        if _FLEET in sections:
            self.fleet.restore(decode(sections[_FLEET]))
        if _INTERVALS in sections:
            self.pivot = self.spec.build_pivot(decode(sections[_INTERVALS]))
        if _ANNOTATIONS in sections:
            self.annotations_taken = set(decode(sections[_ANNOTATIONS]))
        self._resends = Resends(sections.get(_RECENT_ROWS))
        self.fleet.take_changed_keys()

    def _intervals(self) -> list[tuple[Any, Any]]:
        return [] if self.pivot is None else self.pivot.state()
