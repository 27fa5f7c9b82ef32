"""Apply rules to a program until none applies."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from ir.constants import Constant
from ir.errors import InputError
from ir.mode import FloatMode
from ir.program import Block, Instruction, Program, Source, Temp
from ir.target import Target
from opt.allocated import AllocatedDataflow
from opt.build import Namer, build, encodable, may_overfill_bus
from opt.dataflow import Dataflow, is_pure
from opt.declaration import STAGES, Outline, Rule
from opt.index import Index, index_of, roots
from opt.match import Match, find
from opt.pattern import MOVES
from opt.rules import RULES
from opt.sharing import choosers, has_one_behaviour, staying

_REWRITES_PER_INSTRUCTION = 32


@dataclass(frozen=True, slots=True)
class Optimised:
    source: Source
    """A pair for one target: the program as it was, and as it is now."""
    fired: Counter[str]
    """How often each rule was applied."""
    settled: bool
    """False if the rules were still rewriting each other's results when they were stopped."""


def optimise(source: Source, rules: Sequence[Rule] = RULES, target: Target | None = None) -> Optimised:
    """Optimise a program, or a pair's `before`, for its first target unless another is given."""
    program, target = source.before, target or source.targets[0]
    for instruction in program.instructions():
        if instruction.opcode.startswith(("s_round_mode", "s_denorm_mode", "s_setreg")):
            cause = f"the optimiser takes the float mode from .mode lines, and {instruction.opcode} may change it"
            raise InputError(cause, source.file, instruction.line)
    engine = _Engine(program, target)
    return Optimised(replace(source, after=engine.run(rules), targets=(target,)), engine.fired, engine.fuel > 0)


def namer(program: Program) -> Namer:
    """Numbers above any in the program."""
    names = (temp.name or "" for i in program.instructions() for temp in (*i.reads(), *i.writes()))
    numbers = count(max((int(name) for name in names if name.isdecimal()), default=0) + 1)
    return lambda: str(next(numbers))


class _Engine:
    def __init__(self, program: Program, target: Target) -> None:
        self.program = program
        self.target = target
        self.new_name = namer(program)
        self.fired: Counter[str] = Counter()
        self.fuel = _REWRITES_PER_INSTRUCTION * len(list(program.instructions()))
        self.is_allocated = program.is_allocated
        self.flow = AllocatedDataflow(program) if self.is_allocated else Dataflow(program)
        self.pinned: set[str | None] = set()
        """The results of instructions that must stay exact, as a part of them also runs elsewhere."""
        self.outlines: dict[str | None, Outline] = {}

    def run(self, rules: Sequence[Rule]) -> Program:
        """A stage's rules join those before them once these have nothing to do. Rewrites spend fuel, so this ends."""
        blocks = self.program.blocks
        chosen: tuple[Rule, ...] = ()
        for stage in STAGES:
            joining = [r for r in rules if r.stage == stage and (r.after_allocation or not self.is_allocated)]
            chosen, fuel = (*chosen, *joining), None
            while joining and fuel != self.fuel:
                fuel, index = self.fuel, index_of(chosen, self.program.wave)
                self.flow.restart()
                blocks = tuple(self._sweep(block, index) for block in blocks)
        return replace(self.program, blocks=tuple(replace(b, instructions=tuple(self._finished(b))) for b in blocks))

    def _finished(self, block: Block) -> Iterator[Instruction]:
        """What is live. Instruction selection has been seen to overfill the constant bus, which a copy mends."""
        for instruction in filter(self.flow.is_live, block.instructions):
            mended = None
            if not self.is_allocated and may_overfill_bus(instruction, self.target.gfx):
                mended = encodable([instruction], self.target, self.program.wave, self.new_name)
            yield from mended or [instruction]

    def _sweep(self, block: Block, index: Index) -> Block:
        flow, done, pending = self.flow, [], list(reversed(block.instructions))
        flow.enter(block)
        while pending:
            instruction = pending.pop()
            if not flow.is_live(instruction):
                continue
            outline, producers = self._outline(instruction)
            for rule, rewrite, position in index.candidates(outline, producers) if self.fuel else ():
                matches = find(rewrite, instruction, self.program.wave, flow, position)
                if new := next(filter(None, (self._apply(rule, match, block.mode) for match in matches)), None):
                    pending += reversed(new)
                    break
            else:
                flow.visit(instruction)
                for definition in instruction.definitions:
                    self.outlines[definition.temp.name] = outline
                done.append(instruction)
        return replace(block, instructions=tuple(done))

    def _outline(self, instruction: Instruction) -> tuple[Outline, tuple[Outline | None, ...]]:
        has_constant, producers = False, []
        for operand in instruction.operands:
            source, above = operand.source, None
            if isinstance(source, Temp) and self.flow.producer(source):
                above = self.outlines[source.name]
            has_constant |= isinstance(source, Constant) or above == ("p_parallelcopy", True)
            producers.append(above)
        return Outline(instruction.opcode, has_constant), tuple(producers)

    def _apply(self, rule: Rule, match: Match, mode: FloatMode) -> list[Instruction] | None:
        """Make the rewrite, if it is right here, worth making and can be encoded."""
        root, flow, wave = match.root, self.flow, self.program.wave
        if match.position is None and not (is_pure(root) and self._covers_what_is_read(match)):
            return None
        needed = match.permits_needed(match.case(self.target, mode))
        if needed is None or not match.has_permits(needed, mode):
            return None
        shared = staying(match, flow)
        if not all(self._may_share(instruction, rule, match) for instruction in shared):
            return None
        doubled = [instruction for instruction in shared if not MOVES.fullmatch(instruction.opcode)]
        if any(self._is_pinned(i) or any(i is other for other in doubled) for i in choosers(match, needed)):
            return None
        built = build(match, self.new_name)
        if not built or (rule.pays and not rule.pays(root, built, self.target.gfx)):
            return None
        new = encodable(built, self.target, wave, self.new_name if rule.stage == "lower" else None)
        if new:
            if doubled or any(map(self._is_pinned, match.producers.values())):
                # A stand-in's instruction takes in an operand, and with it nothing that its own liberties could change.
                exact = [*doubled, *(new if match.position is None else new[:-1])]
                self.pinned.update(instruction.definitions[0].temp.name for instruction in exact)
            flow.replace(root, new)
            self.fuel -= 1
            self.fired[rule.name] += 1
        return new

    def _is_pinned(self, instruction: Instruction) -> bool:
        return instruction.definitions[0].temp.name in self.pinned

    def _covers_what_is_read(self, match: Match) -> bool:
        pattern = match.pattern
        pairs = zip(pattern.root.writes(), match.root.writes(), strict=True)
        return all(written in pattern.results or not self.flow.readers[temp.name] for written, temp in pairs)

    def _may_share(self, instruction: Instruction, rule: Rule, match: Match) -> bool:
        if not (has_one_behaviour(instruction) and self.flow.can_stay(instruction)):
            return False
        if MOVES.fullmatch(instruction.opcode) or (rule.shared and match.pattern.reader):
            return True
        served = roots(rule, self.program.wave) if rule.shared else ()
        return all(opcode in served for temp in instruction.writes() for opcode in self.flow.readers[temp.name])
