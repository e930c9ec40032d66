"""Batches made from the rows of other batches."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdepth.batch import BY_ROW
from streamdepth.input.context import RecordBatch

_BY_ROW = (*BY_ROW, "tags", "laps")


def taken(rows: RecordBatch, positions: NDArray[Any]) -> RecordBatch:
    """The rows at these positions, in this order."""
    places = positions.tolist()
    columns: dict[str, Any] = {}
    for name in _BY_ROW:
        if isinstance(column := getattr(rows, name), np.ndarray):
            columns[name] = column[positions]
        elif column is not None:
            columns[name] = list(map(column.__getitem__, places))
    new = {old: at for at, old in enumerate(places)} if rows.problems or rows.texts else {}
    return replace(
        rows,
        problems={new[at]: why for at, why in rows.problems.items() if at in new},
        texts={name: (new[at], text) for name, (at, text) in rows.texts.items() if at in new},
        descriptors={},
        **columns,
    )


def joined(parts: Sequence[RecordBatch]) -> RecordBatch:
    """The rows of one batch after another's, under the names of all."""
    names = list(dict.fromkeys(chain.from_iterable(part.names for part in parts)))
    places = {name: at for at, name in enumerate(names)}
    values = np.full((sum(len(part.values) for part in parts), len(names)), np.nan)
    whole, start = RecordBatch(names, values), 0
    whole.value, whole.context_names = parts[0].value, parts[0].context_names
    for part in parts:
        values[start : start + len(part.values), [places[name] for name in part.names]] = (
            part.values
        )
        whole.problems |= {start + at: why for at, why in part.problems.items()}
        whole.texts = {n: (start + at, text) for n, (at, text) in part.texts.items()} | whole.texts
        whole.left |= part.left
        whole.states |= part.states
        start += len(part.values)
    for name in set(_BY_ROW) - {"values"}:
        columns = [(getattr(part, name), len(part.values)) for part in parts]
        if any(isinstance(column, np.ndarray) for column, _ in columns):
            arrays = [np.full(size, np.nan) if own is None else own for own, size in columns]
            setattr(whole, name, np.concatenate(arrays))
        elif any(column is not None for column, _ in columns):
            setattr(whole, name, [cell for own, size in columns for cell in own or [None] * size])
    return whole
