"""Reads bytes as `score` does, in pieces of a chosen size."""

import io
import math
import tempfile
from pathlib import Path
from types import SimpleNamespace

from streamdepth.config.input import InputOptions
from streamdepth.input.reading import read_rows
from streamdepth.input.source import Source, open_source


class Pipe(io.RawIOBase):
    """Hands over one piece for each read."""

    def __init__(self, pieces):
        self.pieces, self.rest = iter(pieces), b""

    def readable(self):
        return True

    def readinto(self, buffer):
        data = self.rest or next(self.pieces, b"")
        data, self.rest = data[: len(buffer)], data[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)


def pipe(pieces):
    return Source("log", io.BufferedReader(Pipe(pieces)))


def rows_of(source, learned=(), **options):
    """`options` are those of `[input]` and of `read_rows`."""
    own = {name: options.pop(name) for name in options.keys() - InputOptions.model_fields.keys()}
    return read_rows(source, InputOptions(**options), frozenset(learned), **own)


def batches(pieces, **options):
    return rows_of(pipe(pieces), **options)


def gather(all_rows):
    """The batches as plain lists, with one dict of present values for each row."""
    table = SimpleNamespace(
        rows=[], problems={}, lines=[], keys=[], times=[], labels=[], left={}, clock=[], offsets=[]
    )
    table.numbers, table.states = [], {}
    for rows in all_rows:
        table.numbers += rows.row_numbers(len(table.rows))
        table.states |= rows.states
        table.problems |= {len(table.rows) + at: why for at, why in rows.problems.items()}
        for values in rows.values.tolist():
            pairs = zip(rows.names, values, strict=True)
            table.rows.append({name: value for name, value in pairs if not math.isnan(value)})
        table.lines += rows.lines or []
        table.keys += rows.keys or [None] * len(rows.values)
        table.times += rows.times or [None] * len(rows.values)
        table.labels += [] if rows.labels is None else rows.labels.tolist()
        for found, given in ((table.clock, rows.clock), (table.offsets, rows.utc_offsets)):
            numbers = [math.nan] * len(rows.values) if given is None else given.tolist()
            found += [None if math.isnan(number) else number for number in numbers]
        table.left |= rows.left
    return table


def read_file(content, learned=(), **options):
    """From a file, in which the reader may look ahead. `notes` are those of the summary."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with open_source(str(path)) as source:
            table = gather(rows_of(source, learned, **options))
    table.notes = "\n".join([*source.notes(), *source.account.describe()])
    table.account, table.state_columns = source.account, source.state_columns()
    return table


def read(content, **options):
    """Also checks that the result is the same wherever the reads are cut."""
    data = content.encode() if isinstance(content, str) else content
    whole = gather(batches([data], **options))
    for size in (1, 7, 64) if len(data) < 5000 else (997,):
        pieces = (data[start : start + size] for start in range(0, len(data), size))
        cut = gather(batches(pieces, **options))
        for field in ("rows", "problems", "lines", "keys", "times", "clock", "offsets"):
            assert getattr(cut, field) == getattr(whole, field), f"{field}, in pieces of {size}"
    return whole
