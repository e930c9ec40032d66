"""docs/tutorial.md, followed from top to bottom."""

import re
import shlex
import subprocess
from pathlib import Path

from tests.commands.scoring import score

PAGE = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text(encoding="utf-8")
THE_FAULT = re.compile(r"deviation, \w+: 2024-03-19 02:0\d.*\n +cpu is")


def test_the_tutorial_finds_the_fault_until_told_that_it_is_none(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    summaries = []
    for language, text in re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL):
        if language == "python":
            exec(text, {})
        elif language == "toml":
            Path("strict.toml").write_text(text)
        elif language == "text":
            assert summaries[-1].startswith(text)
        for line in text.splitlines() if language == "sh" else ():
            program, command, *arguments = shlex.split(line)
            if program == "streamdepth":
                done = score(*arguments, command=command)
                assert done.status == 0, done.said
                summaries += [done.said] * (command == "score")
            else:
                subprocess.run(line, shell=True, check=True)
    assert [bool(THE_FAULT.search(said)) for said in summaries] == [True, True, True, False]
    assert ["warming" in said for said in summaries] == [True, False, False, False]
    assert "opened,1,,deviation" in Path("incidents.csv").read_text()
