"""What managed clusters ask for, as far as a broker on loopback can stand in for them."""

import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from streamdepth.config.loading import load_config
from streamdepth.kafka import clients, topics
from tests.kafka.broker import USERNAME
from tests.kafka.test_startup import documented_rights
from tests.kafka.workload import RECORDS

MSK = {"msk_iam_region": "eu-west-1"}


def forbid_a_setting():
    topics.SMALL_SEGMENTS["segment.bytes"] = "1"


def token():
    parts = [{"alg": "none"}, {"sub": USERNAME, "exp": int(time.time()) + 600}]
    texts = (base64.urlsafe_b64encode(json.dumps(part).encode()).decode() for part in parts)
    return ".".join(text.rstrip("=") for text in texts) + "."


class TokenServer(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": token()}).encode())


def sign_for_the_test_broker():
    """It takes an unsigned JWT, where MSK takes a signed request."""
    from aws_msk_iam_sasl_signer import MSKAuthTokenProvider

    MSKAuthTokenProvider.generate_auth_token = lambda _: (token(), 1000 * (time.time() + 600))


def test_a_topic_setting_that_the_broker_refuses_is_left_out(job):
    job.start(forbid_a_setting).ready().logged("going on without segment.bytes and segment.ms")
    assert job.broker.topic_setting(job.state, "cleanup.policy") == "compact"


def test_every_client_logs_in_with_a_token(job, undisturbed):
    job.broker.allow(documented_rights(job).values())
    job.feed(RECORDS)
    job.run(
        fault=sign_for_the_test_broker,
        bootstrap_servers=job.broker.login_servers,
        client={"ssl.ca.location": str(job.broker.certificate)},
        **MSK,
    )
    assert job.result() == undisturbed


def test_a_login_through_an_oauth_server(job):
    job.broker.allow(documented_rights(job).values())
    job.feed(RECORDS[:100])
    with ThreadingHTTPServer(("127.0.0.1", 0), TokenServer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        client = {
            "security.protocol": "SASL_SSL",
            "ssl.ca.location": str(job.broker.certificate),
            "sasl.mechanism": "OAUTHBEARER",
            "sasl.oauthbearer.method": "oidc",
            "sasl.oauthbearer.client.id": USERNAME,
            "sasl.oauthbearer.client.secret": "made-up",
            "sasl.oauthbearer.token.endpoint.url": f"http://127.0.0.1:{server.server_port}/token",
        }
        loopback = {"no_proxy": "127.0.0.1"}
        job.run(bootstrap_servers=job.broker.login_servers, client=client, environment=loopback)
        server.shutdown()
    assert len(job.verdicts()) > 90


def test_the_token_for_msk_is_signed_for_the_region_and_expires_in_seconds(job, monkeypatch):
    # With credentials in the environment, signing needs no network.
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "made-up")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    options = load_config(job.configure(**MSK)).kafka
    token, expiry = clients.Clients(options).producer_settings()["oauth_cb"]("")
    request = urlsplit(base64.urlsafe_b64decode(token + "==").decode())
    assert request.hostname == "kafka.eu-west-1.amazonaws.com"
    assert parse_qs(request.query)["Action"] == ["kafka-cluster:Connect"]
    assert 0 < expiry - time.time() <= 900


def test_client_settings_with_odd_spellings_and_types_work(job):
    job.start(client={"log_level": 3, "delivery.report.only.error": True}).ready().stop()
