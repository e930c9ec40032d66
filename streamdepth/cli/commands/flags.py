"""The flags that the commands which read rows share."""

import argparse
from pathlib import Path

from streamdepth.config.loading import Config, config_path, load_config

_LISTS = ("features", "ignore")
_OTHERS = ("key", "time", "label", "pivot", "value", "interval", "encoding", "sheet")


def configuration(arguments: argparse.Namespace) -> Config:
    """The configuration, with the flags on top."""
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    flags = {name: given[name] for name in _OTHERS if name in given}
    flags |= {name: ",".join(given[name]) for name in _LISTS if name in given}
    return load_config(arguments.config, {"input": flags}, service=False)


def files_read(arguments: argparse.Namespace) -> dict[str, Path | None]:
    """The files besides the input that no output may overwrite."""
    config = None if arguments.config is None else config_path(arguments.config)
    return {
        "the configuration": config,
        "the fitted model": path_of(getattr(arguments, "model", None)),
        "the annotations": path_of(arguments.annotations),
    }


def path_of(name: str | None) -> Path | None:
    return None if name is None else Path(name)
