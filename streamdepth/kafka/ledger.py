"""Each key's incidents as the committed output has them.

A replay normally brings the models to just that. It does not after an upgrade that judges rows
differently, or when an operator moves the offsets, and there is no replay when the models are
given up. Then the ledger tells which incidents still need their closing event, and which numbers
are used. Its changes go to the state topic in the transaction that holds the events.
"""

from collections.abc import Container, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Self

import msgspec

from streamdepth.errors import SnapshotError
from streamdepth.fleet.keyed import KeyedMonitor
from streamdepth.incidents.events import IncidentEvent
from streamdepth.kafka import checkpoint
from streamdepth.kafka.checkpoint import CHUNK_BYTES, Key, Record, StateRecords

_NAME = "incidents/"
_MOST_FEATURES, _MOST_CHARACTERS = 20, 500


class Account(msgspec.Struct):
    """One key, as it stood before the input offset `position`."""

    key: Key
    position: int
    last_episode: int
    open: list[dict[str, Any]]  # opening events

    @property
    def events(self) -> list[IncidentEvent]:
        return [replace(IncidentEvent.from_dict(fields), key=self.key) for fields in self.open]


class Ledger:
    """Has an account for each key that has had an incident, for as long as the key has a model."""

    def __init__(self, generation: int, accounts: Iterable[Account] = ()) -> None:
        self._generation = generation
        self._accounts: dict[Any, Account] = {}
        self._open: dict[Any, list[IncidentEvent]] = {}  # of the keys that have any
        for account in accounts:
            self._keep(account)

    @classmethod
    def stored(cls, generation: int, records: StateRecords, lenient: bool = False) -> Self:
        """Take the ledger's records out of `records`. If `lenient`, damaged ones are left out."""
        (prefix,), accounts = checkpoint.record_keys(generation, _NAME, 1), []
        for key in [key for key in records if key.startswith(prefix)]:
            try:
                accounts.append(msgspec.json.decode(records.pop(key), type=Account))
            except msgspec.DecodeError:
                if not lenient:
                    raise SnapshotError(f"the record {key!r} is damaged") from None
        return cls(generation, accounts)

    def moved_to(self, generation: int) -> "Ledger":
        return Ledger(generation, self._accounts.values())

    @property
    def open_incidents(self) -> list[IncidentEvent]:
        return [event for events in self._open.values() for event in events]

    def add_published(self, events: Iterable[dict[str, Any]]) -> None:
        """Follow records of the incident topic, for state of a format that had no ledger."""
        for fields in events:
            key, episode = fields["key"], fields["episode"]
            before = self._accounts.get(key, Account(key, 0, 0, []))
            still_open = [other for other in before.open if other["episode"] != episode]
            if fields["event"] == "opened":
                still_open.append({"row": 0} | fields)
            self._keep(Account(key, 0, max(before.last_episode, episode), still_open))

    def update(
        self,
        fleet: KeyedMonitor,
        with_events: Iterable[Any],
        changed: Container[Any],
        position: int,
    ) -> list[Record]:
        """Bring accounts up to the models, and return the records that store that.

        A key can also lose its model with no event, and be among the `changed` with a new one.
        """
        lost = [
            key
            for key, account in self._accounts.items()
            if key not in fleet
            or (key in changed and fleet[key].last_episode < account.last_episode)
        ]
        return [self._follow(fleet, key, position) for key in dict.fromkeys([*with_events, *lost])]

    def update_all(self, fleet: KeyedMonitor, position: int) -> list[Record]:
        """The same for every key that has an account, or needs one."""
        return self.update(fleet, [*self._accounts, *self._unlisted(fleet)], (), position)

    def disagreeing(self, fleet: KeyedMonitor) -> list[Account]:
        """The accounts that differ from the models."""
        differing = [
            account
            for key, account in self._accounts.items()
            if key not in fleet or not _agrees(account, fleet[key])
        ]
        return differing + [Account(key, 0, 0, []) for key in self._unlisted(fleet)]

    def _unlisted(self, fleet: KeyedMonitor) -> list[Any]:
        return [key for key in fleet if key not in self._accounts and fleet[key].open_incidents]

    def _follow(self, fleet: KeyedMonitor, key: Key, position: int) -> Record:
        name = _NAME + checkpoint.model_name(key)
        (record_key,) = checkpoint.record_keys(self._generation, name, 1)
        if key not in fleet:
            self._accounts.pop(key, None)
            self._open.pop(key, None)
            return record_key, None
        events = [event.to_dict() for event in fleet[key].open_incidents]
        self._keep(account := Account(key, position, fleet[key].last_episode, events))
        return record_key, _encoded(account)

    def _keep(self, account: Account) -> None:
        self._accounts[account.key] = account
        self._open[account.key] = account.events
        if not account.open:
            del self._open[account.key]


def forgotten(opened: IncidentEvent) -> IncidentEvent:
    """The closing event of an incident whose model is gone already."""
    now = datetime.now(opened.time.tzinfo if opened.time else UTC).replace(microsecond=0)
    summary = f"{opened.summary}; no longer followed, as its model was dropped"
    return replace(opened, event="closed", time=now, end=now, reason="forgotten", summary=summary)


def _agrees(account: Account, monitor: Any) -> bool:
    held = {(event.episode, event.kind) for event in monitor.open_incidents}
    listed = {(fields["episode"], fields["kind"]) for fields in account.open}
    return held == listed and monitor.last_episode >= account.last_episode


def _encoded(account: Account) -> bytes:
    """An account must fit one record, so a huge one names fewer features."""
    for features, characters in [(None, None), (_MOST_FEATURES, _MOST_CHARACTERS), (0, 0)]:
        events = [
            event
            | {"features": event["features"][:features], "summary": event["summary"][:characters]}
            for event in account.open
        ]
        value = msgspec.json.encode(msgspec.structs.replace(account, open=events))
        if len(value) <= CHUNK_BYTES:
            break
    return value
