import socket
import tomllib

import pytest

from streamdepth.cli import main
from streamdepth.config.loading import Config
from tests.needs import ROOT

KAFKA = """
[kafka]
bootstrap_servers = "localhost:9092"
input_topic = "in"
output_topic = "out"
[kafka.client]
"""
LOGIN = 'security.protocol = "SASL_SSL"\nsasl.mechanism = '
OIDC = (
    LOGIN
    + """"OAUTHBEARER"
sasl.oauthbearer.method = "oidc"
sasl.oauthbearer.client.id = "scorer"
sasl.oauthbearer.client.secret = "hunter2"
"""
)
UNUSUAL = r"""
[detector]
window = "reservoir"
subsample = false
detrend = ["température"]
tolerance = {"motor.current" = 0.5, 'a "b"' = 1}
sides = {errors = "rise"}
[monitor]
depth_threshold = 0.1
confirm = [2, 3]
adapt_after = false
[input]
delimiter = "\t"
header_line = false
missing_values = ["n.a.", -999]
[metrics]
port = false
"""


@pytest.fixture
def check(tmp_path, capsys):
    def run(text):
        (tmp_path / "c.toml").write_text(text, encoding="utf-8")
        status = main(["check", str(tmp_path / "c.toml")])
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("", id="empty"),
        pytest.param(UNUSUAL, id="unusual"),
        pytest.param(KAFKA + 'sasl.password = "p"', id="secret"),
        *(pytest.param(path.read_text(), id=path.name) for path in ROOT.glob("configs/*.toml")),
    ],
)
def test_what_is_printed_is_complete_and_loads_again(check, text):
    status, printed, _ = check(text)
    assert status == 0
    assert check(printed) == (0, printed, "")
    tables = tomllib.loads(printed)
    assert ("kafka" in tables) == ("[kafka]" in text)
    config = Config.checked(tables, "printed")
    for name, table in tables.items():
        assert set(table) == set(type(getattr(config, name)).model_fields) - {"day_first"}
    assert config.input.day_first is None  # `false` would read every date month first.


def test_values_come_through_unchanged(check):
    printed = tomllib.loads(check(UNUSUAL)[1])
    for name, table in tomllib.loads(UNUSUAL).items():
        assert {key: printed[name][key] for key in table} == table


def test_defaults_and_the_environment_are_resolved(check, monkeypatch):
    monkeypatch.setenv("STREAMDEPTH_KAFKA__BOOTSTRAP_SERVERS", "localhost:19092")
    printed = tomllib.loads(check(KAFKA)[1])
    assert printed["kafka"]["bootstrap_servers"] == "localhost:19092"
    assert printed["kafka"]["state_topic"] == "streamdepth-state"
    assert printed["series"]["cycles"] == "auto"


def test_secrets_are_masked(check, monkeypatch):
    secrets = [
        "ssl.key.password",
        "ssl.key.pem",
        "ssl.keystore.password",
        "sasl.oauthbearer.config",
        "sasl.oauthbearer.client.secret",
        "sasl.oauthbearer.assertion.private.key.pem",
        "sasl.oauthbearer.assertion.private.key.passphrase",
    ]
    monkeypatch.setenv("STREAMDEPTH_KAFKA__CLIENT__SASL_PASSWORD", "hunter2")
    lines = "".join(f'"{name}" = "hunter2"\n' for name in secrets)
    status, printed, errors = check(KAFKA + lines + 'security.protocol = "SASL_SSL"')
    assert status == 0
    assert "hunter2" not in printed + errors
    assert tomllib.loads(printed)["kafka"]["client"] == {
        "security.protocol": "SASL_SSL",
        **dict.fromkeys([*secrets, "sasl.password"], "********"),
    }


def test_neither_the_broker_nor_the_token_server_is_called(check):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = "{}:{}".format(*server.getsockname())
        endpoint = f'sasl.oauthbearer.token.endpoint.url = "http://{address}/token"'
        assert check(KAFKA.replace("localhost:9092", address) + OIDC + endpoint)[0] == 0
        server.settimeout(0.5)
        with pytest.raises(TimeoutError):
            server.accept()


def test_only_the_tables_of_the_model_in_use_are_printed(check):
    assert tomllib.loads(check("[series]")[1]).keys() & {"series", "detector"} == {"series"}
    assert "each other in time get SeriesMonitor" in check("")[2]


def test_files_that_the_client_would_open_need_not_exist(check):
    assert check(KAFKA + 'security.protocol = "SSL"\nssl.ca.location = "absent.pem"')[0] == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (KAFKA + 'sasl.pasword = "hunter2"', 'No such configuration property: "sasl.pasword"'),
        (KAFKA + 'security.protocol = "TLS"', 'Invalid value "TLS"'),
        (KAFKA + 'sasl.jaas.config = "password=hunter2"', "JAAS"),
        (KAFKA + "message.timeout.ms = 300000", "must be set <= `transaction.timeout.ms`"),
        (KAFKA + "session.timeout.ms = 400000", "`max.poll.interval.ms`must be >="),
        (KAFKA + LOGIN + '"PALIN"', "Unsupported SASL mechanism: PALIN"),
        (KAFKA + LOGIN + '"PLAIN"', "sasl.username and sasl.password must be set"),
        (KAFKA + OIDC, "sasl.oauthbearer.token.endpoint.url` is mandatory"),
        (KAFKA + "enable.auto.commit = true", "enable.auto.commit may only be false"),
        ("[detector]\nwindow_sise = 5", "detector.window_sise: unknown key"),
        ("[detector", "not valid TOML"),
    ],
)
def test_a_bad_configuration_prints_only_its_fault(check, text, message):
    status, printed, errors = check(text)
    assert (status, printed) == (2, "")
    assert message in errors
    assert "hunter2" not in errors
