"""A JSON document that holds a list of records, or labelled series of times and values."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from streamdepth.config.input import InputOptions
from streamdepth.errors import InputError, LimitError
from streamdepth.input.clock.columns import find_clock
from streamdepth.input.columns import loosely
from streamdepth.input.context import ReadContext, RecordBatch
from streamdepth.input.csv.lines import is_number
from streamdepth.input.json.labels import MOST_LABELS, PATH, REMOTE
from streamdepth.input.json.lines import REMARKS, find_form
from streamdepth.input.json.tables import Table, flat, tables_in
from streamdepth.input.long.shape import tag_rank
from streamdepth.input.records import RecordReader, decode
from streamdepth.input.source import MAX_DOCUMENT_LENGTH, is_undecoded, undecoded

SERIES = "series"

_RECORDS_AT_ONCE = 10_000
_SPACE = re.compile(r"\s*")
_NAMING = ("label", "target", "alias")


def read_document(blocks: Iterable[list[str]], context: ReadContext) -> Iterator[RecordBatch]:
    """Several series are pivoted by what tells them apart."""
    tables = _with_readings(list(tables_in(parsed(blocks, context.options), {})))
    context.is_document, options = True, context.options
    names = _series_names(tables, options)
    if len(set(names)) > 1 or (options.interval and not options.pivot):
        pivots = [*options.pivots, *[SERIES] * (len(set(names)) > 1 or not options.pivot)]
        context.options = options.model_copy(update={"pivot": pivots})
    records = list(chain.from_iterable(map(_labelled, tables, names, [context] * len(tables))))
    find_form(records, context)
    reader = RecordReader(context.options, context)
    for start in range(0, len(records), _RECORDS_AT_ONCE):
        yield from reader.read_in_parts(records[start : start + _RECORDS_AT_ONCE])


def parsed(blocks: Iterable[list[str]], options: InputOptions) -> Any:
    """The document, or the list of them if one follows another."""
    parts, length = [], 0
    for block in filter(None, blocks):
        parts.append("\n".join("" if line.startswith(REMARKS) else line for line in block))
        length += len(parts[-1])
        if length > MAX_DOCUMENT_LENGTH:
            raise LimitError(
                f"found a JSON document of over {MAX_DOCUMENT_LENGTH:,} characters; expected one "
                "object on each line, which `jq -c '.[]'` makes of a list"
            )
    text = "\n".join(parts)
    if is_undecoded(text):
        raise InputError(undecoded(options.encoding))
    documents, at = [], len(text) - len(text.lstrip())
    try:
        while at < len(text):
            document, at = json.JSONDecoder().raw_decode(text, at)
            documents.append(document)
            at += len(_SPACE.match(text, at)[0])  # type: ignore[index]
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, character {error.colno}"
        raise InputError(f"{place}: not valid JSON: {error.msg}") from None
    except (ValueError, RecursionError):
        raise InputError("not valid JSON: a number is too long or the nesting too deep") from None
    if re.search(r"\\ud[89a-f]", text, re.IGNORECASE):
        decode(json.dumps(documents))  # It refuses half a surrogate pair.
    return documents[0] if len(documents) == 1 else documents


def _with_readings(tables: list[Table]) -> list[Table]:
    """Those that have times, or else the longest: the others are links, warnings and the like."""
    if timed := [table for table in tables if table.is_timed]:
        return timed
    by_path = defaultdict(list)
    for table in tables:
        by_path[table.labels[PATH]].append(table)
    if not by_path:
        raise InputError(
            "found a JSON document without readings, expected a list of records, or series of "
            "time and value pairs, or one JSON object on each line"
        )
    return max(by_path.values(), key=lambda alike: sum(len(table.records) for table in alike))


def _series_names(tables: list[Table], options: InputOptions) -> list[str]:
    """From the label that names the metric, and as few others as tell the series apart."""
    every = list(dict.fromkeys(name for table in tables for name in table.labels))
    given = [name for name in every if _column_for(name, options)]
    labels = [name for name in every if not name.startswith(REMOTE)]
    labels.sort(key=lambda name: (name == PATH, _rank(name)))

    def count(chosen: list[str]) -> int:
        return len({tuple(map(table.labels.get, (*given, *chosen))) for table in tables})

    def choose_among(names: list[str]) -> None:
        for name in names:
            if count([*chosen, name]) > count(chosen):
                chosen.append(name)

    def start_together() -> bool:
        """Then they are several series, and not the pages of one."""
        starts = {(*map(t.labels.get, (*given, *chosen)), *_beginning(t)) for t in tables}
        return len(starts) < len(tables) and all(table.is_timed for table in tables)

    chosen: list[str] = []
    choose_among(labels)
    if start_together():
        remote = (name for name in every if name.startswith(REMOTE))
        choose_among(sorted(remote, key=_rank)[:MOST_LABELS])
    if start_together():
        for number, table in enumerate(tables, 1):
            table.labels["#"] = str(number)
        chosen.append("#")
    if not chosen and not options.interval:
        return [""] * len(tables)
    if labels[0] not in (*chosen, *given) and _rank(labels[0]) < _rank(""):
        chosen.insert(0, labels[0])
    names = (".".join(filter(None, map(table.labels.get, chosen))) for table in tables)
    return [name or "value" for name in names]


def _beginning(table: Table) -> list[str]:
    """The first record's time and texts."""
    first = flat(record) if isinstance(record := table.records[0], dict) else {}
    texts = [cell for cell in first.values() if type(cell) is str and not is_number(cell)]
    return [*texts, *(str(first[name]) for name in find_clock(first, None, ()))]


def _rank(label: str) -> int:
    """The labels that name a metric come first."""
    if loosely(label) in _NAMING:
        return -1
    return 100 if (rank := tag_rank(label)) is None else rank


def _column_for(label: str, options: InputOptions) -> str | None:
    """The option's name for a label that is to be the key or the pivot."""
    named = (*options.keys, *options.pivots)
    leaf = loosely(label.rpartition(REMOTE)[2] if label.startswith(REMOTE) else label)
    return next((one for one in named if loosely(one.rpartition(".")[2]) == leaf), None)


def _labelled(table: Table, name: str, context: ReadContext) -> Iterator[Any]:
    options = context.options
    added = {_column_for(label, options): text for label, text in table.labels.items()}
    added |= {SERIES: name} if SERIES in options.pivots and name else {}
    added.pop(None, None)
    for record in table.records:
        yield added | record if added and isinstance(record, dict) else record
