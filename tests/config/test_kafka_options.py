import pytest

from streamdepth.config.loading import load_config
from streamdepth.errors import ConfigError
from tests.needs import ROOT

KAFKA = '[kafka]\nbootstrap_servers = "localhost:9092"\ninput_topic = "in"\noutput_topic = "out"\n'
CLIENT = KAFKA + "[kafka.client]\n"


@pytest.fixture
def load(tmp_path):
    def load_text(text):
        (tmp_path / "c.toml").write_text(text)
        return load_config(tmp_path / "c.toml")

    return load_text


def test_own_topics_are_named_after_the_group(load, monkeypatch):
    monkeypatch.setenv("STREAMDEPTH_KAFKA__GROUP_ID", "plant")
    kafka = load(KAFKA).kafka
    assert (kafka.state_topic, kafka.dead_letter_topic) == ("plant-state", "plant-dead-letters")
    assert load(KAFKA + 'state_topic = "models"').kafka.state_topic == "models"


def test_metrics_stay_on_loopback(load):
    assert load(KAFKA).metrics.host == "127.0.0.1"


@pytest.mark.parametrize(
    "lines",
    [
        '"sasl.username" = "u"\n"session.timeout.ms" = 9000\n"check.crcs" = true',
        'sasl.username = "u"\nsession.timeout.ms = 9000\ncheck.crcs = true',
        'sasl_username = "u"\nsession = {"timeout.ms" = "9000"}\n"check.crcs" = "true"',
    ],
)
def test_client_keys_may_be_quoted_or_bare(load, lines):
    expected = {"sasl.username": "u", "session.timeout.ms": "9000", "check.crcs": "true"}
    assert load(CLIENT + lines).kafka.client == expected


@pytest.mark.parametrize("in_file", ['"sasl.password"', "sasl.password", "sasl_password"])
@pytest.mark.parametrize("variable", ["SASL_PASSWORD", "SASL__PASSWORD", "sasl.password"])
def test_the_environment_overrides_a_client_key_in_any_spelling(
    load, monkeypatch, in_file, variable
):
    monkeypatch.setenv(f"STREAMDEPTH_KAFKA__CLIENT__{variable}", "new")
    client = load(f'{CLIENT}{in_file} = "old"\n"sasl.username" = "u"').kafka.client
    assert client == {"sasl.password": "new", "sasl.username": "u"}


@pytest.mark.parametrize("variable", ["SASL_PASSWORD", "SASL__PASSWORD"])
@pytest.mark.parametrize("password", ["1e5", "0.10", "null", '"q"', "[1]", '{"a": 1}', "A_b__C"])
def test_a_password_from_the_environment_is_kept_to_the_letter(
    load, monkeypatch, variable, password
):
    monkeypatch.setenv(f"STREAMDEPTH_KAFKA__CLIENT__{variable}", password)
    assert load(KAFKA).kafka.client == {"sasl.password": password}


@pytest.mark.parametrize(
    "line",
    [
        "enable.auto.commit = true",
        'isolation.level = "read_uncommitted"',
        'transactional.id = "shared"',
        'group.id = "other"',
        'group.instance.id = "static"',
        'auto.offset.reset = "latest"',
        'topic.auto.offset.reset = "latest"',
        "enable.idempotence = false",
        "acks = 1",
        'group.protocol = "consumer"',
        'partition.assignment.strategy = "cooperative-sticky"',
        "message.max.bytes = 1000",
    ],
)
def test_client_settings_that_break_the_promise_are_refused(load, line):
    with pytest.raises(ConfigError, match=f"kafka.client: {line.split()[0]}") as refusal:
        load(f'{CLIENT}sasl.password = "hunter2"\n{line}')
    assert "hunter2" not in str(refusal.value)


def test_client_settings_that_agree_with_the_service_are_accepted(load):
    client = load(CLIENT + 'acks = "all"\nenable.auto.commit = false').kafka.client
    assert client == {"acks": "all", "enable.auto.commit": "false"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[kafka]\ninput_topic = "in"', "kafka.bootstrap_servers: a value is required"),
        (KAFKA + 'state_topic = "in"', "input_topic and state_topic are both 'in'"),
        (KAFKA + 'state_topic = "^a b"', "kafka.state_topic: found .*expected a topic name"),
        (KAFKA + "max_keys = 0", "kafka.max_keys: found 0"),
        (KAFKA + "topic = 1", "kafka.topic: unknown key, expected one of bootstrap_servers"),
        (CLIENT + 'debug = ["all"]', "debug: expected text, a number or a boolean"),
        ("[metrics]\nport = 70000", "metrics.port: found 70000"),
    ],
)
def test_a_fault_is_named(load, text, message):
    with pytest.raises(ConfigError, match=message):
        load(text)


def test_a_configuration_never_shows_its_secrets(load):
    config = load(CLIENT + 'sasl.password = "hunter2"')
    assert "hunter2" not in f"{config!r} {config} {config.model_dump()} {config.model_dump_json()}"


def test_the_defaults_in_the_shipped_file_are_true(load):
    text = (ROOT / "configs" / "kafka.toml").read_text()
    lines = [
        line[2:]
        if line.startswith("# ") and line.split()[2:3] == ["="] and line[2] != " "
        else line
        for line in text.splitlines()
    ]
    uncommented, shipped = load("\n".join(lines)), load(text)
    assert uncommented.kafka.model_fields_set == set(type(shipped.kafka).model_fields)
    assert uncommented.model_dump() == shipped.model_dump()
