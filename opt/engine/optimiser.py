"""Apply rules to a program until none applies."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

from ir.aco.program import Block, Instruction, Program, Source, Temp
from ir.api import public
from ir.isa.mode import FloatMode
from ir.isa.opcodes import find_opcode
from ir.isa.target import Target
from opt.engine.allocated import AllocatedDataflow
from opt.engine.build import Namer, build, encodable, may_overfill_bus
from opt.engine.composition import Liberties, has_one_behaviour, staying
from opt.engine.dataflow import Dataflow, is_pure
from opt.engine.index import Index, Outline, index_of, outline, roots
from opt.engine.match import Match, find
from opt.language.constants import register_bits
from opt.language.declaration import STAGES, Rule, Site, Stage
from opt.language.pattern import MOVES
from opt.language.readers import READERS
from opt.rules import RULES

_MODE_WRITES = ("s_round_mode", "s_denorm_mode", "s_setreg")
_REWRITES_PER_INSTRUCTION = 32
_OUT_OF_REACH = 5
"""A distance between instructions that no pattern is expected to span."""


@dataclass(frozen=True, slots=True)
class Optimised:
    source: Source
    """A pair for one target: the program as it was, and as it is now."""
    fired: Counter[str]
    """How often each rule was applied."""
    settled: bool
    """False if the rules were still rewriting each other's results when they were stopped."""
    fired_under: frozenset[tuple[str, str]] = frozenset()
    """Each rule that was applied, with each flag that the instructions then had."""


@public
def optimise(source: Source, rules: Sequence[Rule] = RULES, target: Target | None = None) -> Optimised:
    """Optimise a program, or a pair's `before`, for its first target unless another is given."""
    program, target = source.before, target or source.targets[0]
    engine = _Engine(program, target)
    pair = replace(source, after=engine.run(rules), targets=(target,), provenance=None)
    return Optimised(pair, engine.fired, engine.fuel > 0, frozenset(engine.fired_under))


def namer(program: Program) -> Namer:
    """Numbers above any in the program."""

    def numbers() -> Iterator[int]:
        names = (temp.name or "" for i in program.instructions() for temp in (*i.reads(), *i.writes()))
        yield from count(max((int(name) for name in names if name.isdecimal()), default=0) + 1)

    return partial(next, map(str, numbers()))


