"""Runs clang-tidy on the given files, skipping those that have passed before.

Most of clang-tidy's time goes on library headers, so the sources of one target are joined end to
end and linted as one. Joining, unlike including, keeps them in the main file, which is all that
some checks look at.

A source's pass is remembered under a hash of clang-tidy's version and configuration, its flags, and
the content of the source and all that it includes. The checkout's own path is no part of the hash,
so clones share results. Run it from the root of a configured checkout, as tools/lint.sh does.
"""

import argparse
import bisect
import functools
import hashlib
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path.cwd()
TIDY = "clang-tidy-22"
CLANG = "clang++-22"
SCAN = "clang-scan-deps-22"
GCC_ONLY_FLAG = re.compile(r"error: (?:unknown argument|unsupported option):? '([^']+)'")
FINDING = re.compile(r"(?m)^(\S+):\d+:\d+: error: ")
# readability-duplicate-include forgets what it has seen whenever a macro changes.
SEPARATOR = "\n#undef SMGATE_NEXT_SOURCE\n"


@dataclass(frozen=True)
class Unit:
    """One way in which the build compiles one source file."""

    source: Path
    target: str
    flags: tuple[str, ...]
    batched: bool


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="replace")


def read_units(build: Path) -> Iterator[Unit]:
    """Everything that the build's C++ compiler compiles, less generated code."""
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        words = shlex.split(entry["command"])
        output = words.index("-o")
        target = words[output + 1].partition(".dir/")[0]
        # Warnings are the compiler's job, and GCC's are not all known to Clang.
        flags = (*(word for word in words[1:output] if not word.startswith("-W")), "-w")
        if file.is_relative_to(build / "batches"):
            for name in re.findall('#include "(.*)"', file.read_text()):
                yield Unit(ROOT / name, target, flags, batched=True)
        elif file.suffix == ".cc" and not file.is_relative_to(build):
            yield Unit(file, target, flags, batched=False)


@functools.cache
def known_to_clang(flags: tuple[str, ...]) -> tuple[str, ...]:
    refused = GCC_ONLY_FLAG.findall(run(CLANG, *flags, "-###", "-xc++", "-c", os.devnull).stderr)
    return tuple(flag for flag in flags if flag not in refused)


def source_including(header: Path, files: set[Path], sources: set[Path]) -> Path | None:
    """A source through which to see `header`: for preference, one that is to be linted anyway."""
    reached, frontier = {header}, {header}
    while frontier:
        patterns = [f'-e#include "{path.relative_to(ROOT)}"' for path in frontier]
        found = run("git", "grep", "--untracked", "-lF", *patterns).stdout
        frontier = {ROOT / line for line in found.splitlines()} - reached
        reached |= frontier
    return min(
        reached & sources,
        key=lambda path: (path not in files, path.stem != header.stem, path.stat().st_size, path),
        default=None,
    )


def choose_units(units: list[Unit], files: set[Path]) -> list[Unit]:
    sources = {unit.source for unit in units}
    wanted = files & sources
    for file in sorted(files - sources):
        if file.suffix == ".h" and (source := source_including(file, wanted, sources)):
            wanted.add(source)
        else:
            print(f"clang-tidy: skipping {file.relative_to(ROOT)}, which this build does not use")
    return [unit for unit in units if unit.source in wanted]


def scan_inputs(units: list[Unit], jobs: int) -> dict[Unit, list[str]]:
    """The files that each unit reads."""
    commands = [
        {
            "directory": str(ROOT),
            "file": str(unit.source),
            "arguments": [CLANG, *known_to_clang(unit.flags), f"-o{i}", "-c", str(unit.source)],
        }
        for i, unit in enumerate(units)
    ]
    with tempfile.NamedTemporaryFile("w") as database:
        json.dump(commands, database)
        database.flush()
        scan = run(SCAN, f"-compilation-database={database.name}", "-j", str(jobs))
    if scan.returncode != 0:
        sys.exit(scan.stderr)
    rules = (rule.split(": ", 1) for rule in scan.stdout.replace("\\\n", " ").splitlines())
    return {units[int(i)]: shlex.split(names) for i, names in rules}


