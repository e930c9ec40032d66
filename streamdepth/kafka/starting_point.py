"""Decides, from what the cluster holds, where a partition goes on."""

import logging
from dataclasses import dataclass

from streamdepth.config.kafka import KafkaOptions
from streamdepth.errors import SnapshotError
from streamdepth.kafka.checkpoint import (
    Manifest,
    NewerFormatError,
    StateRecords,
    generation_of,
    read_manifest,
)
from streamdepth.kafka.codec import Codec
from streamdepth.kafka.errors import StateError, accept_gap, repartitioned, start_afresh
from streamdepth.kafka.inheritance import (
    Published,
    ReadIncidents,
    before_ledgers,
    left_by_generation,
)
from streamdepth.kafka.ledger import Ledger
from streamdepth.kafka.model_spec import ModelSpec
from streamdepth.kafka.models import Models
from streamdepth.kafka.partition import Commit, Partition, Start

logger = logging.getLogger(__name__)

_UPGRADE = "upgrade this worker; it has left the checkpoint as it was"


@dataclass(frozen=True)
class ClusterState:
    """What the cluster holds for one of `partitions`. Its input spans `first` to `end`."""

    number: int
    partitions: int
    first: int
    end: int
    commit: Commit | None
    records: StateRecords
    read_incidents: ReadIncidents  # only when needed, as the login may lack the right


def start_partition(
    options: KafkaOptions, wanted: ModelSpec, codec: Codec, found: ClusterState
) -> Partition:
    """The partition, ready to replay, or a `StateError` if it cannot go on exactly."""
    place = f"{options.input_topic}[{found.number}]"
    generations = {key: generation_of(key) for key in found.records}
    ours = {key: found.records.pop(key) for key, own in generations.items() if own is not None}
    metadata = found.commit.metadata if found.commit else None
    newest = max([metadata.generation if metadata else 0, *filter(None, generations.values())])
    if newest > options.generation:
        raise StateError(
            f"{place}: its models are of generation {newest}, but kafka.generation is "
            f"{options.generation}; give this worker the newer configuration"
        )
    if newest < options.generation:
        start = _fresh_start(place, found)
        spec = wanted.continuing(None)
        logger.info(
            "%s: starting with new models (%s) at offset %d", place, spec.settings.model_name, start
        )
        models = Models(options, spec, leftovers=ours)
        published = Published(options, found.number, found.read_incidents)
        left = left_by_generation(newest, ours, published)
        begin = Start(found.number, found.partitions, start, Commit(start, None), left)
        return Partition(options, codec, models, spec, begin)
    try:
        manifest = read_manifest(options.generation, ours)
        _require_same_job(place, options, wanted, found, manifest)
        position, commit = _replay_span(place, options, found, manifest.offset)
        ledger = Ledger.stored(options.generation, ours) if manifest.has_ledger else None
        models = Models.load(options, manifest, ours, wanted)
    except SnapshotError as error:
        newer = isinstance(error, NewerFormatError)
        raise StateError(
            f"{place}: cannot use the checkpoint in {options.state_topic}[{found.number}]: "
            f"{error}; {_UPGRADE if newer else start_afresh(options.generation)}"
        ) from None
    logger.info(
        "%s: loaded %d models (%s); replaying offsets %d to %d",
        *(place, len(models.fleet), manifest.settings.model_name, position, commit.offset),
    )
    if (spec := wanted.continuing(models.spec)) == models.spec:
        spec = models.spec
    else:
        logger.info("%s: the changed configuration applies from offset %d", place, commit.offset)
    if ledger is None:
        published = Published(options, found.number, found.read_incidents)
        ledger = before_ledgers(models.fleet, range(position, commit.offset), published)
    migrated = not manifest.has_ledger
    begin = Start(found.number, found.partitions, position, commit, ledger, migrated)
    return Partition(options, codec, models, spec, begin)


def _fresh_start(place: str, found: ClusterState) -> int:
    if found.commit is None:
        return found.first
    if found.first <= found.commit.offset <= found.end:
        return found.commit.offset
    logger.warning("%s: the committed offset %d no longer exists", place, found.commit.offset)
    return found.first


def _require_same_job(
    place: str, options: KafkaOptions, wanted: ModelSpec, found: ClusterState, manifest: Manifest
) -> None:
    afresh = start_afresh(options.generation)
    if manifest.input_topic != options.input_topic:
        raise StateError(
            f"{place}: {options.state_topic} holds the models of topic {manifest.input_topic!r}; "
            "give this job a kafka.group_id and a kafka.state_topic of its own"
        )
    if manifest.partitions != found.partitions:
        raise repartitioned(options, manifest.partitions, found.partitions)
    if changes := wanted.settings.conflicts(manifest.settings):
        raise StateError(
            f"{place}: the configuration is not that of the stored models: {', '.join(changes)}; "
            f"undo the change, or {afresh}"
        )


def _replay_span(
    place: str, options: KafkaOptions, found: ClusterState, saved: int
) -> tuple[int, Commit]:
    afresh = start_afresh(options.generation)
    commit = found.commit
    if commit is None or commit.offset < saved:
        where = "no committed offset" if commit is None else f"the offset {commit.offset}"
        raise StateError(
            f"{place}: group {options.group_id!r} has {where}, but the models have learned "
            f"everything before {saved}; set the group's offset to {saved} or later, or {afresh}"
        )
    if commit.offset > found.end:
        raise StateError(
            f"{place}: the committed offset {commit.offset} is past the end, {found.end}, "
            f"as if the topic had been made again; {afresh}"
        )
    if commit.metadata is not None and commit.metadata.checkpoint_offset != saved:
        raise SnapshotError(
            f"found one of offset {saved}, expected {commit.metadata.checkpoint_offset}"
        )
    if found.first <= saved:
        return saved, commit
    if commit.metadata is not None:
        raise StateError(
            f"{place}: the models need the records from offset {saved}, but retention has deleted "
            f"those before {found.first}; {accept_gap(options.generation)}"
        )
    logger.warning("%s: going on without offsets %d to %d", place, saved, found.first - 1)
    return found.first, Commit(max(commit.offset, found.first), None)
