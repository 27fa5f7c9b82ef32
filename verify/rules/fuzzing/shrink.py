"""Make a failing program as small and as plain as it can be."""

from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from typing import Any

from ir.aco.program import Definition, Instruction, Operand, Temp
from ir.isa.mode import FloatMode
from verify.rules.fuzzing.draft import Draft, with_operand

_PLAIN: dict[str, Any] = {"omod": 0, "clamp": False, "opsel_hi": False, "sdwa": None}


def shrink(draft: Draft, fails: Callable[[Draft], bool]) -> Draft:
    """Every step takes something away, so this ends."""
    while smaller := next(
        (candidate for candidate in _smaller(draft) if candidate != draft and fails(candidate)), None
    ):
        draft = smaller
    return draft


def _smaller(draft: Draft) -> Iterator[Draft]:
    if len(draft.outputs) > 1:
        yield from (_without_dead_code(replace(draft, outputs=(output,))) for output in draft.outputs)
        yield from (_without_dead_code(replace(draft, outputs=_without(draft.outputs, o))) for o in draft.outputs)
    for place in reversed(range(len(draft.body))):
        yield from _removals(draft, place)
    yield replace(draft, switch=None)
    yield replace(draft, switch=None, mode=draft.switch[1]) if draft.switch else draft
    yield draft.renamed({temp: replace(temp, register=None) for temp in draft.values()})
    for place, instruction in enumerate(draft.body):
        yield from (draft.spliced(place, place + 1, plainer) for plainer in _plainer(instruction))
    for name in (field.name for field in fields(FloatMode)):
        yield replace(draft, mode=replace(draft.mode, **{name: getattr(FloatMode(), name)}))


def _without(temps: tuple[Temp, ...], *unwanted: Temp) -> tuple[Temp, ...]:
    return tuple(temp for temp in temps if temp not in unwanted)


def _without_dead_code(draft: Draft) -> Draft:
    live = set(draft.outputs)
    for place, instruction in reversed(list(enumerate(draft.body))):
        if any(temp in live or temp.name is None for temp in instruction.writes()):
            live.update(instruction.reads())
        else:
            draft = draft.spliced(place, place + 1)
    return draft


def _removals(draft: Draft, place: int) -> Iterator[Draft]:
    """The instruction's results become inputs, or one of its operands; or its operands become outputs."""
    instruction, rest = draft.body[place], draft.spliced(place, place + 1)
    written = tuple(temp for temp in instruction.writes() if temp.name)
    read = [temp for temp in instruction.reads() if temp.name]
    as_inputs = replace(rest, inputs=(*draft.inputs, *written), outputs=_without(draft.outputs, *written))
    computed = [temp for temp in dict.fromkeys(read) if temp not in (*draft.inputs, *draft.outputs)]
    candidates = [as_inputs, replace(as_inputs, outputs=(*as_inputs.outputs, *computed))]
    candidates += (rest.renamed({old: new}) for old in written[:1] for new in read if new.reg_class == old.reg_class)
    for candidate in filter(_has_distinct_inputs, candidates):
        yield _without_dead_code(candidate)
        yield candidate


def _has_distinct_inputs(draft: Draft) -> bool:
    start = draft.source().before.start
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
