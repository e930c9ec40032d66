"""A configuration, resolved from a file, the environment and flags."""

import re
import tomllib
import unicodedata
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


class _Variables(EnvSettingsSource):
    """Lets a list be written as for a flag, `a,b`, as well as in JSON."""

    def decode_complex_value(self, field_name: str, field: Any, value: Any) -> Any:
        if not value.lstrip().startswith(("[", "{")):
            return value
        return super().decode_complex_value(field_name, field, value)


def load_config(
    path: str | Path | None, flags: Mapping[str, Any] | None = None, *, service: bool = True
) -> Config:
    """Flags, such as `{"input": {"key": "pump"}}`, override the environment, and that the file.

    Unless it is for the `service`, variables can complete a `[kafka]` table but not begin one.
    """
    source = _Variables(_Environment, env_prefix="STREAMDEPTH_", env_nested_delimiter="__")
    try:
        environment = source()
    except SettingsError as error:
        raise ConfigError(
            f"STREAMDEPTH_ environment variables: {error}; expected JSON after a bracket or brace"
        ) from None
    written = {} if path is None else _read(Path(path))
    if not service and "kafka" not in written:
        environment.pop("kafka", None)
    values = _overlay(_overlay(written, environment), flags or {})
    return Config.checked(values, str(path or "configuration"))


def _read(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text, which TOML requires") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(
            f"{path}: not valid TOML: {error}{_stray_character(text, error)}"
        ) from None


def _stray_character(text: str, error: tomllib.TOMLDecodeError) -> str:
    """Names what a word processor or a chat left there. The line itself may hold a password."""
    place = re.search(r"line (\d+), column (\d+)", str(error))
    mark = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    if mark == "`":
        return "; found a Markdown fence, expected only what stands inside it"
    if mark.isascii():
        return ""
    name = unicodedata.name(mark, ascii(mark)).lower()
    return f"; found a {name}, expected plain ASCII outside straight quotes"


def _overlay(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(below)
    for key, value in above.items():
        both_tables = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _overlay(merged[key], value) if both_tables else value
    return merged
