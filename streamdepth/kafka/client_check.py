"""Has librdkafka judge `[kafka.client]`, without connecting or opening a file."""

import logging
import re
from typing import Any

from confluent_kafka import Consumer, KafkaException, Producer

from streamdepth.config.kafka import KafkaOptions
from streamdepth.kafka.clients import Clients

logger = logging.getLogger(__name__)

# Certificates and keys may exist only where the service runs.
_FILES = re.compile(r"ssl\..*(location|pem|password)|ssl\.providers|plugin\.library\.paths")
_LAST = "end.of.settings"


def check_settings(options: KafkaOptions) -> None:
    """Raise the `ConfigError` that making the service's clients would."""
    clients = Clients(options)
    try:
        # It reads settings in order, so an unknown last one stops it before it starts a client.
        Producer({**_without_cloud_login(clients.user_settings), _LAST: ""})
    except KafkaException as error:
        if _LAST not in error.args[0].str():
            raise clients.refusal(error) from None
    # Settings that are wrong only together are found when a client starts.
    protocol = options.client.get("security.protocol", "").lower()
    mechanism = options.client.get("sasl.mechanism") or options.client.get("sasl.mechanisms")
    if protocol.startswith("sasl") and mechanism is None:
        logger.warning("kafka.client: without sasl.mechanism, the login is by Kerberos")
    clients.make(Producer, _offline(clients.producer_settings()))
    clients.make(Consumer, _offline(clients.consumer_settings())).close()


def _without_cloud_login(settings: dict[str, Any]) -> dict[str, Any]:
    """With this setting the Python client fetches a token while it is being made."""
    marker = "sasl.oauthbearer.metadata.authentication.type"
    if settings.get(marker) != "aws_iam":
        return settings
    return {name: value for name, value in settings.items() if "oauthbearer" not in name}


def _offline(settings: dict[str, Any]) -> dict[str, Any]:
    left_out = {"bootstrap.servers", "oauth_cb", "debug"}
    fetches_token = str(settings.get("sasl.oauthbearer.method")).lower() == "oidc"
    if fetches_token or not settings.keys() & {"sasl.mechanism", "sasl.mechanisms"}:
        left_out.add("security.protocol")
    kept = {
        name: value
        for name, value in _without_cloud_login(settings).items()
        if name not in left_out and not _FILES.fullmatch(name)
    }
    return kept | {"log_level": 0, "sasl.kerberos.min.time.before.relogin": 0}
