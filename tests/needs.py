"""Things that some tests need from outside the checkout."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"


def need(present, reason):
    """Skip the test without it; in CI, where nothing may be skipped, fail."""
    if present:
        return
    if os.environ.get("REQUIRE_ALL_TESTS"):
        pytest.fail(reason)
    pytest.skip(reason)
