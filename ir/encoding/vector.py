"""VALU instructions."""

from collections.abc import Iterator

from ir.encoding import abilities
from ir.encoding.forms import form_problems
from ir.encoding.operands import is_in, literal_problems, literals, sgprs, slot_problems
from ir.opcodes import Opcode
from ir.printer import format_temp
from ir.program import M0, VCC, Instruction, Operand, Temp
from ir.target import Gfx


def vector_problems(instruction: Instruction, opcode: Opcode, gfx: Gfx) -> Iterator[str]:
    if missing := list(_extension_problems(instruction, opcode, gfx)):
        yield from missing
        return
    if not opcode.typed:
        return
    literal_at = literals(instruction, opcode, gfx)
    yield from slot_problems(instruction, opcode, literal_at)
    yield from _result_problems(instruction, opcode, gfx)
    for index, operand in enumerate(instruction.operands):
        if operand.has_modifiers:
            yield from _modifier_problems(operand, index, opcode, gfx)
    yield from form_problems(instruction, opcode, gfx, literal_at)
    if opcode.name in abilities.READS_VCC and (mask := instruction.operands[3].temp) and not is_in(mask, VCC):
        yield f"{opcode.name} reads its lane mask from vcc"
    if opcode.format != "VOPD":
        yield from _scalar_problems(instruction, opcode, gfx, set(literal_at.values()))


def _extension_problems(instruction: Instruction, opcode: Opcode, gfx: Gfx) -> Iterator[str]:
    dpp, sdwa = instruction.dpp, instruction.sdwa
    if sdwa and dpp:
        yield "SDWA and DPP exclude each other"
    elif sdwa and not Gfx.GFX8 <= gfx < Gfx.GFX11:
        yield f"{gfx} has no SDWA, which is for gfx8 to gfx10.3"
    elif sdwa and not abilities.takes_sdwa(opcode, gfx):
        yield f"{opcode.name} has no SDWA encoding on {gfx}"
    elif dpp and not dpp.exists_on(gfx):
        yield f"{gfx} has no DPP control {dpp.control}"
    elif dpp and not abilities.takes_dpp(opcode, gfx):
        yield f"{opcode.name} has no DPP encoding on {gfx}"
    elif dpp and instruction.fetch_inactive and gfx < Gfx.GFX10:
        yield "DPP has no fi before gfx10"
    elif dpp and dpp.is_dpp8 and instruction.bound_ctrl:
        yield "DPP8 has no bound_ctrl"


def _result_problems(instruction: Instruction, opcode: Opcode, gfx: Gfx) -> Iterator[str]:
    if instruction.omod and not abilities.takes_omod(opcode):
        yield f"{opcode.name} has no omod, which scales only a single float result"
    if instruction.clamp and not instruction.sdwa and not abilities.takes_clamp(opcode, gfx):
        yield f"{opcode.name} has no clamp on {gfx}"
    if instruction.opsel_hi and not abilities.takes_opsel(opcode, -1, gfx):
        yield f"{opcode.name} has no opsel for its result on {gfx}"


def _modifier_problems(operand: Operand, index: int, opcode: Opcode, gfx: Gfx) -> Iterator[str]:
    where = f"operand {index} of {opcode.name}"
    type_ = opcode.operands[index]
    is_packed = opcode.format == "VOP3P" and not opcode.is_mix
    if not is_packed and (operand.swizzle != "xy" or operand.neg_half):
        yield f"{where} takes no swizzle and no neg of one half: only packed VOP3P operands do"
    if is_packed and operand.half:
        yield f"{where} picks its halves with a swizzle such as .yx, not with {operand.half}()"
    elif operand.half == "hi" and not opcode.is_mix and not abilities.takes_opsel(opcode, index, gfx):
        yield f"{where} has no opsel on {gfx}"
    elif operand.half == "lo" and not opcode.is_mix and type_.bits != 16:
        yield f"{where} is no 16-bit value, so it takes no lo()"
    is_signed = operand.abs or operand.neg or (is_packed and operand.neg_half)
    if is_signed and type_.kind != "iu" and not abilities.takes_sign_modifiers(opcode, index, gfx):
        yield f"{where} takes no abs or neg on {gfx}"


def _scalar_problems(instruction: Instruction, opcode: Opcode, gfx: Gfx, values: set[int]) -> Iterator[str]:
    yield from literal_problems(values)
    read = sgprs(instruction)
    limit = 1 if gfx < Gfx.GFX10 or opcode.name in abilities.SHIFTS_64 else 2
    if opcode.name in abilities.WRITELANE and any(is_in(temp, M0) for temp in read):
        # m0 bypasses the bus here, and ACO's register allocator moves an operand there when it has to.
        limit = 2
    yield from bus_problems(opcode.name, read, values, limit, gfx)


def bus_problems(what: str, read: list[Temp], values: set[int], limit: int, gfx: Gfx) -> Iterator[str]:
    if len(read) + bool(values) > limit:
        names = [*map(format_temp, read), *["a literal"] * bool(values)]
        yield f"{what} reads {len(names)} scalar values ({', '.join(names)}), but its constant bus on {gfx} has {limit}"
