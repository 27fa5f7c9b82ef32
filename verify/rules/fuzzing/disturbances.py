"""What stands in a rule's way in real programs: modifiers, other readers, and changes of exec and mode."""

from collections.abc import Callable
from dataclasses import replace
from random import Random
from typing import Any

from ir.aco.program import (
    SPECIAL_REGISTERS,
    Definition,
    Instruction,
    Operand,
    RegClass,
    Sdwa,
    Selection,
    Temp,
)
from ir.isa.constants import Constant
from ir.isa.dpp import Dpp
from ir.isa.mode import DENORM_MODES, ROUND_MODES
from ir.isa.opcodes import find_opcode
from verify.rules.fuzzing.builder import ProgramBuilder, with_operand

_OPERAND_FORMS: tuple[dict[str, Any], ...] = (
    *({"neg": True}, {"neg": False}, {"abs": True}) * 3,
    {"half": "hi"},
    {"swizzle": "yx"},
    {"neg_half": "hi"},
)
_INSTRUCTION_FORMS: tuple[dict[str, Any], ...] = (
    *({"clamp": True},) * 3,
    {"omod": 1},
    {"omod": -1},
    {"dpp": Dpp("row_mirror"), "bound_ctrl": True},
    {"sdwa": Sdwa((Selection(1, 1), Selection()))},
    {"sdwa": Sdwa((Selection(), Selection(2, 2, True)))},
)
_CONSTANTS = ("0", "1", "-1", "8", "16", "24", "31", "32", "1.0", "-1.0", "2.0", "0xff", "0xffff", "0x80000000")


def _fresh(builder: ProgramBuilder, reg_class: RegClass, stem: str) -> Temp:
    return Temp(f"{stem}{len(builder.values())}", reg_class)


def _alu_operand(builder: ProgramBuilder, rng: Random) -> tuple[int, int] | None:
    places = [(p, i) for p, x in enumerate(builder.body) for i in range(len(find_opcode(x.opcode).operands))]
    return rng.choice(places) if places else None


def _changed(builder: ProgramBuilder, place: int, instruction: Instruction) -> ProgramBuilder:
    is_valu = find_opcode(instruction.opcode).is_valu
    has_modifiers = any(operand.has_modifiers for operand in instruction.operands)
    is_legal = (is_valu or not has_modifiers) and builder.is_legal(instruction)
    return builder.spliced(place, place + 1, instruction) if is_legal else builder


def _modify_operand(builder: ProgramBuilder, rng: Random) -> ProgramBuilder:
    if not (found := _alu_operand(builder, rng)):
        return builder
    instruction, index = builder.body[found[0]], found[1]
    operand = replace(instruction.operands[index], **rng.choice(_OPERAND_FORMS))
    return _changed(builder, found[0], with_operand(instruction, index, operand)) if operand.temp else builder


def _modify_instruction(builder: ProgramBuilder, rng: Random) -> ProgramBuilder:
    place = rng.randrange(len(builder.body))
    instruction = builder.body[place]
    if not find_opcode(instruction.opcode).is_valu or instruction.definitions[0].temp.reg_class.size < 4:
        return _changed(builder, place, replace(instruction, clamp=find_opcode(instruction.opcode).is_valu))
    return _changed(builder, place, replace(instruction, **rng.choice(_INSTRUCTION_FORMS)))


def _exchange_operands(builder: ProgramBuilder, rng: Random) -> ProgramBuilder:
    if not (found := _alu_operand(builder, rng)):
        return builder
    instruction, index = builder.body[found[0]], found[1]
    types, operands = find_opcode(instruction.opcode).operands, instruction.operands
    if types[index] != types[index - 1]:
        return builder
    exchanged = with_operand(
        with_operand(instruction, index, operands[index - 1]), (index - 1) % len(types), operands[index]
    )
    return _changed(builder, found[0], exchanged)


def _word_constants(builder: ProgramBuilder) -> list[tuple[int, int]]:
    return [
        (place, index)
        for place, instruction in enumerate(builder.body)
        for index, type_ in enumerate(find_opcode(instruction.opcode).operands)
        if isinstance(instruction.operands[index].source, Constant) and type_.bits == 32
    ]


def _change_constant(builder: ProgramBuilder, rng: Random) -> ProgramBuilder:
    if not (found := _word_constants(builder)):
        return builder
    place, index = rng.choice(found)
    return _changed(builder, place, with_operand(builder.body[place], index, Operand(Constant(rng.choice(_CONSTANTS)))))


def _copy_constant(builder: ProgramBuilder, rng: Random) -> ProgramBuilder:
    """As instruction selection leaves them."""
    if not (found := _word_constants(builder)):
        return builder
    place, index = rng.choice(found)
    operand, temp = builder.body[place].operands[index], _fresh(builder, RegClass(rng.random() < 0.5, 4), "k")
    copy = Instruction("p_parallelcopy", (Definition(temp),), (Operand(operand.source),))
    reader = with_operand(builder.body[place], index, replace(operand, source=temp))
    return builder.spliced(place, place + 1, copy, reader) if builder.is_legal(reader) else builder


