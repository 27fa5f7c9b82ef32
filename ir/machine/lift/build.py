"""Shorthand for instructions on bare registers."""

from ir.aco.program import SCC, Definition, Instruction, Operand, RegClass, Register, Temp
from ir.isa.constants import INLINE_INTEGERS, Constant


def bare(is_vgpr: bool, number: int, dwords: int = 1) -> Temp:
    return Temp(None, RegClass(is_vgpr, 4 * dwords), Register(is_vgpr, 4 * number, 4 * dwords))


BARE_SCC = bare(False, SCC)


def numbers(temp: Temp | None) -> range:
    """The registers of which it has a byte."""
    if not (temp and temp.register):
        return range(0)
    return range(temp.register.number, (temp.register.start + temp.reg_class.size + 3) // 4)


def dwords(temp: Temp) -> list[Temp]:
    return [bare(temp.reg_class.is_vgpr, number) for number in numbers(temp)]


def operand(value: Temp | Operand | int) -> Operand:
    if isinstance(value, int):
        return Operand(Constant(str(value) if value in INLINE_INTEGERS else hex(value % (1 << 32))))
    return Operand(value) if isinstance(value, Temp) else value


def build(place: Instruction, opcode: str, results: list[Temp], *operands: Temp | Operand | int) -> Instruction:
    """One that stands on the line of `place`."""
    return Instruction(opcode, tuple(map(Definition, results)), tuple(map(operand, operands)), line=place.line)
