"""Which modifiers, on the instructions that a rewrite replaces, its guard must exclude.

Each is added to `before`. If `after` is then wrong as it stands, the modifier is carried to the places in `after`
that could take it over. Where none serves, it must be excluded.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

from ir.aco.printer import format_instruction, format_operand
from ir.aco.program import PRECISE, Instruction, Operand, Program, Register, Source, Temp
from ir.isa.opcodes import find_opcode
from ir.legality import problems
from ir.legality.abilities import takes_clamp, takes_omod, takes_sign_modifiers
from verify.results import Verdict
from verify.rules.preconditions.oracle import Oracle
from verify.rules.preconditions.space import computes_floats, with_instructions
from verify.rules.verdicts import HOLDS

Edits = Mapping[int, Instruction]
"""New instructions, by the identity of the old."""
_Use = tuple[Instruction, int]
_MOST_USES = 4
_MOST_REPLACED = 12
"""More are the work of a pass, not of one rewrite with one guard."""


@dataclass(frozen=True, slots=True)
class ModifierTrial:
    """One modifier on one instruction of `before`."""

    line: int
    opcode: str
    modifier: str
    """`neg`, `abs`, `clamp`, `omod` or `(precise)`."""
    operand: str | None
    outcome: Literal["exclude", "carry", "harmless", "undecided"]
    verdict: Verdict
    """That of the pair on which the outcome rests."""
    carried: tuple[str, ...] = ()
    """The instructions of `after` that take it over."""


def _edited(program: Program, edits: Edits) -> Program:
    return with_instructions(program, lambda instruction: edits.get(id(instruction), instruction))


def _with_operands(uses: tuple[_Use, ...], modifier: str, outside: bool = False) -> Edits:
    """abs goes under an operand's own neg or, if `outside`, over it."""
    edits: dict[int, Instruction] = {}
    for instruction, index in uses:
        current = edits.get(id(instruction), instruction)
        operands = list(current.operands)
        old = operands[index]
        negated = replace(old, neg_half={"lo": "hi", "hi": "lo"}[old.neg_half]) if old.neg_half else None
        if modifier == "neg":
            operands[index] = negated or replace(old, neg=not old.neg)
        else:
            operands[index] = replace(old, abs=True, neg=old.neg and not outside)
        edits[id(instruction)] = replace(current, operands=tuple(operands))
    return edits


def _plain(instruction: Instruction) -> Instruction:
    return replace(instruction, definitions=tuple(replace(d, flags=frozenset()) for d in instruction.definitions))


def _key(temp: Temp) -> str | Register | None:
    return temp.name or temp.register


