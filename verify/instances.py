"""The programs that a rewrite's pattern stands for."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from ir.constants import Constant
from ir.dpp import ANY_CONTROL, Dpp
from ir.opcodes import find_opcode
from ir.program import Block, Definition, Instruction, Operand, Program, RegClass, Temp
from ir.syntax import ANY_MODIFIERS
from opt.declaration import CONSTANT_PREFIX, Pattern
from opt.match import CARRIED

Form = Mapping[str, Any]
"""Fields of an `Operand`, or of an `Instruction`, that are to be changed."""

SIGN_FORMS: tuple[Form, ...] = ({"neg": True}, {"abs": True}, {"neg": True, "abs": True})


@dataclass(frozen=True, slots=True)
class Dressing:
    """What the open parts of a pattern are to be. Left alone, each is as plain and as general as it can be."""

    operands: Mapping[str, Form] = field(default_factory=dict)
    """By variable, or `~`."""
    scalars: frozenset[str] = frozenset()
    """The variables that are in SGPRs."""
    route: Form = field(default_factory=lambda: {"bound_ctrl": True})
    output: Form = field(default_factory=dict)


def instantiate(pattern: Pattern, dressing: Dressing) -> Program:
    """A whole program: the pattern between its inputs and its results."""
    inputs = {
        name: Temp(name, RegClass(False, temp.reg_class.size)) if name in dressing.scalars else temp
        for name, temp in pattern.before.free_temps().items()
    }

    def dressed(operand: Operand) -> Operand:
        if ANY_MODIFIERS in operand.flags:
            return Operand(operand.source, **dressing.operands.get(CARRIED, {}))
        if operand.name in inputs:
            return replace(Operand(inputs[operand.name]), **dressing.operands.get(operand.name, {}))
        return operand

    body = []
    for instruction in pattern.before.instructions():
        changes = dict(dressing.route) if instruction.dpp and instruction.dpp.control == ANY_CONTROL else {}
        if instruction is pattern.root and pattern.keeps_output_modifiers:
            changes |= dressing.output
        body.append(replace(instruction, operands=tuple(map(dressed, instruction.operands)), **changes))
    start = Instruction("p_startpgm", tuple(map(Definition, inputs.values())))
    results = enumerate(pattern.root.writes())
    outputs = (Instruction("p_unit_test", (), (Operand(Constant(str(n))), Operand(temp))) for n, temp in results)
    return Program((Block((start, *body, *outputs)),), pattern.before.wave)


def operand_forms(pattern: Pattern) -> dict[str, list[Form]]:
    """For each variable and for `~`, the modifiers that its reader can apply."""
    forms: dict[str, list[Form]] = {}
    for instruction in pattern.before.instructions():
        opcode = find_opcode(instruction.opcode)
        for operand, type_ in zip(instruction.operands, opcode.operands, strict=True):
            name = CARRIED if ANY_MODIFIERS in operand.flags else operand.name or ""
            if name != CARRIED and (name not in pattern.one_type or name.startswith(CONSTANT_PREFIX)):
                continue
            found = list(SIGN_FORMS) if type_.takes_sign_modifiers and opcode.is_valu else []
            if type_.count == 2:
                signs: list[Form] = [{"neg": True}, {"neg_half": "lo"}, {"neg_half": "hi"}] if found else []
                found = [{"swizzle": swizzle} for swizzle in ("xx", "yx", "yy")]
                found += signs
            elif type_.kind == "iu":
                found = [{"neg_half": "lo"}]
            elif opcode.is_valu and (type_.bits == 16 or opcode.is_mix):
                halves = ("hi", "lo") if opcode.is_mix else ("hi",)
                found += [{"half": half, **sign} for half in halves for sign in ({}, *found[:1])]
            forms.setdefault(name, found)
    return forms


def has_any_dpp(pattern: Pattern) -> bool:
    return any(i.dpp and i.dpp.control == ANY_CONTROL for i in pattern.before.instructions())


def output_forms(pattern: Pattern) -> list[Form]:
    if not pattern.keeps_output_modifiers:
        return []
    result = find_opcode(pattern.root.opcode).results[0]
    forms: list[Form] = [{"clamp": True}]
    if result.is_float:
        forms += [{"omod": 1}, {"omod": 2}, {"omod": -1, "clamp": True}]
    return forms + [{"opsel_hi": True}] * (result.bits == 16)


def general_dressings(pattern: Pattern) -> Iterator[Dressing]:
    """Those that are proved on every target and in every mode: any values, and any DPP control."""
    yield Dressing()
    if has_any_dpp(pattern):
        yield Dressing(route={})


def special_dressings(pattern: Pattern) -> Iterator[Dressing]:
    """Operands with modifiers, a constant, output modifiers and a concrete DPP control.

    A modifier or a constant only narrows which values an instruction sees. What these prove is that the rewrite
    carries them to the right place, for which one target and mode is most often enough.
    """
    forms = operand_forms(pattern)
    carriers = {o.name for i in pattern.after.instructions() for o in i.operands if ANY_MODIFIERS in o.flags}
    merged = [name for name in forms if name in carriers or name == CARRIED]
    for chosen in product(*([{}, *forms[name]] for name in merged)):
        if any(chosen):
            yield Dressing(dict(zip(merged, chosen, strict=True)))
    # Every variable takes every modifier, and no two neighbours the same ones at once.
    others = {
        name: [f for f in found if f != {"abs": True}] for name, found in forms.items() if name not in merged and found
    }
    for turn in range(max(map(len, others.values()), default=0)):
        yield Dressing({name: found[(turn + i) % len(found)] for i, (name, found) in enumerate(others.items())})
    variables = [name for name, type_ in pattern.types.items() if name in pattern.one_type and type_.bits]
    for name in variables[-1:]:
        yield Dressing({name: {"source": Constant("2.0" if pattern.types[name].is_float else "-3")}})
    for form in output_forms(pattern):
        yield Dressing(output=form)
    if has_any_dpp(pattern):
        yield Dressing(route={"dpp": Dpp("row_shr", (1,)), "bound_ctrl": True})
