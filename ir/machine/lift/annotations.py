"""Give machine code what only the IR says: the storage of each access, where barriers stand, and lengths of addresses.

Which instruction of the IR goes with which of the code is a guess. A wrong one loses a proof and no more, since an
access is only ever shown equal to one that has the same notes.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from ir.aco.memory import Scope
from ir.aco.program import Definition, Instruction, Operand, Program, Temp
from ir.isa.opcodes import find_opcode
from ir.isa.target import Gfx
from ir.machine.code import MachineCode, MachineInstruction
from ir.machine.lift.build import bare, numbers
from ir.machine.lift.stretches import Stretches, is_idle

_FROM_LOWERING = ("ds_swizzle_b32", "ds_bpermute_b32")
_AS_ENCODED = {
    "p_barrier": "s_barrier",
    "p_barrier_signal": "s_barrier_signal",
    "p_barrier_wait": "s_barrier_wait",
    "p_jump_to_epilog": "s_setpc_b64",
    "p_exit_early_if_not": "exit",
    "p_exit_early_if": "exit",
}


class _Landmark(NamedTuple):
    """An instruction that no pass below register allocation moves past another of these."""

    key: str
    number: int
    """Of its block in the IR, or its index in the code."""
    instruction: Instruction


def _is_access(instruction: Instruction) -> bool:
    name = instruction.opcode
    return name[0] != "v" and find_opcode(name).format == "MEMORY" and name not in _FROM_LOWERING


def _is_unencoded(barrier: Instruction) -> bool:
    return barrier.opcode.startswith("p_barrier") and barrier.memory.exec_scope != Scope.WORKGROUP


def _of_program(program: Program) -> Iterator[_Landmark]:
    for number, block in enumerate(program.blocks):
        for x in block.instructions:
            if x.opcode in _AS_ENCODED or (_is_access(x) and not is_idle(x)):
                yield _Landmark(_AS_ENCODED.get(x.opcode, x.opcode), number, x)


def _is_of_workgroup(barrier: Instruction) -> bool:
    """From GFX12 on, a barrier has a number."""
    given = [str(x.source) for x in barrier.operands] or barrier.fields
    return barrier.opcode == "s_barrier" or "".join(given) in ("-1", "imm:65535")


def _of_code(stretches: Stretches) -> Iterator[_Landmark]:
    for index in (index for stretch in stretches.order for index in stretch.indices):
        x = stretches.code.instructions[index].instruction
        if index in stretches.exits:
            yield _Landmark("exit", index, x)
        elif x.opcode in _AS_ENCODED.values() or (_is_access(x) and not is_idle(x)):
            is_other = x.opcode.startswith("s_barrier") and not _is_of_workgroup(x)
            yield _Landmark("" if is_other else x.opcode, index, x)


def _family(key: str) -> str:
    return "" if key in _AS_ENCODED.values() else key.partition("_")[0]


def _aligned(old: Sequence[_Landmark], new: Sequence[_Landmark]) -> dict[int, _Landmark]:
    """For some indices of the code, what stands there in the IR."""
    ours, theirs = ([x.key for x in side] for side in (old, new))
    runs = [(0, 0, len(old))] if ours == theirs else SequenceMatcher(None, ours, theirs, False).get_matching_blocks()
    pairs = {b + at: a + at for a, b, size in runs for at in range(size)}
    for kind in (str, _family):
        left: defaultdict[str, list[int]] = defaultdict(list)
        for at in sorted(set(range(len(old))) - set(pairs.values())):
            left[kind(ours[at])].append(at)
        for at, key in enumerate(theirs):
            if at not in pairs and kind(key) and left[kind(key)]:
                pairs[at] = left[kind(key)].pop(0)
    return {new[b].number: old[a] for b, a in pairs.items()}


def _narrowed(temp: Temp, model: Temp | None) -> Temp:
    """The IR knows which bytes of its registers an opcode uses."""
    is_same = model and model.reg_class.is_vgpr == temp.reg_class.is_vgpr and numbers(model) == numbers(temp)
    return model if model and is_same and model.reg_class.size % 4 else temp


def _image_address(own: Sequence[Operand], model: Sequence[Operand]) -> tuple[Operand, ...]:
    """The opcode and the dimensions say how many dwords are read. The last register that is named goes on for them."""
    registers = [number for x in own for number in numbers(x.temp)]
    sizes = [-(-x.source.reg_class.size // 4) for x in model if x.is_vgpr and hasattr(x.source, "reg_class")]
    registers += range(registers[-1] + 1, registers[-1] + 1 + sum(sizes)) if registers else ()
    operands, at = [], 0
    for size in sizes if registers else ():
        run, at = registers[at : at + size], at + size
        is_whole = run == list(range(run[0], run[0] + size))
        operands += [Operand(bare(True, run[0], size))] if is_whole else [Operand(bare(True, x)) for x in run]
    return tuple(operands) or tuple(own)


def _unencoded(model: Instruction, gfx: Gfx) -> dict[str, Any]:
    """The fields of an access that have no bits."""
    names = ["storage", "semantics", "scope", "swizzled", "may_use_lds", "dim" if gfx < Gfx.GFX10 else "da"]
    names += ["unrm"] * (gfx >= Gfx.GFX12 and model.opcode.startswith("image_") and not model.operands[1].temp)
    return {name: getattr(model.memory, name) for name in names}


def _noted(own: Instruction, model: Instruction, gfx: Gfx) -> Instruction:
    if model.opcode == "p_jump_to_epilog":
        return replace(own, operands=(*own.operands[:1], *model.operands[1:]))
    if not _is_access(own):
        return own
    operands, definitions, memory = own.operands, own.definitions, replace(own.memory, **_unencoded(model, gfx))
    if own.opcode.startswith("image_") and model.opcode.startswith("image_"):
        operands = (*operands[:3], *_image_address(operands[3:], model.operands[3:]))
    if own.opcode == model.opcode and (len(operands), len(definitions)) == (
        len(model.operands),
        len(model.definitions),
    ):
        pairs = zip(operands, model.operands, strict=True)
        operands = tuple(x.with_source(_narrowed(x.temp, y.temp)) if x.temp else x for x, y in pairs)
        definitions = tuple(Definition(_narrowed(x, y)) for x, y in zip(own.writes(), model.writes(), strict=True))
    return replace(own, definitions=definitions, operands=operands, memory=memory)


def _unencoded_barriers(
    stretches: Stretches, landmarks: Sequence[_Landmark], found: dict[int, _Landmark]
) -> Iterator[tuple[int, bool, Instruction]]:
    """Each as early in its block as it can be: an index, and whether it stands below that instruction or above."""
    places, previous = {id(x.instruction): index for index, x in found.items()}, None
    for landmark in landmarks:
        if not _is_unencoded(landmark.instruction):
            previous = places.get(id(landmark.instruction), previous)
            continue
        number = max(x.number for x in stretches.order if x.number <= landmark.number)
        own = [x.indices for x in stretches.order if x.number == number and x.indices]
        if previous is not None and any(previous in indices for indices in own):
            yield previous, True, landmark.instruction
        elif own:
            yield own[0].start, False, landmark.instruction


def annotated(stretches: Stretches) -> MachineCode:
    """A barrier of the IR stands, with no words, just above its `s_barrier` or else where its block allows."""
    code, landmarks = stretches.code, list(_of_program(stretches.before))
    found = _aligned([x for x in landmarks if not _is_unencoded(x.instruction)], list(_of_code(stretches)))
    marks: defaultdict[tuple[int, bool], list[Instruction]] = defaultdict(list)
    for index, is_below, barrier in _unencoded_barriers(stretches, landmarks, found):
        marks[index, is_below].append(barrier)
    if not (found or marks):
        return code
    instructions: list[MachineInstruction] = []
    moved = []
    for index, one in enumerate(code.instructions):
        model = found[index].instruction if index in found else None
        own = [replace(one, instruction=_noted(one.instruction, model, code.target.gfx)) if model else one]
        above = marks.get((index, False), []) + [x for x in [model] if x and x.opcode.startswith("p_barrier")]
        if above or (index, True) in marks:
            own = [*(_mark(x, one) for x in above), *own, *(_mark(x, one) for x in marks.get((index, True), ()))]
            own = [replace(x, labels=() if at else one.labels) for at, x in enumerate(own)]
        moved.append(len(instructions))
        instructions += own
    moved.append(len(instructions))
    retargeted = (x if x.target is None else replace(x, target=moved[x.target]) for x in instructions)
    return replace(code, instructions=tuple(retargeted))


def _mark(barrier: Instruction, beside: MachineInstruction) -> MachineInstruction:
    return MachineInstruction(replace(barrier, line=beside.instruction.line), beside.address, (), barrier.opcode)
