"""Prometheus's HTTP API."""

import re
import ssl
import threading
from base64 import b64encode
from collections.abc import Callable
from concurrent.futures import Future, wait
from http import HTTPStatus
from pathlib import Path
from typing import Any

import httpx2
import msgspec

from streamdepth.config.kafka import MASK
from streamdepth.config.prometheus import PrometheusOptions
from streamdepth.errors import ConfigError
from streamdepth.prometheus.errors import QueryFailed, Refused, TooMuch, Unavailable

_TIMEOUT = httpx2.Timeout(130, connect=10)  # Prometheus itself gives up after two minutes.
_TICK_SECONDS = 0.05
_LONGEST_MESSAGE = 500
_TOO_MUCH = re.compile(r"too many samples|exceed|limit|time[d ]*out", re.IGNORECASE)
_LOOPBACK = re.compile(r"https?://(localhost|127\.[\d.]+|\[::1\])([:/]|$)")


class _Data(msgspec.Struct, rename="camel"):
    result_type: str
    result: msgspec.Raw


class _Answer(msgspec.Struct):
    status: str
    data: _Data | None = None
    error: str = ""
    warnings: list[str] | None = None
    infos: list[str] | None = None


class Result(msgspec.Struct):
    """`content` is the JSON of a "matrix", a "vector", a "scalar" or a "string"."""

    kind: str
    content: msgspec.Raw
    remarks: list[str]


class Client:
    """`meanwhile` is called again and again during a request, and may raise to abandon it."""

    def __init__(self, options: PrometheusOptions, meanwhile: Callable[[], None] | None) -> None:
        self.name = f"Prometheus at {options.url}"
        self._options = options
        self._meanwhile = meanwhile
        self._secrets = {options.password or ""}
        is_local = _LOOPBACK.match(options.url)  # Then a proxy or compression could only harm.
        self._http = httpx2.Client(
            base_url=f"{options.url}/api/v1/",
            verify=_tls(options),
            timeout=_TIMEOUT,
            trust_env=not is_local,
            headers={"Accept-Encoding": "identity"} if is_local else None,
        )

    def close(self) -> None:
        self._http.close()

    def now(self) -> float:
        """The server's time, which stamps the samples and need not be this machine's."""
        return float(msgspec.json.decode(self.instant("time()").content)[1])

    def instant(self, query: str) -> Result:
        return self._ask("query", {"query": query})

    def over_range(self, query: str, start_ms: int, end_ms: int, step_ms: int) -> Result:
        times = {"start": start_ms, "end": end_ms, "step": step_ms}
        form = {name: f"{value / 1000:.3f}" for name, value in times.items()}
        return self._ask("query_range", {"query": query, **form})

    def _ask(self, path: str, form: dict[str, str]) -> Result:
        headers = self._login()
        try:
            response = self._waiting(lambda: self._http.post(path, data=form, headers=headers))
        except httpx2.RequestError as error:
            raise self._failure(error) from None
        try:
            answer = msgspec.json.decode(response.content, type=_Answer)
        except msgspec.DecodeError:
            answer = _Answer("foreign")
        if answer.status != "success" or answer.data is None:
            raise self._rejection(response, self._shown(answer.error))
        remarks = [*(answer.warnings or ()), *(answer.infos or ())]
        return Result(answer.data.result_type, answer.data.result, list(map(self._shown, remarks)))

    def _waiting(self, request: Callable[[], httpx2.Response]) -> httpx2.Response:
        response: Future[httpx2.Response] = Future()

        def send() -> None:
            try:
                response.set_result(request())
            except Exception as error:
                response.set_exception(error)

        # A daemon, unlike a pool's thread, does not keep the process from stopping.
        threading.Thread(target=send, daemon=True).start()
        while not wait([response], _TICK_SECONDS).done:
            if self._meanwhile:
                self._meanwhile()
        return response.result()

    def _login(self) -> dict[str, str]:
        options, token = self._options, self._options.bearer_token
        if options.username:
            token = b64encode(f"{options.username}:{options.password or ''}".encode()).decode()
        elif path := options.bearer_token_file:
            try:  # Each time, since such tokens are renewed.
                token = Path(path).read_text("utf-8-sig", "replace")
            except OSError as error:
                raise Refused(f"prometheus.bearer_token_file: {path}: {error.strerror}") from None
        if not token:
            return {}
        if not re.fullmatch(r"[!-~]+", token := token.strip()):
            raise Refused("prometheus: expected a bearer token of ASCII with no spaces")
        self._secrets.add(token)
        return {"Authorization": f"{'Basic' if options.username else 'Bearer'} {token}"}

    def _failure(self, error: Exception) -> Exception:
        reason = f"{self.name}: {self._shown(str(error)) or type(error).__name__}"
        if "CERTIFICATE_VERIFY_FAILED" in reason:
            return Refused(f"{reason}; name the authority that signed it in prometheus.ca_file")
        if re.search("SSL: .*(ALERT|WRONG_VERSION|RECORD_LAYER)", reason):
            return Refused(f"{reason}; check prometheus.url and prometheus.cert_file")
        if isinstance(error, httpx2.ReadTimeout):
            return TooMuch(reason)
        return Unavailable(f"{reason}; check that it runs, and prometheus.url")

    def _rejection(self, response: httpx2.Response, error: str) -> Exception:
        status = response.status_code
        reason = f"{self.name}: HTTP {status} {error or self._shown(response.reason_phrase)}"
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return Refused(f"{reason}; check prometheus.bearer_token, or username and password")
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            return Unavailable(reason)
        if status == HTTPStatus.GATEWAY_TIMEOUT or _TOO_MUCH.search(error.partition('"')[0]):
            return TooMuch(reason)
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            return Unavailable(reason)
        if error:
            return QueryFailed(error)
        return Refused(f"{reason}, but not an answer of its API; check prometheus.url")

    def _shown(self, text: str) -> str:
        """A server's words, which may quote the request, made fit for a log."""
        for secret in sorted(filter(None, self._secrets), key=len, reverse=True):
            text = text.replace(secret, MASK)
        return "".join(mark if mark.isprintable() else " " for mark in text[:_LONGEST_MESSAGE])


def _tls(options: PrometheusOptions) -> Any:
    option = "ca_file"
    try:
        context = ssl.create_default_context(cafile=options.ca_file)
        if options.cert_file:
            option = "cert_file"
            context.load_cert_chain(options.cert_file, options.key_file, password="")
    except OSError as error:
        raise ConfigError(
            f"prometheus.{option}: {getattr(options, option)}: {error.strerror}; "
            "expected readable PEM files, with no passphrase"
        ) from None
    return context
