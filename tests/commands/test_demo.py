import re
import subprocess
import sys


def test_the_demo_finds_the_anomalies():
    command = [sys.executable, "-m", "streamdepth", "demo"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert float(re.search(r"ROC AUC ([\d.]+)", printed)[1]) > 0.97
    assert len(re.findall(r"(anomaly|normal) *\n", printed)) == 10
    assert "rows per second" in printed
