"""VALU instructions."""

from collections.abc import Iterator
from dataclasses import replace

from ir.aco.printer import format_temp
from ir.aco.program import M0, VCC, Instruction, Operand, Temp
from ir.isa.opcodes import Opcode
from ir.isa.target import Gfx
from ir.legality import abilities
from ir.legality.forms import form_problems
from ir.legality.operands import is_in, literal_problems, literals, sgprs, slot_problems


def vector_problems(instruction: Instruction, opcode: Opcode, gfx: Gfx) -> Iterator[str]:
    if missing := list(_extension_problems(instruction, opcode, gfx)):
        yield from missing
        return
    if not opcode.typed:
        return
    literal_at = literals(instruction, opcode, gfx)
    yield from slot_problems(instruction, opcode, literal_at)
    if lacking := list(_result_problems(instruction, opcode, gfx)):
        yield from lacking
        # What the opcode lacks need not be held against each of its encodings too.
        instruction = replace(instruction, omod=0, clamp=False)
    for index, operand in enumerate(instruction.operands):
        if operand.has_modifiers:
            yield from _modifier_problems(operand, index, opcode, gfx)
    yield from form_problems(instruction, opcode, gfx, literal_at)
    if opcode.name in abilities.READS_VCC and (mask := instruction.operands[3].temp) and not is_in(mask, VCC):
        yield f"{opcode.name} reads its lane mask from vcc"
    if opcode.format != "VOPD":
        yield from scalar_source_problems(instruction, opcode, gfx, literal_at)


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
        yield f"{opcode.name} has no omod"
    if instruction.clamp and not instruction.sdwa and not abilities.takes_clamp(opcode, gfx):
        yield f"{opcode.name} has no clamp on {gfx}"
    if instruction.opsel_hi and not abilities.takes_opsel(opcode, -1, gfx):
        yield f"{opcode.name} has no opsel for its result on {gfx}"
    if opcode.name == "v_fmac_f16" and instruction.opsel_hi != (instruction.operands[2].half == "hi"):
        yield "v_fmac_f16 accumulates in the half that it writes, so operand 2 and the result need the same opsel"
    if opcode.name in abilities.MAC and instruction.sdwa and instruction.sdwa.destination.size < 4:
        yield f"{opcode.name} needs dst_sel:dword, as it accumulates in its result"


def _modifier_problems(operand: Operand, index: int, opcode: Opcode, gfx: Gfx) -> Iterator[str]:
    where = f"operand {index} of {opcode.name}"
    is_packed = abilities.is_packed(opcode)
    if operand.swizzle != "xy" and (not is_packed or opcode.name in abilities.FP8_DOTS):
        yield f"{where} takes no swizzle"
    if operand.neg_half and not is_packed:
        yield f"{where} has no neg for one half: only packed VOP3P operands do"
    if operand.half and not opcode.is_mix:
        yield from _half_problems(operand.half, index, opcode, gfx)
    if (operand.abs or operand.neg or operand.neg_half) and not abilities.takes_sign_modifiers(opcode, index, gfx):
        yield f"{where} takes no abs or neg on {gfx}"


def _half_problems(half: str, index: int, opcode: Opcode, gfx: Gfx) -> Iterator[str]:
    where = f"operand {index} of {opcode.name}"
    if abilities.is_packed(opcode):
        yield f"{where} picks its halves with a swizzle such as .yx, not with {half}()"
    elif half == "lo":
        if opcode.operands[index].bits != 16:
            yield f"{where} is no 16-bit value, so it takes no lo()"
    elif not abilities.takes_opsel(opcode, index, gfx) and not (opcode.name in abilities.PERMLANE16 and index < 2):
        yield f"{where} has no opsel on {gfx}"


def scalar_source_problems(
    instruction: Instruction, opcode: Opcode, gfx: Gfx, literal_at: dict[int, int]
) -> Iterator[str]:
    yield from literal_problems(set(literal_at.values()))
    read = sgprs(instruction)
    limit = 1 if gfx < Gfx.GFX10 or opcode.name in abilities.SHIFTS_64 else 2
    if opcode.name in abilities.WRITELANE and any(is_in(temp, M0) for temp in read):
        # m0 bypasses the bus here, and ACO's register allocator moves an operand there when it has to.
        limit = 2
    # A literal that is read both as 32 and as 64 bits is two values.
    widths = {opcode.operands[index].bits > 32 for index in literal_at}
    yield from bus_problems(opcode.name, read, len(widths), limit, gfx)


def bus_problems(what: str, read: list[Temp], literal_reads: int, limit: int, gfx: Gfx) -> Iterator[str]:
    if len(read) + literal_reads > limit:
        names = [*map(format_temp, read), *["a literal"] * literal_reads]
        values = f"{len(names)} scalar values ({', '.join(names)})"
        yield f"{what} reads {values}; the constant bus of {gfx} allows it {limit}"
