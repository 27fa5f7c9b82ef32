"""Statements of the scalar and vector ALU to instructions, with all that is implicit written out."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from ir.aco.program import EXEC, M0, SCC, VCC, Definition, Instruction, Operand, Register, Sdwa, Selection, Temp
from ir.errors import InputError
from ir.isa.constants import Constant
from ir.isa.dpp import CONTROL_NAMES, Dpp
from ir.isa.opcodes import Opcode, find_opcode
from ir.isa.target import Gfx
from ir.isa.types import Type
from ir.legality.abilities import PERMLANE16, READS_VCC, Slot, is_packed, is_short, slots, takes_opsel
from ir.machine.errors import UnreadableError
from ir.machine.operands import bare, constant_of, number_of, remembered, special, temp_of
from ir.machine.statement import PARAMETERS, Statement, settings_of

SOURCE = re.compile(r"(?P<neg>-(?![\d.])|neg\()?(?P<abs>\|)?(?P<sext>sext\()?(?P<core>[^|()]+?)(?P<half>\.[lh])?[|)]*")
SELECTIONS = {f"BYTE_{n}": Selection(n, 1) for n in range(4)} | {f"WORD_{n}": Selection(2 * n, 2) for n in range(2)}
SELECTIONS["DWORD"] = Selection()
UNUSED = ("UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE")
OMODS = {"mul:2": 1, "mul:4": 2, "div:2": -1}

_SDWA_SETTINGS = ("dst_sel", "dst_unused", "src0_sel", "src1_sel")
_BIT_LISTS = ("op_sel", "op_sel_hi", "neg_lo", "neg_hi")
_SETTINGS = {*CONTROL_NAMES, *_SDWA_SETTINGS, *_BIT_LISTS, "row_mask", "bank_mask", "bound_ctrl", "fi"}
_SETTINGS |= {"clamp", "mul", "div", "high", "wait_exp"}


class Place(NamedTuple):
    """Of one result or operand."""

    type_: Type
    size: int
    """Of its registers, in bytes."""
    is_written: bool
    """Whether the text and the encoding have it."""
    fixed: Temp | None = None
    """The register, if it is not written out. With neither, it is that of another place."""
    is_true16: bool = False
    """Whether in the short encodings the top bit of its VGPR's number picks the high half."""


class Form(NamedTuple):
    opcode: Opcode
    results: tuple[Place, ...]
    operands: tuple[Place, ...]


@cache
def form_of(name: str, gfx: Gfx, wave: int) -> Form:
    opcode = find_opcode(name).on(gfx, wave)
    is_swap = name.startswith("v_swap")

    def place(type_: Type, index: int, number: int | None = None, is_tied: bool = False) -> Place:
        size = max(type_.size(wave), 4)
        fixed = None if number is None else special(number, size)
        is_true16 = gfx >= Gfx.GFX11 and is_short(opcode) and takes_opsel(opcode, index, gfx)
        return Place(type_, size, number is None and not is_tied, fixed, is_true16)

    results = []
    for index, type_ in enumerate(opcode.results):
        if type_.kind == "exec" and gfx < Gfx.GFX10:
            results.append(place(type_, -1))
        number = SCC if type_.kind == "scc" else EXEC if type_.kind == "exec" or index == 2 else None
        results.append(place(type_, -1, number, is_swap and index == 1))
    fixed = {Slot.SCC: SCC, Slot.EXEC: EXEC, Slot.M0: M0}
    if name in READS_VCC or opcode.format == "VOPD":
        fixed[Slot.MASK] = VCC
    kinds = slots(name) or (Slot.SOURCE,) * len(opcode.operands)
    operands = [
        place(type_, index, fixed.get(slot), slot is Slot.TIED or (is_swap and index == 1))
        for index, (type_, slot) in enumerate(zip(opcode.operands, kinds, strict=True))
    ]
    return Form(opcode, tuple(results), tuple(operands))


