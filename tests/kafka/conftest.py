from contextlib import closing

import pytest

from streamdepth.kafka.annotations import sending
from tests.kafka.broker import MISSING, Broker, available
from tests.kafka.job import Job
from tests.kafka.registry import Registry
from tests.kafka.workload import RECORDS
from tests.needs import need


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "broker" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("broker"))  # one process, so one broker


@pytest.fixture(scope="package")
def broker(tmp_path_factory):
    need(available(), MISSING)
    with Broker(tmp_path_factory.mktemp("broker")) as running:
        yield running


@pytest.fixture
def job(broker, tmp_path):
    with closing(Job(broker, tmp_path)) as fresh:
        yield fresh
    for index, worker in enumerate(fresh.workers):
        print(f"--- worker {index}\n{worker.log}")


@pytest.fixture
def patient_annotate(monkeypatch):
    """`annotate` waits for a worker that a busy machine holds up."""
    monkeypatch.setattr(sending, "ANSWER_SECONDS", 120)


@pytest.fixture(scope="package")
def undisturbed_job(broker, tmp_path_factory):
    with closing(Job(broker, tmp_path_factory.mktemp("undisturbed"))) as quiet:
        quiet.feed(RECORDS)
        quiet.run()
        yield quiet


@pytest.fixture(scope="package")
def undisturbed(undisturbed_job):
    """The output that every disturbed run of `RECORDS` must equal."""
    return undisturbed_job.result()


@pytest.fixture(scope="package")
def registry(tmp_path_factory):
    need(available(), MISSING)
    with Registry(tmp_path_factory.mktemp("registry")) as running:
        yield running
