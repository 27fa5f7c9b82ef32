"""The registers that a machine instruction reads and writes, implicit ones included.

A set of registers is an int with a bit for each dword: bit N for ACO's scalar register N, and bit 256 + N for vN.
"""

from collections.abc import Iterable
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from ir.aco.program import EXEC, M0, NULL, SCC, VCC, Instruction, Operand, Temp
from ir.isa.opcodes import expand, find_opcode
from ir.isa.target import Gfx

FIRST_VGPR = 256
SCALARS = (1 << FIRST_VGPR) - 1
VGPRS = SCALARS << FIRST_VGPR

_FLAT_SCRATCH = 3 << 102
_IGNORES_EXEC = frozenset(expand("v_{read,write}lane_b32{,_e64} v_nop v_pipeflush v_s_{rcp,rsq,sqrt,exp,log}_f{16,32}"))
_NAMES = {VCC: "vcc_lo", VCC + 1: "vcc_hi", M0: "m0", EXEC: "exec_lo", EXEC + 1: "exec_hi", SCC: "scc"}


class Unit(Enum):
    """The part of the hardware that runs an instruction."""

    SALU = auto()
    """With SOPP: branches, waits and messages."""
    SMEM = auto()
    VALU = auto()
    VMEM = auto()
    """Buffer, image, flat, global and scratch instructions."""
    LDS = auto()
    LDS_DIRECT = auto()
    EXPORT = auto()
    UNKNOWN = auto()


_MEMORY_UNITS = {"s": Unit.SMEM, "ds": Unit.LDS, "lds": Unit.LDS_DIRECT, "exp": Unit.EXPORT}


class Accesses(NamedTuple):
    """A write to some lanes or bytes of a register is no read of the rest. For `movrel`, m0 is taken to be 0."""

    operands: int
    """With those that the text leaves out, such as vcc, m0, scc and a result that is also a source."""
    reads: int
    """The operands, the exec of a vector instruction, and flat_scratch where it is a pair of SGPRs."""
    writes: int


@cache
def unit_of(name: str) -> Unit:
    opcode = find_opcode(name)
    if opcode.format == "MEMORY":
        return _MEMORY_UNITS.get(name.partition("_")[0], Unit.VMEM)
    return Unit.VALU if opcode.is_valu else Unit.SALU if opcode.is_salu else Unit.UNKNOWN


def registers_of(temps: Iterable[Temp]) -> int:
    """`null` is no register."""
    found = 0
    for temp in temps:
        if (register := temp.register) and (register.is_vgpr or register.start != 4 * NULL):
            found |= ((1 << (register.size + 3 >> 2)) - 1) << (register.start >> 2) + FIRST_VGPR * register.is_vgpr
    return found


def operand_registers(operands: Iterable[Operand]) -> int:
    return registers_of([operand.source for operand in operands if isinstance(operand.source, Temp)])


@cache
def implicit_reads(name: str, gfx: Gfx, wave: int) -> int:
    """What an opcode reads that is not among its operands."""
    if unit_of(name) in (Unit.SALU, Unit.SMEM, Unit.UNKNOWN) or name in _IGNORES_EXEC:
        return 0
    has_scratch = gfx < Gfx.GFX10 and name.startswith(("flat_", "scratch_"))
    return (3 if wave == 64 else 1) << EXEC | _FLAT_SCRATCH * has_scratch


def accesses(instruction: Instruction, gfx: Gfx, wave: int) -> Accesses:
    """Of both halves of a VOPD pair. An instruction that could not be read has none."""
    operands = registers_of(instruction.reads())
    implicit = implicit_reads(instruction.opcode, gfx, wave)
    return Accesses(operands, operands | implicit, registers_of(instruction.writes()))


def lowest_name(registers: int) -> str:
    """Of the first register in a set that is not empty."""
    number = (registers & -registers).bit_length() - 1
    return f"v{number - FIRST_VGPR}" if number >= FIRST_VGPR else _NAMES.get(number, f"s{number}")
