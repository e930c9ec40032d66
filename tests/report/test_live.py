"""The live page, on a fleet that goes on while a browser watches it."""

import html
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from streamdepth import DepthMonitor, KeyedMonitor, SeriesMonitor
from streamdepth.report.live import live_page
from streamdepth.series.kernels.state import RECENT_ROWS
from tests.report.pages import (
    at,
    cells,
    choose,
    click,
    daily,
    drawn,
    look_at,
    panels,
    read,
    settle,
    window,
)

ODD = "<i>fan&2</i> #1"
FRAME = daily(20)


class Service:
    """A fleet, and the page's server on a loopback port."""

    def __init__(self):
        self.fleet, self.rows, self.busy = KeyedMonitor(SeriesMonitor()), 0, False
        self.lock = threading.Lock()

    def feed(self, rows, keys=("pump", ODD, "well"), faulty=()):
        part = FRAME[self.rows : self.rows + rows].set_index("time")
        both = part.loc[part.index.repeat(len(keys))]
        names = np.tile(keys, len(part))
        both["heat"] += 9 * np.isin(names, faulty)
        with self.lock:
            self.fleet.observe_many(names.tolist(), both, both.index)
        self.rows += rows

    def ask(self, question):
        with self.lock:
            return None if self.busy else question({0: self.fleet})

    def page(self, query=""):
        return live_page("plant", query, self.ask)


@pytest.fixture
def service():
    service = Service()
    service.feed(2000)
    service.feed(10, ("pump", ODD, "well", "new"), faulty=[ODD])
    return service


@pytest.fixture
def watch(service, browser):
    """Opens the page, which asks its own server and no other, and raises no error."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = service.page(self.path.partition("?")[2]).encode()
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(body)

    # Chromium may open a spare connection and leave it idle, which must not hold up the others.
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        home, requests, errors = f"http://127.0.0.1:{server.server_port}/", [], []
        context = browser.new_context()
        context.set_default_timeout(60_000)

        def open_page(address=""):
            tab = context.new_page()
            tab.on("request", lambda request: requests.append(request.url))
            tab.on("pageerror", lambda error: errors.append(error))
            tab.goto(home + address)
            settle(tab)
            return tab

        yield open_page
        context.close()
        server.shutdown()
    assert not errors
    assert all(url.startswith((home, "data:")) for url in requests)


def test_it_shows_the_keys_the_open_incident_and_any_keys_readings(service, watch):
    tab = watch()
    assert tab.inner_text("#finding.fault h2") == f"#1 Check heat on {ODD}"
    assert [row[:2] for row in cells(tab, "#fleet")] == [
        [ODD, "Critical"],
        ["new", "Warming"],
        ["pump", "Normal"],
        ["well", "Normal"],
    ]
    assert f"Needs {service.fleet['new'].rows_until_warm} more rows" in tab.inner_text("#fleet")
    assert [row[:3] for row in cells(tab, "#incidents")] == [["#1", ODD, "heat"]]
    assert (panels(tab), tab.locator("i").count()) == (["heat"], 0)

    click(tab, "#fleet a:has-text('well')")
    assert panels(tab) == ["flow", "heat", "hum"]
    latest = FRAME.flow[2010 - RECENT_ROWS : 2010]
    np.testing.assert_allclose(drawn(tab, "reading")[1], latest, atol=1e-3)
    place, reading, normal = read(tab, "End")
    assert (place, float(reading)) == (str(at(2009)), FRAME.flow[2009])
    assert "normal" in normal
    tab.go_back()
    tab.wait_for_selector("#subject h3:has-text('heat on')")


def test_the_charts_open_on_the_key_that_the_banner_names(service, watch):
    service.feed(3, ("pump", ODD, "well", "new"), faulty=["pump", ODD])
    tab = watch()
    assert tab.inner_text("#finding h2") == f"#1 Check heat on {ODD}"
    assert tab.inner_text("#subject h3") == f"#1 heat on {ODD}"
    assert tab.inner_text("#subject .story").startswith("When it opened: heat is ")


def test_it_refreshes_and_an_alerts_link_outlasts_its_incident(service, watch):
    link = "#key=%3Ci%3Efan%262%3C%2Fi%3E+%231"
    tab = watch(f"{link}&kind=deviation&sensor=heat")
    assert tab.inner_text("#subject h3") == f"#1 heat on {ODD}"
    choose(tab, "hum")
    look_at(tab, at(1990), at(2005))
    service.feed(60, ("pump", ODD, "well", "new"))
    tab.wait_for_selector("#finding.healthy")
    settle(tab)
    assert (panels(tab), window(tab)) == (["hum", "heat"], (str(at(1990)), str(at(2005))))
    assert not cells(tab, "#incidents")

    tab = watch(f"{link}&incident=1")
    assert re.search(r"It has ended\.\s+heat was as high as", tab.inner_text("#subject"))
    service.feed(300)
    tab.wait_for_selector("#missing:has-text('#1 has ended, and is older')")


def test_it_says_when_it_is_stale_or_lacks_the_key(service, watch):
    service.busy = True
    tab = watch("#key=gone")
    assert tab.inner_text("#finding h2") == "The service is busy"
    service.busy = False
    tab.wait_for_selector("#fleet tbody tr")
    assert 'no readings of "gone"' in tab.inner_text("#missing")
    click(tab, "#fleet a:has-text('pump')")
    assert tab.inner_text("#subject h3") == "pump: the latest rows"
    service.busy = True
    tab.wait_for_selector("#stale:has-text('The service is busy. This is how things stood at')")
    assert len(cells(tab, "#fleet")) == 4


@pytest.mark.parametrize("monitor", [SeriesMonitor, DepthMonitor])
def test_a_large_fleet_of_any_model_gets_a_short_page_that_finds_any_key(monitor):
    service = Service()
    service.fleet = KeyedMonitor(monitor())
    assert "No key has reported" in service.page()
    service.feed(2, [f"pod-{number}" for number in range(300)])
    assert service.page("bare=1").count("<tr>") == 1 + 200
    assert re.findall(r'href="#key=([^"]*)', service.page("bare=1&find=D-299")) == ["pod-299"]


def test_a_note_that_asks_or_begins_with_an_option_is_left_as_it_is():
    notes = ['series.sides: did you mean "flow"?', "waiting for Prometheus"]
    shown = re.search(r'id="notes">(.*?)</ul>', live_page("plant", "", Service().ask, notes))[1]
    assert re.findall("<li>(.*?)</li>", html.unescape(shown)) == [
        notes[0],
        "Waiting for Prometheus.",
    ]
