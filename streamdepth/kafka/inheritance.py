"""The incidents that a partition takes over from an earlier generation or an earlier release.

State of formats 1 and 2 has no ledger, so there the incident topic tells what was committed.
"""

import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from streamdepth.config.kafka import KafkaOptions
from streamdepth.errors import SnapshotError
from streamdepth.fleet.keyed import KeyedMonitor
from streamdepth.kafka.checkpoint import StateRecords, read_manifest
from streamdepth.kafka.errors import StateError
from streamdepth.kafka.ledger import Ledger

logger = logging.getLogger(__name__)

ReadIncidents = Callable[[], list[bytes] | None]


class Published(NamedTuple):
    """One input partition's share of the incident topic."""

    options: KafkaOptions
    number: int
    read: ReadIncidents

    def events(self, offsets: range) -> list[dict[str, Any]] | None:
        """Those at these offsets of the input, or None if the login may not read them."""
        if (values := self.read()) is None:
            return None
        events, place = [], (self.options.input_topic, self.number)
        for value in values:
            with suppress(msgspec.DecodeError, KeyError, TypeError):  # somebody else's record
                event = msgspec.json.decode(value)
                ours = (event["topic"], event["partition"]) == place and "episode" in event
                if ours and offsets.start <= event["offset"] < offsets.stop:
                    events.append(event)
        return events


def before_ledgers(fleet: KeyedMonitor, replay: range, published: Published) -> Ledger | None:
    """The ledger at the end of the replay, or None if the output can have no events in it."""
    options = published.options
    if not (replay and options.incident_topic and fleet.monitor.follows_time):
        return None
    if (events := published.events(replay)) is None:
        raise StateError(
            f"{options.input_topic}[{published.number}]: a worker of the earlier release ended "
            f"without a checkpoint, and only topic {options.incident_topic!r} tells which "
            "incidents it left open; grant this login Read on it for this one start, or run that "
            "release again and stop it with SIGTERM"
        )
    ledger = Ledger(options.generation)
    ledger.update_all(fleet, replay.start)
    ledger.add_published(events)
    return ledger


def left_by_generation(generation: int, records: StateRecords, published: Published) -> Ledger:
    """The ledger of models that are given up, as far as it can be had: they may be damaged."""
    options, has_ledger = published.options, True
    ledger = Ledger.stored(generation, dict(records), lenient=True).moved_to(options.generation)
    if generation:
        try:
            has_ledger = read_manifest(generation, records).has_ledger
        except SnapshotError:
            has_ledger = bool(ledger.open_incidents)
    if has_ledger or options.incident_topic is None:
        return ledger
    if (events := published.events(range(sys.maxsize))) is None:
        logger.warning(
            "%s[%d]: incidents of generation %d stay open in %s, as this login may not read it",
            *(options.input_topic, published.number, generation, options.incident_topic),
        )
    ledger.add_published(events or ())
    return ledger
