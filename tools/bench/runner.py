"""Runs the benchmark programs, and keeps each case's rate."""

import json
import os
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"


@dataclass(frozen=True)
class CodePath:
    """A value of SMGATE_ISA, which is empty for the fastest, and features to hide."""

    isa: str = ""
    without: tuple[str, ...] = ()


BEST = CodePath()


@dataclass(frozen=True)
class Case:
    """A peer's case does not depend on the path."""

    name: str
    path: CodePath = BEST


def _smgate_bench(path: CodePath, *arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [BUILD / "smgate-bench", *(f"--without={each}" for each in path.without), *arguments],
        env={**os.environ, "SMGATE_ISA": path.isa},
        capture_output=True,
        text=True,
        check=False,
    )


def _run(path: CodePath | None, names: Iterable[str]) -> str:
    """With no path, it runs gmsm."""
    pattern = f"^({'|'.join(names)})$"
    if path is None:
        command = [str(BUILD / "peers" / "gmsm"), pattern]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    else:
        options = f"--benchmark_filter={pattern}", "--benchmark_min_time=0.01"
        done = _smgate_bench(path, *options, "--benchmark_format=json")
    if done.returncode != 0:
        sys.exit(f"A benchmark failed:\n{done.stderr}")
    return done.stdout


def can_run(case: Case) -> bool:
    return _smgate_bench(case.path, "--benchmark_list_tests").stdout.split().count(case.name) == 1


def kernels_of(path: CodePath) -> str:
    return str(json.loads(_run(path, ["sm3/single/8"]))["context"]["engine"])


class Rates:
    """Items a second of CPU time, from rounds that each run every case once.

    Rounds put a case and its peer close together in time, and spread each one's samples out.
    """

    def __init__(self, title: str, cases: Iterable[Case], rounds: int) -> None:
        programs: dict[CodePath | None, set[str]] = defaultdict(set)
        for case in cases:
            programs[None if case.name.startswith("peer/gmsm/") else case.path].add(case.name)
        self._samples: dict[Case, list[float]] = defaultdict(list)
        for number in range(1, rounds + 1):
            if sys.stderr.isatty():
                print(f"\r{title}: round {number} of {rounds}\033[K\r", end="", file=sys.stderr)
            for path, names in programs.items():
                for row in json.loads(_run(path, names))["benchmarks"]:
                    if "error_message" in row:
                        sys.exit(f"{row['name']}: {row['error_message']}")
                    self._samples[Case(row["name"], path or BEST)].append(row["items_per_second"])

    def best(self, case: Case) -> float:
        """Other work on the machine only ever slows a case, so the best round is the truest."""
        return max(self._samples[case])

    def median(self, case: Case) -> float:
        return statistics.median(self._samples[case])

    def mean(self, case: Case) -> float:
        """For work whose own time is random."""
        return statistics.harmonic_mean(self._samples[case])
