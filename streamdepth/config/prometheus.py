"""The `[prometheus]` table."""

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Any, Self
from urllib.parse import unquote, urlsplit

from pydantic import Field, field_serializer, field_validator, model_validator

from streamdepth.config.kafka import MASK
from streamdepth.durations import Duration, duration_text
from streamdepth.options import OrFalse, Table

MAX_HISTORY_STEPS = 10_000_000
_SHORTEST_DELAY, _LONGEST_DELAY = timedelta(seconds=3), timedelta(seconds=30)
_ADDRESS = re.compile(r"https?://[^\s/?#@]+(/[^\s?#@]*)?")

Text = Annotated[str, Field(min_length=1)]


class PrometheusOptions(Table):
    """Which series to read, from where, and how to log in."""

    url: str = "http://localhost:9090"
    step: Duration = timedelta(minutes=1)
    history: Duration = timedelta(days=14)
    key: list[Text] = ["instance"]  # noqa: RUF012
    queries: dict[Text, Text]
    delay: OrFalse[Duration] = None
    bearer_token: OrFalse[str] = Field(default=None, repr=False)
    bearer_token_file: OrFalse[Text] = None
    username: OrFalse[str] = None
    password: OrFalse[str] = Field(default=None, repr=False)
    ca_file: OrFalse[Text] = None
    cert_file: OrFalse[Text] = None
    key_file: OrFalse[Text] = None

    @property
    def step_ms(self) -> int:
        return round(self.step / timedelta(milliseconds=1))

    @property
    def delay_seconds(self) -> float:
        """How old a step must be before it is read, so that its scrapes have all arrived."""
        return (self.delay or min(max(self.step, _SHORTEST_DELAY), _LONGEST_DELAY)).total_seconds()

    @model_validator(mode="before")
    @classmethod
    def _read_secrets(cls, values: Any) -> Any:
        # Checked on the whole table, because a field's error shows the field's value.
        if not isinstance(values, Mapping):
            return values
        values = dict(values)
        if "url" in values:
            values = _split_login(values.pop("url")) | values
        for name in ("bearer_token", "password"):
            if not isinstance(values.get(name) or "", str):
                raise ValueError(f"{name}: expected text in quotes")
        return values

    @field_validator("key", mode="before")
    @classmethod
    def _read_labels(cls, key: Any) -> Any:
        return [part.strip() for part in key.split(",") if part] if isinstance(key, str) else key

    @field_validator("step")
    @classmethod
    def _at_least_a_second(cls, step: timedelta) -> timedelta:
        if step < timedelta(seconds=1):
            raise ValueError("expected at least a second")
        return step

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if not self.queries:
            raise ValueError("found no queries, expected a line such as load = 'node_load1'")
        if self.history / self.step > MAX_HISTORY_STEPS:
            raise ValueError(
                f"found a history of {duration_text(self.history)}, expected at most "
                f"{MAX_HISTORY_STEPS:,} steps; shorten it, or lengthen the step"
            )
        logins = [
            name for name in ("bearer_token", "bearer_token_file", "username") if vars(self)[name]
        ]
        if len(logins) > 1:
            raise ValueError(f"found {' and '.join(logins)}, expected only one way to log in")
        for name, needed in (("password", "username"), ("key_file", "cert_file")):
            if vars(self)[name] and not vars(self)[needed]:
                raise ValueError(f"found {name} without {needed}, expected both")
        return self

    @field_serializer("bearer_token", "password")
    def _mask(self, secret: str | None) -> str | None:
        return secret and MASK


def _split_login(url: Any) -> dict[str, str]:
    """The address without its login, which thus never reaches a message."""
    scheme, _, rest = str(url).partition("://")
    login, _, place = rest.rpartition("@")
    address = f"{scheme}://{place}".rstrip("/")
    try:
        usable = _ADDRESS.fullmatch(address) and urlsplit(address).port != 0
    except ValueError:
        usable = False
    if not usable:
        raise ValueError("url: expected an address such as 'http://localhost:9090', with no '?'")
    username, _, password = map(unquote, login.partition(":"))
    return {"url": address} | ({"username": username, "password": password} if login else {})
