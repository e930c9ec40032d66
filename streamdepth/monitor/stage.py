"""A part of a model that owns its state, and gives it to a snapshot as plain data."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

State = dict[str, Any]


class Stage:
    """`STORED` names the attributes that cannot be derived from the options and the features.

    A name, or a field of a record array, may be added freely: where a snapshot lacks it, it keeps
    the value that a new stage has. Renaming one takes a new format and a migration.
    """

    STORED: ClassVar[tuple[str, ...]] = ()

    def __getstate__(self) -> State:
        """Without cached properties, which would tie a copy to the original's arrays."""
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def state(self) -> State:
        values = {name: getattr(self, name) for name in self.STORED}
        return {
            name: value.state() if isinstance(value, Stage) else value
            for name, value in values.items()
        }

    def restore(self, state: State) -> None:
        """Fill a new stage. Arrays must have the shapes that kernels rely on."""
        for name in filter(state.__contains__, self.STORED):
            present, stored = getattr(self, name), state[name]
            if isinstance(present, Stage):
                present.restore(stored)
            elif isinstance(present, np.ndarray):
                fill(present, stored)
            elif present is None or stored is None:
                setattr(self, name, stored)
            else:
                setattr(self, name, type(present)(stored))


def fill(target: Any, source: Any) -> None:
    """Copy into an array. Records go by field name, from other records or a dict of arrays."""
    is_dict = isinstance(source, Mapping)
    if target.dtype.names and (is_dict or source.dtype != target.dtype):
        for field in set(target.dtype.names).intersection(
            source if is_dict else source.dtype.names
        ):
            fill(target[field], source[field])
    elif source.shape == target.shape:
        target[...] = source
    else:
        raise ValueError(f"an array has the shape {source.shape}, expected {target.shape}")


def other_attributes(model: object, clone: object) -> dict[str, Any]:
    """What the user has attached to a model."""
    return {name: value for name, value in vars(model).items() if name not in vars(clone)}
