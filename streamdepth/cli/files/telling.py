"""The summary of a run on a file, as standard error gets it."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice

from streamdepth.cli.files.scoring import Scoring
from streamdepth.cli.files.terminal import tell_wrapped
from streamdepth.input.columns import listed
from streamdepth.input.names import quoted
from streamdepth.input.source import Source
from streamdepth.run.choosing import ModelChoice
from streamdepth.run.remarks import (
    describe_findings,
    disorder,
    monitors_of,
    some_keys,
    still_warming,
)

_HINTS_SHOWN = 3
_LEAST_ROWS_A_STATE = 3  # In a short file every column has few values.


def tell_summary(
    scoring: Scoring,
    choice: ModelChoice,
    used: dict[str, int],
    outcome: Sequence[str],
    notes: Sequence[str] = (),
) -> None:
    """Say what was read, what the chosen model found in it, the `outcome`, and what is doubtful.

    `used` counts the rows that had readings, by what became of them.
    """
    source, summary, model = scoring.source, scoring.summary, choice.model
    scoring.check_names()
    lines = [summary.describe_rows(used)]
    if source.read_as:
        lines.insert(0, f"Read with {'decimal commas, ' * (source.decimal == ',')}{source.read_as}")
    notes = [*notes, *_context_hint(source, summary.rows), *summary.doubts(model)]
    notes += _news(choice, set(summary.columns.taken))
    if summary.columns.taken:
        notes += summary.columns.unmatched_features(choice.settings.group_tables)
    if not choice.continues:  # A snapshot's findings count the rows of earlier runs too.
        notes += disorder(model, summary.rows)
    summary.notes = [*source.notes(), *scoring.warnings, *notes]
    summary.lost = source.account.lost()
    lines += [f"Not judged: {phrase}" for phrase in source.account.describe()]
    lines += summary.columns.describe() if summary.columns.taken or summary.columns.left else []
    lines += [note[:1].upper() + note[1:] for note in source.notes()]
    if summary.scored or summary.warming or summary.skipped or summary.incidents.opened:
        lines += [choice.describe(), *(f"  {finding}" for finding in describe_findings(model))]
        lines += [*still_warming(model, choice.settings.learns), *outcome]
    lines += [f"Note: {note}" for note in notes]
    tell_wrapped(lines)


def _context_hint(source: Source, rows: int) -> Iterator[str]:
    columns = source.state_columns().items()
    recurring = (one for one in columns if rows >= _LEAST_ROWS_A_STATE * len(one[1]))
    for name, states in islice(recurring, _HINTS_SHOWN):
        yield (
            f"column {quoted(name)} holds only {listed(states)}; if that explains the sensors, "
            f"put context = [{json.dumps(name)}] under [series] in a --config file"
        )


def _news(choice: ModelChoice, taken: set[str]) -> Iterator[str]:
    """How the features and keys of this run differ from those that the model came with."""
    where = "the snapshot" if choice.continues else "the fitted model"
    if choice.learned and (new := sorted(taken - choice.learned)):
        yield f"new since {where}: {listed(new)}"
    if taken and (gone := sorted(choice.learned - taken)):
        yield f"in {where}, but without a value here: {listed(gone)}"
    keys = [key for key in monitors_of(choice.model) if key is not None]
    settings, fitted = choice.settings, choice.fitted
    afresh = choice.restarted
    if fitted and fitted.keys and not choice.continues:
        if strangers := [key for key in keys if key not in fitted.keys]:
            start = "with a warm-up" if fitted.single is None else "from its single model"
            yield f"the fitted model lacks {some_keys(strangers)}, which started {start}"
        afresh = [k for k in keys if k in fitted.keys and not settings.suits(fitted.keys[k], k)]
    if afresh:
        yield f"{some_keys(afresh)} started afresh, as the options of the group differ from {where}"
    for pattern in sorted({one for one, _ in settings.groups} - set(map(settings.group_of, keys))):
        yield f"the group {quoted(pattern)} got no key" + "; add --key" * (not choice.keyed)
