"""Reaching the cluster, logging in, and finding the topics fit for use."""

import re

import pytest

from streamdepth import cli
from streamdepth.config.kafka import KafkaOptions
from streamdepth.kafka import clients
from streamdepth.kafka.errors import BrokerError
from tests.kafka.broker import PASSWORD, USERNAME, free_ports
from tests.kafka.workload import PARTITIONS, RECORDS


def login(job, password):
    return {
        "bootstrap_servers": job.broker.login_servers,
        "client": {
            "security.protocol": "SASL_SSL",
            "ssl.ca.location": str(job.broker.certificate),
            "sasl.mechanism": "PLAIN",
            "sasl.username": USERNAME,
            "debug": "conf,security,broker",
        },
        "environment": {"STREAMDEPTH_KAFKA__CLIENT__SASL_PASSWORD": password},
    }


def documented_rights(job):
    topics = (job.input, job.output, job.state, job.dead)
    return {
        "group": ("group", job.group, "read"),
        "transactions": ("transactional_id", f"{job.group}-", "write"),
        **{f"read {topic}": ("topic", topic, "read") for topic in (job.input, job.state)},
        **{f"write {topic}": ("topic", topic, "write") for topic in topics[1:]},
        **{f"create {topic}": ("topic", topic, "create") for topic in topics[1:]},
        **{f"settings {topic}": ("topic", topic, "describe_configs") for topic in topics},
    }


def connect(servers, **client):
    options = KafkaOptions(
        bootstrap_servers=servers, input_topic="in", output_topic="out", client=client
    )
    clients.Clients(options).connect()


def test_a_sasl_login_over_tls_with_the_documented_rights(job, undisturbed):
    job.broker.allow(documented_rights(job).values())
    job.feed(RECORDS)
    worker = job.run(**login(job, PASSWORD))
    assert job.result() == undisturbed
    assert "sasl.password" in worker.log
    assert PASSWORD not in worker.log


@pytest.mark.usefixtures("patient_annotate")
def test_annotate_needs_rights_on_its_topic_alone(job, capsys, monkeypatch):
    topic, own = f"{job.group}-annotations", login(job, PASSWORD)
    monkeypatch.setenv(*own.pop("environment").popitem())
    job.feed(RECORDS[:8])
    job.caught_up(job.start(series={}, annotation_topic=topic).ready())  # so that it has keys
    config = job.configure(series={}, annotation_topic=topic, **own)
    command = [
        "annotate",
        "--config",
        str(config),
        "--kind",
        "maintenance",
        "--start",
        "2099-01-01",
    ]
    assert cli.main(command) == 2
    assert f"topic {topic!r}: this login may not use it" in capsys.readouterr().err
    job.broker.allow(("topic", topic, right) for right in ("read", "write", "describe_configs"))
    assert cli.main(command) == 0
    assert "is applied" in capsys.readouterr().out


def test_a_wrong_password_is_named_as_the_cause_and_not_shown(job):
    worker = job.start(**login(job, "wrong-horse"))
    assert "refused the login" in worker.refusal()
    assert "Invalid username or password" in worker.refusal()
    assert "wrong-horse" not in worker.log


@pytest.mark.parametrize(
    ("withheld", "cause"),
    [
        ("group", "Group authorization failed"),
        ("transactions", "Transactional Id authorization failed"),
        ("read .*-in", "may not use it"),
        ("write .*-state", "Topic authorization failed"),
        ("create .*-out", "cannot be created"),
        ("settings .*-state", "grant it DescribeConfigs"),
    ],
)
def test_a_missing_right_is_named_as_the_cause(job, withheld, cause):
    rights = documented_rights(job)
    job.broker.allow(rights[name] for name in rights if not re.search(f"{withheld}$", name))
    worker = job.start(**login(job, PASSWORD))
    assert cause in worker.refusal()


def test_an_unreachable_broker(monkeypatch):
    monkeypatch.setattr(clients, "CONNECT_SECONDS", 2)
    servers = f"127.0.0.1:{free_ports(1)[0]}"
    with pytest.raises(BrokerError, match=f"cannot reach a broker at {servers}.*refused"):
        connect(servers)


def test_a_listener_that_wants_tls_does_not_speak_it_or_is_not_trusted(broker, monkeypatch):
    # A broker's first handshake is slow, so it is made here, with time to spare.
    monkeypatch.setattr(clients, "CONNECT_SECONDS", 120)
    trusting = {"security_protocol": "SASL_SSL", "ssl_ca_location": str(broker.certificate)}
    user = {"sasl_mechanism": "PLAIN", "sasl_username": USERNAME, "sasl_password": PASSWORD}
    connect(broker.login_servers, **trusting, **user)
    monkeypatch.setattr(clients, "CONNECT_SECONDS", 5)
    with pytest.raises(BrokerError, match=r"security\.protocol"):
        connect(broker.login_servers)
    with pytest.raises(BrokerError, match="SSL"):
        connect(broker.servers, security_protocol="SSL")
    with pytest.raises(BrokerError, match="certificate verify failed"):
        connect(broker.login_servers, security_protocol="SSL")


def test_a_missing_certificate_file(job, tmp_path):
    client = {"security.protocol": "SSL", "ssl.ca.location": str(tmp_path / "absent.pem")}
    assert "kafka.client: " in job.start(client=client).refusal()
    assert "ssl.ca.location" in job.workers[0].refusal()


def test_a_missing_input_topic_is_not_created(job):
    assert "topic 'misspelt' does not exist" in job.start(input_topic="misspelt").refusal()
    assert job.broker.partitions("misspelt") == job.broker.partitions(job.state) == 0


def test_the_other_topics_are_created(undisturbed_job):
    job, broker = undisturbed_job, undisturbed_job.broker
    assert broker.partitions(job.output) == broker.partitions(job.state) == PARTITIONS
    assert broker.partitions(job.dead) == 1
    assert broker.topic_setting(job.state, "cleanup.policy") == "compact"


def test_an_existing_output_topic_may_have_fewer_partitions(job, undisturbed_job):
    job.broker.create_topic(job.output, 3)
    job.feed(RECORDS)
    job.run()
    assert {each.partition() for each in job.read(job.output)} == {0, 1, 2}
    assert len(job.verdicts()) == len(undisturbed_job.verdicts())


@pytest.mark.parametrize(
    ("role", "setting", "value"),
    [
        ("state", "cleanup.policy", "delete"),
        ("state", "cleanup.policy", "compact,delete"),
        ("output", "cleanup.policy", "compact"),
        ("dead", "max.message.bytes", "5000"),
    ],
)
def test_a_topic_that_would_lose_records_is_refused(job, role, setting, value):
    job.broker.create_topic(getattr(job, role), PARTITIONS, {setting: value})
    assert f"{getattr(job, role)!r}: found {setting}={value}, expected" in job.start().refusal()
