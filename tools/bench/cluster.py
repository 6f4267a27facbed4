"""Measures a cluster on loopback: its cost against the embedded store, and its recoveries."""

import json
import re
import secrets
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from runner import BUILD

Row = list[str]

# Replicas and Sentinels.
STORES = {"Embedded": None, "Kvrocks alone": (0, 0), "Kvrocks, two replicas": (2, 3)}
STEADY_RATE = 1000
STEADY_SECONDS = 5
COST_HEADER = [
    "Store",
    "Envelopes a second",
    "A gateway CPU-second",
    f"Median at {STEADY_RATE:,} a second",
    "99th percentile",
]
RECOVERY_HEADER = ["After", "Accepting again", "Slowest", "Delivering again", "Slowest"]


def _output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=1800)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


@contextmanager
def _running(*command: str | Path) -> Iterator[Iterator[str]]:
    """Gives the lines that a server prints. It is stopped when the block ends."""
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        assert process.stdout is not None
        try:
            yield process.stdout
        finally:
            try:
                process.communicate(timeout=1)
            except subprocess.TimeoutExpired:
                process.terminate()


@contextmanager
def _gateway(servers: tuple[int, int] | None) -> Iterator[Path]:
    """Gives the data folder of a new gateway, over a new store."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        key = folder / "master.key"
        key.touch(mode=0o600)
        key.write_text(secrets.token_hex(32))
        config = f'[server]\nmaster_key = "{key}"\n'
        if servers is not None:
            lines = stack.enter_context(
                _running(BUILD / "tests/kvrocks_servers", *map(str, servers))
            )
            while (line := next(lines, "")) != "\n":
                config += line or sys.exit("Kvrocks did not start; run tools/setup.sh cluster.")
        (folder / "smgate.toml").write_text(config)
        serve = [f"--config={folder}/smgate.toml", f"--data={folder}/data"]
        ports = ["--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0"]
        lines = stack.enter_context(_running(BUILD / "smgate", "serve", *serve, *ports))
        if not next(lines, "").startswith("smgate is ready"):
            sys.exit("The gateway did not start.")
        yield folder / "data"


def _figures(servers: tuple[int, int] | None) -> tuple[float, float, float, float]:
    with _gateway(servers) as data:
        load = [BUILD / "smgate", "load", "--json", f"--gateway={data}"]
        paced = [f"--rate={STEADY_RATE}", f"--messages={STEADY_RATE * STEADY_SECONDS}"]
        steady = json.loads(_output_of(*map(str, load), *paced))
        flat_out = json.loads(_output_of(*map(str, load)))
    per_cpu_second = flat_out["delivered"] / flat_out["gateway_cpu_seconds"]
    return flat_out["envelopes_per_second"], per_cpu_second, steady["p50_ms"], steady["p99_ms"]


def cost(rounds: int) -> list[Row]:
    """Each round tries every store, so that a slow spell of the machine falls on them all."""
    runs = [[_figures(servers) for servers in STORES.values()] for _ in range(rounds)]
    rows = []
    for name, samples in zip(STORES, zip(*runs, strict=True), strict=True):
        rate, per_cpu, p50, p99 = map(statistics.median, zip(*samples, strict=True))
        rows.append([name, f"{rate:,.0f}", f"{per_cpu:,.0f}", f"{p50:.1f} ms", f"{p99:.1f} ms"])
    return rows


def recovery(rounds: int) -> tuple[list[Row], float]:
    """Runs the failover tests. Also gives the median time from one gateway to the other, in ms."""
    printed = _output_of(
        BUILD / "tests/failover_test", "--gtest_filter=Failover.*", f"--gtest_repeat={rounds}"
    )
    pauses: dict[str, list[tuple[float, float]]] = defaultdict(list)
    pattern = r"^recovery from (.+): accepting after (\d+) ms, delivering after (\d+) ms$"
    for failure, accepting, delivering in re.findall(pattern, printed, re.MULTILINE):
        pauses[failure].append((int(accepting) / 1000, int(delivering) / 1000))
    if not pauses:
        sys.exit(f"The failover tests did not run:\n{printed}")
    rows = [
        [failure[0].upper() + failure[1:]]
        + [
            f"{pick(times):.2f} s"
            for times in zip(*samples, strict=True)
            for pick in (statistics.median, max)
        ]
        for failure, samples in pauses.items()
    ]
    latencies = re.findall(r"^latency across gateways: (\d+) ms$", printed, re.MULTILINE)
    return rows, statistics.median(map(float, latencies))
