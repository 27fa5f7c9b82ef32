"""Registers and constants, as LLVM spells them."""

import re
from functools import lru_cache

from ir.aco.program import NULL, SCC, SPECIAL_REGISTERS, Definition, Operand, RegClass, Register, Temp
from ir.isa.constants import INLINE_FLOATS, INLINE_INTEGERS, INVERSE_TWO_PI, Constant
from ir.isa.target import Gfx
from ir.machine.errors import UnreadableError

POPS_EXITING_WAVE_ID = 239

_INVERSE_TWO_PI = "0.15915494"
_PAIRS = {"flat_scratch": 102, "xnack_mask": 104, "tba": 108, "tma": 110}
_NAMED = SPECIAL_REGISTERS | {
    name + suffix: Register(False, 4 * (number + (suffix == "_hi")), 4 if suffix else 8)
    for name, number in _PAIRS.items()
    for suffix in ("", "_lo", "_hi")
}
_NAMED |= {
    "src_scc": Register(False, 4 * SCC, 4),
    "src_pops_exiting_wave_id": Register(False, 4 * POPS_EXITING_WAVE_ID, 4),
}
_REGISTER = re.compile(r"(v|s|ttmp)(?:(\d{1,3})|\[(\d{1,3}):(\d{1,3})\])")
_NUMBER = re.compile(r"-?(0x[0-9a-f]{1,16}|0|[1-9]\d{0,9})")
remembered = lru_cache(1 << 14)


@remembered
def register_of(word: str, gfx: Gfx) -> Register:
    if word in _NAMED and (word != "null" or gfx >= Gfx.GFX10):
        return _NAMED[word]
    if not (found := _REGISTER.fullmatch(word)):
        raise UnreadableError(f"{word} is not a register")
    base = 0 if found[1] != "ttmp" else 112 if gfx == Gfx.GFX8 else 108
    first, last = (base + int(found[2] or found[group]) for group in (3, 4))
    if not first <= last < (256 if found[1] == "v" else 128):
        raise UnreadableError(f"{word} is not a register")
    return Register(found[1] == "v", 4 * first, 4 * (last - first + 1))


def bare(register: Register) -> Temp:
    return Temp(None, RegClass(register.is_vgpr, register.size), register)


@remembered
def special(number: int, size: int = 4) -> Temp:
    return bare(Register(False, 4 * number, size))


@remembered
def temp_of(word: str, gfx: Gfx, size: int | None = None) -> Temp:
    """`size` is the bytes that the instruction takes there, if that is known."""
    register = register_of(word, gfx)
    if register.is_special(NULL):
        return special(NULL, size or register.size)
    if size not in (None, register.size):
        raise UnreadableError(f"{word} does not have {size} bytes")
    return bare(register)


@remembered
def register_operand(word: str, gfx: Gfx, size: int | None = None) -> Operand:
    return Operand(temp_of(word, gfx, size))


@remembered
def definition_of(word: str, gfx: Gfx, size: int | None = None) -> Definition:
    return Definition(temp_of(word, gfx, size))


def number_of(word: str) -> int:
    if not _NUMBER.fullmatch(word):
        raise UnreadableError(f"{word} is not a number")
    return int(word, 0)


def integer(value: int) -> Constant:
    """As ACO prints a 32-bit constant."""
    return Constant(str(value) if value in INLINE_INTEGERS else hex(value % (1 << 32)))


def spelling_of(inline_float: str) -> str:
    """LLVM's, from ACO's."""
    return _INVERSE_TWO_PI if inline_float == INVERSE_TWO_PI else inline_float


def constant_of(word: str) -> Constant | None:
    """None if the word is no constant. A literal of a 64-bit operand is the 32 bits that are encoded."""
    if word in INLINE_FLOATS:
        return Constant(word)
    if word.startswith(_INVERSE_TWO_PI):
        return Constant(INVERSE_TWO_PI)
    if not _NUMBER.fullmatch(word):
        return None
    value = int(word, 0)
    if not -(1 << 31) <= value < 1 << 32:
        raise UnreadableError(f"{word} does not fit a literal")
    return Constant(hex(value)) if word.startswith("0x") else integer(value)
