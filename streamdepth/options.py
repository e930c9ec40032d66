"""What the models' arguments may be. The constructors and the configuration file share this."""

from collections.abc import Hashable
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from streamdepth.errors import ConfigError

DEFAULT_RATE = 0.01
MAX_WINDOW_SIZE = 10_000_000
MAX_COLUMNS = 4096
MAX_NAME_LENGTH = 1000  # characters
MAX_NEW_FIELDS = 1000  # in one row


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


def _false_is_none(value: Any) -> Any:
    """TOML has no null, and the environment has only text."""
    return None if value is False or (isinstance(value, str) and value == "false") else value


T = TypeVar("T")
OrFalse = Annotated[T | None, BeforeValidator(_false_is_none)]
Whole = Annotated[int, BeforeValidator(_not_boolean)]
Real = Annotated[float, BeforeValidator(_not_boolean), Field(allow_inf_nan=False)]

Notion = Literal[
    "projection",
    "asymmetric_projection",
    "halfspace",
    "mahalanobis",
    "spatial",
    "simplicial",
    "simplicial_volume",
    "majority",
    "convex_hull_peeling",
    "zonoid",
    "expected_convex_hull",
    "geometrical",
    "lp",
    "lens",
    "box",
]
Window = Literal["sliding", "reservoir", "fixed"]
Side = Literal["rise", "fall"]


class Table(BaseModel):
    """A set of options in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def checked(cls, values: dict[str, Any], place: str) -> Self:
        """Validate `values`, or raise a `ConfigError` that names each key at fault."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = (cls._describe(problem) for problem in error.errors())
            raise ConfigError(f"{place}: {'; '.join(problems)}") from None

    @classmethod
    def _describe(cls, problem: Any) -> str:
        # Inside a union, pydantic adds the name of each member type to the path.
        path = [str(part) for part in problem["loc"] if "[" not in str(part)]
        key = ".".join(path)
        if problem["type"] == "extra_forbidden":
            return f"{key}: unknown key, expected one of {', '.join(cls._keys_at(path[:-1]))}"
        if problem["type"] == "missing":
            return f"{key}: a value is required"
        message = problem["msg"].removeprefix("Value error, ")
        message = message.replace("Input should be", "expected")
        # A whole table is never echoed, nor a client setting: either may hold a password.
        if isinstance(problem["input"], dict) or "client" in path:
            return f"{key}: {message}" if key else message
        return f"{key}: found {problem['input']!r}, {message}"

    @classmethod
    def _keys_at(cls, path: list[str]) -> list[str]:
        if not path:
            return list(cls.model_fields)
        declared: Any = cls.model_fields[path[0]].annotation
        return (get_args(declared) or (declared,))[0]._keys_at(path[1:])


class DetectorOptions(Table):
    """The arguments of `DepthDetector`."""

    notion: Notion = "projection"
    window: Window = "sliding"
    window_size: Annotated[Whole, Field(ge=2, le=MAX_WINDOW_SIZE)] = 1000
    recency: OrFalse[Annotated[Real, Field(gt=0)]] = None
    warm_up: Annotated[Whole, Field(ge=1, le=MAX_WINDOW_SIZE)] = 100
    n_directions: Annotated[Whole, Field(ge=1, le=100_000)] = 240
    subsample: OrFalse[Annotated[Whole, Field(ge=2)]] = 512
    refresh_every: OrFalse[Annotated[Whole, Field(ge=1)]] = None
    lags: Annotated[Whole, Field(ge=0, le=1000)] = 0
    smoothing: OrFalse[Annotated[Real, Field(gt=0, le=1)]] = None
    detrend: OrFalse[Literal["auto"] | list[Hashable]] = None
    tolerance: OrFalse[dict[Hashable, Annotated[Real, Field(ge=0)]]] = None
    sides: OrFalse[dict[Hashable, Side]] = None
    seed: Annotated[Whole, Field(ge=0, lt=2**32)] = 0

    @model_validator(mode="after")
    def _agree(self) -> Self:
        size = self.window_size
        if self.refresh_every is not None and self.refresh_every > size:
            raise ValueError(
                f"refresh_every: found {self.refresh_every}, expected at most window_size ({size})"
            )
        if self.recency is not None and self.window != "reservoir":
            raise ValueError(
                f"recency: found {self.recency:g} with window={self.window!r}, "
                "expected it only with window='reservoir'"
            )
        if self.recency is not None and self.recency < size:
            raise ValueError(
                f"recency: found {self.recency:g}, expected at least window_size ({size})"
            )
        return self


class MonitorOptions(Table):
    """The arguments of `DepthMonitor`, but for the detector."""

    false_alarm_rate: OrFalse[Annotated[Real, Field(gt=0, le=0.5)]] = None
    depth_threshold: OrFalse[Annotated[Real, Field(gt=0, le=1)]] = None
    protect_anomaly_detector: bool = True
    adapt_after: OrFalse[Annotated[Whole, Field(ge=1, le=10**15)]] = 5000
    confirm: OrFalse[tuple[Whole, Whole]] = None

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.false_alarm_rate is not None and self.depth_threshold is not None:
            raise ValueError(
                f"found false_alarm_rate={self.false_alarm_rate} and "
                f"depth_threshold={self.depth_threshold}, expected at most one of them"
            )
        if self.confirm is not None and not 1 <= self.confirm[0] <= self.confirm[1] <= 10_000:
            raise ValueError(
                f"confirm: found {self.confirm}, expected (k, n) with 1 <= k <= n <= 10000"
            )
        return self


class FleetOptions(Table):
    """The arguments of `KeyedMonitor`, but for the monitor."""

    max_keys: Annotated[Whole, Field(ge=1, le=10_000_000)]
    warm_start: bool = False
