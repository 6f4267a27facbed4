"""Runs clang-tidy on the given files, skipping those that have passed before.

A pass is remembered under a hash of clang-tidy's version and configuration, the file's flags, and
the content of the file and all that it includes. The checkout's own path is no part of the hash,
so clones share results. Run it from the root of a configured checkout, as tools/lint.sh does.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path.cwd()
BUILD = ROOT / "build"
TIDY = "clang-tidy-19"
CLANG = "clang++-19"
GCC_ONLY_FLAG = re.compile(r"error: (?:unknown argument|unsupported option):? '([^']+)'")


@dataclass(frozen=True)
class Unit:
    """One way in which the build compiles one source file."""

    source: Path
    flags: tuple[str, ...]


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=BUILD, capture_output=True, text=True, errors="replace")


def read_units() -> list[Unit]:
    """Everything that the build compiles, less generated code."""
    units = []
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        words = shlex.split(entry["command"])
        # Warnings are the compiler's job, and GCC's are not all known to Clang.
        flags = [word for word in words[1 : words.index("-o")] if not word.startswith("-W")]
        members = [source]
        if source.parent.name == "Unity":
            members = [Path(name) for name in re.findall('#include "(.*)"', source.read_text())]
        units += [Unit(path, (*flags, "-w")) for path in members if not path.is_relative_to(BUILD)]
    return list(dict.fromkeys(units))


def source_including(header: Path, files: set[Path], sources: set[Path]) -> Path | None:
    """A source through which to see `header`: for preference, one that is to be linted anyway."""
    reached, frontier = {header}, {header}
    while frontier:
        patterns = [f'-e#include "{path.relative_to(ROOT)}"' for path in frontier]
        found = run("git", "-C", ROOT, "grep", "--untracked", "-lF", *patterns).stdout
        frontier = {ROOT / line for line in found.splitlines()} - reached
        reached |= frontier
    return min(
        reached & sources,
        key=lambda path: (path not in files, path.stem != header.stem, path.stat().st_size, path),
        default=None,
    )


@functools.cache
def hash_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


@functools.cache
def settings_for(folder: Path) -> str:
    version = re.findall(r"version \S+", run(TIDY, "--version").stdout)
    config = run(TIDY, "--dump-config", folder / "any.cc", "--").stdout
    return "".join(version) + re.sub(r"(?m)^User:.*$", "", config)


def lint(unit: Unit, cache: Path) -> tuple[str, str]:
    """Returns "cached", "passed" or "failed", and the findings."""
    flags = list(unit.flags)
    while (scan := run(CLANG, *flags, "-M", "-MT", "unit", unit.source)).returncode != 0:
        refused = set(GCC_ONLY_FLAG.findall(scan.stderr)).intersection(flags)
        if not refused:
            return "failed", scan.stderr
        flags = [flag for flag in flags if flag not in refused]
    inputs = shlex.split(scan.stdout.replace("\\\n", " "))[1:]

    names = "\n".join([settings_for(unit.source.parent), *flags, *inputs])
    key = hashlib.sha256(names.replace(str(ROOT), "").encode())
    for name in inputs:
        key.update(hash_of(BUILD / name))
    stamp = cache / key.hexdigest()
    if stamp.exists():
        return "cached", ""

    launcher = shlex.split(os.environ.get("SMGATE_TIDY_LAUNCHER", ""))
    tidy = run(*launcher, TIDY, "--quiet", unit.source, "--", *flags)
    if tidy.returncode != 0:
        return "failed", tidy.stdout or tidy.stderr
    # A file that was edited during the run may not be the one that passed.
    if all(hash_of(BUILD / name) == hash_of.__wrapped__(BUILD / name) for name in inputs):
        stamp.touch()
    return "passed", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    cache = arguments.cache.resolve()
    cache.mkdir(parents=True, exist_ok=True)

    units = read_units()
    sources = {unit.source for unit in units}
    files = {ROOT / file for file in arguments.files}
    wanted = files & sources
    for file in sorted(files - sources):
        if file.suffix == ".h" and (source := source_including(file, wanted, sources)):
            wanted.add(source)
        else:
            print(f"clang-tidy: skipping {file.relative_to(ROOT)}, which this build does not use")

    counts = {"passed": 0, "cached": 0, "failed": 0}
    chosen = [unit for unit in units if unit.source in wanted]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for verdict, findings in pool.map(functools.partial(lint, cache=cache), chosen):
            counts[verdict] += 1
            print(findings, end="", flush=True)
    print("clang-tidy:", ", ".join(f"{count} {verdict}" for verdict, count in counts.items()))
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
