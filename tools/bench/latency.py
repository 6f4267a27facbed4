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


def _percentiles(rounds: int, run: Callable[[], Load]) -> tuple[float, float]:
    runs = [run() for _ in range(rounds)]
    p50, p99 = (statistics.median(each[key] for each in runs) for key in ("p50_ms", "p99_ms"))
    return p50, p99


def _at_rate(rounds: int, rate: int) -> tuple[float, float]:
    paced = f"--rate={rate}", f"--messages={rate * PACED_SECONDS}"
    return _percentiles(rounds, lambda: load(*paced))


def latency(rounds: int) -> None:
    sync = _sync_ms()
    idle = _percentiles(rounds, lambda: load(*IDLE))
    peak = round(statistics.median(load()["envelopes_per_second"] for _ in range(rounds)))
    third, half = _at_rate(rounds, peak // 3), _at_rate(rounds, peak // 2)
    alone = _percentiles(rounds, lambda: load(*QUIET))

    def ms(value: float) -> str:
        return f"{value:.2f} ms"

    def within(value: float, limit: float) -> str:
        return judged(ms(value), value <= limit)

    fair = max(3 * alone[1], 20)
    rows = [
        ["Idle, 100 a second", within(idle[0], sync + 1), ms(idle[1]), f"p50: {ms(sync + 1)}"],
        [f"A third of peak, {peak // 3:,} a second", ms(third[0]), ms(third[1]), ""],
        [f"Half of peak, {peak // 2:,} a second", ms(half[0]), within(half[1], 20), "p99: 20 ms"],
        ["A quiet tenant alone, 200 a second", ms(alone[0]), ms(alone[1]), ""],
    ]
    for name, options in FLOODS.items():
        p50, p99 = _percentiles(rounds, partial(_beside_a_flood, peak * FLOOD_SECONDS, options))
        rows.append(
            [f"Beside a flood on {name}", ms(p50), within(p99, fair), f"p99: {fair:.3g} ms"]
        )
    print_table("From sending to delivery", ["Load", "p50", "p99", "Target"], rows)
    print(f"\nA sync takes {ms(sync)}.")
