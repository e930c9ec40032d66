"""The ways in which a request to Prometheus fails. No message holds a secret."""

from streamdepth.errors import ConfigError, StreamDepthError


class Unavailable(StreamDepthError):
    """No usable answer came. Waiting may cure it."""


class Refused(ConfigError):
    """The login, the certificate or the address is wrong."""


class QueryFailed(ConfigError):
    """Prometheus cannot parse or evaluate the query."""


class TooMuch(Unavailable):
    """The query ran out of time or of samples, which a shorter range may not."""
