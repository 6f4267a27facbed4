"""Measures the time from a message's intended sending to its delivery."""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

from servers import SMGATE, Gateway, Load, load, output_of
from tables import judged, print_table

IDLE = "--rate=100", "--messages=400"
PACED_SECONDS = 15
QUIET = "--tenants=1", "--users=62", "--rate=200", "--messages=600"
# At the peak rate. It has to outlast the quiet tenant's enrolment and its three seconds.
FLOOD_SECONDS = 6
# Each stream keeps 512 messages unanswered.
FLOODS = {"one stream": ["--users=62"], "16 streams": ["--users=16", "--stream-per-device"]}


def _sync_ms() -> float:
    with tempfile.TemporaryDirectory() as folder:
        report = json.loads(output_of(SMGATE, "selftest", "--json", f"--data={folder}"))
    return float(report["disk_sync"]["median_ms"])


def _beside_a_flood(messages: int, options: list[str]) -> Load:
    size = "--tenants=1", f"--messages={messages}"
    with Gateway() as gateway, gateway.loading(*size, *options) as flood:
        while gateway.accepted() == 0 and flood.process.poll() is None:
            time.sleep(0.1)
        quiet = gateway.load(*QUIET)
        if gateway.accepted() - quiet["sent"] >= messages:
            sys.exit("The flood ended before the quiet tenant did; raise FLOOD_SECONDS.")
        return quiet


def _ms(value: float) -> str:
    return f"{value:.2f} ms"


def _median(runs: list[Load], key: str) -> float:
    return statistics.median(run[key] for run in runs)


def _row(name: str, runs: list[Load], judging: str = "", limit: float = 0) -> list[str]:
    """`judging` is the percentile whose median has a target."""
    cells = [name]
    for percentile in "p50", "p99":
        value = _median(runs, f"{percentile}_ms")
        cells.append(judged(_ms(value), value <= limit) if percentile == judging else _ms(value))
    tails = [run["p99_ms"] for run in runs]
    cells.append(f"{min(tails):.1f} to {max(tails):.1f} ms")
    return [*cells, f"{judging}: {limit:.3g} ms" if judging else ""]


def _at_half_of_peak() -> Load:
    """Finds the peak anew, since the machine's speed may have changed."""
    rate = round(load()["envelopes_per_second"] / 2)
    return load(f"--rate={rate}", f"--messages={rate * PACED_SECONDS}")


def latency(rounds: int) -> None:
    def repeat(run: Callable[[], Load]) -> list[Load]:
        return [run() for _ in range(rounds)]

    sync = _sync_ms()
    idle = repeat(partial(load, *IDLE))
    half = repeat(_at_half_of_peak)
    rate = round(_median(half, "rate"))
    alone = repeat(partial(load, *QUIET))
    rows = [
        _row("Idle, 100 a second", idle, "p50", sync + 1),
        _row(f"Half of peak, {rate:,} a second", half, "p99", 20),
        _row("A quiet tenant alone, 200 a second", alone),
    ]
    fair = max(3 * _median(alone, "p99_ms"), 20)
    for name, options in FLOODS.items():
        beside = repeat(partial(_beside_a_flood, 2 * rate * FLOOD_SECONDS, options))
        rows.append(_row(f"Beside a flood on {name}", beside, "p99", fair))
    header = ["Load", "p50", "p99", "p99 of the runs", "Target"]
    print_table("From sending to delivery", header, rows)
    print(f"\nA sync takes {_ms(sync)}.")
