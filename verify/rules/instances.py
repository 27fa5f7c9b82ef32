"""The programs that a rewrite's pattern stands for."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product
from typing import Any

from ir.aco.binding import natural_class
from ir.aco.program import Block, Definition, Instruction, Operand, Program, RegClass, Temp
from ir.aco.syntax import ANY_MODIFIERS
from ir.isa.constants import Constant
from ir.isa.dpp import ANY_CONTROL, Dpp
from ir.isa.opcodes import OPCODES, Opcode, find_opcode
from ir.isa.types import Type
from opt.language.expressions import CONSTANT_PREFIX
from opt.language.pattern import CARRIED, Pattern
from opt.language.readers import ANY_USE, stand_ins

Form = Mapping[str, Any]
"""Fields of an `Operand`, or of an `Instruction`, that are to be changed."""

SIGN_FORMS: tuple[Form, ...] = ({"neg": True}, {"abs": True}, {"neg": True, "abs": True})
# Between them they have every way of taking an operand: by position, from a half, widened, unflushed, and as a scalar.
_TYPICAL_READERS = (
    "v_sub_f32 v_fma_f16 v_mul_f16 v_add_f64_e64 v_cmp_lt_f32 v_cndmask_b32 v_sub_u32 v_add_u16 v_fma_mix_f32 "
    "v_pk_add_f16 v_pk_sub_u16 s_sub_u32 s_and_b64"
)


@dataclass(frozen=True, slots=True)
class Reader:
    """A real instruction in place of a stand-in."""

    opcode: str
    position: int
    form: Form = field(default_factory=dict)
    """The modifiers with which it reads the pattern's value."""


@dataclass(frozen=True, slots=True)
class Dressing:
    """What the open parts of a pattern are to be. Left alone, each is as plain and as general as it can be."""

    operands: Mapping[str, Form] = field(default_factory=dict)
    """By variable, or `~`."""
    scalars: frozenset[str] = frozenset()
    """The variables that are in SGPRs."""
    route: Form = field(default_factory=lambda: {"bound_ctrl": True})
    output: Form = field(default_factory=dict)
    reader: Reader | None = None


def instantiate(pattern: Pattern, dressing: Dressing) -> Program:
    """A whole program: the pattern between its inputs and its results."""
    inputs = {
        name: Temp(name, RegClass(False, temp.reg_class.size)) if name in dressing.scalars else temp
        for name, temp in pattern.variables.items()
    }

    def dressed(operand: Operand) -> Operand:
        if ANY_MODIFIERS in operand.flags:
            return Operand(operand.source, **dressing.operands.get(CARRIED, {}))
        if operand.name in inputs:
            form = dressing.operands.get(operand.name, {})
            return replace(
                Operand(inputs[operand.name], flags=frozenset() if "source" in form else operand.flags), **form
            )
        return operand

    body = []
    for instruction in pattern.before.instructions():
        changes = dict(dressing.route) if instruction.dpp and instruction.dpp.control == ANY_CONTROL else {}
        if instruction is pattern.root and pattern.keeps_output_modifiers:
            changes |= dressing.output
        body.append(replace(instruction, operands=tuple(map(dressed, instruction.operands)), **changes))
    # In a proof, a computed constant is an input of which its formula is assumed.
    others = [temp for name, temp in pattern.after.free_temps().items() if name in pattern.computed]
    results = pattern.results
    if reader := dressing.reader:
        body[-1] = _real_reader(reader, pattern.root.operands[0], pattern.before.wave)
        others += (o.temp for i, o in enumerate(body[-1].operands) if o.temp and i != reader.position)
        results = tuple(body[-1].writes())
    start = Instruction("p_startpgm", tuple(map(Definition, (*inputs.values(), *others))))
    outputs = (Instruction("p_unit_test", (), (Operand(Constant(str(n))), Operand(t))) for n, t in enumerate(results))
    return Program((Block((start, *body, *outputs)),), pattern.before.wave)