@functools.cache
def hash_of(name: str) -> bytes:
    return hashlib.sha256(Path(name).read_bytes()).digest()


@functools.cache
def settings() -> str:
    version = re.findall(r"version \S+", run(TIDY, "--version").stdout)
    return "".join(version) + (ROOT / ".clang-tidy").read_text()


def key_of(unit: Unit, inputs: list[str]) -> str:
    key = hashlib.sha256(
        "\n".join([settings(), *unit.flags, *inputs]).replace(str(ROOT), "").encode()
    )
    for name in inputs:
        key.update(hash_of(name))
    return key.hexdigest()


def lint_joined(units: list[Unit]) -> str | None:
    """Returns the findings, placed in the sources that they came from, or None for a pass."""
    texts = [unit.source.read_text("utf-8") + SEPARATOR for unit in units]
    starts = list(itertools.accumulate((text.count("\n") for text in texts), initial=0))

    def place(line: int) -> tuple[Path, int]:
        i = bisect.bisect_left(starts, line) - 1
        return units[i].source.relative_to(ROOT), line - starts[i]

    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".cc") as joined:
        joined.write("".join(texts))
        joined.flush()
        tidy = run(
            *shlex.split(os.environ.get("SMGATE_TIDY_LAUNCHER", "")),
            *(TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", joined.name),
            *("--", *known_to_clang(units[0].flags)),
        )
    if tidy.returncode == 0:
        return None
    findings = tidy.stdout or tidy.stderr or f"{TIDY} ended with status {tidy.returncode}.\n"
    findings = re.sub(
        re.escape(joined.name) + r":(\d+)",
        lambda match: ":".join(map(str, place(int(match[1])))),
        findings,
    )
    # The line numbers beside quoted code are those of the joined file.
    return re.sub(r"(?m)^[ \d]{5,} \|", "      |", findings)


def lint(units: list[Unit]) -> list[tuple[list[Unit], str | None]]:
    findings = lint_joined(units)
    # Private names may clash between sources that the build never compiles together.
    if findings and "[clang-diagnostic-error]" in findings and not units[0].batched:
        return [([unit], lint_joined([unit])) for unit in units]
    return [(units, findings)]


def cleared(units: list[Unit], findings: str | None, inputs: dict[Unit, list[str]]) -> list[Unit]:
    """Those that read no file with a finding. A compile error may hide findings anywhere."""
    if findings is None:
        return units
    places = {(ROOT / name).resolve() for name in FINDING.findall(findings)}
    read = {unit: {Path(os.path.normpath(name)) for name in inputs[unit]} for unit in units}
    if not places or "[clang-diagnostic-" in findings or not places <= set().union(*read.values()):
        return []
    return [unit for unit in units if not places & read[unit]]


def group(units: list[Unit]) -> list[list[Unit]]:
    """Largest first, so that the last to finish is a short one."""
    groups = defaultdict(list)
    for unit in sorted(units, key=lambda unit: unit.source):
        groups[unit.target, unit.flags, unit.batched].append(unit)
    return sorted(groups.values(), key=len, reverse=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)

    units = list(read_units(ROOT / arguments.build))
    units = choose_units(units, {ROOT / file for file in arguments.files})
    inputs = scan_inputs(units, arguments.jobs) if units else {}
    stamps = {unit: arguments.cache / key_of(unit, inputs[unit]) for unit in units}
    stale = [unit for unit in units if not stamps[unit].exists()]

    counts = Counter(passed=0, cached=len(units) - len(stale), failed=0)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for linted, findings in itertools.chain.from_iterable(pool.map(lint, group(stale))):
            passed = cleared(linted, findings, inputs)
            counts.update(passed=len(passed), failed=len(linted) - len(passed))
            print(findings or "", end="", flush=True)
            # A file that was edited during the run may not be the one that passed.
            for unit in passed:
                ours = (name for name in inputs[unit] if name.startswith(str(ROOT)))
                if all(hash_of(name) == hash_of.__wrapped__(name) for name in ours):
                    stamps[unit].touch()
    print(
        "clang-tidy: {passed} sources passed, {cached} had passed before, "
        "and {failed} failed, alone or with their neighbours".format_map(counts)
    )
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
