"""`streamdepth check`: a configuration as the other commands would see it."""

import argparse
import sys
from typing import Any

import tomli_w

from streamdepth.config.loading import Config, load_config

_MODEL_TABLES = {"detector", "monitor", "series", "groups"}


def run(arguments: argparse.Namespace) -> None:
    """Validate the file and the environment, and print every option as TOML. Nothing connects."""
    config = load_config(arguments.file)
    resolved = _model_tables(config) | config.model_dump(mode="json", exclude=_MODEL_TABLES)
    if config.groups:
        resolved["groups"] = config.model_dump(mode="json", exclude_unset=True)["groups"]
    if config.input.day_first is None:  # Its `false` is no None, but means month first.
        del resolved["input"]["day_first"]
    tables = {name: table for name, table in resolved.items() if table is not None}
    sys.stdout.buffer.write(tomli_w.dumps(_with_false_for_none(tables)).encode())


def _with_false_for_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_false_for_none(inner) for key, inner in value.items()}
    return False if value is None else value


def _model_tables(config: Config) -> dict[str, Any]:
    """The options of the model in use. Its modules are slow to import, so they come last."""
    from streamdepth.run.settings import Settings

    if config.kafka is None:
        if config.model is None:
            print(
                "No model is named, so rows that follow each other in time get SeriesMonitor with "
                "the options below, and independent rows get DepthMonitor.",
                file=sys.stderr,
            )
        return Settings.of(config).tables

    from streamdepth.kafka.client_check import check_settings
    from streamdepth.kafka.codec import codec_for
    from streamdepth.kafka.model_spec import ModelSpec

    check_settings(config.kafka)
    codec_for(config)
    return ModelSpec.of(config, config.kafka).settings.tables
