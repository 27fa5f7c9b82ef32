"""What a run must reach: each rule firing under each flag that its guards let through.

A guard that was left out shows only where the rule fires under the flag that it should have tested.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from random import Random

from ir.aco.liberties import FLOAT_FLAGS, Permit
from ir.aco.program import Instruction, Operand
from ir.isa.constants import Constant
from ir.isa.mode import FloatMode
from ir.isa.opcodes import find_opcode
from ir.isa.target import GENERATIONS
from opt.engine.match import MUST_FLUSH
from opt.language.declaration import Rewrite, Rule
from opt.language.guards import Case
from opt.language.readers import ANY_USE
from verify.rules.fuzzing.builder import ProgramBuilder

ANY = "any"
"""The goal of firing at all."""
_FLAGS = (*FLOAT_FLAGS, MUST_FLUSH)
_RARE = {"denorm": ("keep_in", "keep_out"), "round": ("pi", "ni")}
_MODES = [FloatMode(*fields) for fields in product(("flush", "keep"), ("flush", "keep"), ("ne", "tz"), ("ne", "tz"))]


def goals_of(rule: Rule) -> dict[str, list[Rewrite]]:
    """For each, the rewrites that can reach it."""
    goals: dict[str, list[Rewrite]] = {ANY: list(rule.rewrites)} | {flag: [] for flag in _FLAGS}
    for rewrite in rule.rewrites:
        if any(find_opcode(name).float_widths for name in rewrite.opcodes(64) if name != ANY_USE):
            for flag in _let_through(rewrite):
                goals[flag].append(rewrite)
    return {goal: rewrites for goal, rewrites in goals.items() if rewrites}


def _let_through(rewrite: Rewrite) -> set[str]:
    """The flags that some float instruction may have, on some target and in some mode."""
    instructions = rewrite.pattern(64).before.instructions()
    widths = {i.definitions[0].temp.name: bits for i in instructions if (bits := find_opcode(i.opcode).float_widths)}
    found: set[str] = set()
    for case, mode in _cases(rewrite):
        failing = [guard for guard in rewrite.guards if not guard.test(case)]
        for name in widths if all(guard.permit for guard in failing) else ():
            permits = [guard.permit for guard in failing if guard.permit and name in guard.temps]
            found.update(word for word, flag in FLOAT_FLAGS.items() if all(flag not in p.forbidden_by for p in permits))
            if all(g.permit is not Permit.DENORMAL for g in failing) and any(map(mode.flushes_results, widths[name])):
                found.add(MUST_FLUSH)
        if len(found) == len(_FLAGS):
            break
    return found


def _cases(rewrite: Rewrite) -> Iterator[tuple[Case, FloatMode]]:
    """With plain operands. A target is enough for all, unless a guard asks which it is."""
    operands = defaultdict[str, Operand](lambda: Operand(Constant("0")))
    opcodes = [find_opcode(i.opcode) for i in rewrite.pattern(64).after.instructions()]
    for target in (target for target in reversed(GENERATIONS) if all(opcode.exists_on(target) for opcode in opcodes)):
        cases = [Case(target, mode, operands, True) for mode in _MODES]
        yield from zip(cases, _MODES, strict=True)
        if not any(case.read & {"gfx", "mix"} for case in cases):
            return


def aimed(builder: ProgramBuilder, goal: str, rng: Random) -> ProgramBuilder:
    """With that flag on one float instruction, or on all. Some guards matter only in a rare mode, which a third get."""
    for field, values in _RARE.items():
        if goal != ANY and rng.random() < 0.35:
            mode = builder.mode.updated(dict.fromkeys((f"{field}32", f"{field}16_64"), rng.choice(values)))
            builder = replace(builder, mode=mode)
    if goal == MUST_FLUSH:
        return replace(builder, mode=replace(builder.mode, must_flush_denorms32=True, must_flush_denorms16_64=True))
    floats = [instruction for instruction in builder.body if find_opcode(instruction.opcode).float_widths]
    if goal == ANY or not floats:
        return builder
    chosen = rng.choice([floats, [rng.choice(floats)]])

    def flagged(instruction: Instruction) -> Instruction:
        first, *others = instruction.definitions
        return replace(instruction, definitions=(replace(first, flags=first.flags | {FLOAT_FLAGS[goal]}), *others))

    return replace(builder, body=tuple(flagged(i) if i in chosen else i for i in builder.body))
