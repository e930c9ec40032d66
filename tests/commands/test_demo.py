import re

from streamdepth.cli import main
from streamdepth.cli.commands.demo_pump import FAULTS, ROWS_A_DAY


def test_the_demo_finds_the_planted_faults_and_the_shuttle_s_anomalies(capsys):
    assert main(["demo"]) == 0
    printed = capsys.readouterr().out
    opened = re.findall(r"#\d+ (\w+), \w+: (?:.*noticed at )?[^(]*\(row (\d+)\)", printed)
    for kind, day in zip(("deviation", "stuck", "deviation"), FAULTS.values(), strict=True):
        delays = [int(row) - round(day * ROWS_A_DAY) for found, row in opened if found == kind]
        assert any(0 <= delay < 72 for delay in delays)
    assert len(opened) == len(FAULTS)
    assert re.search(r"pressure went as low .* back to normal after 2(\.\d)? hours", printed)
    assert "generated" in printed
    assert float(re.search(r"ROC AUC ([\d.]+)", printed)[1]) > 0.97
    assert len(re.findall(r"(anomaly|normal) *\n", printed.partition("Shuttle")[2])) == 10
    assert "rows per second" in printed
