"""The summary of a run on a file, as standard error gets it."""

from collections.abc import Iterator, Sequence

from streamdepth.cli.files.choosing import ModelChoice
from streamdepth.cli.files.scoring import Scoring
from streamdepth.cli.files.terminal import tell_wrapped
from streamdepth.input.columns import listed
from streamdepth.run.findings import describe_findings, disorder, monitors_of, still_warming
from streamdepth.run.wording import some_keys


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
    lines = [summary.describe_rows(model, used)]
    if source.read_as:
        lines.insert(0, f"Read with {'decimal commas, ' * (source.decimal == ',')}{source.read_as}")
    notes = [*notes, *summary.doubts(model), *_news(choice, set(summary.columns.taken))]
    if not choice.continues:  # A snapshot's findings count the rows of earlier runs too.
        notes += disorder(model, summary.rows)
    summary.notes = [*source.notes(), *scoring.warnings, *notes]
    lines += summary.columns.describe() if summary.rows else []
    lines += [note[:1].upper() + note[1:] for note in source.notes()]
    if summary.rows:
        lines += [choice.describe(), *(f"  {finding}" for finding in describe_findings(model))]
        lines += [*still_warming(model), *outcome, *(f"Note: {note}" for note in notes)]
    tell_wrapped(lines)


def _news(choice: ModelChoice, taken: set[str]) -> Iterator[str]:
    """How the features and keys of this run differ from those that the model came with."""
    where = "the snapshot" if choice.continues else "the fitted model"
    if choice.learned and (new := sorted(taken - choice.learned)):
        yield f"new since {where}: {listed(new)}"
    if gone := sorted(choice.learned - taken):
        yield f"in {where}, but without a value here: {listed(gone)}"
    fitted = choice.fitted
    if fitted and fitted.keys and not choice.continues:
        keys = [key for key in monitors_of(choice.model) if key is not None]
        if strangers := [key for key in keys if key not in fitted.keys]:
            start = "with a warm-up" if fitted.single is None else "from its single model"
            yield f"the fitted model lacks {some_keys(strangers)}, which started {start}"