@remembered
def _source(word: str, gfx: Gfx, size: int, is_true16: bool) -> Operand:
    if not (found := SOURCE.fullmatch(word)):
        raise UnreadableError(f"cannot read the operand {word}")
    core, is_high = found["core"], found["half"] == ".h"
    source: Temp | Constant | None = Constant(str(PARAMETERS.index(core))) if core in PARAMETERS else constant_of(core)
    if source is None:
        source = temp_of(core, gfx, size)
        # LLVM before 20 has no names for the halves.
        if is_true16 and source.register and source.register.is_vgpr and source.register.number >= 128:
            source, is_high = bare(Register(True, source.register.start - 4 * 128, size)), True
    return Operand(source, bool(found["neg"]), bool(found["abs"]), "hi" if is_high else None)


@remembered
def _result(word: str, gfx: Gfx, size: int, is_true16: bool) -> tuple[Definition, bool]:
    """With whether it is the high half."""
    operand = _source(word, gfx, size, is_true16)
    if not operand.temp or operand.neg or operand.abs:
        raise UnreadableError(f"{word} cannot be a result")
    return Definition(operand.temp), bool(operand.half)


def alu_instruction(statement: Statement, gfx: Gfx, wave: int, fields: tuple[str, ...] = ()) -> Instruction:
    name, arguments, modifiers, is_vop3 = statement
    form = form_of(name, gfx, wave)
    definitions: list[Definition] = []
    operands: list[Operand] = []
    at, is_high = 0, False
    try:
        for place in form.results:
            if place.is_written:
                definition, is_half = _result(arguments[at], gfx, place.size, place.is_true16 and not is_vop3)
                definitions.append(definition)
                at, is_high = at + 1, is_high or is_half
            elif place.fixed:
                definitions.append(Definition(place.fixed))
            else:
                definitions.append(_result(arguments[at], gfx, place.size, place.is_true16 and not is_vop3)[0])
        for place in form.operands:
            if place.is_written:
                operands.append(_source(arguments[at], gfx, place.size, place.is_true16 and not is_vop3))
                at += 1
            else:
                operands.append(Operand(place.fixed or definitions[0].temp))
    except IndexError:
        at = -1
    if at != len(arguments):
        raise UnreadableError(f"{name} does not have {len(arguments)} arguments")
    if definitions and definitions[0].temp.reg_class.is_vgpr == form.opcode.writes_sgpr:
        raise UnreadableError(f"{name} cannot write {arguments[0]}")
    if not modifiers and not is_high and form.opcode.format != "VINTERP_INREG":
        return Instruction(name, tuple(definitions), tuple(operands), fields=fields)
    plain = Instruction(name, tuple(definitions), tuple(operands), opsel_hi=is_high)
    return _modified(plain, statement, form, gfx)


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(map(number_of, text.strip("[]").split(","))) if text else ()


def _bits(settings: Mapping[str, str], name: str, default: bool = False) -> list[bool]:
    given = [bool(bit) for bit in _numbers(settings.get(name, ""))]
    return given + [default] * (4 - len(given))


def _dpp(settings: Mapping[str, str], gfx: Gfx) -> Dpp | None:
    controls = [name for name in CONTROL_NAMES if name in settings]
    if not controls:
        return None
    masks = (number_of(settings.get(name, "15")) for name in ("row_mask", "bank_mask"))
    try:
        dpp = Dpp(controls[0], _numbers(settings[controls[0]]), *masks)
    except InputError as error:
        raise UnreadableError(error.cause) from None
    if len(controls) > 1 or not dpp.exists_on(gfx):
        raise UnreadableError(f"{gfx} has no {' with '.join(controls)}")
    return dpp


def _selection(text: str, is_signed: bool) -> Selection:
    if text not in SELECTIONS:
        raise UnreadableError(f"SDWA has no selection {text}")
    selection = SELECTIONS[text]
    return replace(selection, signed=True) if is_signed and selection.size < 4 else selection


@remembered
def _sdwa(modifiers: tuple[str, ...], first_extends: bool, second_extends: bool) -> Sdwa:
    settings = settings_of(modifiers)
    if (unused := settings.get("dst_unused", UNUSED[0])) not in UNUSED:
        raise UnreadableError(f"SDWA has no dst_unused:{unused}")
    first, second, result = (settings.get(f"{name}_sel", "DWORD") for name in ("src0", "src1", "dst"))
    sources = _selection(first, first_extends), _selection(second, second_extends)
    return Sdwa(sources, _selection(result, unused == UNUSED[1]), unused == UNUSED[2])


