"""The reader for an input, by what its first bytes show it to be."""

from collections.abc import Iterator

from streamdepth.errors import ConfigError
from streamdepth.input.context import ReadContext, RecordBatch
from streamdepth.input.csv.reading import read_text
from streamdepth.input.parquet import read_parquet
from streamdepth.input.source import Source
from streamdepth.input.workbook import sheet_lines

PARQUET, ZIP = b"PAR1\x15", b"PK\x03\x04"


def read_records(source: Source, context: ReadContext) -> Iterator[RecordBatch]:
    """A row for each record, in the order of the input. No batch is empty."""
    if source.starts_with(ZIP):
        context.options = context.options.model_copy(update={"delimiter": ","})
        batches = read_text(source, sheet_lines(source, context), context)
    elif context.options.sheet is not None:
        raise ConfigError(f"input.sheet has no effect, since {source.name} is not a workbook")
    elif source.starts_with(PARQUET):
        batches = read_parquet(source, context)
    else:
        batches = read_text(source, source.blocks(context.options.encoding), context)
    for rows in batches:
        if len(rows.values):
            yield rows
        if source.stopped and source.size is not None:
            return
