"""Make a failing program as small and as plain as it can be."""

from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from typing import Any

from ir.aco.program import Definition, Instruction, Operand, Temp
from ir.isa.mode import FloatMode
from verify.rules.fuzzing.builder import ProgramBuilder, with_operand
from verify.rules.fuzzing.structure import simpler

_PLAIN: dict[str, Any] = {"omod": 0, "clamp": False, "opsel_hi": False, "sdwa": None}


def shrink(builder: ProgramBuilder, fails: Callable[[ProgramBuilder], bool]) -> ProgramBuilder:
    """Every step takes something away, so this ends."""
    while smaller := next(
        (candidate for candidate in _smaller(builder) if candidate != builder and fails(candidate)), None
    ):
        builder = smaller
    return builder


def _smaller(builder: ProgramBuilder) -> Iterator[ProgramBuilder]:
    yield from (replace(builder, structure=structure) for structure in ((), *simpler(builder.structure)))
    if len(builder.outputs) > 1:
        yield from (_without_dead_code(replace(builder, outputs=(output,))) for output in builder.outputs)
        yield from (_without_dead_code(replace(builder, outputs=_without(builder.outputs, o))) for o in builder.outputs)
    for place in reversed(range(len(builder.body))):
        yield from _removals(builder, place)
    yield replace(builder, switch=None)
    yield replace(builder, switch=None, mode=builder.switch[1]) if builder.switch else builder
    yield builder.renamed({temp: replace(temp, register=None) for temp in builder.values()})
    for place, instruction in enumerate(builder.body):
        yield from (builder.spliced(place, place + 1, plainer) for plainer in _plainer(instruction))
    for name in (field.name for field in fields(FloatMode)):
        yield replace(builder, mode=replace(builder.mode, **{name: getattr(FloatMode(), name)}))


def _without(temps: tuple[Temp, ...], *unwanted: Temp) -> tuple[Temp, ...]:
    return tuple(temp for temp in temps if temp not in unwanted)


def _without_dead_code(builder: ProgramBuilder) -> ProgramBuilder:
    live = set(builder.outputs)
    for place, instruction in reversed(list(enumerate(builder.body))):
        if any(temp in live or temp.name is None for temp in instruction.writes()):
            live.update(instruction.reads())
        else:
            builder = builder.spliced(place, place + 1)
    return builder


def _removals(builder: ProgramBuilder, place: int) -> Iterator[ProgramBuilder]:
    """The instruction's results become inputs, or one of its operands; or its operands become outputs."""
    instruction, rest = builder.body[place], builder.spliced(place, place + 1)
    written = tuple(temp for temp in instruction.writes() if temp.name)
    read = [temp for temp in instruction.reads() if temp.name]
    as_inputs = replace(rest, inputs=(*builder.inputs, *written), outputs=_without(builder.outputs, *written))
    computed = [temp for temp in dict.fromkeys(read) if temp not in (*builder.inputs, *builder.outputs)]
    candidates = [as_inputs, replace(as_inputs, outputs=(*as_inputs.outputs, *computed))]
    candidates += (rest.renamed({old: new}) for old in written[:1] for new in read if new.reg_class == old.reg_class)
    for candidate in filter(_has_distinct_inputs, candidates):
        yield _without_dead_code(candidate)
        yield candidate


def _has_distinct_inputs(builder: ProgramBuilder) -> bool:
    start = builder.source().before.start
    assert start
    registers = [temp.register for temp in start.writes() if temp.register]
    places = [(r.is_vgpr, byte) for r in registers for byte in range(r.start, r.start + r.size)]
    return len(places) == len(set(places))


def _plainer(instruction: Instruction) -> Iterator[Instruction]:
    yield replace(instruction, definitions=tuple(Definition(temp) for temp in instruction.writes()))
    yield replace(instruction, dpp=None, bound_ctrl=False, fetch_inactive=False)
    for name, plain in _PLAIN.items():
        yield replace(instruction, **{name: plain})
    for index, operand in enumerate(instruction.operands):
        for plainer in (Operand(operand.source), replace(operand, neg=False), replace(operand, abs=False)):
            yield with_operand(instruction, index, plainer)
