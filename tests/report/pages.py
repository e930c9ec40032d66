"""Reports made by the real command, and the pictures inside them."""

import base64
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from streamdepth.cli import main

SVG = "{http://www.w3.org/2000/svg}"


def readings(rows, names=("flow", "heat", "hum")):
    noise = np.random.default_rng(0).standard_normal((rows, len(names)))
    return pd.DataFrame(noise.round(3), columns=list(names))


def write_report(source, *flags, config=""):
    page, settings = source.with_suffix(".html"), source.with_suffix(".toml")
    settings.write_text(config)
    arguments = [source, "--config", settings, "--report", page, *flags]
    arguments += ["--alerts-only", "--output", source.with_suffix(".out")]
    assert main(["score", *map(str, arguments)]) == 0
    return page


def report_on(frame, folder, *flags, config=""):
    frame.to_csv(folder / "log.csv", index=False)
    return write_report(folder / "log.csv", *flags, config=config)


def pictures(page):
    """The root element of each picture, from the top of the page."""
    found = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', page.read_text("utf-8"))
    return [ElementTree.fromstring(base64.b64decode(one)) for one in found]


def words(picture):
    return [text.text for text in picture.iter(f"{SVG}text")]
