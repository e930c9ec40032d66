"""Why the service waits or stops, and which of the client's errors mean which."""

from confluent_kafka import KafkaError, KafkaException

from streamdepth.config.kafka import KafkaOptions
from streamdepth.errors import StreamDepthError, UsageError

DENIED = {
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
}

# Outages and elections come with too many codes to list, so every other error is waited out.
_PERMANENT = DENIED | {
    # After these a consumer may pass over records that it cannot unpack.
    KafkaError._BAD_COMPRESSION,
    KafkaError._BAD_MSG,
    KafkaError._NOT_IMPLEMENTED,
    KafkaError.INVALID_MSG,
    KafkaError.MSG_SIZE_TOO_LARGE,
    # The broker does not accept the client as it is set up.
    KafkaError._FATAL,
    KafkaError._INVALID_ARG,
    KafkaError._UNSUPPORTED_FEATURE,
    KafkaError.GROUP_MAX_SIZE_REACHED,
    KafkaError.INCONSISTENT_GROUP_PROTOCOL,
    KafkaError.INVALID_GROUP_ID,
    KafkaError.INVALID_SESSION_TIMEOUT,
    KafkaError.INVALID_TRANSACTION_TIMEOUT,
    KafkaError.UNSUPPORTED_VERSION,
}


class BrokerError(StreamDepthError):
    """The cluster cannot be reached, or keeps failing a request. A restart may help."""


class Unavailable(StreamDepthError):
    """A server gave no usable answer this time. The worker waits, and asks again."""


class StateError(UsageError):
    """A partition cannot continue exactly where it was. An operator has to choose how."""


def code_of(error: Exception) -> int | None:
    """The client's code for an error, if the client raised it."""
    return error.args[0].code() if isinstance(error, KafkaException) else None


def is_permanent(error: Exception) -> bool:
    """Whether waiting cannot cure it."""
    return code_of(error) in _PERMANENT


def reason_of(error: Exception) -> str:
    """An error as the log shows it."""
    if isinstance(error, KafkaException):
        return f"{error.args[0].str()} ({error.args[0].name()})"
    return str(error)


def start_afresh(generation: int) -> str:
    """The remedy that always works."""
    return f"set kafka.generation = {generation + 1} to go on with new models"


def accept_gap(generation: int) -> str:
    """The remedies for input that is gone."""
    return (
        "to keep the models and accept the gap, stop the workers and reset the group's offsets "
        f"(kafka-consumer-groups.sh --reset-offsets --to-current), or {start_afresh(generation)}"
    )


def repartitioned(options: KafkaOptions, before: int, now: int) -> StateError:
    """The error for an input topic that has gained partitions."""
    return StateError(
        f"topic {options.input_topic!r}: found {now} partitions, expected {before}, so keys have "
        f"moved away from their models; {start_afresh(options.generation)}"
    )
