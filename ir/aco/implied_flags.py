"""What a dialect that `implies_flags` leaves unsaid."""

from collections.abc import Callable
from dataclasses import replace

from ir.aco.program import Instruction, Program, RegClass, Temp
from ir.isa.target import Gfx


def modernised(program: Program, gfx: Gfx) -> Program:
    """The program as Mesa 24.3 would print it."""
    lane_mask = RegClass(False, program.wave // 8)

    def respelt(instruction: Instruction) -> Instruction:
        if instruction.dpp and gfx >= Gfx.GFX10:
            return replace(instruction, fetch_inactive=True)
        if instruction.opcode == "p_phi" and [temp.reg_class for temp in instruction.writes()] == [lane_mask]:
            return replace(instruction, opcode="p_boolean_phi")
        return instruction

    return _mapped(program, respelt)


def _borrows(program: Program) -> set[str | None]:
    """A subtraction's borrow was an `s2` in wave32 too, of which the hardware uses the low half."""
    names: set[str | None] = set()
    for instruction in program.instructions():
        if instruction.opcode.startswith("v_sub"):
            names.update(d.temp.name for d in instruction.definitions[1:] if d.temp.reg_class.size == 8)
        elif instruction.opcode == "p_parallelcopy":
            copies = zip(instruction.definitions, instruction.operands, strict=False)
            names.update(copy.temp.name for copy, original in copies if original.name and original.name in names)
    return names - {None}


def without_borrows(program: Program) -> Program:
    """The instructions whose lane masks do tell the wave size."""
    borrows = _borrows(program)
    kept = (i for i in program.instructions() if borrows.isdisjoint(temp.name for temp in (*i.reads(), *i.writes())))
    return replace(program, blocks=(replace(program.blocks[0], instructions=tuple(kept)),)) if borrows else program


def with_narrow_borrows(program: Program) -> Program:
    borrows = _borrows(program)

    def narrow(temp: Temp) -> Temp:
        return Temp(temp.name, RegClass(False, 4), temp.register and replace(temp.register, size=4))

    def narrowed(i: Instruction) -> Instruction:
        return i.with_values(
            tuple(replace(d, temp=narrow(d.temp)) if d.temp.name in borrows else d for d in i.definitions),
            tuple(o.with_source(narrow(o.temp)) if o.temp and o.name in borrows else o for o in i.operands),
        )

    return _mapped(program, narrowed) if borrows else program


def _mapped(program: Program, change: Callable[[Instruction], Instruction]) -> Program:
    blocks = (replace(block, instructions=tuple(map(change, block.instructions))) for block in program.blocks)
    return replace(program, blocks=tuple(blocks))
