"""`streamdepth check`: a configuration as the other commands would see it."""

import argparse
import sys

import tomli_w

from streamdepth.config.loading import load_config


def run(arguments: argparse.Namespace) -> None:
    """Validate the file and the environment, and print every option as TOML. Nothing connects."""
    config = load_config(arguments.file)
    if config.kafka is not None:
        from streamdepth.kafka.client_check import check_settings

        check_settings(config.kafka)

    from streamdepth.kafka.recipe import Recipe  # Slow to import, so only once the file is valid.

    resolved = config.model_dump(mode="json") | {"monitor": Recipe.of(config).monitor}
    tables = {
        name: {key: False if value is None else value for key, value in table.items()}
        for name, table in resolved.items()
        if table is not None
    }
    sys.stdout.buffer.write(tomli_w.dumps(tables).encode())
