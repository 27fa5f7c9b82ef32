"""What register allocation must respect, where the text of an instruction does not show it."""

import re
from collections.abc import Iterator
from itertools import combinations

from emu.isa.machine import IllegalError
from ir.aco.access import PERMUTES, REDUCTIONS
from ir.aco.printer import format_temp
from ir.aco.program import EXEC, M0, SCC, VCC, Instruction, Program, Register, Source, Temp
from ir.isa.opcodes import Opcode, find_opcode
from ir.isa.target import Target
from ir.legality.abilities import READS_VCC, Slot, slots
from ir.legality.memory import operand_problems, placement_problems
from ir.legality.operands import is_in
from ir.legality.registers import file_problems, result_problems

_ALL_KILLED_LATE = PERMUTES | {"p_dual_src_export_gfx11", "v_mqsad_u32_u8"}
_MATRIX = re.compile(r"v_s?wmmac?_")
_READS_M0 = re.compile(r"v_interp_(p1|p2|mov|p1l.|p2_hi|p2_legacy)_f\d+$|p_interp_gfx11|s_sendmsg$|s_ttracedata")
_FIXED = {Slot.SCC: SCC, Slot.M0: M0, Slot.EXEC: EXEC}


def _overlap(a: Register | None, b: Register | None) -> bool:
    return bool(a and b and a.is_vgpr == b.is_vgpr and a.start < b.start + b.size and b.start < a.start + a.size)


def _tied(instruction: Instruction, opcode: Opcode) -> Iterator[int]:
    """The operands that the first definition replaces."""
    name = opcode.name
    yield from (index for index, slot in enumerate(slots(name) if opcode.typed else ()) if slot is Slot.TIED)
    if name.startswith("image_") and len(instruction.definitions) == 1:
        yield 2
    elif name.startswith("buffer_") and len(instruction.definitions) == 1:
        yield 3
    elif name.startswith("ds_bvh_stack"):
        yield 0


def _killed_late(instruction: Instruction, opcode: Opcode) -> list[Temp]:
    """The operands that its lowering still reads after it has begun to write its definitions."""
    name, operands = opcode.name, instruction.operands
    if name not in _ALL_KILLED_LATE:
        late = {"p_interp_gfx11": operands[5:6] if len(operands) == 7 else (), "p_init_scratch": operands[-1:]}
        operands = operands[:2] if _MATRIX.match(name) else late.get(name, ())
    is_late = name == "p_interp_gfx11" and len(instruction.operands) == 7
    linear = (temp for temp in instruction.reads() if temp.reg_class.linear and is_late)
    return [
        *(operand.temp for operand in operands if operand.temp),
        *linear,
        *(m.temp for m in instruction.masks if m.temp),
    ]


def _misplaced(program: Program, target: Target) -> Iterator[tuple[int, str]]:
    """Operands that are where the hardware cannot read them."""
    for x in program.instructions():
        if x.opcode.startswith(("p_cbranch", "p_exit_early")):
            for temp in (temp for temp in x.reads() if temp.register):
                if not any(is_in(temp, special) for special in (SCC, VCC, EXEC)):
                    yield x.line, "a branch on a register other than scc, vcc and exec"
        elif find_opcode(x.opcode).format == "MEMORY":
            yield from ((x.line, problem) for problem in operand_problems(x, target.gfx))


def _broken(instruction: Instruction, target: Target, allocated: bool) -> Iterator[str]:
    opcode = find_opcode(instruction.opcode)
    if opcode.format == "MEMORY":
        yield from placement_problems(instruction, target.gfx)
    if not allocated:
        return
    name, operands, results = opcode.name, instruction.operands, list(instruction.writes())
    for temp in (*results, *instruction.reads()):
        yield from file_problems(temp, target.gfx) if temp.register and not temp.register.is_vgpr else ()
    for operand in (operands[index].temp for index in _tied(instruction, opcode) if index < len(operands)):
        if (
            operand
            and operand.register
            and results[0].register
            and operand.register.number != results[0].register.number
        ):
            yield f"{name} returns its result in the register of {format_temp(operand)}"
    for operand in _killed_late(instruction, opcode):
        if any(_overlap(operand.register, result.register) for result in results):
            yield f"{name} still reads {format_temp(operand)} after it has written that register"
    for temp in (t for t in instruction.reads() if not t.reg_class.is_vgpr and _READS_M0.match(name)):
        yield from [f"{name} reads m0, not {format_temp(temp)}"] * (not is_in(temp, M0))
    if "_atomic_" in name and {"glc", "atomic_return"} & {*instruction.memory.cache} and not results:
        yield f"{name} returns a value, which has no register"
    if name in REDUCTIONS:
        own = [operand.temp.register if operand.temp else None for operand in operands]
        if not own[1:2] or not own[1] or any(_overlap(*pair) for pair in combinations(own, 2)):
            yield f"{name} needs linear VGPRs of its own to work in"
    if opcode.typed:
        yield from result_problems(instruction, opcode, target.gfx)
        for read, slot in zip((operand.temp for operand in operands), slots(name), strict=False):
            if slot in _FIXED and read and not is_in(read, _FIXED[slot]):
                yield f"{name} reads {slot.name.lower()}, not {format_temp(read)}"
        if name in READS_VCC and (mask := operands[-1].temp) and not is_in(mask, VCC):
            yield f"{name} reads vcc, not {format_temp(mask)}"
    elif name != "p_startpgm" and not name.endswith("phi"):
        for index, result in enumerate(results):
            if any(_overlap(result.register, other.register) for other in results[:index]):
                yield f"{name} writes {format_temp(result)} twice"


def broken_constraints(program: Program, target: Target) -> list[tuple[int, str]]:
    """With their lines."""
    parts, allocated = (part for x in program.instructions() for part in x.parts), program.is_allocated
    return [(x.line, problem) for x in parts for problem in _broken(x, target, allocated)]


def check_constraints(source: Source, target: Target) -> None:
    """Raises IllegalError where the hardware would not do what the text says."""
    # A pair that a person wrote may be careless about these on both sides.
    old, new = (list(_misplaced(side, target)) if side.language != "NIR" else [] for side in source.programs)
    encoded = (side for side in source.programs if side.language != "NIR")
    for line, problem in (*new * (not old), *(x for side in encoded for x in broken_constraints(side, target))):
        raise IllegalError(problem, line=line)
