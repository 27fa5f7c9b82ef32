"""Rules about operands that scalar and vector instructions share: literals, and what may stand in each slot."""

from collections.abc import Callable, Iterator
from functools import cache

from ir.aco.program import EXEC, M0, NULL, SCC, Instruction, Operand, Temp, Undef
from ir.isa.constants import INLINE_FLOATS, INLINE_INTEGERS, INVERSE_TWO_PI, Constant
from ir.isa.opcodes import Opcode
from ir.isa.target import Gfx
from ir.isa.types import Type
from ir.legality.abilities import Slot, slots

_INLINE = (*(Constant(str(number)) for number in INLINE_INTEGERS), *map(Constant, INLINE_FLOATS))


def _width_mask(type_: Type) -> int:
    return (1 << (type_.bits * type_.count or 32)) - 1


@cache
def _inline_patterns(type_: Type, gfx: Gfx) -> frozenset[int]:
    """The values that need no literal even if they are written as one, as `0x3f800000` is 1.0."""
    if type_.bits == 16 and gfx < Gfx.GFX8:
        return frozenset()
    constants = [constant for constant in _INLINE if _is_inline(constant, gfx)]
    if type_.bits == 16 and not type_.is_float:
        constants = [constant for constant in constants if constant.kind == "integer"]
    return frozenset(constant.bits(type_) & _width_mask(type_) for constant in constants)


def _is_inline(constant: Constant, gfx: Gfx) -> bool:
    return constant.kind != "literal" and (gfx >= Gfx.GFX8 or constant.text != INVERSE_TWO_PI)


def _needs_literal(operand: Operand, constant: Constant, opcode: Opcode, index: int, gfx: Gfx) -> bool:
    if slots(opcode.name)[index] is Slot.LITERAL:
        return True
    if _is_inline(constant, gfx):
        return False
    type_ = opcode.operands[index]
    # The high half of an inline constant is not that of a literal with the same low half.
    reads_halves = operand.half == "hi" or opcode.is_mix
    return reads_halves or constant.bits(type_) & _width_mask(type_) not in _inline_patterns(type_, gfx)


def literals(instruction: Instruction, opcode: Opcode, gfx: Gfx) -> dict[int, int]:
    """The dword that each literal operand adds to the instruction, by position."""
    found = {}
    for index, operand in enumerate(instruction.operands):
        source = operand.source
        if isinstance(source, Constant) and _needs_literal(operand, source, opcode, index, gfx):
            found[index] = int(source.text, 16) if source.kind == "literal" else source.bits(opcode.operands[index])
    return found


def literal_problems(values: set[int]) -> Iterator[str]:
    if len(values) > 1:
        yield f"an instruction has room for one literal, not {' and '.join(map(hex, sorted(values)))}"
    if any(value >> 32 for value in values):
        yield f"{INVERSE_TWO_PI} is no inline constant before gfx8, and its 64 bits do not fit a literal"


def sgprs(*instructions: Instruction) -> list[Temp]:
    """The distinct scalar registers that are read. `null` is no read."""
    found: list[Temp] = []
    for instruction in instructions:
        for operand in instruction.operands:
            temp = operand.source
            if not isinstance(temp, Temp) or temp.reg_class.is_vgpr or (temp.register and is_in(temp, NULL)):
                continue
            if not any(_is_same(temp, other) for other in found):
                found.append(temp)
    return found


def _is_same(one: Temp, other: Temp) -> bool:
    return one.register == other.register if one.register and other.register else one.name == other.name


def is_in(temp: Temp, number: int) -> bool:
    """Whether the temporary is in that special register, or has none yet and so can be."""
    return not temp.reg_class.is_vgpr and (temp.register is None or temp.register.is_special(number))


def _is_sgpr(operand: Operand) -> bool:
    return isinstance(operand.source, Temp) and not operand.is_vgpr


def _special(number: int) -> Callable[[Operand], bool]:
    return lambda operand: isinstance(operand.source, Temp) and is_in(operand.source, number)


_FITS: dict[Slot, Callable[[Operand], bool]] = {
    Slot.VGPR: lambda operand: operand.is_vgpr,
    Slot.SGPR: _is_sgpr,
    Slot.MASK: _is_sgpr,
    Slot.SCALAR: lambda operand: not operand.is_vgpr,
    Slot.LANE: lambda operand: not operand.is_vgpr,
    Slot.LITERAL: lambda operand: isinstance(operand.source, Constant),
    Slot.SCC: _special(SCC),
    Slot.EXEC: _special(EXEC),
    Slot.M0: _special(M0),
}


def slot_problems(instruction: Instruction, opcode: Opcode, literal_at: dict[int, int]) -> Iterator[str]:
    """What the opcode asks of its operands in every encoding."""
    for index, (operand, slot) in enumerate(zip(instruction.operands, slots(opcode.name), strict=True)):
        if isinstance(operand.source, Undef):
            yield f"operand {index} of {opcode.name} cannot be undef"
        elif slot is Slot.TIED:
            yield from _tie_problems(operand, index, instruction.definitions[0].temp, opcode)
        elif slot is not Slot.SOURCE and (not _FITS[slot](operand) or (slot is Slot.LANE and index in literal_at)):
            yield f"operand {index} of {opcode.name} must be {slot.value}"


def _tie_problems(operand: Operand, index: int, result: Temp, opcode: Opcode) -> Iterator[str]:
    temp = operand.temp
    if temp is None or temp.reg_class.is_vgpr != result.reg_class.is_vgpr:
        kind = Slot.VGPR if result.reg_class.is_vgpr else Slot.SGPR
        yield f"operand {index} of {opcode.name} must be {kind.value}: it shares the register of the result"
    elif temp.register and result.register and temp.register.start != result.register.start:
        yield f"operand {index} of {opcode.name} must be {Slot.TIED.value}"
