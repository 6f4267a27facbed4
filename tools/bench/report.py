"""Times the engine and the gateway beside their peers, and prints the tables as Markdown."""

import argparse
import platform
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from breakdown import breakdown
from chart import Group, bar_chart
from cluster import cluster
from latency import latency
from runner import BEST, Case, CodePath, Rates, can_run, kernels_of
from scale import crowd, growth, steady
from tables import figure, judged, print_table
from throughput import against_peers, other_workloads

AVX2 = CodePath("avx2")
PATHS = {
    "Portable": CodePath("portable"),
    "SSE": CodePath("sse"),
    "NEON": CodePath("neon"),
    "AVX2, no VAES": CodePath("avx2", ("gfni", "vaes")),
    "AVX2, no GFNI": CodePath("avx2", ("gfni",)),
    "AVX2": AVX2,
    "AVX-512": CodePath("avx512"),
}
LONG = 16 << 20

# Our case, the peer, the peer's case where it is named otherwise, and the least ratio on AVX2.
TARGETS = [
    ("sm3/batch/64", "libgcrypt", "", 3.7),
    ("sm3/batch/1024", "libgcrypt", "", 3.7),
    ("sm3/batch/8192", "libgcrypt", "", 3.7),
    ("sm3/single/8192", "libgcrypt", "", 0.95),
    ("sm2/decrypt/batch", "gmsm", "sm2/decrypt/single", 2.0),
    ("sm2/encrypt/batch", "gmsm", "sm2/encrypt/single", 2.0),
    ("sm2/verify/batch", "gmsm", "sm2/verify/single", 2.0),
    ("sm2/verify/cached", "gmsm", "sm2/verify/single", 4.0),
    ("sm2/sign/batch", "gmsm", "sm2/sign/single", 3.0),
    ("sm2/decrypt/single", "gmsm", "", 0.9),
    ("sm2/decrypt/batch", "openssl", "sm2/decrypt/single", 8.0),
    (f"parasm2/encrypt/{LONG}", "gmsm", "", 1.5),
    (f"parasm2/decrypt/{LONG}", "gmsm", "", 1.5),
    ("sm4gcm/single/16384", "libgcrypt", "", 1.5),
    ("sm4gcm/batch/256", "libgcrypt", "", 2.5),
]


def speed(rates: Rates, case: Case) -> str:
    if size := re.search(r"/(\d+)$", case.name):
        return f"{rates.best(case) * int(size[1]) / 1e6:,.0f} MB/s"
    return f"{rates.best(case):,.0f} /s"


def size_label(size: int) -> str:
    shift, unit = (20, "MiB") if size >> 20 else (10, "KiB") if size >> 10 else (0, "B")
    return f"{size >> shift} {unit}"


def runnable_paths(*names: str) -> dict[str, CodePath]:
    return {name: PATHS[name] for name in names if can_run(Case("sm3/single/8", PATHS[name]))}


def targets(options: argparse.Namespace) -> None:
    paths = runnable_paths("AVX2", "AVX2, no GFNI", "AVX-512") or {"Best path": BEST}
    peers = [Case(f"peer/{peer}/{theirs or ours}") for ours, peer, theirs, _ in TARGETS]
    cases = [Case(target[0], path) for target in TARGETS for path in paths.values()]
    rates = Rates("targets", cases + peers, 3 * options.rounds)

    groups, rows = [], []
    for (name, library, _, least), peer in zip(TARGETS, peers, strict=True):
        own = [Case(name, path) for path in paths.values()]
        ratios = [rates.best(case) / rates.best(peer) for case in own]
        cells = [
            f"{speed(rates, case)}, "
            + judged(f"{ratio:.2f}x", case.path.isa != AVX2.isa or ratio >= least)
            for case, ratio in zip(own, ratios, strict=True)
        ]
        by_medians = f"{rates.median(own[0]) / rates.median(peer):.2f}x"
        rows.append([name, f"{library} {speed(rates, peer)}", f"{least:g}x", *cells, by_medians])
        if library != "openssl":  # It is not the fastest peer, and would dwarf the other bars.
            groups.append(Group(f"{name}, to {library}", least, ratios))
    header = ["Case", "Peer", "AVX2 target", *paths, f"{next(iter(paths))}, by medians"]
    print_table("Against the peers", header, rows)
    if options.chart:
        options.chart.write_text(bar_chart(list(paths), groups))


def crypto_mb(options: argparse.Namespace) -> None:
    names = [f"sm3/batch/{size}" for size in (64, 1024, 8192)]
    names += [f"sm2/{each}/batch" for each in ("keygen", "encrypt", "decrypt", "sign", "verify")]
    names += [f"sm4gcm/batch/{size}" for size in (256, 1024, 8192)]
    pairs = [(Case(name), Case(f"peer/crypto_mb/{name}")) for name in names]
    if not can_run(pairs[0][1]):
        print("\nSkipped crypto_mb, which needs AVX-512 IFMA.")
        return
    rates = Rates("crypto_mb", [case for pair in pairs for case in pair], 3 * options.rounds)
    rows = [
        [ours.name, speed(rates, peer), speed(rates, ours)]
        + [f"{rates.best(ours) / rates.best(peer):.2f}x"]
        for ours, peer in pairs
    ]
    print_table("AVX-512, against crypto_mb", ["Case", "crypto_mb", "smgate", "Ratio"], rows)


