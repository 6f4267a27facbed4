"""Translates nvcc's PTX for the kernels into C++ for the host test runtime, from stdin to stdout.

That runs what only a device compiler sees: the inline lop3, the funnel shift and the byte permute.
It knows just the instructions that these kernels need, and stops at any other.
"""

import re
import sys
from collections.abc import Iterator

PRELUDE = """\
#include "engine/gpu/plugin/kernels.h"
using u32 = uint32_t; using u64 = uint64_t; using s32 = int32_t; using s64 = int64_t;
using b32 = u32; using b64 = u64; using pred = bool;
template <class T> T& at(u64 address, int element, int elements) {
  if (address % (elements * sizeof(T)) != 0) __builtin_trap();  // As a device would.
  return reinterpret_cast<T*>(address)[element];
}
[[gnu::noinline]] u32 prmt(u32 a, u32 b, u32 selectors) {
  if ((selectors & 0x8888) != 0) __builtin_trap();
  u32 result = 0;
  for (int i = 0; i < 4; ++i) {
    result |= u32((u64(b) << 32 | a) >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
  }
  return result;
}"""
SPECIAL = {"tid": "threadIdx", "ntid": "blockDim", "ctaid": "blockIdx", "nctaid": "gridDim"}
OPERATORS = {"add": "+", "sub": "-", "and": "&", "or": "|", "xor": "^", "shl": "<<", "shr": ">>"}
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def operand(text: str) -> str:
    text = re.sub(r"%(\w+)\.([xy])", lambda name: f"{SPECIAL[name[1]]}.{name[2]}", text)
    text = re.sub(r"\w+_param_0", "u64(&work)", text)
    return text.strip("[]{} ").replace("%", "").replace("$", "")


def truth_table(inputs: list[str], table: int) -> str:
    """Bit 4a + 2b + c of the table is the result for the input bits a, b and c."""
    rows = [
        " & ".join(x if row & bit else f"~{x}" for x, bit in zip(inputs, (4, 2, 1), strict=True))
        for row in range(8)
        if table >> row & 1
    ]
    return " | ".join(f"({row})" for row in rows)


def value_of(opcode: list[str], inputs: list[str]) -> str:
    x = [f"{opcode[-1]}({value})" for value in inputs]
    unsigned = [f"u{opcode[-1][1:]}({value})" for value in inputs]
    match opcode[:-1]:
        case ["mov"] | ["cvt", "u32" | "u64"] | ["cvta", "to", "global"]:
            return x[0]
        case ["add" | "sub" as name]:
            return f"{unsigned[0]} {OPERATORS[name]} {unsigned[1]}"
        case [name] if name in OPERATORS:
            return f"{x[0]} {OPERATORS[name]} {x[1]}"
        case ["setp", name]:
            return f"{x[0]} {COMPARISONS[name]} {x[1]}"
        case ["selp"]:
            return f"{inputs[2]} ? {x[0]} : {x[1]}"
        case ["mul", "wide"]:
            return f"u64({x[0]}) * {x[1]}"
        case ["mad", "lo"]:
            return f"{unsigned[0]} * {unsigned[1]} + {unsigned[2]}"
        case ["shf", "l", "wrap"]:
            return f"(u64({x[1]}) << 32 | {x[0]}) << ({x[2]} & 31) >> 32"
        case ["lop3"]:
            return truth_table(x[:3], int(inputs[3]))
        case ["prmt"]:
            return f"prmt({', '.join(x)})"
    sys.exit(f"Teach ptx_to_cpp.py the instruction {'.'.join(opcode)}.")


def statement(opcode: list[str], operands: list[str]) -> str:
    if opcode[0] == "ret":
        return "return;"
    if opcode[0] == "bra":
        return f"goto {operands[0]};"
    if opcode[0] == "ld":
        *targets, address = operands
        form = "{0} = at<{1}>({2}, {3}, {4});"
    elif opcode[0] == "st":
        address, *targets = operands
        form = "at<{1}>({2}, {3}, {4}) = {0};"
    else:
        return f"{operands[0]} = {value_of(opcode, operands[1:])};"
    return " ".join(
        form.format(target, opcode[-1], address, i, len(targets))
        for i, target in enumerate(targets)
    )


def translate(ptx: str) -> Iterator[str]:
    yield PRELUDE
    for line in (line.split("//")[0].strip() for line in ptx.splitlines()):
        if entry := re.fullmatch(r"\.visible \.entry (\w+)\(", line):
            yield f'extern "C" void {entry[1]}(smgate::engine::gpu::Work work)'
        elif registers := re.fullmatch(r"\.reg \.(\w+)\s+%(\w+)<(\d+)>;", line):
            names = (f"{registers[2]}{i}" for i in range(int(registers[3])))
            yield f"{registers[1]} {', '.join(names)};"
        elif line in ("{", "}"):
            yield line
        elif line.endswith(":"):
            yield f"{operand(line)};"
        elif instruction := re.fullmatch(r"(?:@(!?%\w+)\s+)?([a-z][\w.]*)\s*(.*);", line):
            guard, opcode, operands = instruction.groups()
            code = statement(opcode.split("."), [operand(text) for text in operands.split(",")])
            yield f"if ({operand(guard)}) {{ {code} }}" if guard else code
        elif line not in ("", ")") and not line.startswith("."):
            sys.exit(f"Teach ptx_to_cpp.py the line: {line}")


if __name__ == "__main__":
    print("\n".join(translate(sys.stdin.read())))
