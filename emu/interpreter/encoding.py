"""Operands that have no field of their own. The hardware finds them in a fixed place, whatever the text says."""

from dataclasses import replace
from functools import cache

from ir.aco.program import EXEC, M0, SCC, VCC, Instruction, Program, Register, Temp
from ir.isa.opcodes import find_opcode
from ir.legality.abilities import READS_VCC, Slot, slots

_FIXED = {Slot.SCC: SCC, Slot.M0: M0, Slot.EXEC: EXEC}


@cache
def _implied(name: str) -> dict[int, int | None]:
    """By an operand's position: the number of its register, or None for that of the first result."""
    if name.startswith("image_"):
        return {2: None}
    if name.startswith(("ds_", "lds_")) or name in ("p_interp_gfx11", "s_sendmsg"):
        return {-1: M0}
    own = enumerate(slots(name) if find_opcode(name).typed else ())
    found = {index: _FIXED.get(slot) for index, slot in own if slot is Slot.TIED or slot in _FIXED}
    return found | {-1: VCC} if name in READS_VCC else found


def _moved(temp: Temp, number: int) -> Temp:
    if not (register := temp.register) or register.number == number:
        return temp
    return Temp(None, temp.reg_class, Register(register.is_vgpr, 4 * number + register.start % 4, register.size))


def as_encoded(instruction: Instruction, wave: int) -> Instruction:
    """Of an allocated program. It is the same object if all is in its place."""
    name, operands, results = instruction.opcode, list(instruction.operands), list(instruction.definitions)
    home = results[0].temp.register if results else None
    implied = {} if name.startswith("image_") and len(results) > 1 else _implied(name)
    if name.startswith(("p_cbranch", "p_exit_early")) and (tested := next(instruction.reads(), None)):
        is_mask = 8 * tested.reg_class.size >= wave or (tested.register and tested.register.number in (VCC, EXEC))
        implied = {} if is_mask else {0: SCC}
    for index, number in implied.items():
        if -len(operands) <= index < len(operands) and (temp := operands[index].temp):
            if number is not None and not temp.reg_class.is_vgpr:
                operands[index] = operands[index].with_source(_moved(temp, number))
            elif number is None and home and home.is_vgpr == temp.reg_class.is_vgpr:
                operands[index] = operands[index].with_source(_moved(temp, home.number))
    for index, type_ in enumerate(find_opcode(name).results[: len(results)]):
        if type_.kind == "scc":
            results[index] = replace(results[index], temp=_moved(results[index].temp, SCC))
    if home and name.startswith("buffer_") and len(operands) > 3 and (data := operands[3].temp) and data.register:
        results[0] = replace(results[0], temp=_moved(results[0].temp, data.register.number))
    new, dual = (tuple(results), tuple(operands)), instruction.dual and as_encoded(instruction.dual, wave)
    if new == (instruction.definitions, instruction.operands) and dual is instruction.dual:
        return instruction
    return replace(instruction, definitions=new[0], operands=new[1], dual=dual)


def misplaced(after: Program, before: Program) -> dict[int, Instruction]:
    """What the hardware runs for each instruction of `after` that it does not run as written, by `id`.

    A pair whose `before` is as careless is taken at its word.
    """

    def found(program: Program) -> dict[int, Instruction]:
        instructions = program.instructions() if program.is_allocated else ()
        return {id(x): new for x in instructions if (new := as_encoded(x, program.wave)) is not x}

    own = found(after)
    return {} if own and found(before) else own
