"""The part of a model that goes into a snapshot, as plain data."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np


class Stored:
    """Names the attributes that cannot be derived from the options and the features.

    The names are part of the snapshot format: changing one takes a new version and a migration.
    """

    STORED: ClassVar[tuple[str, ...]] = ()

    def __getstate__(self) -> dict[str, Any]:
        """Without cached properties, which would tie a copy to the original's arrays."""
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def stored(self) -> dict[str, Any]:
        return {name: _plain(getattr(self, name)) for name in self.STORED}

    def restore(self, state: dict[str, Any]) -> None:
        """Fill a new object. Arrays must have the shapes that kernels rely on."""
        for name in self.STORED:
            present = getattr(self, name)
            if isinstance(present, np.ndarray):
                _fill(present, state[name])
            else:
                setattr(self, name, type(present)(state[name]))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.names:
        return {field: value[field] for field in value.dtype.names}
    return value


def _fill(target: Any, source: Any) -> None:
    if target.dtype.names:
        for field in target.dtype.names:
            _fill(target[field], source[field])
    elif source.shape == target.shape:
        target[...] = source
    else:
        raise ValueError(f"an array has the shape {source.shape}, expected {target.shape}")
