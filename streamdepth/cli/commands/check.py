"""`streamdepth check`: a configuration as the other commands would see it."""

import argparse
import sys
from typing import Any

import tomli_w

from streamdepth.config.loading import Config, load_config

_MODEL_TABLES = {"detector", "monitor", "series"}


def run(arguments: argparse.Namespace) -> None:
    """Validate the file and the environment, and print every option as TOML. Nothing connects."""
    config = load_config(arguments.file)
    resolved = _model_tables(config) | config.model_dump(mode="json", exclude=_MODEL_TABLES)
    tables = {
        name: {key: False if value is None else value for key, value in table.items()}
        for name, table in resolved.items()
        if table is not None
    }
    sys.stdout.buffer.write(tomli_w.dumps(tables).encode())


def _model_tables(config: Config) -> dict[str, Any]:
    """The options of the model in use. Its modules are slow to import, so they come last."""
    from streamdepth.run.settings import Settings

    if config.kafka is None:
        if config.model is None:
            print(
                "No model is named, so `score` and `fit` use SeriesMonitor on rows with a clock, "
                "and the options below on others.",
                file=sys.stderr,
            )
        return Settings.of(config).tables

    from streamdepth.kafka.client_check import check_settings
    from streamdepth.kafka.codec import codec_for
    from streamdepth.kafka.model_spec import ModelSpec

    check_settings(config.kafka)
    codec_for(config)
    return ModelSpec.of(config, config.kafka).settings.tables
