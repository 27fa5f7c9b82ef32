"""What the table asks of each instruction, worked out once."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ir.aco.program import Instruction
from ir.isa.target import Gfx
from ir.machine.code import BRANCHES, MachineCode
from ir.machine.immediates import unpacked_counters
from ir.machine.registers import Unit, accesses, unit_of

_COUNTERS = {"vmcnt": "loadcnt", "vscnt": "storecnt", "lgkmcnt": "dscnt"}
"""GFX12's names serve for all generations."""


class Facts(NamedTuple):
    name: str
    unit: Unit
    reads: int
    """Its operands. Those of a branch are left out: ACO does not guard them."""
    writes: int
    drained: frozenset[str]
    """The counters for which it is an explicit wait for zero."""
    words: tuple[int, ...]
    clause: Unit | None
    """If it stands in a clause, the unit of the first instruction there."""
    instruction: Instruction


@cache
def _drained(name: str, bits: int, gfx: Gfx) -> frozenset[str]:
    if name in ("s_waitcnt", "s_waitcnt_depctr") or name.endswith("cnt_dscnt"):
        counters = unpacked_counters(name, bits, gfx)
    else:
        counters = {name.rpartition("_")[2]: bits}
    drained = {_COUNTERS.get(counter, counter) for counter, value in counters.items() if not value}
    return frozenset(drained | {"all"} if name == "s_waitcnt" and not bits else drained)


def facts_of(code: MachineCode) -> Iterator[Facts]:
    gfx, wave, nothing = code.target.gfx, code.wave, frozenset[str]()
    left, clause = 0, None
    for one in code.instructions:
        x = one.instruction
        name, unit = x.opcode, unit_of(x.opcode)
        reads, _, writes = accesses(x, gfx, wave)
        drained = _drained(name, immediate(x), gfx) if name.startswith("s_wait") else nothing
        is_inside = left > 0 and not name.startswith("p_")
        clause = (clause or unit) if is_inside else clause
        reads = 0 if name in BRANCHES else reads
        yield Facts(name, unit, reads, writes, drained, one.words, clause if is_inside else None, x)
        left, clause = (immediate(x) % 64 + 1, None) if name == "s_clause" else (left - is_inside, clause)


def immediate(instruction: Instruction) -> int:
    return instruction.number("imm") or 0
