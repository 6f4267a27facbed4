"""Disassembles the GPU libraries in a build folder, and prints what each kernel's main loop costs.

It fails if a kernel that ships uses the stack, as a spill does, or reads its blocks with narrower
loads than 128 bits. It needs cuobjdump, nvdisasm, llvm-objdump-15 and llvm-readelf-15 on the PATH.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ARCHITECTURES = ("sm_80", "sm_89", "sm_90", "gfx906", "gfx90a")
# The kernels that ship, and the 128-bit loads that one turn of each one's loop must have.
SHIPPED = {"smgate_hash": 4, "smgate_interleave": 1}
LOAD = re.compile(r"LDG\b|(global|flat)_load")
WIDE = re.compile(r"\.128\b|_dwordx4\b")


@dataclass(frozen=True)
class Instruction:
    address: int
    opcode: str
    jumps_to: int | None


@dataclass(frozen=True)
class Kernel:
    architecture: str
    name: str
    registers: int
    stack_bytes: int
    code: list[Instruction]

    def main_loop(self) -> list[Instruction]:
        """The longest stretch that a branch jumps back over."""
        jumps = [(i.jumps_to, i.address) for i in self.code if i.jumps_to is not None]
        first, last = max(jumps, key=lambda jump: jump[1] - jump[0])
        return [i for i in self.code if first <= i.address <= last]

    def problems(self, wide_loads: int) -> Iterator[str]:
        if self.stack_bytes:
            yield f"uses {self.stack_bytes} bytes of stack"
        loads = [i.opcode for i in self.main_loop() if LOAD.match(i.opcode)]
        if len(loads) < wide_loads or not all(WIDE.search(load) for load in loads):
            yield f"needs {wide_loads} 128-bit loads in its loop and no other, but has {loads}"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def sections(text: str, heading: str) -> Iterator[tuple[str, str]]:
    """Each match of the heading's one group, and the text that follows it."""
    parts = re.split(heading, text)
    return zip(parts[1::2], parts[2::2], strict=True)


def cuda_kernels(library: Path) -> Iterator[Kernel]:
    listing = output_of("cuobjdump", "--dump-sass", "--dump-resource-usage", library)
    line = r"/\*(\w{4,})\*/\s+(?:@\S+ )?([A-Z][\w.]*)(?:(?<=BRA) .*?0x(\w+))?"
    for architecture, image in sections(listing, r"arch = (sm_\d+)"):
        for name, text in sections(image, r"Function : (\w+)"):
            ((registers, stack),) = re.findall(rf"Function {name}:\s+REG:(\d+) STACK:(\d+)", image)
            code = [
                Instruction(int(address, 16), opcode, int(target, 16) if target else None)
                for address, opcode, target in re.findall(line, text)
            ]
            yield Kernel(architecture, name, int(registers), int(stack), code)


def amd_code_objects(library: Path) -> Iterator[bytes]:
    """Each embedded ELF file for AMD's HSA, with whatever follows it."""
    content = library.read_bytes()
    return (content[found.start() :] for found in re.finditer(b"\x7fELF\x02\x01\x01\x40", content))


def hip_kernels(library: Path) -> Iterator[Kernel]:
    line = r"\t([a-z]\w+).*// (\w+):[ \w]*(?:<\w+\+0x(\w+)>)?"
    for code_object in amd_code_objects(library):
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(code_object)
            notes = output_of("llvm-readelf-15", "--notes", file.name)
            listing = output_of("llvm-objdump-15", "--disassemble", file.name)
        facts = dict(sections(notes, r"\.name: +(smgate_\w+)"))
        for name, text in sections(listing, r"<(smgate_\w+)>:"):
            found = re.findall(line, text)
            start = int(found[0][1], 16)
            code = [
                Instruction(int(address, 16) - start, opcode, int(target, 16) if target else None)
                for opcode, address, target in found
            ]
            registers = re.findall(r"\.vgpr_count: +(\d+)", facts[name])[0]
            stack = re.findall(r"\.private_segment_fixed_size: +(\d+)", facts[name])[0]
            yield Kernel(re.findall(r"gfx\w+", notes)[0], name, int(registers), int(stack), code)


def kernels_in(build: Path, kind: str) -> dict[tuple[str, str], Kernel]:
    kernels = [
        *cuda_kernels(build / f"smgate-{kind}-cuda.so"),
        *hip_kernels(build / f"smgate-{kind}-hip.so"),
    ]
    return {(kernel.architecture, kernel.name): kernel for kernel in kernels}


def main(build: Path) -> int:
    plugins, labs = kernels_in(build, "gpu"), kernels_in(build, "lab")
    problems = []
    print(f"{'':8}{'kernel':20}{'loop':>6}{'registers':>11}{'stack':>7}")
    for architecture in ARCHITECTURES:
        shipped = [plugins[architecture, name] for name in SHIPPED]
        for kernel in [labs[architecture, "smgate_hash_fused"], *shipped]:
            print(
                f"{architecture:8}{kernel.name:20}{len(kernel.main_loop()):6}"
                f"{kernel.registers:11}{kernel.stack_bytes:7}"
            )
        for kernel in shipped:
            found = kernel.problems(SHIPPED[kernel.name])
            problems += [f"{kernel.name} for {architecture} {problem}" for problem in found]

    # The benchmark's plainest kernels have the faults, which shows that they can be seen.
    for architecture in ARCHITECTURES:
        if not any("stack" in p for p in labs[architecture, "smgate_hash_plain"].problems(0)):
            problems.append(f"The plain kernel's stack went unseen on {architecture}")
    if not any("128-bit" in p for p in labs["sm_90", "smgate_hash_native"].problems(4)):
        problems.append("The narrow loads of the linear layout went unseen")

    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
