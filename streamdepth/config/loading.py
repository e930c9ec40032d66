"""A configuration, resolved from a file, the environment and flags."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError

from streamdepth.config.input import InputOptions
from streamdepth.config.kafka import KafkaOptions
from streamdepth.config.metrics import MetricsOptions
from streamdepth.config.prometheus import PrometheusOptions
from streamdepth.config.registry import RegistryOptions
from streamdepth.errors import ConfigError
from streamdepth.options import DetectorOptions, MonitorOptions, Table
from streamdepth.series.options import SeriesOptions

# A wheel carries the repository's configs/ inside the package.
_IN_WHEEL = Path(__file__).with_name("shipped")
_SHIPPED = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[2] / "configs"


class Config(Table):
    """Every table of a configuration file."""

    detector: DetectorOptions = DetectorOptions()
    monitor: MonitorOptions = MonitorOptions()
    series: SeriesOptions | None = None
    # A pattern of keys -> the options in which they differ from `series`. The first match wins.
    groups: dict[str, SeriesOptions] | None = None
    input: InputOptions = InputOptions()
    kafka: KafkaOptions | None = None
    schema_registry: RegistryOptions | None = None
    prometheus: PrometheusOptions | None = None
    metrics: MetricsOptions = MetricsOptions()

    @property
    def model(self) -> Literal["series", "depth"] | None:
        """The model that the tables ask for, even empty ones. None leaves the choice open."""
        if self.series is not None or self.groups is not None:
            return "series"
        return "depth" if self.model_fields_set & {"detector", "monitor"} else None

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        others = sorted(self.model_fields_set & {"detector", "monitor"})
        if self.model == "series" and others:
            table = "groups" if self.series is None else "series"
            raise ValueError(
                f"found [{table}] and [{others[0]}], expected only one: [{table}] is for "
                "SeriesMonitor, [detector] and [monitor] are for DepthMonitor; remove the other "
                "from the file and from the STREAMDEPTH_ environment variables"
            )
        return self

    @model_validator(mode="after")
    def _groups_agree_with_series(self) -> Self:
        shared = self.series.model_dump(exclude_unset=True) if self.series else {}
        for pattern, own in (self.groups or {}).items():
            SeriesOptions.checked(shared | own.model_dump(exclude_unset=True), f"groups.{pattern}")
        return self

    @classmethod
    def _keys_at(cls, path: list[str]) -> list[str]:
        return (
            list(SeriesOptions.model_fields) if path[:1] == ["groups"] else super()._keys_at(path)
        )


class _Environment(BaseSettings):
    """Gives the environment the shape of `Config`, without validating it yet."""

    detector: DetectorOptions
    monitor: MonitorOptions
    series: SeriesOptions
    input: InputOptions
    kafka: KafkaOptions
    schema_registry: RegistryOptions
    prometheus: PrometheusOptions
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

    `path` may be a shipped configuration's name. Unless it is for the `service`, variables can
    complete the service's tables but not begin them.
    """
    source = _Variables(_Environment, env_prefix="STREAMDEPTH_", env_nested_delimiter="__")
    try:
        environment = source()
    except SettingsError as error:
        raise ConfigError(
            f"STREAMDEPTH_ environment variables: {error}; expected JSON after a bracket or brace"
        ) from None
    written = {} if path is None else _read(config_path(path))
    for table in () if service else {"kafka", "schema_registry"} - written.keys():
        environment.pop(table, None)
    if "prometheus" not in written and "queries" not in environment.get("prometheus", ()):
        environment.pop("prometheus", None)  # An address or a token alone asks for nothing.
    values = _overlay(_overlay(written, environment), flags or {})
    return Config.checked(values, str(path or "configuration"))


def config_path(name: str | Path) -> Path:
    """The file that `--config` means. A file of that name comes before a shipped one."""
    path = Path(name)
    if not re.fullmatch(r"[\w-]+", str(name)) or (path.exists() and not path.is_dir()):
        return path
    shipped = {file.stem: file for file in _SHIPPED.glob("*.toml")}
    if path.name not in shipped:
        raise ConfigError(
            f"{name}: No such file; expected a file, or a shipped configuration: "
            f"{', '.join(sorted(shipped))}"
        )
    return shipped[path.name]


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
