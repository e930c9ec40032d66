import pytest

from tests.needs import SHARED, need


@pytest.fixture(scope="session")
def shared_data():
    need(SHARED.is_dir(), "the public data sets are not in ../shared/data")
    return SHARED
