"""A configuration, resolved from a file, the environment and flags."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError

from streamdepth.config.input import InputOptions
from streamdepth.config.kafka import KafkaOptions, MetricsOptions
from streamdepth.errors import ConfigError
from streamdepth.options import DetectorOptions, MonitorOptions, Table


class Config(Table):
    """Every table of a configuration file."""

    detector: DetectorOptions = DetectorOptions()
    monitor: MonitorOptions = MonitorOptions()
    input: InputOptions = InputOptions()
    kafka: KafkaOptions | None = None
    metrics: MetricsOptions = MetricsOptions()


class _Environment(BaseSettings):
    """Gives the environment the shape of `Config`, without validating it yet."""

    detector: DetectorOptions
    monitor: MonitorOptions
    input: InputOptions
    kafka: KafkaOptions
    metrics: MetricsOptions


def load_config(path: str | Path | None, flags: Mapping[str, Any] | None = None) -> Config:
    """Flags, such as `{"input": {"key": "pump"}}`, override the environment, and that the file."""
    source = EnvSettingsSource(_Environment, env_prefix="STREAMDEPTH_", env_nested_delimiter="__")
    try:
        environment = source()
    except SettingsError as error:
        raise ConfigError(f"STREAMDEPTH_ environment variables: {error}") from None
    values = _overlay(_overlay(_read(Path(path)) if path else {}, environment), flags or {})
    return Config.checked(values, str(path or "configuration"))


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text, which TOML requires") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}: not valid TOML: {error}") from None


def _overlay(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(below)
    for key, value in above.items():
        both_tables = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _overlay(merged[key], value) if both_tables else value
    return merged
