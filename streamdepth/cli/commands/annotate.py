"""`streamdepth annotate`: tell a Kafka service what is known about a period."""

import argparse
import sys

from streamdepth.config.loading import load_config
from streamdepth.errors import ConfigError, InputError, UsageError


def run(arguments: argparse.Namespace) -> None:
    """Send the annotation, and say what the service made of it."""
    options = load_config(arguments.config).kafka
    if options is None or options.annotation_topic is None:
        raise ConfigError(
            f"{arguments.config}: found no kafka.annotation_topic; name one under [kafka], and "
            "restart the workers once. For score, fit and watch, use --annotations FILE"
        )

    # Slow to import, so only once the file is valid.
    from streamdepth.kafka.annotations import records, sending
    from streamdepth.run.annotation_table import read_annotation

    try:
        annotation = read_annotation(vars(arguments))
    except InputError as error:
        raise UsageError(f"--{error}") from None
    result = sending.send(options, options.annotation_topic, annotation)
    if result is None:
        sentence = (
            f'the annotation "{annotation}" is in topic {options.annotation_topic!r}, but not '
            "every partition has answered; workers that read that topic will apply it"
        )
    else:
        sentence = records.describe(annotation, result)
    print(sentence, file=sys.stdout if result == "applied" else sys.stderr)
