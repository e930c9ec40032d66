"""Every error raised on purpose."""


class StreamDepthError(Exception):
    """Base of every error that streamdepth raises on purpose."""


class UsageError(StreamDepthError, ValueError):
    """Something the caller can correct. The command line exits with status 2."""


class ConfigError(UsageError):
    """An argument or a configuration value is not allowed."""


class InputError(UsageError):
    """The data cannot be used as given."""


class LimitError(UsageError):
    """The request is past a stated limit on size or running time."""


class SnapshotError(UsageError):
    """A snapshot is damaged, foreign, or from a newer release."""
