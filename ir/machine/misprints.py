"""What LLVM's text leaves out or gets wrong, put right from the words.

A statement is changed only where its text is one that LLVM 15, 19 or 22 prints for those words. If the two disagree in
any other way, the text holds.
"""

import re
from collections.abc import Sequence
from functools import cache

from ir.isa.constants import INLINE_FLOATS, INLINE_INTEGERS, Constant
from ir.isa.opcodes import expand, find_opcode
from ir.isa.target import Gfx
from ir.isa.types import parse_type
from ir.legality.abilities import PERMLANE16, is_short
from ir.machine.alu import SOURCE, Place, form_of
from ir.machine.decoder import with_signs
from ir.machine.operands import constant_of, remembered, spelling_of
from ir.machine.statement import Statement

_TYPES = tuple(map(parse_type, ("b32", "f16", "f64", "u64", "i64")))
_INLINE_SPELLINGS = {value % (1 << bits): str(value) for bits in (16, 32, 64) for value in INLINE_INTEGERS} | {
    bits: spelling_of(text) for text, widths in INLINE_FLOATS.items() for bits in (*widths.values(), widths[32] >> 16)
}
"""By their bits at every width, that of a bfloat too."""
_HIDES_OP_SEL = frozenset(
    expand("v_{mul_lo,min,max}_u16_e64 v_{min,max,ashrrev}_i16_e64 v_{lshl,lshr}rev_b16_e64 v_{and,or,xor,cndmask}_b16")
    + expand("v_{minmax,maxmin,minimum,maximum}_f16 v_align{bit,byte}_b32 v_interp_p2_f16")
)


@cache
def is_plain(name: str) -> bool:
    """Whether LLVM prints all of it, but for which of two spellings a constant has and for DPP's modifiers."""
    opcode = find_opcode(name)
    if opcode.format == "VOP3P" or name in _HIDES_OP_SEL or name in PERMLANE16:
        return False
    is_mixed = len({type_.takes_sign_modifiers for type_ in opcode.operands if type_.bits}) > 1
    return not is_mixed and all(type_.bits in (0, 32) for type_ in (*opcode.results, *opcode.operands))


def may_be_misprinted(statement: Statement, words: Sequence[int]) -> bool:
    """A quick test, which spares most instructions the decoding of their words."""
    name = statement.opcode
    if name.startswith("image_"):
        return True
    if len(words) == 1:
        # One word has no literal and no modifier, but an inline constant may be printed by its bits.
        is_doubtful = "0x" in "".join(statement.arguments)
    else:
        is_doubtful = words[-1] in _INLINE_SPELLINGS or bool(statement.modifiers) or not is_plain(name)
    return is_doubtful and find_opcode(name).format not in ("MEMORY", "SOPP", "SOPK")


@remembered
def _printings(constant: Constant) -> frozenset[str]:
    """LLVM prints a constant by its value at the width that it takes the operand to have, which may be too small."""
    values = {constant.bits(type_) for type_ in _TYPES}
    dword = constant.bits(_TYPES[0])
    values.add(dword >> 16 if constant.kind == "float" else dword & 0xFFFF)
    return frozenset({*map(hex, values), *filter(None, map(_INLINE_SPELLINGS.get, values))})


def _argument(said: str, encoded: str, place: Place, has_dpp: bool) -> str:
    if said == encoded or not (ours := SOURCE.fullmatch(said)) or not (theirs := SOURCE.fullmatch(encoded)):
        return said
    core = ours["core"]
    if constant := constant_of(theirs["core"]):
        is_printing = (core[:10] if "." in core else core) in _printings(constant)
    else:
        # LLVM 15 gives a matrix the size that it has in wave32.
        is_printing = place.type_.kind == "matrix" and core.partition(":")[0] == theirs["core"].partition(":")[0]
    # It shows no sign modifier on an integer, and with DPP it may take a move or a select for one.
    hides_signs = not place.type_.takes_sign_modifiers or (has_dpp and place.type_.kind == "m")
    neg, absolute = (bool(ours[name] or (hides_signs and theirs[name])) for name in ("neg", "abs"))
    core = (theirs["core"] if is_printing else core) + (ours["half"] or "")
    return with_signs([core], neg, absolute, bool(ours["sext"]))[0]


def _hidden_selects(said: Statement, encoded: Statement) -> tuple[str, ...]:
    opcode = find_opcode(said.opcode)
    is_dot = opcode.format == "VOP3P" and opcode.name.startswith(("v_dot", "v_wmma"))
    # Where it names the halves of VGPRs, it also prints the list, except on a select.
    names_halves = opcode.name != "v_cndmask_b16" and any(re.search(r"\.[lh]", word) for word in said.arguments)
    may_hide = is_dot or opcode.name in _HIDES_OP_SEL or is_short(opcode)
    if not may_hide or names_halves or any(word.startswith("op_sel") for word in said.modifiers):
        return ()
    return tuple(word for word in encoded.modifiers if word.startswith("op_sel"))


def _with_addresses(said: Statement, encoded: Statement) -> Statement:
    """LLVM 15 pads a tuple. On GFX12, LLVM 19 may leave out addresses at the end that are in v0."""
    if said.opcode != encoded.opcode or len(said.arguments) != len(encoded.arguments):
        return said
    ours, theirs = (re.findall(r"v\[?(\d+)", statement.arguments[1]) for statement in (said, encoded))
    if any(x != y for x, y in zip(ours, theirs, strict=False)) or (
        len(theirs) > len(ours) and ":" in said.arguments[1]
    ):
        return said
    return said._replace(arguments=(said.arguments[0], encoded.arguments[1], *said.arguments[2:]))


def corrected(said: Statement, encoded: Statement, gfx: Gfx, wave: int) -> Statement:
    if said.opcode.startswith("image_"):
        return _with_addresses(said, encoded) if gfx >= Gfx.GFX10 else said
    form = form_of(said.opcode, gfx, wave)
    places = [place for place in (*form.results, *form.operands) if place.is_written]
    if said.opcode != encoded.opcode or not len(said.arguments) == len(encoded.arguments) == len(places):
        return said
    has_dpp = any(word.startswith("row_mask") for word in said.modifiers)
    if has_dpp and said.opcode in ("v_fma_mixlo_f16", "v_fma_mixhi_f16"):
        # LLVM 22 loses a bit of the DPP control of these.
        said = said._replace(modifiers=encoded.modifiers)
    arguments = (_argument(*three, has_dpp) for three in zip(said.arguments, encoded.arguments, places, strict=True))
    return said._replace(arguments=tuple(arguments), modifiers=said.modifiers + _hidden_selects(said, encoded))
