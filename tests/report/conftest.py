import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.needs import need
from tests.report.pages import settle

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
    """Opens a report with no network. Whatever is done to it, it asks for and logs nothing."""
    contexts, requests, noise = [], [], []

    def open_page(path, width=1200, address=""):
        context = browser.new_context(
            offline=True,
            timezone_id="Asia/Kolkata",  # The reader's time zone must not shift the input's clock.
            viewport={"width": width, "height": 844},
            has_touch=width < 500,
        )
        contexts.append(context)
        context.set_default_timeout(60_000)
        tab = context.new_page()
        tab.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            tab.on(event, lambda message: noise.append(message))
        tab.goto(path.as_uri() + address)
        settle(tab)
        return tab

    yield open_page
    for context in contexts:
        context.close()
    assert not noise
    assert not [url for url in requests if not url.startswith("data:") and ".html" not in url]
