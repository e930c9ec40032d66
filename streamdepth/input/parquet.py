"""The rows of a Parquet file, a column at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from streamdepth.errors import InputError, UsageError
from streamdepth.input.clock.reader import Timestamps
from streamdepth.input.columns import distinct_names, match_names
from streamdepth.input.context import ReadContext, RecordBatch
from streamdepth.input.fields import FieldRules, Fields
from streamdepth.input.names import TEXT
from streamdepth.input.nesting import Flattener
from streamdepth.input.roles import add_roles, role_names
from streamdepth.input.source import Source

_CELLS_IN_BATCH = 200_000
_DECIMALS = {"s": 0, "ms": 3, "us": 6, "ns": 9}


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise UsageError(
            "reading Parquet needs an extra; install it with: pip install 'streamdepth[parquet]'"
        ) from None
    if source.size is None:
        raise InputError("found Parquet, which cannot be read from a pipe; name the file instead")
    try:
        yield pyarrow.parquet.ParquetFile(
            source.stream, buffer_size=2**16, pre_buffer=False, page_checksum_verification=True
        )
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"the Parquet data is damaged or cut short ({error})") from None


def parquet_records(source: Source) -> list[dict[str, Any]]:
    """All rows of a small file, as JSON would have them."""
    with _opened(source) as file:
        columns = {name: _as_json(column) for name, column in _columns(file.read()).items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def read_parquet(source: Source, context: ReadContext) -> Iterator[RecordBatch]:
    """Rows by the rules for JSON records, with dates and times as ISO text."""
    with _opened(source) as file:
        import pyarrow

        empty = _columns(file.schema_arrow.empty_table())
        lists = [name for name, column in empty.items() if pyarrow.types.is_nested(column.type)]
        options, rules, rows_read = match_names(context.options, list(empty), lists), None, 0
        size = max(1, _CELLS_IN_BATCH // max(1, len(empty)))
        for batch in file.iter_batches(size, use_threads=False):
            batch.validate(full=True)
            columns = _columns(pyarrow.Table.from_batches([batch]))
            if rules is None:
                first_row = {name: _as_json(column[:1])[0] for name, column in columns.items()}
                rules = FieldRules(context.start_table(options, first_row), context, False)
            rows_read += len(batch)
            source.share_read = rows_read / file.metadata.num_rows
            yield _rows(columns, len(batch), rules, context)


def _rows(
    columns: dict[str, Any], size: int, rules: FieldRules, context: ReadContext
) -> RecordBatch:
    from pyarrow import types

    wanted = role_names(rules.options, context)
    fields = Fields(rules, size, wanted)
    flattener = Flattener(rules, fields, size, divisible=False)
    for name, column in columns.items():
        kind, reason = column.type, rules.why_left(name, name)
        if types.is_timestamp(kind) and [name] == list(context.clock.columns):
            fields.keep(name, _timestamps(column))
            fields.left[name] = reason or "time"
        elif name in wanted or types.is_nested(kind):
            flattener.take(name, name, _as_json(column))
        elif reason or types.is_temporal(kind):
            fields.left[name] = reason or TEXT
        elif types.is_floating(kind) or types.is_integer(kind) or types.is_boolean(kind):
            numbers = column.cast("float64", safe=False).to_numpy()
            fields.take_numbers(name, name, numbers, full=not column.null_count)
        else:
            flattener.take(name, name, _as_json(column))
    rows = fields.batch()
    add_roles(rows, fields.cells, rules.options, context, rules.values)
    return rows


def _columns(table: Any) -> dict[str, Any]:
    """The columns by name, those of a structure under dotted names."""
    import pyarrow

    while any(map(pyarrow.types.is_struct, table.schema.types)):
        table = table.flatten()
    return dict(zip(distinct_names(table.column_names), table.columns, strict=True))


def _timestamps(column: Any) -> Timestamps:
    from pyarrow import compute

    def seconds(stamps: Any) -> Any:
        whole, part = np.divmod(stamps.cast("int64").fill_null(0).to_numpy(), size)
        return np.where(stamps.is_null().to_numpy(), np.nan, whole + part / size)

    size, zoned = 10 ** _DECIMALS[column.type.unit], column.type.tz is not None
    clock = seconds(compute.local_timestamp(column) if zoned else column)
    offsets = np.round(clock - seconds(column)) if zoned else np.full(len(clock), np.nan)
    return Timestamps(column, _as_json, clock, offsets)


def _as_json(column: Any) -> list[Any]:
    from pyarrow import compute, types

    kind = column.type
    if types.is_duration(kind):
        return [None if n is None else f"{n} {kind.unit}" for n in column.cast("int64").to_pylist()]
    if types.is_timestamp(kind):  # Arrow pads whole seconds to the column's precision.
        padding = "." + "0" * max(1, _DECIMALS[kind.unit])
        column = compute.replace_substring(column.cast("string"), padding, "")
    elif types.is_temporal(kind) or types.is_decimal(kind):
        column = column.cast("string")
    elif types.is_dictionary(kind):
        column = column.cast(kind.value_type)
    if types.is_string(column.type) and not types.is_timestamp(kind):  # Names repeat.
        coded = column.combine_chunks().dictionary_encode(null_encoding="encode")
        names = coded.dictionary.to_numpy(zero_copy_only=False)
        return list(names[coded.indices.to_numpy()].tolist())
    if types.is_floating(kind) or types.is_string(column.type):
        return list(column.to_numpy().tolist())
    values = column.to_pylist()
    return [f"0x{value.hex()}" if isinstance(value, bytes) else value for value in values]
