"""VOPD: what the two halves of a dual-issue instruction ask of each other."""

from collections.abc import Iterator

from ir.aco.program import Instruction
from ir.isa.opcodes import find_opcode
from ir.isa.target import Gfx
from ir.legality.operands import literal_problems, literals, sgprs
from ir.legality.vector import bus_problems

_SECOND_ONLY = ("v_dual_add_nc_u32", "v_dual_lshlrev_b32", "v_dual_and_b32")
_BANKS = (4, 4, 2)
"""How many banks each of the three read ports tells apart."""


def dual_problems(first: Instruction, second: Instruction, gfx: Gfx, wave: int) -> Iterator[str]:
    if wave != 32:
        yield "VOPD needs wave32"
    if first.opcode in _SECOND_ONLY:
        yield f"{first.opcode} can only be the second half of VOPD"
    values = {value for half in (first, second) for value in literals(half, find_opcode(half.opcode), gfx).values()}
    yield from literal_problems(values)
    yield from bus_problems("VOPD", sgprs(first, second), bool(values), 2, gfx)
    x, y = (half.definitions[0].temp.register for half in (first, second))
    if x and y and x.number % 2 == y.number % 2:
        yield f"VOPD needs one even and one odd destination, not v[{x.number}] and v[{y.number}]"
    yield from _bank_problems(first, second, gfx)


def _bank_problems(first: Instruction, second: Instruction, gfx: Gfx) -> Iterator[str]:
    # From GFX11.7 the second of two moves is read through another port. GFX12 can hand one read to both halves.
    if gfx >= Gfx.GFX11_7 and first.opcode == second.opcode == "v_dual_mov_b32":
        return
    ours, theirs = _ports(first), _ports(second)
    for port in sorted(ours.keys() & theirs.keys()):
        x, y = ours[port], theirs[port]
        if (x - y) % _BANKS[port] == 0 and (x != y or gfx < Gfx.GFX12):
            yield f"the halves of VOPD read v[{x}] and v[{y}] as source {port}, which are in the same bank"


def _ports(half: Instruction) -> dict[int, int]:
    """The VGPR that each port reads. The addend of fmamk goes through the port of accumulators."""
    ports = (0, 2, 1) if half.opcode == "v_dual_fmamk_f32" else (0, 1, 2)
    registers = (operand.temp.register if operand.temp else None for operand in half.operands)
    return {port: r.number for port, r in zip(ports, registers, strict=False) if r and r.is_vgpr}
