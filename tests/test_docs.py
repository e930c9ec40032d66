"""The manual's examples run, and its links lead somewhere."""

import doctest
import importlib
import re

import pytest

from tests.needs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


# The Kafka page's examples need a broker, and run with the other tests that have one.
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples(page) and page.stem != "kafka"],
    ids=lambda p: p.stem,
)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(examples(page)), page.name, "exec"), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    "module", ["detector.detector", "detector.monitor", "fleet.keyed", "series.monitor"]
)
def test_docstring_examples(module):
    results = doctest.testmod(importlib.import_module(f"streamdepth.{module}"))
    assert results.attempted
    assert not results.failed
