"""The rows of a Parquet file."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from streamdepth.batch import Batch
from streamdepth.errors import InputError, UsageError
from streamdepth.input.clock.columns import find_clock
from streamdepth.input.columns import distinct_names, match_names
from streamdepth.input.context import ReadContext
from streamdepth.input.records import RecordReader
from streamdepth.input.source import Source

_CELLS_IN_BATCH = 50_000


def read_parquet(source: Source, context: ReadContext) -> Iterator[Batch]:
    """Rows by the rules for JSON records, with dates and times as ISO text."""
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
        file = pyarrow.parquet.ParquetFile(source.stream, buffer_size=2**16, pre_buffer=False)
        names = list(_columns(file.schema_arrow.empty_table()))
        options, learned = match_names(context.options, names, context.learned), context.learned
        reader, rows_read = RecordReader(options, learned, context.clock), 0
        for batch in file.iter_batches(max(1, _CELLS_IN_BATCH // max(1, len(names)))):
            columns = map(_as_json, _columns(pyarrow.Table.from_batches([batch])).values())
            records = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
            if not rows_read and records:
                features = {*(options.features or ()), *learned}
                context.clock.columns = find_clock(records[0], options.time, features)
            rows_read += len(records)
            source.share_read = rows_read / file.metadata.num_rows
            yield reader.read(records)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"the Parquet data is damaged or cut short ({error})") from None


def _columns(table: Any) -> dict[str, Any]:
    """The columns by name, those of a structure under dotted names."""
    import pyarrow

    while any(map(pyarrow.types.is_struct, table.schema.types)):
        table = table.flatten()
    return dict(zip(distinct_names(table.column_names), table.columns, strict=True))


def _as_json(column: Any) -> list[Any]:
    import pyarrow
    from pyarrow import types

    kind = column.type
    if types.is_duration(kind):
        return [None if n is None else f"{n} {kind.unit}" for n in column.cast("int64").to_pylist()]
    if types.is_temporal(kind) or types.is_decimal(kind):
        texts = column.cast(pyarrow.string()).to_pylist()
        if types.is_timestamp(kind):  # Arrow pads whole seconds to the column's precision.
            padding = "." + "0" * {"s": 1, "ms": 3, "us": 6, "ns": 9}[kind.unit]
            return [text and text.replace(padding, "") for text in texts]
        return list(texts)
    if types.is_floating(kind):
        return list(column.to_numpy().astype(np.float64).tolist())
    values = column.to_pylist()
    return [f"0x{value.hex()}" if isinstance(value, bytes) else value for value in values]
