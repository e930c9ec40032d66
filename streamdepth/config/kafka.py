"""The `[kafka]` table."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_serializer, field_validator, model_validator

from streamdepth.options import OrFalse, Real, Table, Whole

MASK = "********"
MESSAGE_BYTES = 1_000_000

_SECRET = re.compile(r"password|passphrase|secret|key\.pem|oauthbearer\.config|jaas")

_WITH_UNDERSCORES = {"log.level": "log_level"}
_TOPIC_ROLES = (
    *("input_topic", "output_topic", "state_topic", "dead_letter_topic"),
    *("incident_topic", "annotation_topic"),
)

# Settings that the service makes itself: the values that agree with it, and the reason.
_ATOMIC = "offsets are committed only in the transaction that holds their verdicts"
_DURABLE = "transactions need it"
_EAGER = "incremental rebalancing can abort healthy transactions"
_RESERVED: dict[str, tuple[tuple[str, ...], str]] = {
    "bootstrap.servers": ((), "use kafka.bootstrap_servers"),
    "metadata.broker.list": ((), "use kafka.bootstrap_servers"),
    "group.id": ((), "use kafka.group_id"),
    "group.instance.id": ((), "a static member keeps its partitions after it stops"),
    "transactional.id": ((), "each worker needs one of its own, and makes it"),
    "auto.offset.reset": ((), "it would skip or repeat records in silence"),
    "enable.partition.eof": ((), "the service needs to see where a partition ends"),
    "test.mock.num.brokers": ((), "the mock cluster has no real transactions"),
    "isolation.level": (("read_committed",), "aborted records must stay unread"),
    "enable.auto.commit": (("false",), _ATOMIC),
    "auto.commit.enable": (("false",), _ATOMIC),
    "enable.auto.offset.store": (("false",), _ATOMIC),
    "enable.idempotence": (("true",), _DURABLE),
    "acks": (("all", "-1"), _DURABLE),
    "request.required.acks": (("all", "-1"), _DURABLE),
    "group.protocol": (("classic",), _EAGER),
    "partition.assignment.strategy": (("range", "roundrobin", "range,roundrobin"), _EAGER),
    "allow.auto.create.topics": (("false",), "the state topic must be created as compacted"),
}


def _topic_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name) or name in (".", ".."):
        raise ValueError("expected a topic name: up to 249 letters, digits, '.', '_' or '-'")
    return name


Topic = Annotated[str, AfterValidator(_topic_name)]


def dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """TOML reads `a.b` as nested tables, and the environment spells it `A_B`."""
    for part, value in table.items():
        name = prefix + str(part).lower().replace("_", ".")
        name = _WITH_UNDERSCORES.get(name, name)
        if isinstance(value, Mapping):
            yield from dotted(value, f"{name}.")
        elif isinstance(value, bool):
            yield name, str(value).lower()
        elif isinstance(value, str | int | float):
            yield name, str(value)
        else:
            raise ValueError(f"{name}: expected text, a number or a boolean")


def _objection(name: str, value: str) -> str | None:
    if name == "message.max.bytes" and value.isdecimal() and int(value) < MESSAGE_BYTES:
        return f"{name}: found {value}, expected at least {MESSAGE_BYTES}, for checkpoints to fit"
    # librdkafka also takes a topic's settings with this prefix.
    reserved = _RESERVED.get(name.removeprefix("topic."))
    if reserved is None or value.lower() in reserved[0]:
        return None
    allowed, reason = reserved
    expected = f"may only be {' or '.join(allowed)}" if allowed else "may not be set"
    return f"{name} {expected} ({reason}); remove it"


class KafkaOptions(Table):
    """Where the service reads and writes."""

    bootstrap_servers: Annotated[str, Field(min_length=1)]
    group_id: Annotated[str, Field(min_length=1)] = "streamdepth"
    input_topic: Topic
    output_topic: Topic
    state_topic: Topic
    dead_letter_topic: Topic
    incident_topic: OrFalse[Topic] = None
    annotation_topic: OrFalse[Topic] = None
    replication_factor: OrFalse[Annotated[Whole, Field(ge=1, le=1000)]] = None
    initial_model: OrFalse[Annotated[str, Field(min_length=1)]] = None
    alerts_only: bool = False
    max_keys: Annotated[Whole, Field(ge=1, le=1_000_000)] = 5000
    batch_size: Annotated[Whole, Field(ge=1, le=1_000_000)] = 10_000
    checkpoint_records: Annotated[Whole, Field(ge=1)] | Literal["auto"] = "auto"
    checkpoint_seconds: Annotated[Real, Field(gt=0)] | Literal["auto"] = "auto"
    generation: Annotated[Whole, Field(ge=1, le=10**9)] = 1
    msk_iam_region: OrFalse[Annotated[str, Field(pattern=r"^[a-z0-9-]+$")]] = None
    client: dict[str, str] = Field(default={}, repr=False)

    @property
    def topics(self) -> dict[str, str]:
        """The topics in use, by the key that names each."""
        return {role: name for role in _TOPIC_ROLES if (name := getattr(self, role)) is not None}

    @property
    def secrets(self) -> list[str]:
        """The values that must never be shown."""
        return [value for name, value in self.client.items() if value and _SECRET.search(name)]

    @model_validator(mode="before")
    @classmethod
    def _name_own_topics(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        group = values.get("group_id", cls.model_fields["group_id"].default)
        return {
            "state_topic": f"{group}-state",
            "dead_letter_topic": f"{group}-dead-letters",
            **values,
        }

    @field_validator("client", mode="before")
    @classmethod
    def _read_client(cls, table: Any) -> dict[str, str]:
        if not isinstance(table, Mapping):
            raise ValueError("expected a table of librdkafka settings")
        settings = dict(dotted(table))
        objections = [_objection(name, value) for name, value in settings.items()]
        if any(objections):
            raise ValueError("; ".join(filter(None, objections)))
        return settings

    @field_serializer("client")
    def _mask(self, client: dict[str, str]) -> dict[str, str]:
        return {name: MASK if _SECRET.search(name) else value for name, value in client.items()}

    @model_validator(mode="after")
    def _topics_differ(self) -> Self:
        roles: dict[str, str] = {}
        for role, name in self.topics.items():
            if roles.setdefault(name, role) != role:
                raise ValueError(f"{roles[name]} and {role} are both {name!r}, expected two topics")
        return self
