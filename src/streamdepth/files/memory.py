"""What a run has learned about its input, which a later run needs to read on in the same way."""

from dataclasses import dataclass, field


@dataclass
class Memory:
    """`began` says for each column whether its first value was a number, text or a time."""

    began: dict[str, str] = field(default_factory=dict)
    decimal: str | None = None
