"""Reports made by the real command, and ways to read them in a browser."""

import html
import json
import re

import numpy as np
import pandas as pd

from streamdepth.cli import main

FIXED_RULE = "[monitor]\ndepth_threshold = 0.05"
START = pd.Timestamp("2024-03-01 08:00")


DAY = 144  # rows of `daily`


def at(row):
    return START + pd.Timedelta(minutes=10 * row)


def daily(days):
    frame = readings(days * DAY) / 5
    frame["heat"] += 20 + 8 * np.sin(2 * np.pi * frame.index / DAY)
    return frame.round(3).assign(time=[at(row) for row in frame.index])


def finding(page):
    """The finding's words. They are in the file, and need no script."""
    markup = re.search(r'<section id="finding".*?</section>', page.read_text("utf-8"), re.S)[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def readings(rows, names=("flow", "heat", "hum")):
    noise = np.random.default_rng(0).standard_normal((rows, len(names)))
    return pd.DataFrame(noise.round(3), columns=list(names))


def minute(row):
    return str(START + pd.Timedelta(minutes=row))


def timed(frame):
    return frame.assign(time=START + pd.to_timedelta(frame.index, "min"))


def write_report(source, *flags, config="", status=0):
    page, settings = source.with_suffix(".html"), source.with_suffix(".toml")
    settings.write_text(config)
    arguments = [source, "--config", settings, "--report", page, *flags]
    arguments += ["--alerts-only", "--output", source.with_suffix(".out")]
    assert (main(["score", *map(str, arguments)]) == 0) == (status == 0)
    return page


def report_on(frame, folder, *flags, **options):
    frame.to_csv(folder / "log.csv", index=False)
    return write_report(folder / "log.csv", *flags, **options)


def json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def settle(tab):
    """Wait until the charts show what was last asked for."""
    frames = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
    tab.evaluate(frames)
    tab.wait_for_selector("#viewer[aria-busy=true]", state="detached")
    tab.evaluate(frames)


def click(tab, selector):
    tab.click(selector)
    settle(tab)


def press(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)
        settle(tab)


def look_at(tab, start, end):
    tab.fill("#from", str(start))
    tab.fill("#to", str(end))
    click(tab, "#window >> text=Show")


def window(tab):
    return tab.input_value("#from"), tab.input_value("#to")


def choose(tab, sensor):
    tab.click("#chooser summary")
    tab.get_by_role("checkbox", name=sensor, exact=True).check()
    tab.click("#chooser summary")
    settle(tab)


def panels(tab):
    return tab.locator(".panel h4 > bdi").all_text_contents()


def read(tab, *keys):
    """The first chart's tooltip after these keys: the place, the reading and the range."""
    tab.focus("#panels")
    press(tab, *keys)
    return tab.locator(".panel").first.locator(".tip span").all_text_contents()


def numbers(text):
    return [float(one.replace(",", "")) for one in re.findall(r"-?\d[\d,]*\.?\d*(?<!,)", text)]


def drawn(tab, layer, chart=".panel .chart", fields=("xs", "ys")):
    """These fields of all that one layer of the first such chart holds."""
    data = tab.locator(chart).first.evaluate(
        """(holder, [layer, fields]) => {
            const view = Bokeh.index.roots.find((root) => holder.contains(root.el));
            const { data_source } = view.model.renderers.find((one) => one.name === layer);
            const { data } = data_source;
            return fields.map((field) => data[field].flat());
        }""",
        [layer, fields],
    )
    return np.array(data)


def ticks(tab):
    """The first chart's times or rows from left to right, each with its left and right edge."""
    boxes = (
        tab.locator(".panel")
        .first.locator("svg text[stroke=none]")
        .evaluate_all(
            "all => all.map((one) => [one.textContent, one.getBoundingClientRect().toJSON()])"
        )
    )
    upright = [(text, box) for text, box in boxes if box["width"]]
    dated = [box["top"] for text, box in upright if re.fullmatch(r"\d{4}(-\d\d-\d\d)?", text)]
    line = max(box["top"] for _, box in upright if box["top"] not in dated)
    along = [(text, box) for text, box in upright if abs(box["top"] - line) < 3]
    return sorted(((text, box["left"], box["right"]) for text, box in along), key=lambda t: t[1])


def cells(tab, section):
    return tab.locator(f"{section} tbody tr").evaluate_all(
        "rows => rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim()))"
    )
