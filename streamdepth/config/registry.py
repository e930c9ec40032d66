"""The `[schema_registry]` table."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field, field_serializer, field_validator, model_validator

from streamdepth.config.kafka import MASK, dotted
from streamdepth.options import Table

_SECRET = re.compile(r"password|secret|user\.info|token$|proxy")
_OWN_PATIENCE = "the worker keeps its own deadline, and tries again until the registry answers"
_RESERVED = {
    "url": "use schema_registry.url",
    **dict.fromkeys(
        ("timeout", "max.retries", "retries.wait.ms", "retries.max.wait.ms"), _OWN_PATIENCE
    ),
}


def _addresses(text: str) -> str:
    if not all(re.fullmatch(r"https?://[^\s/]\S*", url.strip()) for url in text.split(",")):
        raise ValueError("expected an address such as 'https://registry:8081', or several with ','")
    return text


class RegistryOptions(Table):
    """Where the schemas of Avro, Protobuf and JSON Schema records are kept."""

    url: Annotated[str, AfterValidator(_addresses)]
    client: dict[str, str] = Field(default={}, repr=False)

    def scrub(self, text: str) -> str:
        """The text, with every secret masked."""
        secrets = [value for name, value in self.client.items() if value and _SECRET.search(name)]
        for secret in sorted(secrets, key=len, reverse=True):
            text = text.replace(secret, MASK)
        return text

    @model_validator(mode="before")
    @classmethod
    def _no_login_in_url(cls, values: Any) -> Any:
        # Checked on the whole table, because a field's error shows the field's value.
        if isinstance(values, Mapping) and "@" in str(values.get("url")):
            raise ValueError(
                "found a login in url, which logs would show; "
                "put it in schema_registry.client as basic.auth.user.info"
            )
        return values

    @field_validator("client", mode="before")
    @classmethod
    def _read_client(cls, table: Any) -> dict[str, str]:
        if not isinstance(table, Mapping):
            raise ValueError("expected a table of settings for the registry's client")
        settings = dict(dotted(table))
        for name in sorted(settings.keys() & _RESERVED):
            raise ValueError(f"{name} may not be set ({_RESERVED[name]}); remove it")
        return settings

    @field_serializer("client")
    def _mask(self, client: dict[str, str]) -> dict[str, str]:
        return {name: MASK if _SECRET.search(name) else value for name, value in client.items()}
