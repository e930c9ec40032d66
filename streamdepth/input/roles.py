"""The columns that are not readings: the key, the clock, the label and the sensor's tag."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from streamdepth.config.input import InputOptions
from streamdepth.input.clock.columns import clock_cells
from streamdepth.input.columns import listed
from streamdepth.input.context import ReadContext, RecordBatch
from streamdepth.input.csv.decimals import ScannedCells
from streamdepth.input.names import words_of
from streamdepth.input.values import MAX_KEY_LENGTH, ValueReader, read_keys, read_tags

_BAD = re.compile(r"\s*(Bad|BAD|bad)(?![a-z])")


def role_names(options: InputOptions, context: ReadContext) -> set[str]:
    """The columns that `add_roles` looks at."""
    return {*options.role_columns, *context.clock.columns, *context.shape.descriptors}


def add_roles(
    rows: RecordBatch,
    cells: Mapping[str, Sequence[Any]],
    options: InputOptions,
    context: ReadContext,
    values: ValueReader,
) -> None:
    """Complete the rows, and blank the values of those that have a problem."""

    def columns(names: Sequence[str]) -> list[Sequence[Any]]:
        found = [cells.get(name) or [None] * len(rows.values) for name in names]
        return [column.cells if isinstance(column, ScannedCells) else column for column in found]

    if options.key is not None:
        rows.keys = read_keys(columns(options.keys))
        if None in rows.keys:
            problem = f"found no key in {listed(options.keys)}, expected 1 to {MAX_KEY_LENGTH} "
            for position in (at for at, key in enumerate(rows.keys) if key is None):
                rows.problems.setdefault(position, f"{problem}characters")
    if context.clock.columns:
        times = clock_cells(columns(context.clock.columns))
        context.clock.fill(rows, times)
        written = times if options.time is None else columns([options.time])[0]
        rows.times = cast("list[Any]", written)  # A real list would spell out every timestamp.
    if options.label is not None:
        rows.labels = values.labels(columns([options.label])[0])
    if options.pivot is not None:
        rows.tags, rows.value = read_tags(columns(options.pivots)), options.value
        rows.context_names = context.context_names
    descriptors = context.shape.descriptors
    rows.descriptors = dict(zip(descriptors, columns(descriptors), strict=True))
    if options.pivot and context.shape.value in rows.names:
        for name in filter(_is_quality, descriptors):
            _blank_bad(rows, rows.descriptors[name], rows.names.index(context.shape.value))
    if rows.problems:
        rows.values[list(rows.problems)] = np.nan


def _is_quality(name: str) -> bool:
    return words_of(name).endswith(("quality", "status", "status code"))


def _blank_bad(rows: RecordBatch, flags: Sequence[Any], column: int) -> None:
    """A historian writes some number, often 0, beside its word for a failed reading."""
    texts = [flag if type(flag) is str else "" for flag in flags]
    if bad := {text for text in set(texts) if _BAD.match(text)}:
        rows.values[[text in bad for text in texts], column] = np.nan
