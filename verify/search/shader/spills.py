"""VGPR spills. A slot in scratch is each lane's own, and is written under exec, so it is one more register."""

from dataclasses import replace

from ir.aco.access import Ordering, describe, is_access
from ir.aco.memory import NO_FIELDS
from ir.aco.program import Definition, Instruction, Operand, Program, RegClass, Register, Temp

_FIRST_SLOT = 1 << 16
"""The byte of the register file at which offset 0 lies: past any VGPR, even for a negative offset."""


def vgpr_spills(program: Program) -> list[Instruction]:
    return list(filter(_is_spill, program.instructions()))


def _is_spill(instruction: Instruction) -> bool:
    return is_access(instruction) and Ordering.of(instruction).storage == {"vgpr_spill"}


def as_copies(program: Program) -> tuple[Program, dict[Instruction, tuple[Operand, ...]]]:
    """Also returns, for each new copy, the rest of the address. Offsets tell slots apart only if that never changes."""
    bases: dict[Instruction, tuple[Operand, ...]] = {}
    shapes = set()

    def converted(instruction: Instruction) -> Instruction:
        if not _is_spill(instruction):
            return instruction
        access, operands = describe(instruction), instruction.operands
        shapes.add(access.shape.replace("_store", "_load"))
        slot = Temp(None, RegClass(True, 4), Register(True, _FIRST_SLOT + access.offsets[0], 4))
        definitions = (Definition(slot),) if access.data else instruction.definitions
        source = operands[access.data[0]] if access.data else Operand(slot)
        moved = [d.temp for d in definitions] + [source.temp]
        is_plain = access.size == 4 and len(shapes) == 1 and access.offsets[0] % 4 == 0 and access.offsets[0] >= -8192
        if not (is_plain and all(temp and temp.reg_class == slot.reg_class for temp in moved)):
            return instruction
        copy = replace(
            instruction, opcode="p_parallelcopy", definitions=definitions, operands=(source,), memory=NO_FIELDS
        )
        bases[copy] = tuple(operand for i, operand in enumerate(operands) if i not in access.data)
        return copy

    blocks = tuple(replace(block, instructions=tuple(map(converted, block.instructions))) for block in program.blocks)
    return replace(program, blocks=blocks), bases
