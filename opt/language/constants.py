"""What an operand finds in a constant, and how to write a constant so that another operand finds the same."""

import re
from functools import cache, lru_cache

from ir.aco.binding import operand_sizes
from ir.aco.program import Instruction, Operand
from ir.isa.constants import INLINE_FLOATS, INLINE_INTEGERS, INVERSE_TWO_PI, Constant
from ir.isa.opcodes import find_opcode
from ir.isa.target import Gfx
from ir.isa.types import Type, parse_type

_F16 = parse_type("f16")
_INLINE = tuple(Constant(str(text)) for text in (*INLINE_INTEGERS, *INLINE_FLOATS))


def type_at(instruction: Instruction, index: int) -> Type:
    """The type at which an operand is read. A pseudo or memory instruction reads a `copy` of all its bytes."""
    opcode, source = find_opcode(instruction.opcode), instruction.operands[index].source
    if opcode.typed:
        return _F16 if instruction.operands[index].half and opcode.is_mix else opcode.operands[index]
    if not isinstance(source, Constant):
        size = source.reg_class.size
    elif opcode.name == "p_create_vector":
        size = operand_sizes(instruction)[index]
    elif opcode.name == "p_parallelcopy":
        size = instruction.definitions[index].temp.reg_class.size
    else:
        size = 4
    return _copy_of(size)


@cache
def _copy_of(size: int) -> Type:
    return Type("copy", 8 * size)


@cache
def has_own_inline_constants(opcode: str) -> bool:
    """Whether what it finds in an inline constant depends on the generation, or is an open question."""
    return bool(re.search("dot2|pk_fmac|^v_cvt_f32_f16", opcode))


@lru_cache(1 << 12)
def bits_of(constant: Constant, type_: Type) -> int:
    """The whole register that an operand of that type finds in the constant."""
    return constant.copied_bits(type_.bits // 8) if type_.kind == "copy" else constant.bits(type_)


def width_read(operand: Operand, type_: Type, selected: bool = False) -> int:
    """How many low bits of its register an operand can see. `selected`: in SDWA."""
    return 32 if selected or operand.half == "hi" else type_.bits * type_.count


def register_bits(instruction: Instruction, index: int, copied: int | None) -> int | None:
    """What an operand finds in its register, if it is a constant or a temporary that holds `copied`."""
    operand, type_ = instruction.operands[index], type_at(instruction, index)
    source = operand.source
    if isinstance(source, Constant):
        is_open = has_own_inline_constants(instruction.opcode) and source.kind != "literal"
        return None if is_open or not type_.bits else bits_of(source, type_)
    return copied if 0 < width_read(operand, type_, bool(instruction.sdwa)) <= 8 * source.reg_class.size else None


def is_inline(value: int, type_: Type, gfx: Gfx) -> bool:
    width = type_.bits * type_.count
    constant = _inline_spellings(type_, width).get(value % (1 << width)) if width else None
    return constant is not None and (gfx >= Gfx.GFX8 or constant.text != INVERSE_TWO_PI)


@cache
def _inline_spellings(type_: Type, width: int) -> dict[int, Constant]:
    return {bits_of(constant, type_) % (1 << width): constant for constant in reversed(_INLINE)}


@lru_cache(1 << 12)
def spelt(value: int, type_: Type, width: int, literal: bool = False) -> Constant | None:
    """A constant in which that type finds the low `width` bits of `value`: inline if it can be, unless `literal`."""
    value %= 1 << width
    if not (literal or width == 8) and (inline := _inline_spellings(type_, width).get(value)):
        return inline
    # The number of digits is all that tells the width of a constant in a vector.
    digits = width // 4 if width < 32 else 0
    candidates = (Constant(f"0x{dword:0{digits}x}") for dword in (value % (1 << 32), value >> 32))
    return next((constant for constant in candidates if bits_of(constant, type_) % (1 << width) == value), None)


def fetched(bits: int, operand: Operand, type_: Type) -> int:
    """The value of a constant after the operand's modifiers."""
    size, sign = 1 << type_.bits, 1 << type_.bits - 1
    if type_.count == 1 and not operand.has_modifiers:
        return bits % size
    value = 0
    for position, (letter, half) in enumerate(zip(operand.swizzle[: type_.count], ("lo", "hi"), strict=False)):
        element = (bits >> 16 if letter == "y" or operand.half == "hi" else bits) % size
        element = (element % sign if operand.abs else element) ^ sign * (operand.neg or operand.neg_half == half)
        value |= element << 16 * position
    return value
