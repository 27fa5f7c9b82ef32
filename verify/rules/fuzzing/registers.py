"""A register allocator for fuzzing, which gives rules every chance to read a register that has been overwritten."""

from dataclasses import replace
from random import Random

from ir.aco.program import SPECIAL_REGISTERS, RegClass, Register, Temp
from ir.isa.opcodes import find_opcode
from verify.rules.fuzzing.builder import ProgramBuilder
from verify.rules.fuzzing.disturbances import interpose


def allocated(builder: ProgramBuilder, rng: Random) -> ProgramBuilder:
    """With registers, each used again as soon as its value is dead. Unchanged if that cannot be encoded."""
    if builder.body and rng.random() < 0.7:
        builder = interpose(builder, rng)
    last_read = {temp: place for place, instruction in enumerate(builder.body) for temp in instruction.reads()}
    last_read |= dict.fromkeys(builder.outputs, len(builder.body))
    placed: dict[Temp, Temp] = {}
    for place, instruction in enumerate((None, *builder.body), -1):
        kinds = [type_.kind for type_ in find_opcode(instruction.opcode).results] if instruction else []
        written = list(instruction.writes() if instruction else builder.inputs)
        # A result may take the register of an operand that dies here, but does not have to.
        alive_until = place + (rng.random() < 0.6)
        for index, temp in enumerate(written):
            taken = [
                new.register for old, new in placed.items() if last_read.get(old, -2) >= alive_until or old in written
            ]
            is_scc = kinds[index : index + 1] == ["scc"]
            register = temp.register or (
                SPECIAL_REGISTERS["scc"] if is_scc else _free(temp.reg_class, taken, builder.wave)
            )
            placed[temp] = replace(temp, register=register)
    result = builder.renamed(placed)
    return result if all(map(result.is_legal, result.body)) else builder


def _free(reg_class: RegClass, taken: list[Register | None], wave: int) -> Register:
    """The lowest, but vcc first for what may be a lane mask."""
    size, step = reg_class.size, 4 if reg_class.is_vgpr else min(reg_class.size, 16)
    starts = [SPECIAL_REGISTERS["vcc"].start] * (reg_class == RegClass(False, wave // 8)) + list(range(0, 1024, step))
    used = [r for r in taken if r and r.is_vgpr == reg_class.is_vgpr]
    start = next(s for s in starts if all(s + size <= r.start or r.start + r.size <= s for r in used))
    return Register(reg_class.is_vgpr, start, size)
