"""Weaken each mitigation of a hazard in real machine code, one at a time, and count how many are then missed.

python benchmarks/hazards.py --target navi31 *.log [--survivors]

The counters of an `s_waitcnt_depctr` are dropped one by one, an `s_nop` loses one wait state, a direct load from LDS
waits for one instruction fewer, and any other mitigation is removed.
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ir.aco.program import NULL, Instruction
from ir.aco.reader import Overrides
from ir.isa.target import Gfx
from ir.logs.sources import read_sources
from ir.machine.code import MachineCode
from ir.machine.hazards import missed_hazards
from ir.machine.lift import MachinePair
from ir.machine.operand_limits import broken_limits
from ir.machine.violation import Violation
from ir.machine.waits import missing_waits

NOTHING = Instruction("p_logical_end")
COUNTERS = {"va_vdst": 0xF000, "va_sdst": 0xE00, "vm_vsrc": 0x1C, "va_vcc": 0x2, "sa_sdst": 0x1}


def weakened(x: Instruction, gfx: Gfx) -> Iterator[tuple[str, Instruction]]:
    bits = x.number("imm") or 0
    if x.opcode == "s_waitcnt_depctr":
        for name, mask in COUNTERS.items():
            if not bits & mask:
                yield name, replace(x, fields=(f"imm:{bits | mask}",))
    elif x.opcode == "s_nop":
        yield "s_nop", replace(x, fields=(f"imm:{bits - 1}",)) if bits else NOTHING
    elif x.opcode.startswith("lds_"):
        if x.memory.wait_vdst is not None:
            yield "wait_vdst", replace(x, memory=replace(x.memory, wait_vdst=x.memory.wait_vdst + 1))
        if x.memory.wait_vsrc is not None:
            yield "wait_vsrc", replace(x, memory=replace(x.memory, wait_vsrc=None))
    elif x.opcode == "v_nop" or (gfx == Gfx.GFX10 and is_idle_on_rdna1(x)):
        yield x.opcode, NOTHING
    elif gfx == Gfx.GFX11_5 and x.opcode == "s_setprio" and not bits:
        yield "s_setprio 0", NOTHING


def is_idle_on_rdna1(x: Instruction) -> bool:
    registers = [temp.register for temp in x.writes()]
    if x.opcode == "v_mov_b32":
        return not (x.dpp or x.sdwa) and registers == [temp.register for temp in x.reads()]
    return x.opcode == "s_waitcnt_vscnt" or (
        x.opcode == "s_mov_b32" and all(r and r.is_special(NULL) for r in registers)
    )


def is_padding(code: MachineCode, at: int) -> bool:
    """Whether it is one of a run of `s_nop 0` by which the assembler aligns a block to a cache line."""
    below = next((one for one in code.instructions[at:] if one.words != (0xBF800000,)), code.instructions[at])
    return below is not code.instructions[at] and bool(below.labels) and below.address % 64 == 0


def mutants(code: MachineCode) -> Iterator[tuple[str, int, MachineCode]]:
    for at, one in enumerate(code.instructions):
        for kind, instruction in weakened(one.instruction, code.target.gfx):
            changed = (*code.instructions[:at], replace(one, instruction=instruction), *code.instructions[at + 1 :])
            yield "padding" if is_padding(code, at) else kind, one.instruction.line, replace(code, instructions=changed)


def verdict(violations: Iterable[Violation]) -> str:
    certain = {violation.is_certain for violation in violations}
    return "refuted" if True in certain else "unknown" if certain else "survived"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+")
    parser.add_argument("--target", required=True)
    parser.add_argument("--survivors", action="store_true", help="list the changes that are not refuted")
    arguments = parser.parse_args()
    counts: Counter[str] = Counter()
    seconds = 0.0
    for log in arguments.logs:
        for pair in read_sources(log, Overrides(targets=[arguments.target], span="asm")):
            if not isinstance(pair, MachinePair):
                counts["unread"] += 1
                continue
            start = time.process_time()
            alarms = list(missed_hazards(pair.code))
            seconds += time.process_time() - start
            alarms += broken_limits(pair.code, is_wave_known=False)
            counts.update(shaders=1, instructions=len(pair.code.instructions), alarms=len(alarms))
            for alarm in alarms:
                print(f"{log}: {alarm.describe(pair.code)}")
            for kind, line, mutant in () if alarms else mutants(pair.code):
                result = verdict(missed_hazards(mutant))
                if result == "survived" and kind == "vm_vsrc":
                    result = f"{verdict(missing_waits(mutant, pair.workgroup))} as a wait"
                counts[f"{kind} {result}"] += 1
                if arguments.survivors and not result.startswith("refuted"):
                    print(f"{log}:{line}: {kind} {result}")
    for name, count in sorted(counts.items()):
        print(f"{count:8} {name}")
    print(f"{counts['instructions'] / (seconds or 1):8.0f} instructions a second")


if __name__ == "__main__":
    main()
