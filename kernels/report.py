"""Reports the registers, shared memory and key instructions of each kernel in a folder of cubins, or checks them."""

import argparse
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

SHOWN = ("HMMA", "FFMA", "MUFU", "LDG", "STG", "LDS", "STS", "SHFL", "BAR", "STAS")
USAGE = re.compile(r"Function (\w+):\s+REG:(\d+) STACK:(\d+) SHARED:(\d+) LOCAL:(\d+)")
OPCODE = re.compile(r"^\s+/\*[0-9a-f]+\*/\s+(?:@!?\w+\s+)?([A-Z0-9]+)", re.MULTILINE)
INSTRUCTION = re.compile(r"^\s+/\*([0-9a-f]+)\*/\s+(@!?\w+\s+)?([A-Z0-9_]+)([^;]*);", re.MULTILINE)
# A resident step multiplies, sends and waits. It has no memory barrier, cluster barrier or invalidation of L1.
STEP_NEEDS = {"HMMA", "STAS", "SYNCS"}
STEP_FORBIDS = {"MEMBAR", "UCGABAR_ARV", "UCGABAR_WAIT", "CCTL"}


@dataclass
class Kernel:
    """One kernel of one cubin."""

    program: str
    name: str
    registers: int
    shared_bytes: int
    local_bytes: int
    instructions: Counter[str]
    listing: str

    def faults(self) -> Iterator[str]:
        """Yields each rule that the kernel breaks."""
        if self.local_bytes or self.instructions["LDL"] or self.instructions["STL"]:
            yield f"uses local memory ({self.local_bytes} bytes)"
        if "rnn.cu" in self.program:
            wants_tensor_cores = self.program.endswith("bf16") and self.name in (
                "forward",
                "backward",
                "initial_gradient",
            )
            if wants_tensor_cores != bool(self.instructions["HMMA"]):
                yield f"has {self.instructions['HMMA']} tensor-core instructions"
        if self.name.startswith("resident_"):
            repeated = repeated_opcodes(self.listing, STEP_NEEDS | STEP_FORBIDS)
            yield from (f"has no {opcode} in its step loop" for opcode in sorted(STEP_NEEDS - repeated))
            yield from (f"has {opcode} in its step loop" for opcode in sorted(STEP_FORBIDS & repeated))


def repeated_opcodes(listing: str, wanted: set[str]) -> set[str]:
    """Those of `wanted` that lie on a cycle of the control flow. Spin loops lie out of line, so ranges will not do."""
    opcodes: dict[int, str] = {}
    successors: dict[int, list[int]] = {}
    for place, guard, opcode, operands in INSTRUCTION.findall(listing):
        address = int(place, 16)
        opcodes[address] = opcode
        always_leaves = opcode in ("BRA", "EXIT") and not guard and "," not in operands
        successors[address] = [] if always_leaves else [address + 16]
        if opcode == "BRA":
            successors[address].append(int(operands.split()[-1], 16))

    def returns_to(start: int) -> bool:
        seen, frontier = set[int](), {start}
        while frontier and start not in seen:
            frontier = {after for address in frontier for after in successors.get(address, [])} - seen
            seen |= frontier
        return start in seen

    return {opcode for opcode in wanted if any(returns_to(at) for at, found in opcodes.items() if found == opcode)}


def read(cubin: Path) -> Iterator[Kernel]:
    """Disassembles a cubin."""
    dump = subprocess.run(
        ["cuobjdump", "-res-usage", "-sass", cubin], check=True, capture_output=True, text=True
    ).stdout
    listings = dict(listing.split(maxsplit=1) for listing in dump.split("Function : ")[1:])
    usages = USAGE.findall(dump)
    if not usages or len(usages) != len(listings):
        sys.exit(f"cannot make out the kernels of {cubin}")
    for name, registers, stack, shared, local in sorted(usages):
        opcodes = Counter(OPCODE.findall(listings[name]))
        yield Kernel(cubin.stem, name, int(registers), int(shared), int(stack) + int(local), opcodes, listings[name])


def print_table(kernels: list[Kernel]) -> None:
    """Prints a row for each kernel."""
    print(f"{'program':48}{'kernel':18}" + "".join(f"{title:>7}" for title in ("regs", "shared", "local", *SHOWN)))
    for kernel in kernels:
        counts = (kernel.instructions[opcode] for opcode in SHOWN)
        numbers = (kernel.registers, kernel.shared_bytes, kernel.local_bytes, *counts)
        print(f"{kernel.program:48}{kernel.name:18}" + "".join(f"{number:7}" for number in numbers))


def main() -> None:
    """Runs the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--check", action="store_true", help="fail on spills and on missing or misplaced instructions")
    arguments = parser.parse_args()
    kernels = [kernel for cubin in sorted(arguments.folder.glob("*.cubin")) for kernel in read(cubin)]
    if not kernels:
        sys.exit(f"no cubins in {arguments.folder}")
    if not arguments.check:
        print_table(kernels)
    elif faults := [f"{kernel.program}: {kernel.name} {fault}" for kernel in kernels for fault in kernel.faults()]:
        sys.exit("\n".join(faults))
    else:
        print(f"{len(kernels)} compiled kernels, none with spills, and no barrier beyond a block in any step loop")


if __name__ == "__main__":
    main()