class Trials:
    """For a pair that holds, on its one target."""

    def __init__(self, source: Source, oracle: Oracle) -> None:
        self.source, self.oracle, self.target = source, oracle, source.targets[0]
        self.before, self.after = source.programs
        old, new = ({_plain(i) for i in program.instructions()} for program in source.programs)
        self.replaced = [i for i in self.before.instructions() if _plain(i) not in new and self._is_alu(i)]
        self.added = [i for i in self.after.instructions() if _plain(i) not in old and self._is_alu(i)]
        self.producers = {_key(temp): i for i in self.replaced for temp in i.writes()}
        starts = (program.start.writes() if program.start else () for program in source.programs)
        self.renamed = {_key(theirs): _key(ours) for ours, theirs in zip(*starts, strict=True)}

    @staticmethod
    def _is_alu(instruction: Instruction) -> bool:
        return bool(find_opcode(instruction.opcode).results) and not instruction.dual

    def __iter__(self) -> Iterator[ModifierTrial]:
        for instruction in self.replaced if len(self.replaced) <= _MOST_REPLACED else ():
            for index, operand in enumerate(instruction.operands):
                if operand.temp and self._takes_sign((instruction, index)):
                    for modifier in ("neg",) if operand.abs else ("neg", "abs"):
                        changed = _with_operands(((instruction, index),), modifier)
                        yield from self._try(instruction, modifier, operand, changed, self._signs(operand, modifier))
            for modifier in ("clamp", "omod"):
                if changed := self._with_output(instruction, modifier):
                    carriers = (self._with_output(new, modifier) for new in reversed(self.added))
                    yield from self._try(instruction, modifier, None, changed, filter(None, carriers))
            if computes_floats(instruction) and not instruction.definitions[0].flags >= PRECISE:
                definitions = tuple(replace(d, flags=d.flags | PRECISE) for d in instruction.definitions)
                changed = {id(instruction): replace(instruction, definitions=definitions)}
                trials = self._try(instruction, "(precise)", None, changed, iter(()))
                yield from (trial for trial in trials if trial.outcome != "harmless")

    def _takes_sign(self, use: _Use) -> bool:
        opcode = find_opcode(use[0].opcode)
        is_float = opcode.is_valu and opcode.operands[use[1]].takes_sign_modifiers
        # Before GFX10 only a move with DPP has them, which is for lint to say.
        return is_float and (opcode.name == "v_mov_b32" or takes_sign_modifiers(opcode, use[1], self.target.gfx))

    def _with_output(self, instruction: Instruction, modifier: str) -> Edits:
        opcode = find_opcode(instruction.opcode)
        if modifier == "omod":
            takes = opcode.is_valu and takes_omod(opcode) and not instruction.omod
            return {id(instruction): replace(instruction, omod=1)} if takes else {}
        only_reports = not computes_floats(instruction) and any(type_.is_float for type_ in opcode.operands)
        takes = opcode.is_valu and takes_clamp(opcode, self.target.gfx) and not (instruction.clamp or only_reports)
        return {id(instruction): replace(instruction, clamp=True)} if takes else {}

    def _signs(self, operand: Operand, modifier: str) -> Iterator[Edits]:
        """The modifier on the operands of `after` that read this value, or what it was made of."""
        assert operand.temp
        feeding = [_key(operand.temp)]
        for key in feeding:
            reads = self.producers[key].reads() if key in self.producers else ()
            feeding += (_key(temp) for temp in reads if _key(temp) not in feeding)
        uses = [
            (instruction, index)
            for key in feeding
            for instruction in self.added
            for index, read in enumerate(instruction.operands)
            if read.temp and self.renamed.get(_key(read.temp), _key(read.temp)) == key
            if self._takes_sign((instruction, index))
        ][:_MOST_USES]
        for size in range(1, len(uses) + 1):
            for chosen in combinations(uses, size):
                yield _with_operands(chosen, modifier)
                if modifier == "abs" and any(instruction.operands[index].neg for instruction, index in chosen):
                    yield _with_operands(chosen, modifier, outside=True)

    def _stays_encodable(self, program: Program, edits: Edits) -> bool:
        return all(
            set(problems(edits[id(old)], self.target, program.wave)) <= set(problems(old, self.target, program.wave))
            for old in program.instructions()
            if id(old) in edits
        )

    def _try(
        self,
        instruction: Instruction,
        modifier: str,
        operand: Operand | None,
        changed: Edits,
        carriers: Iterator[Edits],
    ) -> Iterator[ModifierTrial]:
        if self.oracle.is_late or not self._stays_encodable(self.before, changed):
            return
        before = _edited(self.before, changed)
        name = format_operand(Operand(operand.source)) if operand else None
        trial = ModifierTrial(instruction.line, instruction.opcode, modifier, name, "exclude", Verdict.REFUTED)
        for edits in ({}, *(edits for edits in carriers if self._stays_encodable(self.after, edits))):
            verdict, _ = self.oracle.check(replace(self.source, before=before, after=_edited(self.after, edits)))
            if verdict in HOLDS:
                carried = tuple(format_instruction(_plain(new)) for new in edits.values())
                trial = replace(trial, outcome="carry" if edits else "harmless", verdict=verdict, carried=carried)
                break
            if verdict != Verdict.REFUTED:
                trial = replace(trial, outcome="undecided", verdict=verdict)
        yield trial
