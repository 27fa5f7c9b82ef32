"""Programs in which rules fire and get in each other's way: instances of their patterns, wired together."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import count
from random import Random
from typing import Any

import hypothesis
from hypothesis import strategies as st

from ir.aco.program import Instruction, Temp
from ir.isa.opcodes import find_opcode
from ir.isa.target import GENERATIONS, Gfx, Target
from opt.engine.optimiser import optimise
from opt.language.declaration import Rewrite, Rule
from opt.language.readers import READERS
from verify.rules.fuzzing.builder import ProgramBuilder, illegalities, renamed
from verify.rules.fuzzing.disturbances import disturbed
from verify.rules.fuzzing.goals import ANY, aimed
from verify.rules.fuzzing.registers import allocated
from verify.rules.fuzzing.structure import structures
from verify.rules.instances import instantiate
from verify.rules.preconditions.space import computes_floats
from verify.rules.strategies import dressings, flags, modes

_NEIGHBOURS = (0, 0, 0, 1, 1, 1, 2, 3)
_ATTEMPTS = 6
_ENTROPY = 8192
Draw = Callable[[st.SearchStrategy[Any]], Any]


class Generator:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = [rule for rule in rules if rule.rewrites]
        self._continuing: dict[str, dict[str, list[Rewrite]]] = {}
        """By the opcode of an instruction, and by rule: the rewrites that may absorb it."""
        for rule in self.rules:
            for rewrite in rule.rewrites:
                for opcode in rewrite.opcodes(64)[:-1]:
                    self._continuing.setdefault(opcode, {}).setdefault(rule.name, []).append(rewrite)
        self._kinds = {rule: _by_kind(rule.rewrites) for rule in self.rules}

        # Hypothesis's own search stays near the examples that it has, and would leave most rules out.
        @hypothesis.settings(database=None, deadline=None)
        @hypothesis.given(st.data())
        def drawing(data: st.DataObject) -> None:
            self._build(data.draw)

        self._run = drawing.hypothesis.fuzz_one_input  # type: ignore[attr-defined]
        self._build: Callable[[Draw], None]

    def program(
        self, rule: Rule, rng: Random, goal: str = ANY, rewrites: Sequence[Rewrite] = ()
    ) -> ProgramBuilder | None:
        """One that is built around a pattern of this rule, or of these rewrites of it, unless the draws run out."""
        kinds = self._kinds[rule] if goal == ANY else _by_kind(rewrites)
        builders: list[ProgramBuilder] = []
        self._build = lambda draw: builders.append(self._around(rule, kinds, goal, draw, rng))
        self._run(rng.randbytes(_ENTROPY))
        return builders[0] if builders else None

    def _around(self, rule: Rule, kinds: list[list[Rewrite]], goal: str, draw: Draw, rng: Random) -> ProgramBuilder:
        """Mostly the rule fires on its instance until that is disturbed. The other instances may be near misses."""
        rewrite, must_fire = rng.choice(rng.choice(kinds)), rng.random() < 0.8
        for _ in range(_ATTEMPTS):
            target = rng.choice(_targets(rewrite))
            builder = ProgramBuilder(target, rng.choice((32, 64)) if target.gfx >= Gfx.GFX10 else 64, draw(modes))
            builder = replace(builder, dialect=rewrite.dialect)
            if focus := _instance(rewrite, builder, draw):
                focus = aimed(focus, goal, rng)
                builder = replace(builder, mode=focus.mode)
                if not must_fire or _fires(rule, goal, self.rules, focus):
                    break
        wiring, neighbours = _Wiring(builder, rng), rng.choice(_NEIGHBOURS)
        place = rng.randint(0, neighbours)
        for turn in range(neighbours + 1):
            shared = None
            if turn != place:
                rewrite, shared = self._neighbour(wiring.builder, rng)
            if instance := focus if turn == place else _instance(rewrite, builder, draw):
                wiring.add(instance, shared)
        builder = disturbed(wiring.builder, rng)
        if rule.after_allocation and rng.random() < 0.5:
            return allocated(builder, rng)
        is_plain = not builder.switch and all(t.name for x in builder.body for t in (*x.reads(), *x.writes()))
        return replace(builder, structure=draw(structures)) if is_plain and rng.random() < 0.5 else builder

    def _neighbour(self, builder: ProgramBuilder, rng: Random) -> tuple[Rewrite, Instruction | None]:
        """Half the time, a pattern that can share an instruction with what is there."""
        shared = rng.choice(builder.body) if builder.body and rng.random() < 0.5 else None
        if shared and (by_rule := self._continuing.get(shared.opcode)):
            return rng.choice(rng.choice(list(by_rule.values()))), shared
        for _ in range(_ATTEMPTS):
            rewrite = rng.choice(rng.choice(self._kinds[rng.choice(self.rules)]))
            if builder.target in _targets(rewrite):
                break
        return rewrite, None


def _by_kind(rewrites: Sequence[Rewrite]) -> list[list[Rewrite]]:
    """By the stems of their opcodes, so that 200 compares do not crowd out one shift."""
    kinds: dict[tuple[str, ...], list[Rewrite]] = {}
    for rewrite in rewrites:
        kinds.setdefault(tuple("".join(opcode.split("_")[1:2]) for opcode in rewrite.opcodes(64)), []).append(rewrite)
    return list(kinds.values())


def _instance(rewrite: Rewrite, empty: ProgramBuilder, draw: Draw) -> ProgramBuilder | None:
    """Hypothesis draws what is open in the pattern. None if the result is not legal."""

    def flagged(instruction: Instruction) -> Instruction:
        first, *others = instruction.definitions
        return replace(instruction, definitions=(replace(first, flags=draw(flags)), *others))

    pattern = rewrite.pattern(empty.wave)
    program = instantiate(pattern, draw(dressings(pattern, empty.target.gfx, rewrite.guards)))
    start, *body = (instruction for instruction in program.instructions() if instruction.opcode != "p_unit_test")
    if any(instruction.opcode in READERS or not empty.is_legal(instruction) for instruction in body):
        return None
    body = [flagged(instruction) if computes_floats(instruction) else instruction for instruction in body]
    return replace(empty, inputs=tuple(start.writes()), body=tuple(body), outputs=tuple(body[-1].writes())[:1])


def _fires(rule: Rule, goal: str, rules: Sequence[Rule], builder: ProgramBuilder) -> bool:
    try:
        optimised = optimise(builder.source(), rules)
        return rule.name in optimised.fired if goal == ANY else (rule.name, goal) in optimised.fired_under
    except Exception:
        # The trial of the whole program will report it.
        return True


@cache
def _targets(rewrite: Rewrite) -> Sequence[Target]:
    """Those on which the pattern can occur, and much more often those on which its replacement is best encoded."""
    before, after = rewrite.pattern(64).before, rewrite.pattern(64).after
    possible = [t for t in GENERATIONS if all(find_opcode(i.opcode).exists_on(t) for i in before.instructions())]
    faults = {target: len(illegalities(after.instructions(), target, 64)) for target in possible or GENERATIONS}
    exists = [t for t in faults if all(find_opcode(i.opcode).exists_on(t) for i in after.instructions())]
    return [*faults, *[target for target in exists if faults[target] == min(faults[t] for t in exists)] * 8]


class _Wiring:
    def __init__(self, builder: ProgramBuilder, rng: Random) -> None:
        self.builder, self.rng = builder, rng
        self._numbers = count(1)

    def add(self, instance: ProgramBuilder, shared: Instruction | None) -> None:
        """Append it, reading values that are there. `shared` stands for one of its instructions."""
        builder, rng, body = self.builder, self.rng, list(instance.body)
        temps = {temp: replace(temp, name=str(next(self._numbers))) for temp in instance.values()}
        inputs: list[Temp] = []
        for temp in instance.inputs:
            known = [v for v in (*builder.values(), *inputs) if v.reg_class == temp.reg_class and not v.register]
            if known and rng.random() < (0.45 if builder.body else 0.06):
                temps[temp] = rng.choice(rng.choice((known, known[-2:])))
            else:
                inputs.append(temps[temp])
        if shared and (twin := next((i for i in body[:-1] if _is_like(i, shared)), None)):
            body.remove(twin)
            temps |= zip(twin.writes(), shared.writes(), strict=True)
        body = [renamed(instruction, temps) for instruction in body]
        if all(map(builder.is_legal, body)):
            self.builder = replace(builder, inputs=(*builder.inputs, *inputs), body=(*builder.body, *body))


def _is_like(a: Instruction, b: Instruction) -> bool:
    return a.opcode == b.opcode and [t.reg_class for t in a.writes()] == [t.reg_class for t in b.writes()]
