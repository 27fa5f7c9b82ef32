"""Pseudo instructions that become copies. ACO's validator sets these rules: the rest cannot be lowered."""

from collections.abc import Iterator

from ir.aco.program import Instruction, Operand, Temp
from ir.isa.target import Gfx

_COPIES = frozenset(
    ("p_create_vector", "p_split_vector", "p_extract_vector", "p_extract", "p_insert", "p_phi", "p_linear_phi", "p_wqm")
)
_CUTS = ("p_split_vector", "p_extract_vector")


def pseudo_problems(instruction: Instruction, gfx: Gfx) -> Iterator[str]:
    name = instruction.opcode
    for result, operand in _copies(instruction):
        if operand.is_vgpr and not result.reg_class.is_vgpr:
            yield f"{name} cannot copy a VGPR to an SGPR: that takes p_as_uniform or v_readfirstlane_b32"
        if name in _CUTS and gfx < Gfx.GFX9 and result.reg_class.size % 4 and operand.temp and not operand.is_vgpr:
            yield f"{name} cannot take part of a dword from an SGPR before gfx9"
    if name == "p_as_uniform" and instruction.definitions[0].temp.reg_class.is_vgpr:
        yield "p_as_uniform must define an SGPR"


def _copies(instruction: Instruction) -> list[tuple[Temp, Operand]]:
    """Each result, with each operand that it takes bits from."""
    if instruction.opcode == "p_parallelcopy":
        return list(zip(instruction.writes(), instruction.operands, strict=True))
    if instruction.opcode not in _COPIES:
        return []
    results = list(instruction.writes())
    # Any later definition of the others is a clobber.
    copied = results if instruction.opcode == "p_split_vector" else results[:1]
    return [(result, operand) for result in copied for operand in instruction.operands]
