"""Profiles a gateway under load with perf, and says where each envelope's CPU time goes."""

import os
import re
import signal
import subprocess
from collections import Counter

from servers import Gateway, output_of, running
from tables import print_table

# A sample belongs to the first of these that matches its "thread|library|function".
PARTS = {
    "SM2": r"cpu::sm2::",
    "SM3 and SM4-GCM": r"engine::|smgate::wipe",
    "Allocating memory": r"\|libjemalloc",
    "The store: RocksDB, its index and the disk": r"^(commit|rocksdb)|rocks::|\|lib(rocksdb|isal)",
    "Protobuf": r"\|libprotobuf|google::protobuf|smgate::v1::\w+::",
    "TLS and gRPC": r"\|lib(ssl|crypto|grpc|gpr|absl)",
    "The kernel: sockets, page faults and scheduling": r"\|\[kernel",
    "Copying bytes": r"mem(move|cpy|set)",
    "The relay: admission, routing, subscriptions and receipts": r"",
}


def _microseconds(custody: str) -> dict[str, float]:
    os.environ["SMGATE_CORE_DUMPS"] = "1"  # Or else perf may not attach to it.
    with Gateway() as gateway:
        data = gateway.folder / "perf.data"
        target = f"--pid={gateway.server.process.pid}"
        with running("perf", "record", "--freq=2000", f"--output={data}", target) as perf:
            run = gateway.load(f"--custody={custody}")
            perf.process.send_signal(signal.SIGINT)
            perf.process.wait()
        columns = "--fields=sample,comm,dso,sym", "--field-separator=|"
        report = output_of("perf", "report", f"--input={data}", "--stdio", "--quiet", *columns)
    del os.environ["SMGATE_CORE_DUMPS"]

    samples: Counter[str] = Counter()
    for count, place in re.findall(r"(?m)^ *(\d+) *\|(.*)", re.sub(r" *\| *", "|", report)):
        samples[next(part for part in PARTS if re.search(PARTS[part], place))] += int(count)
    total = 1e6 / run["envelopes_per_gateway_cpu_second"]
    return {part: total * samples[part] / samples.total() for part in PARTS} | {"All": total}


def breakdown() -> None:
    probe = "perf", "stat", "--event=cpu-clock:k", "true"
    if subprocess.run(probe, capture_output=True, check=False).returncode != 0:
        print("\nSkipped the breakdown: kernel.perf_event_paranoid hides the kernel from perf.")
        return
    device, held = _microseconds("device"), _microseconds("gateway")
    rows = [[part, f"{device[part]:.1f}", f"{held[part]:.1f}"] for part in device]
    print_table("Microseconds an envelope", ["Part", "Device custody", "Gateway custody"], rows)
