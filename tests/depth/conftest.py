import json

import pytest


@pytest.fixture(scope="session")
def reference(shared_data):
    cases = json.loads((shared_data / "depth" / "reference.json").read_text())["cases"]
    return {case["name"]: case for case in cases}
