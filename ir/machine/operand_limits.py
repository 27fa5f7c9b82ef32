"""The limits on operands that words can break and still be disassembled: the constant bus, VOPD's banks, alignment."""

from collections.abc import Iterator

from ir.aco.program import Instruction
from ir.isa.opcodes import find_opcode
from ir.isa.target import Gfx
from ir.legality.dual import dual_problems
from ir.legality.operands import literals
from ir.legality.registers import file_problems
from ir.legality.vector import scalar_source_problems
from ir.machine.code import MachineCode
from ir.machine.violation import Violation


def _problems(instruction: Instruction, gfx: Gfx, wave: int) -> Iterator[str]:
    for temp in (*instruction.reads(), *instruction.writes()):
        if temp.register and not temp.register.is_vgpr:
            yield from file_problems(temp, gfx)
    opcode = find_opcode(instruction.opcode)
    if instruction.dual:
        yield from dual_problems(instruction, instruction.dual, gfx, wave)
    elif opcode.is_valu and opcode.typed and sum(not operand.is_vgpr for operand in instruction.operands) > 1:
        yield from scalar_source_problems(instruction, opcode, gfx, literals(instruction, opcode, gfx))


def broken_limits(code: MachineCode, is_wave_known: bool) -> Iterator[Violation]:
    """Where the wave size is only a default, VOPD shows the default to be wrong, and not the code."""
    for at, one in enumerate(code.instructions):
        for problem in _problems(one.instruction, code.target.gfx, code.wave if is_wave_known else 32):
            yield Violation("encoding", problem, (at,))
