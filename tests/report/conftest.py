import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.needs import need

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    need(chromium, "chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def show(browser):
    """Opens a report with no network: it must ask for nothing, log nothing and show each image."""
    context = browser.new_context(offline=True, viewport={"width": 1200, "height": 800})

    def open_page(path):
        tab, requests, noise = context.new_page(), [], []
        tab.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            tab.on(event, lambda message: noise.append(message))
        tab.goto(path.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert not noise
        assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        return tab

    yield open_page
    context.close()