@remembered
def _instruction_settings(name: str, modifiers: tuple[str, ...], gfx: Gfx) -> Mapping[str, Any]:
    """What the modifiers say of the instruction, and not of its operands."""
    settings = settings_of(modifiers)
    attribute = tuple(word for word in settings if re.fullmatch(r"attr\d+\.[xyzw]", word))
    omods = [word for word in modifiers if word.startswith(("mul:", "div:"))]
    if strange := settings.keys() - _SETTINGS - set(attribute) or set(omods) - OMODS.keys():
        raise UnreadableError(f"unknown modifier {min(strange)}")
    fields = attribute + ("high",) * ("high" in settings)
    if find_opcode(name).format == "VINTERP_INREG" and (wait := number_of(settings.get("wait_exp", "0"))) != 7:
        fields += (f"wait_exp:{wait}",)
    fetch_inactive, bound_ctrl, *_ = _bits(settings, "op_sel") if name in PERMLANE16 else (False, False)
    return {
        "omod": OMODS[omods[0]] if omods else 0,
        "clamp": "clamp" in settings,
        "dpp": _dpp(settings, gfx),
        # Old versions of LLVM print the set bit as `bound_ctrl:0`, and none prints the clear bit.
        "bound_ctrl": bound_ctrl or "bound_ctrl" in settings,
        "fetch_inactive": fetch_inactive or settings.get("fi") == "1",
        "fields": fields,
    }


def _packed(operands: list[Operand], settings: Mapping[str, str]) -> list[Operand]:
    rows = zip(operands, *(_bits(settings, name, name == "op_sel_hi") for name in _BIT_LISTS), strict=False)
    return [
        replace(
            operand,
            swizzle="xy"[low] + "xy"[high],
            neg=neg_low and neg_high,
            neg_half=None if neg_low == neg_high else "lo" if neg_low else "hi",
        )
        for operand, low, high, neg_low, neg_high in rows
    ]


def _mixed(operands: list[Operand], settings: Mapping[str, str]) -> list[Operand]:
    rows = zip(operands, _bits(settings, "op_sel"), _bits(settings, "op_sel_hi"), strict=False)
    return [replace(operand, half=("hi" if high else "lo") if is_f16 else None) for operand, high, is_f16 in rows]


def _modified(plain: Instruction, statement: Statement, form: Form, gfx: Gfx) -> Instruction:
    name, opcode, operands, is_high = plain.opcode, form.opcode, list(plain.operands), plain.opsel_hi
    settings = settings_of(statement.modifiers)
    if not opcode.is_valu or (opcode.format != "VOP3P" and settings.keys() & _BIT_LISTS[1:]):
        raise UnreadableError(f"{name} has no such modifier")
    if is_packed(opcode):
        operands = _packed(operands, settings)
    elif opcode.is_mix:
        operands = _mixed(operands, settings)
    elif "op_sel" in settings and name not in PERMLANE16:
        # The list has a bit for each source, and then one for the result.
        bits = _numbers(settings["op_sel"])
        sources = [i for i, place in enumerate(form.operands) if place.is_written and not place.type_.is_lane_mask]
        is_high = is_high or (len(bits) > len(sources) and bool(bits[-1]))
        for index, bit in zip(sources, bits, strict=False):
            operands[index] = replace(operands[index], half="hi") if bit else operands[index]
    if is_high and name == "v_interp_p2_f16":
        name, is_high = "v_interp_p2_hi_f16", False
    for index, place in enumerate(form.operands if is_high else ()):
        if not place.is_written and not place.fixed:
            operands[index] = replace(operands[index], half="hi")
    sdwa = None
    if not settings.keys().isdisjoint(_SDWA_SETTINGS):
        first, second, *_ = *statement.arguments[sum(place.is_written for place in form.results) :], "", ""
        sdwa = _sdwa(statement.modifiers, "sext(" in first, "sext(" in second)
    others = _instruction_settings(name, statement.modifiers, gfx)
    return Instruction(name, plain.definitions, tuple(operands), opsel_hi=is_high, sdwa=sdwa, **others)
