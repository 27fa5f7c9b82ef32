"""Whether an instruction can be encoded, and if not, why."""

from ir.aco.program import Instruction
from ir.isa.matrix import is_matrix
from ir.isa.opcodes import Opcode, find_opcode
from ir.isa.target import Target
from ir.legality.abilities import takes_dpp, takes_opsel
from ir.legality.dual import dual_problems
from ir.legality.matrix import matrix_problems
from ir.legality.memory import memory_problems
from ir.legality.pseudo import pseudo_problems
from ir.legality.registers import register_problems
from ir.legality.scalar import scalar_problems
from ir.legality.vector import vector_problems

__all__ = ["problems", "takes_dpp", "takes_opsel"]

_ABSTRACT = ("SOURCE", "READER")


def problems(instruction: Instruction, target: Target, wave: int) -> list[str]:
    """The reasons that a bound instruction cannot be encoded; none if it can.

    The text does not say which encoding is meant, so any that fits will do. A temporary with no register may still
    be given whichever one it needs.
    """
    gfx = target.gfx
    parts = [(part, find_opcode(part.opcode, gfx)) for part in instruction.parts]
    if absent := [_absence(opcode, target) for _, opcode in parts if not _is_present(opcode, target)]:
        return absent
    found: list[str] = []
    for part, opcode in parts:
        if opcode.format == "PSEUDO":
            found += pseudo_problems(part, gfx)
            continue
        if is_matrix(opcode.name):
            found += matrix_problems(part, gfx, wave)
        if opcode.is_valu:
            found += vector_problems(part, opcode, gfx)
        elif opcode.is_salu:
            found += scalar_problems(part, opcode, gfx)
        else:
            found += memory_problems(part, gfx)
        found += register_problems(part, opcode, gfx)
    if instruction.dual:
        found += dual_problems(instruction, instruction.dual, gfx, wave)
    return list(dict.fromkeys(found))


def _is_present(opcode: Opcode, target: Target) -> bool:
    return opcode.format not in _ABSTRACT and opcode.exists_on(target)


def _absence(opcode: Opcode, target: Target) -> str:
    if opcode.format in _ABSTRACT:
        return f"{opcode.name} is no machine instruction: it must be lowered"
    return f"{opcode.name} does not exist on {target}"