def _reorder(builder: ProgramBuilder, rng: Random) -> ProgramBuilder:
    """Any order in which values are defined before they are read."""
    left, body = list(builder.body), []
    while left:
        pending = {temp for instruction in left for temp in instruction.writes()}
        body.append(rng.choice([instruction for instruction in left if pending.isdisjoint(instruction.reads())]))
        left.remove(body[-1])
    return replace(builder, body=tuple(body))


def _gap(builder: ProgramBuilder, rng: Random) -> int:
    """A place between an instruction and a reader of it, if there is one."""
    written = {
        temp: place for place, instruction in enumerate(builder.body) for temp in instruction.writes() if temp.name
    }
    spans = [(written[t] + 1, place) for place, i in enumerate(builder.body) for t in i.reads() if t in written]
    return rng.randint(*rng.choice(spans or [(0, len(builder.body))]))


def interpose(builder: ProgramBuilder, rng: Random) -> ProgramBuilder:
    """An instruction that has nothing to do with its neighbours, but takes a register."""
    source, result = (_fresh(builder, RegClass(True, 4), stem) for stem in "xy")
    place = _gap(builder, rng)
    builder = builder.spliced(place, place, Instruction("v_bfrev_b32", (Definition(result),), (Operand(source),)))
    return replace(builder, inputs=(*builder.inputs, source), outputs=(*builder.outputs, result))


def _choose_outputs(builder: ProgramBuilder, rng: Random) -> ProgramBuilder:
    read = {temp for instruction in builder.body for temp in instruction.reads()}
    outputs = []
    for instruction in builder.body:
        is_unread = read.isdisjoint(instruction.writes())
        for index, temp in enumerate(instruction.writes()):
            if (is_unread and index == 0) or rng.random() < (0.12 if temp in read else 0.3):
                outputs.append(temp)
    return replace(builder, outputs=tuple(outputs))


def _change_exec(builder: ProgramBuilder, rng: Random) -> ProgramBuilder:
    """Narrow it, set it to anything, or narrow and later restore it. Mostly where a result depends on it."""
    sees_exec = any(i.dpp or find_opcode(i.opcode).format == "VOPC" for i in builder.body)
    if not sees_exec and rng.random() < 0.7:
        return builder
    lanes = RegClass(False, builder.wave // 8)
    mask, saved = (_fresh(builder, lanes, stem) for stem in ("mask", "saved"))
    exec_ = Temp(None, lanes, replace(SPECIAL_REGISTERS["exec"], size=lanes.size))
    scc = replace(_fresh(builder, RegClass(False, 4), "any"), register=SPECIAL_REGISTERS["scc"])
    first, second = sorted(rng.randint(0, len(builder.body)) for _ in range(2))
    kind = rng.choice(("narrow", "narrow", "restore", "set"))

    def copy(source: Temp) -> Instruction:
        return Instruction("p_parallelcopy", (Definition(exec_),), (Operand(source),))

    narrow = Instruction(
        f"s_and_saveexec_b{builder.wave}", tuple(map(Definition, (saved, scc, exec_))), (Operand(mask), Operand(exec_))
    )
    if kind == "restore":
        builder = builder.spliced(second, second, copy(saved)).spliced(first, first, narrow)
    else:
        place = _gap(builder, rng)
        builder = builder.spliced(place, place, narrow if kind == "narrow" else copy(mask))
    return replace(builder, inputs=(*builder.inputs, mask))


def _change_mode(builder: ProgramBuilder, rng: Random) -> ProgramBuilder:
    stem, values = rng.choice((("denorm", DENORM_MODES), ("round", ROUND_MODES)))
    mode = builder.mode.updated({f"{stem}{suffix}": rng.choice(values) for suffix in ("32", "16_64")})
    return replace(builder, switch=(_gap(builder, rng), mode)) if mode != builder.mode else builder


_CHANCES: dict[Callable[[ProgramBuilder, Random], ProgramBuilder], float] = {
    _modify_operand: 0.35,
    _modify_instruction: 0.25,
    _exchange_operands: 0.4,
    _change_constant: 0.15,
    _copy_constant: 0.2,
    interpose: 0.15,
    _reorder: 0.4,
    _choose_outputs: 1.0,
    _change_exec: 0.35,
    _change_mode: 0.05,
}


def disturbed(builder: ProgramBuilder, rng: Random) -> ProgramBuilder:
    for disturb, chance in _CHANCES.items() if builder.body else ():
        if rng.random() < chance:
            builder = disturb(builder, rng)
    return builder
