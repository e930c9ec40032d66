"""`streamdepth fit`: a model from a file that is known to be healthy."""

import argparse
from pathlib import Path

from streamdepth.cli.commands.flags import configuration, files_read
from streamdepth.cli.files.inputs import open_input, roles_of
from streamdepth.cli.files.interrupts import Interrupts
from streamdepth.cli.files.targets import check_targets
from streamdepth.cli.files.terminal import tell
from streamdepth.config.loading import Config
from streamdepth.errors import InputError, UsageError
from streamdepth.input.source import Source
from streamdepth.wording import counted


def run(arguments: argparse.Namespace) -> None:
    """Learn the whole input, and only then write the model."""
    config, output = configuration(arguments), Path(arguments.output)
    if arguments.output == "-":
        raise UsageError("--output: found -, expected a file name, such as plant.model")
    with open_input(arguments.file, config) as source:
        check_targets(source, files_read(arguments), {}, {"--output": output}, ["--output"])
        _fit(source, config, arguments, output)


def _fit(source: Source, config: Config, arguments: argparse.Namespace, output: Path) -> None:
    # These bring in numba and river, for which a mistyped flag should not have to wait.
    from streamdepth.cli.files.fitting import Fitting
    from streamdepth.cli.files.given_annotations import GivenAnnotations
    from streamdepth.cli.files.scoring import Scoring
    from streamdepth.cli.files.telling import tell_summary
    from streamdepth.run.fitted import FittedModel

    earlier = None if arguments.model is None else FittedModel.load(arguments.model)
    annotations = GivenAnnotations(arguments.annotations, config.input)
    keyed = "key" in roles_of(source, config)
    fitting = Fitting(config, earlier, keyed=keyed, in_time=annotations.name is not None)
    scoring = Scoring(source, config.input, fitting.observer, [fitting.add])
    scoring.before_judging = lambda: fitting.annotate(annotations.read(fitting.observer))
    summary = scoring.summary
    with Interrupts(source.stop) as interrupts:
        scoring.run(interrupts, to_standard_output=False)
        learned = summary.scored + summary.warming
        if not learned:
            raise InputError(f"{source.name}: found no rows with readings, so nothing to learn")
        fitting.learner.save(output)
    notes = annotations.describe(fitting.learner.unused_annotations())
    if count := fitting.labelled_anomalous:
        notes.append(f"{counted(count, 'row')} labelled as anomalous went in as healthy")
    tell_summary(scoring, fitting.learner, {"learned": learned}, fitting.describe(summary), notes)
    tell(f"Wrote {output}")
