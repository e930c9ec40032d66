"""docs/tutorial.md, followed from top to bottom."""

import re
import shlex
from pathlib import Path

from tests.commands.scoring import score

PAGE = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text(encoding="utf-8")
BLOCK = re.compile(r"(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)


def without_numbers(text):
    return re.sub(r"\d[\d,.]*", "0", text)


def test_the_tutorial_finds_the_fault_and_nothing_else_until_told_otherwise(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs = []
    for name, language, text in BLOCK.findall(PAGE):
        if name:
            Path(name).write_text(text)
        elif language == "python":
            exec(text, {})
        elif language == "text":
            assert without_numbers(text) == without_numbers(runs[-1].printed or runs[-1].said)
        for line in text.splitlines() if language == "sh" else ():
            _, command, *arguments = shlex.split(line)
            runs.append(score(*arguments, command=command, as_text=True))
            assert runs[-1].status == 0, runs[-1].said
    cold, fitted, warm, annotated, backtest = runs
    for run in (cold, warm):
        assert re.search(r"\n1 incident:\n.*: 2024-03-19 02:00.*\n +cpu", run.said)
    assert "No stretch looked unhealthy" in fitted.said
    assert "warming" not in warm.said
    assert "No incidents" in annotated.said
    assert "288 skipped as maintenance" in annotated.said
    assert backtest.printed.count("1 of 1") == 3
