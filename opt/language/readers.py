"""Stand-in readers. A rule that ends in `any_f32 %t` is about one operand of any instruction that reads an f32.

An instruction's result depends on an operand only through the value that it fetches. So such a rule is proved once,
on a stand-in whose result is that value. Here are the operands that each stand-in stands for, and the way from a real
instruction to the stand-in and back.
"""

import re
from dataclasses import replace
from functools import cache

from ir.aco.binding import operand_sizes
from ir.aco.program import Instruction, Operand, Sdwa, Selection, Temp
from ir.errors import InputError
from ir.isa.constants import Constant
from ir.isa.opcodes import STAND_INS, find_opcode
from ir.isa.target import Gfx
from ir.isa.types import Type
from opt.language.constants import bits_of, has_own_inline_constants, spelt, type_at, width_read
from opt.language.modifiers import on_top

ANY_USE = "any_use"
"""Stands for whatever reads all or some of a temporary's bytes, in its own lane. In a proof it is a copy."""
READERS = frozenset({ANY_USE, *STAND_INS})

_LEFT_ALONE = re.compile(r"movrel|swap|gpr_idx|sendmsg|barrier|setreg|exec|cmpx|[bf][fp]8|screen|^v_dual|^nir_")
_CROSSES_LANES = re.compile(r"lane|interp|shared_vgpr|bpermute")
_ANY_SOURCE = ("p_parallelcopy", "p_create_vector")
_SAME_CLASS = re.compile(
    r"p_(unit_test|(split|extract)_vector|extract|insert)|(t?buffer|global|flat|scratch|s|s_buffer)_(load|store)\w+"
    r"|ds_(read|write)\w+|exp"
)
_SEES_RAW_FLOATS = re.compile(r"class|flr|rpi|div_f|dot|cube|m(in|ax)_legacy")
_FLUSHES_FROM = {re.compile(r"min|max|med3"): Gfx.GFX9, re.compile("cvt_f32_f16"): Gfx.GFX8}


@cache
def crosses_lanes(opcode: str) -> bool:
    return bool(_CROSSES_LANES.search(opcode))


@cache
def stand_ins(name: str, index: int, is_half: bool) -> frozenset[str]:
    """Those for that operand of an opcode. `is_half`: it is written with `lo()` or `hi()`."""
    opcode = find_opcode(name)
    if not opcode.typed:
        return frozenset([ANY_USE] if name in _ANY_SOURCE or _SAME_CLASS.fullmatch(name) else ())
    if _LEFT_ALONE.search(name) or crosses_lanes(name):
        return frozenset()
    type_, found = opcode.operands[index], {ANY_USE}
    if opcode.is_valu and type_.kind not in ("iu", "bf") and "dot" not in name and name != "v_pk_fmac_f16":
        stem, bits = "any_pk_" if type_.count == 2 else "any_", 16 if is_half and opcode.is_mix else type_.bits
        found.add(f"{stem}b{bits}")
        if type_.is_float and not _SEES_RAW_FLOATS.search(name):
            found.add(f"{stem}f{bits}")
    return READERS & found


def is_float(reader: str) -> bool:
    """Whether the stand-in flushes its operand, and cannot tell one NaN from another."""
    return reader != ANY_USE and STAND_INS[reader].operands[0].is_float


@cache
def flushes_from(opcode: str) -> Gfx:
    """The first generation on which a float stand-in stands for this opcode."""
    return next((gfx for names, gfx in _FLUSHES_FROM.items() if names.search(opcode)), Gfx.GFX6)


def as_stand_in(instruction: Instruction, index: int, reader: str, model: Instruction) -> Instruction | None:
    """The read of one operand, in the shape of `model`. The reader's own neg, abs and swizzle are part of it."""
    operand, sdwa = instruction.operands[index], instruction.sdwa
    temp = operand.temp
    if temp is None or temp.register or reader not in stand_ins(instruction.opcode, index, bool(operand.half)):
        return None
    if instruction.dual or (instruction.dpp and temp.reg_class.is_vgpr and (index == 0 or "rev" in instruction.opcode)):
        return None
    if reader != ANY_USE and (operand.half == "hi" or (sdwa and index < 2 and sdwa.sources[index] != Selection())):
        return None
    return Instruction(model.opcode, model.definitions, (Operand(temp),))


def from_stand_in(
    instruction: Instruction, index: int, reader: str, model: Instruction, operand: Operand
) -> Instruction | None:
    """The instruction, reading what the stand-in `model` reads when it is given that operand."""
    old, source = instruction.operands[index], operand.source
    if not _may_read(instruction, old, operand):
        return None
    if reader == ANY_USE:
        # What a flag says of the value holds of a copy.
        operand = Operand(source, flags=old.flags if isinstance(source, Temp) else frozenset())
    found = on_top(old, operand)
    if found and isinstance(source, Constant):
        found = None if model.sdwa else _respelt(instruction, index, found, source, type_at(model, 0))
    if found is None:
        return None
    result = replace(instruction, operands=(*instruction.operands[:index], found, *instruction.operands[index + 1 :]))
    if result.opcode == "p_create_vector" and not _has_sizes_of(result, instruction):
        return None
    return _selecting(result, index, model.sdwa.sources[0]) if model.sdwa else result


def _may_read(instruction: Instruction, old: Operand, new: Operand) -> bool:
    """Lint says what an ALU instruction can read. Others keep to the class that they had."""
    if find_opcode(instruction.opcode).typed or instruction.opcode in _ANY_SOURCE:
        return not any(temp.reg_class.linear for temp in instruction.writes())
    return isinstance(new.source, Temp) and new.is_vgpr == old.is_vgpr


def _selecting(instruction: Instruction, index: int, selection: Selection) -> Instruction | None:
    sdwa, opcode = instruction.sdwa, find_opcode(instruction.opcode)
    if index > 1 or any(operand.half for operand in instruction.operands):
        return None
    if sdwa is None:
        size = instruction.definitions[0].temp.reg_class.size
        if opcode.format == "VOPC" or size == opcode.results[0].size(64) == 4:
            sdwa = Sdwa()
        elif size <= 2:
            sdwa = Sdwa(destination=Selection(0, size), preserve=True)
        else:
            # What SDWA leaves above a 16-bit result is an open question.
            return None
    first, second = sdwa.sources
    return replace(instruction, sdwa=replace(sdwa, sources=(first, selection) if index else (selection, second)))


def _respelt(reader: Instruction, index: int, operand: Operand, constant: Constant, held: Type) -> Operand | None:
    type_ = type_at(reader, index)
    width = width_read(operand, type_, bool(reader.sdwa))
    if not 0 < width <= held.bits * held.count or has_own_inline_constants(reader.opcode):
        return None
    written = spelt(bits_of(constant, held), type_, width)
    if written is None:
        return None
    return replace(operand, source=written) if operand.has_modifiers else Operand(written)


def _has_sizes_of(vector: Instruction, model: Instruction) -> bool:
    """A vector's text must still tell how wide each constant is."""
    try:
        return operand_sizes(vector) == operand_sizes(model)
    except InputError:
        return False
