"""A report that is sent to someone else: its addresses, its account, and a phone."""

import re
from urllib.parse import urlsplit

import pandas as pd
import pytest

from tests.report.pages import (
    FIXED_RULE,
    cells,
    choose,
    click,
    drawn,
    look_at,
    minute,
    panels,
    readings,
    report_on,
    settle,
    timed,
    window,
)


def pumps(faults):
    """Each fault is a pump, its first row, its number of rows and its sensor."""
    frames = {name: timed(readings(1500)).assign(pump=name) for name in ("a&b #1", "c", "d")}
    for pump, start, rows, sensor in faults:
        frames[pump].loc[start : start + rows - 1, sensor] += 50
    return pd.concat(frames.values()).sort_values("time", kind="stable")


FAULTS = [("a&b #1", 600, 10, "heat"), ("a&b #1", 900, 20, "hum"), ("c", 700, 40, "flow")]


def build(folder, faults):
    return report_on(pumps(faults), folder, "--key", "pump", config=FIXED_RULE)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    return build(tmp_path_factory.mktemp("pumps"), FAULTS)


def view(tab):
    return tab.inner_text("#subject h3"), panels(tab), window(tab)


def address(tab):
    return f"#{urlsplit(tab.url).fragment}"


def test_an_address_gives_the_same_view_after_a_rebuild_and_back_works(page, tmp_path, show):
    tab = show(page)
    views = [view(tab)]
    tab.select_option("#key", label="a&b #1")
    settle(tab)
    views.append(view(tab))
    tab.select_option("#incident", label="#1 heat on a&b #1")
    settle(tab)
    views.append(view(tab))
    choose(tab, "flow")
    views.append(view(tab))
    look_at(tab, minute(590), minute(615))
    assert view(tab) == ("#1 heat on a&b #1", ["flow", "heat"], (minute(590), minute(615)))
    assert len({str(one) for one in views}) == len(views)
    assert view(show(page, address=address(tab))) == view(tab)

    # Now other incidents rank higher, and an earlier one has taken its number.
    rebuilt = build(tmp_path, [*FAULTS, ("d", 300, 90, "hum"), ("a&b #1", 200, 30, "flow")])
    assert view(show(rebuilt, address=address(tab))) == ("#2 heat on a&b #1", *view(tab)[1:])

    for earlier in reversed(views):
        tab.go_back()
        settle(tab)
        assert view(tab) == earlier


def test_the_strip_and_the_tables_change_the_address_too(page, show):
    tab = show(page)
    click(tab, "#fleet a:has-text('a&b')")
    assert view(show(page, address=address(tab))) == view(tab)
    strip = tab.locator("#run").bounding_box()
    tab.mouse.click(strip["x"] + 54 + 600 / 1499 * (strip["width"] - 80), strip["y"] + 25)
    tab.wait_for_selector("#subject h3:has-text('#1 heat')")
    settle(tab)
    assert view(show(page, address=address(tab))) == view(tab)


@pytest.mark.parametrize(
    ("wrong", "words"),
    [("#key=e", 'the key "e"'), ("#key=c&incident=1&at=2024-03-01T12:00:00", "incident #1")],
)
def test_an_address_of_what_is_not_there_says_so(wrong, words, page, show):
    assert f"{words}, which is not in this report" in show(page, 1200, wrong).inner_text("#missing")


@pytest.mark.parametrize("config", ["", FIXED_RULE], ids=["series", "independent rows"])
def test_the_terminal_and_the_page_give_one_account(config, tmp_path, capsys, show):
    frame = timed(readings(4000))
    frame.loc[3000:3005, "flow"] += 15  # It leads at first, and is then overtaken.
    frame.loc[3006:3060, "heat"] += 40
    tab = show(report_on(frame, tmp_path, config=config))
    told = re.findall(r"  (#\d+) deviation, (\w+): (.*)\n +(.*)", capsys.readouterr().err)
    assert any("heat" in story for *_, story in told)
    for number, severity, when, story in told:
        click(tab, f"#incidents a:has(:text-is('{number}'))")
        account = tab.inner_text("#subject p")
        assert account.startswith(severity.capitalize())
        assert set(re.findall(r"\d\d:\d\d:\d\d", account)) == set(
            re.findall(r"\d\d:\d\d:\d\d", when)
        )
        clauses = [text[:-1] for text in tab.locator("#subject .story li").all_inner_texts()]
        # The page has given the length and the outcome above them.
        assert "; ".join(clauses) == re.sub(r"; (back to normal|not recovered) after .*", "", story)
        assert panels(tab)[0] in story


def test_the_fleets_order_is_stated_and_its_findings_sort_by_it(tmp_path, show):
    faults = [("a&b #1", 300, 5, "hum"), ("a&b #1", 600, 80, "heat"), ("c", 700, 40, "flow")]
    tab = show(build(tmp_path, [*faults, ("d", 1490, 10, "hum")]))
    assert "critical ones first, then those still open, then the longest" in tab.inner_text(
        "#fleet"
    )
    rows = cells(tab, "#fleet")
    assert [(row[0], row[1], row[3]) for row in rows] == [
        ("d", "Critical, still open", "9 minutes"),
        ("a&b #1", "Critical, ended", "79 minutes"),
        ("c", "Critical, ended", "39 minutes"),
    ]
    tab.click("#fleet th >> text=Key")
    tab.click("#fleet th >> text=Worst finding")
    assert cells(tab, "#fleet") == rows


def test_times_are_read_as_people_type_them_or_get_a_message(page, show):
    tab = show(page)
    for typed in (
        ("2024-03-01 9:00", "2024-03-01 21:30"),
        ("2024/3/1 9am", "9:30 PM"),
        (" 2024-03-01T09:00:00Z", "2024-3-1  21:30:00 UTC"),
    ):
        click(tab, "#whole")
        look_at(tab, *typed)
        assert window(tab) == ("2024-03-01 09:00:00", "2024-03-01 21:30:00")
        assert not tab.is_visible("#problem")
    before = drawn(tab, "reading").tolist()
    for typed, words in (
        (("2025-03-01 09:00", "2025-03-01 10:00"), f"run from {minute(0)} to {minute(1499)}"),
        (("2023-03-01 09:00", "2023-03-01 10:00"), "There is nothing from 2023"),
        (("yesterday", minute(5)), 'Cannot read "yesterday": expected a time such as 2024'),
        ((minute(5), "2024-02-31"), 'Cannot read "2024-02-31"'),
        ((minute(50), minute(5)), "the earlier time first"),
    ):
        look_at(tab, *typed)
        assert words in tab.inner_text("#problem")
        assert drawn(tab, "reading").tolist() == before
    look_at(tab, "2023-03-01 09:00", minute(100))
    assert window(tab) == (minute(0), minute(100))
    assert "The readings here run from" in tab.inner_text("#problem")


def test_on_a_phone_values_leave_the_trace_free_and_controls_fit_a_finger(page, show):
    tab = show(page, 390)
    chart = tab.locator(".panel .chart").first
    chart.tap()
    tab.wait_for_selector(".tip:has-text('normal')")
    tip = tab.locator(".tip").first.bounding_box()
    assert tip["y"] + tip["height"] <= chart.bounding_box()["y"]
    (hint,) = tab.locator(".hint:visible").all_inner_texts()
    assert hint.startswith("Tap a chart")
    tab.tap("#chooser summary")
    controls = tab.locator("button:visible, select:visible, summary:visible, #sensors label").all()
    assert min(one.bounding_box()["height"] for one in controls) >= 44
    assert tab.locator("#sensors input").first.bounding_box()["width"] >= 24
