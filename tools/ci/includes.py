"""Checks that the #include lines of the given files respect the layers of the tree.

Paths are relative to the root of the checkout. Tests may include anything.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The other top-level folders that each may include from.
BELOW = {
    "base": set(),
    "engine": {"base"},
    "envelope": {"base", "engine"},
    "formats": {"base", "engine"},
    "gateway": {"base", "engine", "envelope", "formats"},
    "sdk": {"base", "engine", "envelope", "formats"},
    "tools": {"base", "engine", "envelope", "formats", "gateway", "sdk"},
}
GPU_RUNTIME = r"cuda\w*\.h|hip/.*"
# What is confined, the headers that give it away, and who may see it.
CONFINED = [
    ("RocksDB", r"rocksdb/.*", ("gateway/store/",)),
    ("hiredis", r"hiredis/.*", ("gateway/store/kvrocks/",)),
    ("gRPC", r"(grpc|grpcpp|grpc\+\+)/.*|.*\.grpc\.pb\.h", ("gateway/rpc/", "sdk/", "tools/")),
    ("gateway/rpc/", r"gateway/rpc/.*", ("gateway/rpc/", "gateway/app/")),
    ("gateway/app/", r"gateway/app/.*", ("gateway/app/", "tools/")),
    ("intrinsics", r"\w*intrin\.h|arm_\w+\.h|cpuid\.h", ("engine/cpu/",)),
    ("a GPU's runtime", GPU_RUNTIME, ("engine/gpu/plugin/",)),
    ("device code", r"engine/gpu/plugin/.*", ("engine/gpu/plugin/", "engine/gpu/bench/lab.cu")),
    ("engine/gpu/", r"engine/gpu/.*", ("engine/",)),
]
# The rest of the gateway uses these, so of the rest they may use only the store.
FOUNDATIONS = ("gateway/config/", "gateway/telemetry/", "gateway/audit/")
# `cmake -S engine` has to build with a compiler and nothing else.
SELF_CONTAINED = ("base/", "engine/")
STANDARD_OR_SYSTEM = (
    r"[a-z_]+|(sys|linux|asm)/\w+\.h|\w*intrin\.h|arm_\w+\.h|"
    r"(alloca|cpuid|dlfcn|fcntl|poll|pthread|sched|signal|termios|ucontext|unistd)\.h"
)
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')


def problem_with(file: str, header: str, quoted: bool) -> str | None:
    layer, target = file.split("/")[0], header.split("/")[0]
    if layer == "tests":
        return None
    if layer not in BELOW:
        return f"{layer}/ has no place among the layers; give it one in tools/ci/includes.py"
    in_tree = target in BELOW or target == "tests"
    if ".." in header.split("/") or (quoted and not in_tree and not header.endswith(".pb.h")):
        return "name a header by its path from the root of the tree"
    for what, pattern, allowed in CONFINED:
        if re.fullmatch(pattern, header) and not file.startswith(allowed):
            return f"only {', '.join(allowed)} may see {what}"
    if in_tree and target != layer and target not in BELOW[layer]:
        return f"{layer}/ may not depend on {target}/"
    in_the_rest = target == "gateway" and not header.startswith((*FOUNDATIONS, "gateway/store/"))
    if in_the_rest and file.startswith(FOUNDATIONS):
        return f"{', '.join(FOUNDATIONS)} may depend on none of the rest of gateway/ but the store"
    foreign = not in_tree and not re.fullmatch(f"{STANDARD_OR_SYSTEM}|{GPU_RUNTIME}", header)
    if foreign and file.startswith(SELF_CONTAINED):
        return f"{layer}/ may use only the standard library and system headers"
    return None


def problems_in(file: str, text: str) -> Iterator[str]:
    for number, line in enumerate(text.splitlines(), start=1):
        match = INCLUDE.match(line)
        if match and (problem := problem_with(file, match[2], quoted=match[1] == '"')):
            yield f"{file}:{number}: includes {match[2]}: {problem}"


def main(files: list[str]) -> int:
    problems = [p for file in files for p in problems_in(file, Path(file).read_text("utf-8"))]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
