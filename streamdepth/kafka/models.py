"""One partition's models, and how they differ from its last checkpoint."""

from collections.abc import Iterable, Iterator
from typing import cast

from streamdepth.config.kafka import KafkaOptions
from streamdepth.kafka import checkpoint
from streamdepth.kafka.checkpoint import Entry, Key, Manifest, StateRecords
from streamdepth.kafka.recipe import Recipe
from streamdepth.online.keyed import KeyedMonitor
from streamdepth.snapshot import dumps, loads


class Models:
    """A `KeyedMonitor` that checkpoints only what has changed.

    `leftovers` are keys in the state partition that the next checkpoint deletes or overwrites.
    """

    def __init__(self, options: KafkaOptions, recipe: Recipe, leftovers: Iterable[bytes] = ()):
        self.recipe = recipe
        self.fleet = KeyedMonitor(recipe.build_monitor(), max_keys=options.max_keys)
        self.changed: set[Key] = set()
        self._options = options
        self._stored: dict[Key, Entry] = {}
        self._leftovers = set(leftovers)

    @classmethod
    def load(cls, options: KafkaOptions, manifest: Manifest, records: StateRecords) -> "Models":
        """The models that a manifest lists. Their records are freed as they are read."""
        models = cls(options, manifest.recipe)
        for key, stored in manifest.models:
            snapshot = checkpoint.take_snapshot(options.generation, key, stored, records)
            models.fleet[key] = loads(snapshot)
        models._stored = dict(manifest.models)
        models._leftovers = set(records)
        return models

    def checkpoint(self, offset: int, partitions: int) -> Iterator[tuple[bytes, bytes | None]]:
        """The records that bring the state partition up to date, a model at a time.

        They count as stored from here on: if they are not committed, discard this object.
        """
        generation = self._options.generation
        present = cast(list[Key], list(self.fleet))
        obsolete = self._leftovers
        for key in self.changed.union(self._stored.keys() - present):
            if (stored := self._stored.pop(key, None)) is not None:
                obsolete.update(checkpoint.model_keys(generation, key, stored.chunks))
        for key in present:
            if key not in self._stored:
                snapshot = dumps(self.fleet[key])
                self._stored[key], records = checkpoint.model_records(generation, key, snapshot)
                obsolete.difference_update(records)
                yield from records.items()
        listed = [(key, self._stored[key]) for key in present]
        manifest = Manifest(self._options.input_topic, partitions, offset, self.recipe, listed)
        records = checkpoint.manifest_records(generation, manifest)
        yield from records.items()
        yield from ((record_key, None) for record_key in sorted(obsolete.difference(records)))
        self.changed = set()
        self._leftovers = set(records)
