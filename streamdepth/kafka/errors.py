"""Why the service stops."""

from streamdepth.errors import StreamDepthError, UsageError


class BrokerError(StreamDepthError):
    """The cluster cannot be reached, or keeps failing a request. A restart may help."""


class Unavailable(StreamDepthError):
    """A server gave no usable answer this time. The worker waits, and asks again."""


class StateError(UsageError):
    """A partition cannot continue exactly where it was. An operator has to choose how."""


def start_afresh(generation: int) -> str:
    """The remedy that always works."""
    return f"set kafka.generation = {generation + 1} to go on with new models"


def accept_gap(generation: int) -> str:
    """The remedies for input that is gone."""
    return (
        "to keep the models and accept the gap, stop the workers and reset the group's offsets "
        f"(kafka-consumer-groups.sh --reset-offsets --to-current), or {start_afresh(generation)}"
    )
