"""The page of a running `watch`, in Chromium."""

from playwright.sync_api import expect

from tests.prometheus.watching import Watch
from tests.report.conftest import browser  # noqa: F401
from tests.service.test_pipe import HEADER, TOLERANT, pumps, send

expect.set_options(timeout=90_000)


def test_an_alerts_link_shows_its_incident_and_the_page_follows_the_service(browser, tmp_path):  # noqa: F811
    watch, name = Watch(tmp_path), "<b>pump & 0"
    lines = [line.replace("p0", name) for line in pumps()]
    tab, errors, requests = browser.new_page(), [], []
    tab.set_default_timeout(90_000)
    tab.on("pageerror", lambda error: errors.append(error))
    tab.on("request", lambda request: requests.append(request.url))
    with watch.running(TOLERANT, "-", "--key", "pump"):
        send(watch, [HEADER, *lines[:1020], lines[1020].split(",")[0] + ",new,4\n"])
        (number,) = watch.until(lambda: watch.metric("incident_number")).values()
        address = f"http://127.0.0.1:{watch.port}/"
        tab.goto(f"{address}#key=%3Cb%3Epump+%26+0&incident={number:.0f}")
        keys = tab.locator("#fleet tbody tr")
        expect(keys).to_contain_text([name, "Warming", "Normal"])
        expect(tab.locator("#incidents")).to_contain_text("bar")
        expect(tab.locator("#subject")).to_contain_text("bar")
        expect(tab.locator("#panels svg").first).to_be_visible()

        keys.get_by_text("p1").click()
        tab.wait_for_url("**key=p1*")
        send(watch, lines[1020:1150])
        expect(tab.locator("#incidents")).not_to_contain_text("bar")
        watch.stop()
    expect(tab.locator("#stale")).to_contain_text("does not answer")
    assert not errors
    assert all(url.startswith((address, "data:", "blob:")) for url in requests)
