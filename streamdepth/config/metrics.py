"""The `[metrics]` table."""

from typing import Annotated

from pydantic import Field

from streamdepth.options import OrFalse, Table, Whole


class MetricsOptions(Table):
    """Where a service answers Prometheus, health probes and a browser."""

    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    port: OrFalse[Annotated[Whole, Field(ge=0, le=65_535)]] = 9464
    bands: bool = False
