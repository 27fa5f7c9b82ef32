"""Apply rules to a program until none applies."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

from ir.errors import InputError
from ir.mode import FloatMode
from ir.program import Block, Instruction, Program, Source
from ir.target import Target
from opt.build import Namer, build, encodable
from opt.dataflow import Dataflow, is_pure, without_dead_code
from opt.declaration import STAGES, Rule
from opt.match import find
from opt.rules import RULES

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
    is_allocated = program.is_allocated
    for instruction in program.instructions():
        if is_allocated and any(temp.register and temp.register.is_vgpr for temp in instruction.reads()):
            cause = "the optimiser works before register allocation, and this program has registers"
            raise InputError(cause, source.file, instruction.line)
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
        has_outputs = any(i.opcode == "p_unit_test" for i in program.instructions())
        self.results = frozenset(() if has_outputs else program.unread_temps())

    def run(self, rules: Sequence[Rule]) -> Program:
        """A later stage waits until the earlier ones have nothing to do. Each rewrite spends fuel, so this ends."""
        program = without_dead_code(self.program, self.results)
        stages = [chosen for stage in STAGES if (chosen := [rule for rule in rules if rule.stage == stage])]
        position = 0
        while position < len(stages):
            fuel, flow = self.fuel, Dataflow(program, self.results)
            blocks = tuple(self._sweep(block, stages[position], flow) for block in program.blocks)
            program = without_dead_code(replace(program, blocks=blocks), self.results)
            position = position + 1 if self.fuel == fuel else 0
        return program

    def _sweep(self, block: Block, rules: list[Rule], flow: Dataflow) -> Block:
        done, pending = [], list(reversed(block.instructions))
        while pending:
            instruction = pending.pop()
            if new := self._rewrite(instruction, rules, block.mode, flow):
                flow.replace(instruction, new)
                pending += reversed(new)
            else:
                flow.visit(instruction)
                done.append(instruction)
        flow.leave_block()
        return replace(block, instructions=tuple(done))

    def _rewrite(
        self, root: Instruction, rules: list[Rule], mode: FloatMode, flow: Dataflow
    ) -> list[Instruction] | None:
        if not (self.fuel and is_pure(root)):
            return None
        wave = self.program.wave
        for rule in rules:
            for rewrite in rule.by_root.get(root.opcode, ()):
                match = find(rewrite, root, wave, flow)
                if match and match.admitted(self.target, mode):
                    built, may_copy = build(match, self.new_name), rule.stage == "lower"
                    if built and (new := encodable(built, self.target, wave, self.new_name if may_copy else None)):
                        self.fuel -= 1
                        self.fired[rule.name] += 1
                        return new
        return None
