"""TLS and logins work, and no output shows a secret."""

import subprocess

import pytest

from streamdepth.cli import main
from streamdepth.errors import ConfigError
from tests.kafka.alerting import program
from tests.prometheus.servers import Prometheus, failure, gateway
from tests.prometheus.test_history import END, history, readings

PASSWORD, ESCAPED = "s3cret/@pw", "s3cret%2F%40pw"
HASHED = "$2b$04$c2tKFhVspvkPKuTHevN2/uJ/9KoIReWie/DBgj3Kh4BRtMzGW.A5."
SERIES = {'x{instance="a"}': ([END], [1])}
QUERIES = {"x": "x"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """Its address, and the files of the certificate that both it and its clients show."""
    folder = tmp_path_factory.mktemp("guarded")
    certificate, key = str(folder / "certificate.pem"), str(folder / "key.pem")
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl"), *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    tls = {"cert_file": certificate, "key_file": key}
    clients = {"client_ca_file": certificate, "client_auth_type": "RequireAndVerifyClientCert"}
    web = {"tls_server_config": tls | clients, "basic_auth_users": {"ops": HASHED}}
    with Prometheus(folder, SERIES, web) as server:
        yield server.start().url, tls | {"ca_file": certificate}


def test_tls_and_a_basic_login(guarded):
    url, tls = guarded
    assert readings(history(url, QUERIES, username="ops", password=PASSWORD, **tls))
    assert readings(history(url.replace("//", f"//ops:{ESCAPED}@"), QUERIES, **tls))


def test_what_is_wrong_with_a_login_is_named(guarded):
    url, tls = guarded
    with pytest.raises(ConfigError, match=r"CERTIFICATE_VERIFY_FAILED.*prometheus\.ca_file"):
        readings(history(url, QUERIES))
    with pytest.raises(ConfigError, match=r"HTTP 401.*password") as caught:
        readings(history(url.replace("//", "//ops:s3cret@"), QUERIES, **tls))
    assert "s3cret" not in str(caught.value)
    with pytest.raises(ConfigError, match=r"ca_file: absent\.pem: No such file"):
        history(url, QUERIES, ca_file="absent.pem")


def test_a_token_is_sent_renewed_and_masked_even_if_the_server_quotes_it(tmp_path):
    file, sent = tmp_path / "token", []

    def admit(headers, form, forward):
        sent.append(token := headers["Authorization"])
        file.write_text("renewed\n")
        return failure(401, f"{token} is unknown") if "s3cret" in token else forward()

    with Prometheus(tmp_path, SERIES) as server, gateway(server.start(), admit) as url:
        file.write_text("first\n")
        assert readings(history(url, QUERIES, bearer_token_file=str(file)))
        assert sent[:2] == ["Bearer first", "Bearer renewed"]
        with pytest.raises(ConfigError, match=r"Bearer \*+ is unknown"):
            readings(history(url, QUERIES, bearer_token="s3cret"))


@pytest.mark.parametrize(
    ("lines", "status"),
    [
        ('bearer_token = "s3cret"', 0),
        ('username = "ops"\npassword = "s3cret"', 0),
        ('url = "https://ops:s3cret@127.0.0.1:1/"', 0),
        ('url = "ops:s3cret@127.0.0.1"', 2),
        ('url = "https://127.0.0.1/?token=s3cret"', 2),
        ('password = ["s3cret"]', 2),
        ('pasword = "s3cret"', 2),
        ('bearer_token = "s3cret"\nusername = "ops"', 2),
    ],
)
def test_check_shows_no_secret(tmp_path, capfd, lines, status):
    path = tmp_path / "watch.toml"
    path.write_text(f"[prometheus]\n{lines}\n[prometheus.queries]\nx = 'x'\n")
    assert main(["check", str(path)]) == status
    assert "s3cret" not in "".join(capfd.readouterr())