class _Engine:
    def __init__(self, program: Program, target: Target) -> None:
        self.program = program
        self.target = target
        self.new_name = namer(program)
        self.fired: Counter[str] = Counter()
        self.fired_under: set[tuple[str, str]] = set()
        self.fuel = _REWRITES_PER_INSTRUCTION * len(list(program.instructions()))
        self.is_allocated = program.is_allocated
        self.flow = AllocatedDataflow(program) if self.is_allocated else Dataflow(program)
        self.liberties = Liberties()
        self.opcodes = {instruction.opcode for instruction in program.instructions()}
        """Those that the program has, or has had."""
        self.knows_mode = not any(opcode.startswith(_MODE_WRITES) for opcode in self.opcodes)
        self.outlines: dict[str | None, Outline] = {}
        self.changed: dict[str | None, int] = {}
        """How many instructions above each result this sweep has made a change."""

    def run(self, rules: Sequence[Rule]) -> Program:
        """A stage's rules join those before them once these have nothing to do. Rewrites spend fuel, so this ends."""
        blocks = self.program.blocks
        chosen: tuple[Rule, ...] = ()
        for stage in STAGES:
            joining = [r for r in rules if r.stage == stage and (r.after_allocation or not self.is_allocated)]
            chosen = (*chosen, *joining)
            opcodes = self.opcodes | READERS
            if all(opcodes.isdisjoint(roots(rule, self.program.wave)) for rule in joining):
                continue
            index = index_of(chosen, self.program.wave)
            untried: Stage | None = stage
            while (thinned := self.flow.restart()) or untried:
                self.changed = dict.fromkeys(thinned, 1)
                blocks = tuple(self._sweep(block, index, untried) for block in blocks)
                untried = None
        return replace(self.program, blocks=tuple(replace(b, instructions=tuple(self._finished(b))) for b in blocks))

    def _finished(self, block: Block) -> Iterator[Instruction]:
        """What is live. Instruction selection has been seen to overfill the constant bus, which a copy mends."""
        for instruction in filter(self.flow.is_live, block.instructions):
            mended = None
            if not self.is_allocated and may_overfill_bus(instruction, self.target.gfx):
                mended = encodable([instruction], self.target, self.program.wave, self.new_name)
            yield from mended or [instruction]

    def _sweep(self, block: Block, index: Index, untried: Stage | None) -> Block:
        """A rewrite is tried again only where a change is within the reach of its pattern."""
        flow, done = self.flow, []
        pending = [(instruction, False) for instruction in reversed(block.instructions)]
        flow.enter(block)
        while pending:
            instruction, is_new = pending.pop()
            if not flow.is_live(instruction):
                continue
            distance = 0 if is_new else self._distance(instruction)
            is_near = distance < _OUT_OF_REACH
            if (untried or is_near) and (new := self._rewrite(instruction, index, distance, untried, block.mode)):
                pending += [(item, True) for item in reversed(new)]
                continue
            flow.visit(instruction)
            for definition in instruction.definitions if is_near else ():
                name = definition.temp.name
                # To a pattern, a copy of a constant is part of the instruction that reads it.
                step = 1 if flow.constant(definition.temp) is None else 0
                self.changed[name] = min(distance + step, self.changed.get(name, _OUT_OF_REACH))
            done.append(instruction)
        return replace(block, instructions=tuple(done))

    def _distance(self, instruction: Instruction) -> int:
        """To the nearest change, which may be that one of its own results has lost a reader."""
        nearest, changed = _OUT_OF_REACH, self.changed
        for operand in instruction.operands:
            if isinstance(operand.source, Temp) and (distance := changed.get(operand.source.name, nearest)) < nearest:
                nearest = distance
        has_several = len(instruction.definitions) > 1
        return 0 if has_several and any(temp.name in changed for temp in instruction.writes()) else nearest

    def _rewrite(
        self, root: Instruction, index: Index, distance: int, untried: Stage | None, mode: FloatMode
    ) -> list[Instruction] | None:
        flow, producers = self.flow, []
        constants = {}
        for position, operand in enumerate(root.operands):
            source, copied = operand.source, None
            if isinstance(source, Temp):
                if not flow.producer(source):
                    continue
                above = self.outlines[source.name]
                producers.append((position, above, len(flow.readers[source.name]) > 1))
                if not above.constants or (copied := flow.constant(source)) is None:
                    continue
            if (bits := register_bits(root, position, copied)) is not None:
                constants[position] = bits
        own = outline(root, constants)
        for definition in root.definitions:
            self.outlines[definition.temp.name] = own
        for _, read, depth, _, rule, rewrite in index.candidates(own, producers) if self.fuel else ():
            is_due = distance < depth or rule.stage == untried
            if is_due and (rule.pays is None or rule.pays(Site(root, read, constants, self.target.gfx))):
                for match in find(rewrite, root, self.program.wave, flow, read):
                    if new := self._apply(rule, match, mode):
                        return new
        return None

    def _apply(self, rule: Rule, match: Match, mode: FloatMode) -> list[Instruction] | None:
        """Make the rewrite, if it is right here, worth making and can be encoded."""
        root, flow, wave = match.root, self.flow, self.program.wave
        if (match.position is None and not is_pure(root)) or not (self.knows_mode or _ignores_mode(match)):
            return None
        needed = match.permits_needed(match.case(self.target, mode))
        if needed is None or not match.has_permits(needed, mode, self.program.dialect):
            return None
        shared = staying(match, flow)
        if not (self._covers_what_is_read(match) and all(self._may_share(i, rule, match) for i in shared)):
            return None
        if not self.liberties.allow(match, needed, shared):
            return None
        built = build(match, self.new_name)
        if not built or _is_same(built, root):
            return None
        new = encodable(built, self.target, wave, self.new_name if rule.stage == "lower" else None)
        if new:
            self.liberties.note(match, shared, new)
            self.opcodes.update([instruction.opcode for instruction in new])
            flow.replace(root, new)
            self.fuel -= 1
            self.fired[rule.name] += 1
            self.fired_under.update((rule.name, flag) for flag in match.flags(mode))
        return new

    def _covers_what_is_read(self, match: Match) -> bool:
        pattern = match.pattern
        if pattern.reader or len(pattern.results) == len(match.root.definitions):
            return True
        pairs = zip(pattern.root.writes(), match.root.writes(), strict=True)
        return all(written in pattern.results or not self.flow.readers[temp.name] for written, temp in pairs)

    def _may_share(self, instruction: Instruction, rule: Rule, match: Match) -> bool:
        if not (has_one_behaviour(instruction) and self.flow.can_stay(instruction)):
            return False
        if instruction.opcode in MOVES or (rule.shared and match.pattern.reader):
            return True
        served = roots(rule, self.program.wave) if rule.shared else ()
        return all(opcode in served for temp in instruction.writes() for opcode in self.flow.readers[temp.name])


def _ignores_mode(match: Match) -> bool:
    pattern = match.pattern
    opcodes = (find_opcode(i.opcode) for side in (pattern.before, pattern.after) for i in side.instructions())
    return not any(type_.kind in ("f", "bf") for opcode in opcodes for type_ in (*opcode.results, *opcode.operands))


def _is_same(built: list[Instruction], root: Instruction) -> bool:
    """A rewrite that swaps operands, matched in the swapped order, gives back what it found."""
    first = built[0]
    is_alike = len(built) == 1 and first.opcode == root.opcode and first.operands == root.operands
    return is_alike and replace(first, definitions=root.definitions) == root
