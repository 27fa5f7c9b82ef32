"""Where values sit: special registers, alignment, and bytes within a VGPR."""

from collections.abc import Iterator

from ir.aco.printer import format_temp
from ir.aco.program import EXEC, M0, NULL, SCC, Instruction, Operand, Selection, Temp
from ir.isa.opcodes import Opcode
from ir.isa.target import Gfx
from ir.legality.abilities import PERMLANE16
from ir.legality.operands import is_in

_CONSTANT_CODES = range(128, 235)
"""ACO prints the special values above these, such as `src_shared_base`, as SGPRs."""
_HIGH_HALF = Selection(2, 2)
_WRITES_HIGH_HALF = ("v_fma_mixhi_f16", "p_v_fma_mixhi_f16_rtz", "v_interp_p2_hi_f16")
_READS_BYTE = {f"v_cvt_f32_ubyte{byte}": Selection(byte, 1) for byte in range(4)}


def register_problems(instruction: Instruction, opcode: Opcode, gfx: Gfx) -> Iterator[str]:
    temps = [*(d.temp for d in instruction.definitions), *(o.temp for o in instruction.operands if o.temp)]
    for temp in temps:
        if temp.register:
            yield from file_problems(temp, gfx)
    if not opcode.typed:
        return
    yield from result_problems(instruction, opcode, gfx)
    if opcode.is_valu and any(temp.reg_class.size < 4 for temp in temps):
        yield from _placement_problems(instruction, opcode)


def file_problems(temp: Temp, gfx: Gfx) -> Iterator[str]:
    register = temp.register
    assert register is not None
    if register.is_special(NULL):
        if gfx < Gfx.GFX10:
            yield "there is no null register before gfx10"
    elif not register.is_vgpr:
        if register.number in _CONSTANT_CODES:
            yield f"{format_temp(temp)} is no register: operand codes from 128 on are constants"
        alignment = 4 if register.size >= 16 else 2 if register.size == 8 else 1
        if register.number % alignment:
            yield f"{format_temp(temp)} must start at an SGPR whose number is a multiple of {alignment}"


def result_problems(instruction: Instruction, opcode: Opcode, gfx: Gfx) -> Iterator[str]:
    kinds = [type_.kind for type_ in opcode.results]
    if opcode.name.endswith(("exec_b32", "exec_b64")):
        kinds[-1] = "exec"
    if len(instruction.definitions) > len(kinds):
        kinds.insert(0, "mask")
        if gfx >= Gfx.GFX10:
            yield f"{opcode.name} writes only exec from gfx10 on, so it has one definition"
    for index, (definition, kind) in enumerate(zip(instruction.definitions, kinds, strict=True)):
        temp = definition.temp
        if not temp.register:
            continue
        if kind in ("scc", "exec"):
            if not is_in(temp, SCC if kind == "scc" else EXEC):
                yield f"definition {index} of {opcode.name} must be in {kind}"
        elif is_in(temp, SCC):
            yield f"definition {index} of {opcode.name} cannot be in scc"
        elif opcode.is_valu and is_in(temp, M0):
            yield "a VALU instruction cannot write m0"


def _placement_problems(instruction: Instruction, opcode: Opcode) -> Iterator[str]:
    for index, operand in enumerate(instruction.operands):
        if operand.temp and operand.temp.reg_class.size < 4:
            for selection in _reads(instruction, opcode, index, operand):
                if not _holds(operand.temp, selection):
                    yield f"operand {index} of {opcode.name} reads {_miss(operand.temp, selection)}"
    result = next(instruction.writes(), None)
    if result and result.reg_class.size < 4:
        # Until it has a register, the result of an opcode that names the high half is still to be put there.
        is_high = instruction.opsel_hi or (result.register and opcode.name in _WRITES_HIGH_HALF)
        selection = instruction.sdwa.destination if instruction.sdwa else _HIGH_HALF if is_high else Selection()
        if selection.offset != _first_byte(result):
            yield f"{opcode.name} writes {_miss(result, selection)}"


def _reads(instruction: Instruction, opcode: Opcode, index: int, operand: Operand) -> list[Selection]:
    if instruction.sdwa and index < 2:
        return [instruction.sdwa.sources[index]]
    if opcode.format == "VOP3P" and opcode.operands[index].count == 2:
        return [_HIGH_HALF if half == "y" else Selection() for half in operand.swizzle]
    is_high = operand.half == "hi" and opcode.name not in PERMLANE16
    return [_HIGH_HALF if is_high else _READS_BYTE.get(opcode.name, Selection())]


def _first_byte(temp: Temp) -> int:
    return temp.register.start % 4 if temp.register else 0


def _holds(temp: Temp, selection: Selection) -> bool:
    """Whether the selection is a part of the temporary, or all of it and some arbitrary bytes above."""
    offset = selection.offset - _first_byte(temp)
    return offset == 0 or 0 < offset <= temp.reg_class.size - selection.size


def _miss(temp: Temp, selection: Selection) -> str:
    where = f"is at byte {_first_byte(temp)}" if temp.register else "has no register yet"
    return f"at byte {selection.offset}, but the {temp.reg_class} {format_temp(temp)} {where}"
