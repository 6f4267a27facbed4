"""Measures a cluster on loopback: its cost against the embedded store, and its recoveries."""

import re
import secrets
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from runner import BUILD
from servers import Gateway, output_of, running
from tables import print_table

Row = list[str]

# Replicas and Sentinels.
STORES = {"Embedded": None, "Kvrocks alone": (0, 0), "Kvrocks, two replicas": (2, 3)}
FLAT_OUT_MESSAGES = 50_000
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


@contextmanager
def _gateway(servers: tuple[int, int] | None) -> Iterator[Gateway]:
    with ExitStack() as stack:
        key = Path(stack.enter_context(tempfile.TemporaryDirectory()), "master.key")
        key.touch(mode=0o600)
        key.write_text(secrets.token_hex(32))
        config = f'[server]\nmaster_key = "{key}"\n'
        if servers is not None:
            store = stack.enter_context(
                running(BUILD / "tests/kvrocks_servers", *map(str, servers))
            )
            while (line := store.read_line()) != "\n":
                config += line or sys.exit("Kvrocks did not start; run tools/setup.sh cluster.")
        yield stack.enter_context(Gateway(config))


def _figures(servers: tuple[int, int] | None) -> tuple[float, float, float, float]:
    with _gateway(servers) as gateway:
        steady = gateway.load(f"--rate={STEADY_RATE}", f"--messages={STEADY_RATE * STEADY_SECONDS}")
        flat_out = gateway.load(f"--messages={FLAT_OUT_MESSAGES}")
    per_cpu_second = flat_out["envelopes_per_gateway_cpu_second"]
    return flat_out["envelopes_per_second"], per_cpu_second, steady["p50_ms"], steady["p99_ms"]


def _cost(rounds: int) -> list[Row]:
    """Each round tries every store, so that a slow spell of the machine falls on them all."""
    runs = [[_figures(servers) for servers in STORES.values()] for _ in range(rounds)]
    rows = []
    for name, samples in zip(STORES, zip(*runs, strict=True), strict=True):
        rate, per_cpu, p50, p99 = map(statistics.median, zip(*samples, strict=True))
        rows.append([name, f"{rate:,.0f}", f"{per_cpu:,.0f}", f"{p50:.1f} ms", f"{p99:.1f} ms"])
    return rows


def _recovery(rounds: int) -> tuple[list[Row], float]:
    """Runs the failover tests. Also gives the median time from one gateway to the other, in ms."""
    printed = output_of(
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


def cluster(rounds: int) -> None:
    print_table("The cost of Kvrocks", COST_HEADER, _cost(rounds))
    rows, latency = _recovery(rounds)
    print_table("Recovery", RECOVERY_HEADER, rows)
    print(f"\nFrom submission at one gateway to delivery by the other: {latency:.0f} ms.")
