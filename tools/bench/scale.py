"""Measures how a gateway bears size: of its backlog, its directory, its crowd and its history."""

import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from runner import BUILD
from servers import MIB, SMGATE, Gateway, Server, load, output_of, running
from tables import judged, print_table

GROWTHS = {
    "Backlog": (["--backlog"], "--messages", 100_000),
    "Enrolled users": ([], "--enrolled", 10_000),
}
CROWD = 10_000
# Each device keeps three files open.
CROWD_PROCESSES = 4
# Each device pings once in this time.
IDLE_SECONDS = 90
# The defaults of store.cache_bytes and engine.key_table_bytes.
CACHES_MIB = 192 + 64
STEADY_SECONDS = 600
STEADY_STEPS = 5


def growth() -> None:
    rows = []
    for name, (options, option, size) in GROWTHS.items():
        runs = {each: load(*options, f"{option}={each}") for each in (size, 10 * size)}
        for each, run in runs.items():
            ratio = run["envelopes_per_second"] / runs[size]["envelopes_per_second"]
            added = (run["gateway_peak_rss_bytes"] - runs[size]["gateway_peak_rss_bytes"]) / MIB
            rows.append(
                [
                    f"{name}: {each:,}",
                    f"{run['envelopes_per_second']:,.0f}",
                    f"{run['envelopes_per_gateway_cpu_second']:,.0f}",
                    f"{run['gateway_peak_rss_bytes'] / MIB:,.0f} MiB",
                    "" if each == size else judged(f"{ratio:.2f}x", ratio >= 0.8),
                    "" if each == size else judged(f"{added:+,.0f} MiB", added <= CACHES_MIB),
                ]
            )
    header = ["Size", "A second", "A gateway CPU-second", "Peak memory", "Rate, target 0.8x"]
    header.append(f"Memory added, target {CACHES_MIB} MiB")
    print_table("Ten times the size", header, rows)


def _start_crowd(stack: ExitStack, gateway: Gateway, tenant: str) -> Server:
    data, backend = f"--data={gateway.data}", gateway.folder / f"{tenant}.json"
    output_of(SMGATE, "tenant", "create", tenant, "--gateway-custody", data)
    output_of(SMGATE, "tenant", "token", "create", tenant, f"--out={backend}", data)
    # In memory, so that the devices' syncs do not hold up the gateway's.
    folder = stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm"))
    options = f"-backend={backend}", f"-folder={folder}", f"-devices={CROWD // CROWD_PROCESSES}"
    return stack.enter_context(running(BUILD / "peers/crowd", *options, errors=None))


def _serve_all(crowds: list[Server]) -> None:
    for part in crowds:
        part.write_line()
    if any(part.read_line() != "served\n" for part in crowds):
        sys.exit("Some devices were not served.")


def crowd() -> None:
    with Gateway() as gateway, ExitStack() as stack:
        crowds = [_start_crowd(stack, gateway, f"site-{i}") for i in range(CROWD_PROCESSES)]
        _serve_all(crowds)
        time.sleep(5)  # For the last acknowledgements.
        before = gateway.server.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        share = (gateway.server.cpu_seconds() - before) / IDLE_SECONDS
        resident = gateway.server.resident_bytes() / MIB

        start = time.monotonic()
        gateway.crash_and_restart()
        _serve_all(crowds)
        seconds, stats = time.monotonic() - start, gateway.stats()
    rows = [
        ["Idle: memory", judged(f"{resident:,.0f} MiB", resident < 1536), "1,536 MiB"],
        ["Idle: share of a core", judged(f"{share:.1%}", share < 0.02), "2%"],
        ["From `kill -9` until each is back and has new mail", f"{seconds:.1f} s", ""],
        ["The gateway's CPU time for that", f"{stats['cpu_seconds']:.1f} s", ""],
        ["Its peak memory", f"{int(stats['peak_rss_bytes']) / MIB:,.0f} MiB", ""],
    ]
    print_table(f"{CROWD:,} subscribers", ["Measure", "Figure", "Target"], rows)


@dataclass(frozen=True)
class _Sample:
    seconds: float
    accepted: int
    cpu_seconds: float
    generator_cpu_seconds: float
    resident_bytes: int
    disk_bytes: int


def _disk_bytes(folder: Path) -> int:
    total = 0
    for file in folder.rglob("*"):
        with suppress(FileNotFoundError):  # Compaction goes on meanwhile.
            total += file.stat().st_blocks * 512
    return total


def _sample(gateway: Gateway, generator: Server) -> _Sample:
    server = gateway.server
    return _Sample(
        time.monotonic(),
        gateway.accepted(),
        server.cpu_seconds(),
        generator.cpu_seconds(),
        server.resident_bytes(),
        _disk_bytes(gateway.data),
    )


def _step_row(start: float, samples: list[_Sample]) -> list[str]:
    first, last = samples[0], samples[-1]
    accepted = last.accepted - first.accepted
    bytes_an_id = [each.disk_bytes / each.accepted for each in samples[1:]]
    return [
        f"{first.seconds - start:.0f} to {last.seconds - start:.0f} s",
        f"{accepted / (last.seconds - first.seconds):,.0f}",
        f"{accepted / (last.cpu_seconds - first.cpu_seconds):,.0f}",
        f"{accepted / (last.generator_cpu_seconds - first.generator_cpu_seconds):,.0f}",
        f"{max(each.resident_bytes for each in samples) / MIB:,.0f} MiB",
        f"{last.accepted:,}",
        f"{statistics.median(bytes_an_id):,.0f} ({max(bytes_an_id):,.0f})",
    ]


def steady() -> None:
    samples: list[_Sample] = []
    with Gateway() as gateway, gateway.loading(f"--seconds={STEADY_SECONDS}") as generator:
        while gateway.accepted() == 0 and generator.process.poll() is None:
            time.sleep(0.1)
        start = time.monotonic()
        for second in range(0, STEADY_SECONDS + 1, 2):
            if generator.process.poll():
                break
            time.sleep(max(0, start + second - time.monotonic()))
            samples.append(_sample(gateway, generator))
    bounds = range(0, len(samples), len(samples) // STEADY_STEPS)
    rows = [_step_row(start, samples[begin : end + 1]) for begin, end in pairwise(bounds)]
    header = ["Time", "A second", "A gateway CPU-second", "A generator CPU-second", "Most memory"]
    header += ["Ids", "Disk bytes an id: median (most)"]
    print_table("Ten minutes", header, rows)
