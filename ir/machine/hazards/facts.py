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
    is_in_clause: bool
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
    gfx, wave, clause, nothing = code.target.gfx, code.wave, 0, frozenset[str]()
    for one in code.instructions:
        x = one.instruction
        name = x.opcode
        reads, _, writes = accesses(x, gfx, wave)
        drained = _drained(name, immediate(x), gfx) if name.startswith("s_wait") else nothing
        yield Facts(name, unit_of(name), 0 if name in BRANCHES else reads, writes, drained, one.words, clause > 0, x)
        clause = immediate(x) % 64 + 1 if name == "s_clause" else clause - (not name.startswith("p_"))


def immediate(instruction: Instruction) -> int:
    return instruction.number("imm") or 0
