"""A restored model's features."""

from dataclasses import dataclass


@dataclass
class Memory:
    """`features` are a restored model's."""

    features: frozenset[str] = frozenset()
    decimal: str | None = None