def _real_reader(reader: Reader, read: Operand, wave: int) -> Instruction:
    opcode = find_opcode(reader.opcode)

    def temps(stem: str, types: tuple[Type, ...], result: bool) -> list[Temp]:
        return [Temp(f"{stem}{i}", natural_class(opcode, t, wave, result=result)) for i, t in enumerate(types)]

    operands = list(map(Operand, temps("other", opcode.operands, False)))
    operands[reader.position] = replace(read, **reader.form)
    return Instruction(opcode.name, tuple(map(Definition, temps("result", opcode.results, True))), tuple(operands))


@cache
def real_readers(stand_in: str, held: RegClass, wave: int, names: str = "") -> list[list[Reader]]:
    """For each operand that a stand-in stands for and that can read that class, every form. `names` narrows them."""
    found = []
    for opcode in map(find_opcode, names.split()) if names else OPCODES.values():
        for position, type_ in enumerate(opcode.operands if opcode.results else ()):
            natural = natural_class(opcode, type_, wave, result=False)
            forms = [
                Reader(opcode.name, position, form)
                for form in ({}, *_forms(opcode, type_))
                if stand_in in stand_ins(opcode.name, position, "half" in form)
                and (stand_in == ANY_USE or form.get("half") != "hi")
            ]
            fits = max(held.size, 4) == natural.size and (natural.is_vgpr or not held.is_vgpr)
            if forms and fits and type_.kind != "scc" and (held.size >= type_.size(wave) or stand_in != ANY_USE):
                found.append(forms)
    return found


def read_class(pattern: Pattern) -> RegClass:
    """The class of what the pattern's stand-in reads."""
    return next(pattern.root.reads()).reg_class


def _forms(opcode: Opcode, type_: Type) -> list[Form]:
    """The modifiers that an operand of that type can have."""
    found = list(SIGN_FORMS) if type_.takes_sign_modifiers and opcode.is_valu else []
    if type_.count == 2:
        signs: list[Form] = [{"neg": True}, {"neg_half": "lo"}, {"neg_half": "hi"}] if found else []
        return [*({"swizzle": swizzle} for swizzle in ("xx", "yx", "yy")), *signs]
    if type_.kind == "iu":
        return [{"neg_half": "lo"}]
    if opcode.is_valu and (type_.bits == 16 or opcode.is_mix):
        halves = ("hi", "lo") if opcode.is_mix else ("hi",)
        found += [{"half": half, **sign} for half in halves for sign in ({}, *found[:1])]
    return found


def operand_forms(pattern: Pattern) -> dict[str, list[Form]]:
    """For each variable and for `~`, the modifiers that its reader can apply."""
    forms: dict[str, list[Form]] = {}
    for instruction in pattern.before.instructions():
        opcode = find_opcode(instruction.opcode)
        for operand, type_ in zip(instruction.operands, opcode.operands, strict=False):
            name = CARRIED if ANY_MODIFIERS in operand.flags else operand.name or ""
            if name == CARRIED or (name in pattern.one_type and not name.startswith(CONSTANT_PREFIX)):
                forms.setdefault(name, _forms(opcode, type_))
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
    variables = [name for name, type_ in pattern.types.items() if 0 < type_.bits <= 64]
    # A constant that moves to an operand of another type is written anew.
    for name in dict.fromkeys([*variables[-1:], *(name for name in variables if name in pattern.respelt)][:2]):
        yield Dressing({name: _constant_for(pattern.types[name])})
    if pattern.reader:
        for readers in real_readers(pattern.reader, read_class(pattern), pattern.before.wave, _TYPICAL_READERS):
            yield Dressing(reader=readers[-1])
            yield Dressing({name: _constant_for(pattern.types[name]) for name in variables[-1:]}, reader=readers[0])
    for form in output_forms(pattern):
        yield Dressing(output=form)
    if has_any_dpp(pattern):
        yield Dressing(route={"dpp": Dpp("row_shr", (1,)), "bound_ctrl": True})


def _constant_for(type_: Type) -> Form:
    is_float = type_.is_float or (type_.kind == "copy" and type_.bits > 8)
    return {"source": Constant("2.0" if is_float else "-3")}
