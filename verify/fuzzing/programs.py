"""Programs in which rules fire and get in each other's way: instances of their patterns, wired together."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from random import Random
from typing import Any

import hypothesis
from hypothesis import strategies as st

from ir.opcodes import find_opcode
from ir.program import Instruction, Temp
from ir.target import GENERATIONS, Gfx, Target
from opt.declaration import Rewrite, Rule
from opt.readers import READERS
from verify.fuzzing.disturbances import disturbed
from verify.fuzzing.draft import Draft, renamed
from verify.fuzzing.registers import allocated
from verify.instances import instantiate
from verify.preconditions.space import computes_floats
from verify.strategies import dressings, flags, modes

_NEIGHBOURS = (0, 0, 0, 1, 1, 1, 2, 3)
_ATTEMPTS = 3
_ENTROPY = 4096
Draw = Callable[[st.SearchStrategy[Any]], Any]


class Generator:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = [rule for rule in rules if rule.rewrites]
        self._continuing: dict[str, dict[str, list[Rewrite]]] = {}
        """By the opcode of an instruction, and by rule: the rewrites that may absorb it."""
        for rule in self.rules:
            for rewrite in rule.rewrites:
                for opcode in rewrite.opcodes(64)[-2:-1]:
                    self._continuing.setdefault(opcode, {}).setdefault(rule.name, []).append(rewrite)

        # Hypothesis's own search stays near the examples that it has, and would leave most rules out.
        @hypothesis.settings(database=None, deadline=None)
        @hypothesis.given(st.data())
        def drawing(data: st.DataObject) -> None:
            self._build(data.draw)

        self._run = drawing.hypothesis.fuzz_one_input  # type: ignore[attr-defined]
        self._build: Callable[[Draw], None]

    def program(self, rule: Rule, rng: Random) -> Draft | None:
        """One that is built around a pattern of this rule, unless the draws run out."""
        drafts: list[Draft] = []
        self._build = lambda draw: drafts.append(self._around(rule, draw, rng))
        self._run(rng.randbytes(_ENTROPY))
        return drafts[0] if drafts else None

    def _around(self, rule: Rule, draw: Draw, rng: Random) -> Draft:
        """Hypothesis draws the mode, and what is open in each pattern."""
        rewrite = rng.choice(rule.rewrites)
        target = rng.choice(_targets(rewrite))
        wave = rng.choice((32, 64)) if target.gfx >= Gfx.GFX10 else 64
        wiring = _Wiring(Draft(target, wave, draw(modes)), draw, rng)
        places = [False] * rng.choice(_NEIGHBOURS)
        places.insert(rng.randint(0, len(places)), True)
        for is_focus in places:
            for _ in range(_ATTEMPTS):
                if wiring.add(rewrite) if is_focus else self._add_neighbour(wiring, rng):
                    break
        draft = disturbed(wiring.draft, rng)
        return allocated(draft, rng) if rule.after_allocation and rng.random() < 0.5 else draft

    def _add_neighbour(self, wiring: "_Wiring", rng: Random) -> bool:
        """Half the time, a pattern that overlaps what is there."""
        shared = rng.choice(wiring.draft.body) if wiring.draft.body and rng.random() < 0.5 else None
        if shared and (by_rule := self._continuing.get(shared.opcode)):
            return wiring.add(rng.choice(rng.choice(list(by_rule.values()))), shared)
        return wiring.add(rng.choice(rng.choice(self.rules).rewrites))


def _targets(rewrite: Rewrite) -> Sequence[Target]:
    """Mostly those on which the rewrite can be made; the rest on which its pattern can occur, once each."""
    before, after = (
        [t for t in GENERATIONS if all(find_opcode(i.opcode).exists_on(t) for i in side.instructions())]
        for side in (rewrite.pattern(64).before, rewrite.pattern(64).after)
    )
    return [*before, *[target for target in before if target in after] * 4] or GENERATIONS


class _Wiring:
    def __init__(self, draft: Draft, draw: Draw, rng: Random) -> None:
        self.draft, self.draw, self.rng = draft, draw, rng
        self._numbers = count(1)

    def add(self, rewrite: Rewrite, shared: Instruction | None = None) -> bool:
        """Append an instance of the pattern, if the one drawn is legal. `shared` stands for one of its instructions."""
        draft, rng = self.draft, self.rng
        pattern = rewrite.pattern(draft.wave)
        program = instantiate(pattern, self.draw(dressings(pattern, draft.target.gfx, rewrite.guards)))
        start, *body = (instruction for instruction in program.instructions() if instruction.opcode != "p_unit_test")
        named = (temp for instruction in (start, *body) for temp in instruction.writes() if temp.name)
        temps = {temp: replace(temp, name=str(next(self._numbers))) for temp in named}
        inputs: list[Temp] = []
        for temp in start.writes():
            known = [v for v in (*draft.values(), *inputs) if v.reg_class == temp.reg_class and not v.register]
            if known and rng.random() < (0.45 if draft.body else 0.06):
                temps[temp] = rng.choice(rng.choice((known, known[-2:])))
            else:
                inputs.append(temps[temp])
        if shared and (twin := next((i for i in body[:-1] if _is_like(i, shared)), None)):
            body.remove(twin)
            temps |= zip(twin.writes(), shared.writes(), strict=True)
        body = [self._flagged(renamed(instruction, temps)) for instruction in body]
        if any(instruction.opcode in READERS or not draft.is_legal(instruction) for instruction in body):
            return False
        self.draft = replace(draft, inputs=(*draft.inputs, *inputs), body=(*draft.body, *body))
        return True

    def _flagged(self, instruction: Instruction) -> Instruction:
        if not computes_floats(instruction):
            return instruction
        first, *others = instruction.definitions
        return replace(instruction, definitions=(replace(first, flags=self.draw(flags)), *others))


def _is_like(a: Instruction, b: Instruction) -> bool:
    return a.opcode == b.opcode and [t.reg_class for t in a.writes()] == [t.reg_class for t in b.writes()]
