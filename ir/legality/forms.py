"""The encodings of a VALU instruction, and what each has room for."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from functools import cache

from ir.aco.program import VCC, Instruction, Temp
from ir.isa.opcodes import Opcode, find_opcode
from ir.isa.target import Gfx
from ir.legality.abilities import Slot, is_short, slots, takes_opsel, takes_vop3
from ir.legality.operands import is_in

_ALL = range(4)


@dataclass(frozen=True, slots=True)
class Form:
    name: str
    scalars: Container[int] = _ALL
    """The sources that may be an SGPR or a constant."""
    modifiers: frozenset[str] = frozenset()
    literal: bool = False
    mask_field: bool = False
    """Whether lane masks have a field of their own. If not, they are in vcc."""
    true16: bool = False
    """Whether opsel is the top bit of a VGPR's number, so that 16-bit operands reach only v0 to v127."""


_SIGNS = frozenset({"abs", "neg"})


def _short(opcode: Opcode, gfx: Gfx) -> Form:
    return Form(opcode.format, scalars=(0,), literal=True, true16=gfx >= Gfx.GFX11 and is_short(opcode))


def _long(opcode: Opcode, gfx: Gfx) -> Form:
    if opcode.format == "VINTERP_INREG":
        return Form("VINTERP", modifiers=frozenset({"neg", "clamp"}))
    if opcode.format == "VOP3P":
        name, modifiers = "VOP3P", {"neg", "clamp", "abs"} if opcode.is_mix else {"neg", "clamp"}
    elif len(opcode.results) > 1:
        # The second result takes the bits of abs and, before GFX8, of clamp.
        name, modifiers = "VOP3B", {"neg", "omod", "clamp"} if gfx >= Gfx.GFX8 else {"neg", "omod"}
    else:
        name, modifiers = "VOP3", {"abs", "neg", "omod", "clamp"}
    return Form(name, modifiers=frozenset(modifiers), literal=gfx >= Gfx.GFX10, mask_field=True)


def _sdwa(opcode: Opcode, gfx: Gfx) -> Form:
    if gfx == Gfx.GFX8:
        return Form("SDWA", scalars=(), modifiers=_SIGNS | {"clamp"})
    if opcode.format == "VOPC":
        return Form("SDWA", modifiers=_SIGNS, mask_field=True)
    return Form("SDWA", modifiers=_SIGNS | {"clamp", "omod"})


def _dpp(opcode: Opcode, gfx: Gfx, kind: str) -> Iterator[Form]:
    if is_short(opcode):
        modifiers = _SIGNS if kind == "DPP16" else frozenset()
        yield replace(_short(opcode, gfx), name=kind, scalars=(), modifiers=modifiers, literal=False)
    if gfx >= Gfx.GFX11 and (takes_vop3(opcode, gfx) or opcode.format == "VOP3P"):
        long = _long(opcode, gfx)
        scalars = (1, 2) if gfx >= Gfx.GFX11_5 and not opcode.is_mix else (2,)
        yield replace(long, name=f"{long.name} with {kind}", scalars=scalars, literal=False)


@cache
def _forms(name: str, gfx: Gfx, extension: str | None) -> tuple[Form, ...]:
    opcode = find_opcode(name)
    if extension:
        return (_sdwa(opcode, gfx),) if extension == "SDWA" else tuple(_dpp(opcode, gfx, extension))
    if opcode.format in ("VOP3", "VOP3P", "VINTERP_INREG"):
        return (_long(opcode, gfx),)
    return (_short(opcode, gfx), _long(opcode, gfx)) if takes_vop3(opcode, gfx) else (_short(opcode, gfx),)


def form_problems(instruction: Instruction, opcode: Opcode, gfx: Gfx, literal_at: Container[int]) -> Iterator[str]:
    """Nothing if some encoding fits, and otherwise what each one lacks."""
    dpp = instruction.dpp
    extension = "SDWA" if instruction.sdwa else ("DPP8" if dpp.is_dpp8 else "DPP16") if dpp else None
    verdicts = []
    for form in _forms(opcode.name, gfx, extension):
        objections = list(dict.fromkeys(_objections(form, instruction, opcode, gfx, literal_at)))
        if not objections:
            return
        verdicts.append(f"{form.name} {' and '.join(objections)}")
    if dpp and gfx < Gfx.GFX11:
        verdicts.append("VOP3 has no DPP before gfx11")
    yield f"no encoding of {opcode.name} fits on {gfx}: {'; '.join(verdicts)}"


def needs_vop3(instruction: Instruction, opcode: Opcode, gfx: Gfx) -> bool:
    """Whether an opcode with a short encoding needs the long one here. A literal fits the short one wherever it can."""
    if not is_short(opcode) or instruction.sdwa or not opcode.typed:
        return False
    dpp, has_opsel = instruction.dpp, instruction.opsel_hi or any(o.half == "hi" for o in instruction.operands)
    short = _forms(opcode.name, gfx, ("DPP8" if dpp.is_dpp8 else "DPP16") if dpp else None)[0]
    return (has_opsel and not short.true16) or any(_objections(short, instruction, opcode, gfx, ()))


def _objections(
    form: Form, instruction: Instruction, opcode: Opcode, gfx: Gfx, literal_at: Container[int]
) -> Iterator[str]:
    for index, (operand, slot) in enumerate(zip(instruction.operands, slots(opcode.name), strict=True)):
        if slot is Slot.SOURCE and not operand.is_vgpr and index not in form.scalars:
            yield f"needs a VGPR as operand {index}"
        elif index in literal_at and not form.literal:
            yield "takes no literal"
        if slot is Slot.MASK and not form.mask_field and operand.temp and not is_in(operand.temp, VCC):
            yield "reads its lane mask from vcc"
        if operand.abs and "abs" not in form.modifiers:
            yield "has no abs"
        if operand.neg and "neg" not in form.modifiers:
            yield "has no neg"
        if form.true16 and operand.half == "hi" and not operand.is_vgpr:
            yield "has opsel only on VGPRs"
    if instruction.omod and "omod" not in form.modifiers:
        yield "has no omod"
    if instruction.clamp and "clamp" not in form.modifiers:
        yield "has no clamp"
    if not form.mask_field and not all(is_in(temp, VCC) for temp in _mask_results(instruction, opcode, gfx)):
        yield "writes its lane mask to vcc"
    if form.true16 and _has_high_half_register(instruction, opcode):
        yield "reaches only v0 to v127 with 16-bit values"


def _mask_results(instruction: Instruction, opcode: Opcode, gfx: Gfx) -> list[Temp]:
    temps = [definition.temp for definition in instruction.definitions]
    if opcode.name.startswith("v_cmpx"):
        return temps[:-1] if gfx < Gfx.GFX10 else []
    return [temp for temp, type_ in zip(temps, opcode.results, strict=True) if type_.kind == "mask"]


def _has_high_half_register(instruction: Instruction, opcode: Opcode) -> bool:
    for index, temp in ((-1, next(instruction.writes(), None)), *enumerate(o.temp for o in instruction.operands)):
        register = temp and temp.register
        if register and register.is_vgpr and register.number > 127 and takes_opsel(opcode, index, Gfx.GFX11):
            return True
    return False
