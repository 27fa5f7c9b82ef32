"""SALU instructions."""

from collections.abc import Iterator

from ir.aco.program import Instruction
from ir.isa.opcodes import Opcode
from ir.isa.target import Gfx
from ir.legality.operands import literal_problems, literals, slot_problems

# ACO prints the field as a signed number whether or not the opcode extends its sign.
_IMMEDIATES = range(-(1 << 15), 1 << 16)


def scalar_problems(instruction: Instruction, opcode: Opcode, gfx: Gfx) -> Iterator[str]:
    for index, operand in enumerate(instruction.operands):
        if operand.is_vgpr:
            yield f"operand {index} of {opcode.name} is a VGPR, which a scalar instruction cannot read"
            return
    if opcode.format == "SOPK" and opcode.typed:
        immediate = instruction.number("imm")
        if immediate is not None and immediate not in _IMMEDIATES:
            yield f"the immediate of {opcode.name} has 16 bits, which do not hold {immediate}"
    if opcode.typed:
        literal_at = literals(instruction, opcode, gfx)
        yield from slot_problems(instruction, opcode, literal_at)
        yield from literal_problems(set(literal_at.values()))