def every_path(options: argparse.Namespace) -> None:
    names = ["sm3/pieces/1300", "hmac/batch/50", "sm2/decrypt/batch", "sm4gcm/batch/1024"]
    names += [f"arrangement/{each}/{1 << 20}" for each in ("two_passes", "shipped", "lane_each")]
    paths = runnable_paths(*PATHS)
    bundles = Case(f"arrangement/bundles/{1 << 20}")
    cases = [Case(name, path) for name in names for path in paths.values()]
    rates = Rates("paths", [*cases, bundles] if len(paths) > 1 else cases, 3 * options.rounds)
    rows = [[name, *(speed(rates, Case(name, path)) for path in paths.values())] for name in names]
    print_table("Every path", ["Case", *paths], rows)
    if len(paths) > 1:
        print(f"\n{bundles.name}, in four lanes: {speed(rates, bundles)}")


def print_times(
    title: str, rates: Rates, columns: dict[str, Case], sizes: Iterable[int], unit: float
) -> None:
    rows = [
        [size_label(size)]
        + [figure(1 / rates.best(sized(case, size)) / unit) for case in columns.values()]
        for size in sizes
    ]
    print_table(title, ["Size", *columns], rows)


def sized(case: Case, size: int) -> Case:
    return Case(f"{case.name}/{size}", case.path)


def at_sizes(columns: dict[str, Case], sizes: Sequence[int]) -> list[Case]:
    return [sized(case, size) for case in columns.values() for size in sizes]


def papers_path() -> tuple[str, CodePath]:
    return next(iter(runnable_paths("AVX2").items()), ("best path", BEST))


def parasm2(options: argparse.Namespace) -> None:
    label, path = papers_path()
    sizes = [64 << 10 << 2 * step for step in range(6)]
    for direction in ("encrypt", "decrypt"):
        columns = {
            "Direct SM2": Case(f"parasm2/{direction}", path),
            "Envelope, SM4-GCM": Case(f"envelope/gcm/{direction}", path),
            "Envelope, OpenSSL's SM4-CBC and SM3": Case(
                f"peer/openssl/envelope/cbc/{direction}", path
            ),
        }
        ours, openssl = (
            sized(columns["Direct SM2"], LONG),
            Case(f"peer/openssl/parasm2/{direction}/{LONG}"),
        )
        rates = Rates(direction, [*at_sizes(columns, sizes), openssl], options.rounds)
        print_times(
            f"Milliseconds to {direction} one message, {label}", rates, columns, sizes, 1e-3
        )
        ratio = rates.best(ours) / rates.best(openssl)
        print(f"\nAt 16 MiB, direct SM2 is {ratio:.1f}x OpenSSL's ({speed(rates, openssl)}).")


def hybrid(options: argparse.Namespace) -> None:
    label, path = papers_path()
    public_key = {
        "SM2 encrypt": Case("parasm2/encrypt", path),
        "SM2 decrypt": Case("parasm2/decrypt", path),
        "RSA-3072 encrypt": Case("peer/openssl/rsa3072/encrypt"),
        "RSA-3072 decrypt": Case("peer/openssl/rsa3072/decrypt"),
    }
    symmetric = {
        "SM3": Case("sm3/single", path),
        "SHA-256": Case("peer/openssl/sha256"),
        "SM4-GCM seal": Case("sm4gcm/single", path),
        "SM4-GCM open": Case("sm4gcm/open/single", path),
        "AES-256-GCM seal": Case("peer/openssl/aes256gcm/seal"),
        "AES-256-GCM open": Case("peer/openssl/aes256gcm/open"),
    }
    sm2_key, rsa_key = Case("sm2/keygen/single", path), Case("peer/openssl/rsa3072/keygen")
    short, sizes = [8, 16, 32], [8 << step for step in range(15)]
    cases = [*at_sizes(public_key, short), *at_sizes(symmetric, sizes), sm2_key, rsa_key]
    rates = Rates("hybrid", cases, options.rounds)
    print_times(f"Microseconds for SM2 and RSA-3072, {label}", rates, public_key, short, 1e-6)
    sm2_time, rsa_time = figure(1e6 / rates.best(sm2_key)), figure(1e6 / rates.mean(rsa_key))
    print(f"\nA new key takes {sm2_time} for SM2, and a mean of {rsa_time} for RSA-3072.")
    print_times(f"Nanoseconds for one message, {label}", rates, symmetric, sizes, 1e-9)


PARTS: dict[str, Callable[[argparse.Namespace], None]] = {
    "targets": targets,
    "crypto_mb": crypto_mb,
    "paths": every_path,
    "parasm2": parasm2,
    "hybrid": hybrid,
    "gateway": lambda options: against_peers(options.rounds),
    "latency": lambda options: latency(options.rounds),
    "workloads": lambda _: other_workloads(),
    "breakdown": lambda _: breakdown(),
    "growth": lambda _: growth(),
    "crowd": lambda _: crowd(),
    "steady": lambda _: steady(),
    "cluster": lambda options: cluster(options.rounds),
}
ONLY_IF_NAMED = ("growth", "crowd", "steady", "cluster")


def cpu_name() -> str:
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    if "model name" not in fields:
        return platform.machine()
    return (
        f"{fields['model name']} (family {fields.get('cpu family')}, model {fields.get('model')})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="tools/bench.sh", description=__doc__, epilog="For example: tools/bench.sh targets"
    )
    parser.add_argument(
        "parts",
        nargs="*",
        metavar="PART",
        help=f"{', '.join(PARTS)} (default: all but the last four)",
    )
    parser.add_argument(
        "--rounds",
        type=int,
        default=3,
        help="samples a case, tripled for the first three parts (default: 3)",
    )
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the targets in this SVG")
    parser.add_argument("--check-arguments", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.check_arguments:
        return

    print(f"{cpu_name()}. Fastest kernels: {kernels_of(BEST)}.")
    for name in options.parts or [part for part in PARTS if part not in ONLY_IF_NAMED]:
        PARTS[name](options)


if __name__ == "__main__":
    main()
