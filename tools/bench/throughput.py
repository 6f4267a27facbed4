"""Measures a whole gateway's rate beside NATS JetStream's, gmsm's and OpenSSL's."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from runner import BUILD, Case, Rates
from servers import MIB, Load, load, output_of, running
from tables import judged, print_table

MESSAGES = 200_000
PER_SECOND, PER_CPU_SECOND = "envelopes_per_second", "envelopes_per_gateway_cpu_second"
PEAK = "gateway_peak_rss_bytes"

WORKLOADS = {
    "Device custody": [f"--messages={MESSAGES}"],
    "Gateway custody": [f"--messages={MESSAGES}", "--custody=gateway"],
}
SYNC = "sync_interval: always"
# Messages, streams and settings. One that syncs would take minutes over all the messages.
JETSTREAMS = {
    "JetStream": (MESSAGES, 1, ""),
    "JetStream, syncing": (8_000, 1, SYNC),
    "JetStream, 16 streams": (MESSAGES, 16, ""),
    "JetStream, 16 streams, syncing": (16_000, 16, SYNC),
}
# The options, and the deliveries of one message.
OTHER_WORKLOADS = {
    "A stream for each device": (["--stream-per-device", "--messages=100000"], 1),
    "Groups of 200": (["--group-size=200"], 199),
}


def jetstream(messages: int, streams: int, settings: str) -> Load:
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "nats.conf")
        config.write_text(
            f'host: 127.0.0.1\nport: -1\njetstream {{\nstore_dir: "{folder}"\n{settings}\n}}\n'
        )
        with running(BUILD / "peers/nats-server", "-c", config, errors=subprocess.STDOUT) as server:
            while "client connections on" not in (line := server.read_line()):
                if not line:
                    sys.exit("NATS did not start.")
            before = server.cpu_seconds()
            work = f"-server={line.split()[-1]}", f"-messages={messages}", f"-streams={streams}"
            seconds = float(output_of(BUILD / "peers/jetstream", *work))
            cpu_seconds = server.cpu_seconds() - before
    return {PER_SECOND: messages / seconds, PER_CPU_SECOND: messages / cpu_seconds}


def _medians(runs: list[Load]) -> Load:
    wanted = (key for key in (PER_SECOND, PER_CPU_SECOND, PEAK) if key in runs[0])
    return {key: statistics.median(run[key] for run in runs) for key in wanted}


def _row(name: str, run: Load) -> list[str]:
    peak = f"{run[PEAK] / MIB:,.0f} MiB" if PEAK in run else ""
    return [name, f"{run[PER_SECOND]:,.0f}", f"{run[PER_CPU_SECOND]:,.0f}", peak]


def against_peers(rounds: int) -> None:
    """Each round runs them all, so that a slow spell of the machine falls on every one."""
    measured = [
        (
            *(load(*options) for options in WORKLOADS.values()),
            *(jetstream(*layout) for layout in JETSTREAMS.values()),
        )
        for _ in range(rounds)
    ]
    medians = [_medians(list(runs)) for runs in zip(*measured, strict=True)]
    names = [*WORKLOADS, *JETSTREAMS]
    header = ["Workload", "A second", "A server CPU-second", "Peak memory"]
    print_table("Messages", header, map(_row, names, medians))

    cases = [Case(f"peer/gmsm/sm2/{each}/single") for each in ("verify", "decrypt")]
    cases.append(Case("peer/openssl/sm2/decrypt/single"))
    verify, decrypt, openssl = map(Rates("libraries", cases, 3 * rounds).best, cases)
    gmsm = 1 / (1 / verify + 1 / decrypt)
    device, held, default, synced = medians[:4]
    comparisons = [
        ("Device custody, a CPU-second", device[PER_CPU_SECOND], default[PER_CPU_SECOND], 0.6),
        ("Device custody, a second", device[PER_SECOND], synced[PER_SECOND], 8),
        ("Gateway custody, a CPU-second", held[PER_CPU_SECOND], gmsm, 1.5),
        ("Gateway custody, a CPU-second", held[PER_CPU_SECOND], openssl, 3),
    ]
    peers = [*names[2:4], "gmsm, one verify and one decrypt", "OpenSSL, one decrypt"]
    rows = [
        [name, f"{peer}: {theirs:,.0f}", f"{least:g}x"]
        + [judged(f"{ours / theirs:.2f}x", ours >= least * theirs)]
        for (name, ours, theirs, least), peer in zip(comparisons, peers, strict=True)
    ]
    print_table("Against the peers", ["Measure", "Peer", "Target", "Ratio"], rows)


def other_workloads() -> None:
    rows = []
    for name, (options, deliveries) in OTHER_WORKLOADS.items():
        run = load(*options)
        rows.append([*_row(name, run), f"{deliveries * run[PER_SECOND]:,.0f}"])
    header = ["Workload", "A second", "A gateway CPU-second", "Peak memory", "Deliveries a second"]
    print_table("Other workloads", header, rows)
