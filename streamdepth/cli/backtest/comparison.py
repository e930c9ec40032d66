"""One pass over the input, with a trial for each budget."""

from collections.abc import Sequence
from pathlib import Path

from streamdepth.cli.backtest.coverage import Coverage
from streamdepth.cli.backtest.decision import configuration_lines, recommended
from streamdepth.cli.backtest.faults import Outcome, faults_in_data
from streamdepth.cli.backtest.trial import Budget, Trial
from streamdepth.cli.files.given_annotations import GivenAnnotations
from streamdepth.cli.files.interrupts import Interrupts
from streamdepth.cli.files.scoring import Scoring
from streamdepth.cli.files.telling import tell_summary
from streamdepth.config.loading import Config
from streamdepth.errors import InputError
from streamdepth.incidents.annotations import Annotation
from streamdepth.input.source import Source
from streamdepth.run.fitted import FittedModel


class Comparison:
    """The first trial's model is scored as in `score`, and the others follow its rows."""

    def __init__(
        self,
        source: Source,
        config: Config,
        budgets: Sequence[Budget],
        model: str | None,
        keyed: bool,
        report: Path | None,
    ) -> None:
        fitted = None if model is None else FittedModel.load(model)
        self._config, self._faults = config, list[Annotation]()
        self._trials = [Trial(budget, config, fitted, keyed=keyed) for budget in budgets]
        self.coverage = Coverage()
        first, *others = self._trials
        listeners = [self.coverage.add, first.add, *(trial.judge for trial in others)]
        self._scoring = Scoring(source, config.input, first.choice, listeners, bands=bool(report))
        first.summary = self._scoring.summary
        if report:
            from streamdepth.report.builder import ReportBuilder

            for trial in self._trials:
                trial.report = ReportBuilder(Path(source.name).name, trial.summary.incidents)

    def run(self, annotation_file: str, lead: float) -> list[Outcome]:
        """Tell how the input was read, and grade each budget. `lead` is in seconds."""
        scoring, first = self._scoring, self._trials[0]
        annotations = GivenAnnotations(annotation_file, self._config.input)
        scoring.before_judging = lambda: self._annotate(annotations.read(first.choice))
        with Interrupts(scoring.source.stop) as interrupts:
            scoring.run(interrupts, to_standard_output=False)
        weeks = self.coverage.weeks_judged
        faults, unused = faults_in_data(self._faults, self.coverage, lead) if weeks else ([], [])
        notes = annotations.describe([*unused, *first.choice.unused_annotations()])
        if not self._faults:
            notes.append(f"{annotation_file} has no `fault`, so every incident counts as false")
        used = {"scored": first.summary.scored, "warming": first.summary.warming}
        tell_summary(scoring, first.choice, used, first.summary.describe_gaps(), notes)
        if not weeks:
            found = "no rows after the warm-up" if self.coverage.keys else "no rows with a clock"
            remedy = "give more, or --model" if self.coverage.keys else "name it with --time"
            raise InputError(f"{scoring.source.name}: found {found}, so nothing to grade; {remedy}")
        return [Outcome.of(one.budget, faults, one.openings, lead, weeks) for one in self._trials]

    def write_report(self, path: Path, outcomes: Sequence[Outcome]) -> None:
        """The page of the recommended budget's run, with the trade-off between all of them."""
        from streamdepth.report.trade_off import TradeOff

        chosen = recommended(outcomes).budget
        trial, told = (
            next(one for one in self._trials if one.budget == chosen),
            self._scoring.summary,
        )
        summary, figures = trial.summary, [outcome.to_dict() for outcome in outcomes]
        summary.notes, summary.lost, summary.first_problem = (
            told.notes,
            told.lost,
            told.first_problem,
        )
        trade_off = TradeOff(figures, chosen, configuration_lines(chosen, self._config))
        assert trial.report is not None
        trial.report.write(path, trial.choice.model, summary, trade_off)

    def _annotate(self, annotations: Sequence[Annotation]) -> None:
        """The faults are the labels, so no model may see them."""
        self._faults = [one for one in annotations if one.kind == "fault"]
        for trial in self._trials:
            trial.choice.annotate([one for one in annotations if one.kind != "fault"])
