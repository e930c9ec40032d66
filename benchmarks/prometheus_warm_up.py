"""The time and memory that `streamdepth watch` takes to learn a history from a real Prometheus.

    python benchmarks/prometheus_warm_up.py [KEYS] [DAYS]

Needs prometheus and promtool. One series is stored for each key, and its features are that series
at different offsets, so the answers have their full size for a tenth of the loading.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2
import numpy as np
import tomli_w

FEATURES = 10


def store_history(folder, keys, days):
    """Daily cycles with noise."""
    random = np.random.default_rng(0)
    times = (int(time.time()) // 60 + np.arange(-(days + 1) * 1440, 60)) * 60
    with (folder / "history.txt").open("w") as file:
        for key in range(keys):
            values = np.sin(2 * np.pi * times / 86_400 + key) + random.normal(10, 0.1, len(times))
            pairs = zip(values.tolist(), times.tolist(), strict=True)
            file.writelines(f'sensor{{instance="h{key}"}} {value} {at}\n' for value, at in pairs)
        file.write("# EOF\n")
    command = (
        "promtool tsdb create-blocks-from openmetrics --max-block-duration=1000h history.txt data"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


def start_prometheus(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    (folder / "prometheus.yml").touch()
    command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    flags = [f"--web.listen-address={address}", "--storage.tsdb.retention.time=10y"]
    return f"http://{address}", subprocess.Popen(
        command + flags, cwd=folder, stderr=subprocess.DEVNULL
    )


def seconds_answering(url):
    """By Prometheus's own count, which includes encoding and sending."""
    lines = httpx2.get(f"{url}/metrics", trust_env=False).text.splitlines()
    name = 'prometheus_http_request_duration_seconds_sum{handler="/api/v1/query'
    return sum(float(line.split()[-1]) for line in lines if line.startswith(name))


def warm_up(folder, url, days):
    """The seconds until the watch has saved a warm state, its last words, and what it used."""
    queries = {f"x{n}": f"sensor offset {1 + 97 * n}m" for n in range(FEATURES)}
    tables = {"prometheus": {"url": url, "history": f"{days}d", "queries": queries}}
    (folder / "watch.toml").write_text(tomli_w.dumps(tables | {"metrics": {"port": 0}}))
    command = [
        sys.executable,
        "-m",
        "streamdepth",
        "watch",
        "--config",
        "watch.toml",
        "--state",
        "state",
    ]
    started = time.monotonic()
    watch = subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)
    log = []
    for line in watch.stderr:
        log.append(line)
        if "read the history" in line:
            seconds = time.monotonic() - started
            watch.kill()
            return (
                seconds,
                line.partition("history: ")[2].partition(";")[0],
                os.wait4(watch.pid, 0)[2],
            )
    sys.exit("".join(log))


def main(keys=200, days=14):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        store_history(folder, keys, days)
        url, prometheus = start_prometheus(folder)
        try:
            seconds, outcome, usage = warm_up(folder, url, days)
            answering = seconds_answering(url)
        finally:
            prometheus.kill()
        state_size = (folder / "state").stat().st_size
    processor = usage.ru_utime + usage.ru_stime
    print(f"{FEATURES} features, {days} days of minutes: {outcome}")
    print(
        f"{seconds:.0f} s in all: {answering:.0f} s Prometheus's, {seconds - answering:.0f} s ours"
    )
    print(f"{processor:.0f} s of CPU, {usage.ru_maxrss / 1024:.0f} MB of memory at most")
    print(f"{state_size / 1e6:.0f} MB of state")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
