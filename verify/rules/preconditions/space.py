"""The targets, modes and flags over which a pair is explained."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product

from ir.aco.program import PRECISE, PRESERVED, Instruction, Program, Source
from ir.isa.mode import DENORM_MODES, ROUND_MODES, FloatMode
from ir.isa.opcodes import find_opcode
from ir.isa.target import GENERATIONS, Gfx, Target, parse_target
from ir.legality import problems

FIELDS = ("denorm32", "denorm16_64", "round32", "round16_64")
"""What the hardware does."""
FLAGS = (
    "must_flush_denorms32",
    "must_flush_denorms16_64",
    "preserve_signed_zero_inf_nan32",
    "preserve_signed_zero_inf_nan16_64",
    "precise",
)
"""Each of these only takes liberties from `before`. `precise` stands for `(precise)` on all its instructions."""
FUSED_GFX9 = parse_target("vega20")
_ACO_SELECTS = ("flush", "keep", "ne", "tz")
_FLOAT_FLAGS = PRECISE | frozenset(PRESERVED)

Point = Mapping[str, str]
"""A value for each field and flag, spelt as in `.mode`."""


@dataclass(frozen=True, slots=True)
class Obstacle:
    """Why the rewrite cannot be made on some targets."""

    targets: tuple[Target, ...]
    side: str
    """`before`: it never comes up there. `after`: a guard must keep it out."""
    reason: str


def with_instructions(program: Program, change: Callable[[Instruction], Instruction]) -> Program:
    blocks = (replace(block, instructions=tuple(map(change, block.instructions))) for block in program.blocks)
    return replace(program, blocks=tuple(blocks))


def computes_floats(instruction: Instruction) -> bool:
    return any(type_.is_float for type_ in find_opcode(instruction.opcode).results)


class Space:
    def __init__(self, source: Source, all_modes: bool) -> None:
        self.source = source
        modes = [block.mode for program in source.programs for block in program.blocks]
        self.axes: dict[str, tuple[str, ...]] = {}
        """The values of each field and flag. A field that changes along the pair stays as it is written."""
        for field in FIELDS:
            if len(written := {getattr(mode, field) for mode in modes}) == 1:
                values = DENORM_MODES if field.startswith("denorm") else ROUND_MODES
                self.axes[field] = tuple(v for v in values if all_modes or v in _ACO_SELECTS or v in written)
        self.fields = tuple(self.axes)
        self.axes |= dict.fromkeys(FLAGS, ("0", "1"))
        self.written = self._as_written(modes[0])
        self.targets, self.obstacles = self._targets()
        self._befores = {
            precise: with_instructions(source.before, _flagging(PRECISE if precise == "1" else frozenset()))
            for precise in self.axes["precise"]
        }

    def _as_written(self, mode: FloatMode) -> Point:
        flags = {flag for i in self.source.before.instructions() for d in i.definitions for flag in d.flags}
        point = {axis: getattr(mode, axis) for axis in self.fields}
        for flag in FLAGS:
            on_definitions = PRECISE if flag == "precise" else PRESERVED if flag.startswith("preserve") else ()
            point[flag] = str(int(getattr(mode, flag, False) or not flags.isdisjoint(on_definitions)))
        return point

    def hardware_modes(self) -> Iterator[Point]:
        for values in product(*(self.axes[field] for field in self.fields)):
            yield dict(zip(self.fields, values, strict=True))

    def mode(self, written: FloatMode, point: Point) -> FloatMode:
        """Whether a mix is fused is left to the target."""
        return replace(written.updated({k: v for k, v in point.items() if k != "precise"}), fused_mad_mix=None)

    def pair(self, target: Target, point: Point) -> Source:
        before, after = (
            replace(side, blocks=tuple(replace(block, mode=self.mode(block.mode, point)) for block in side.blocks))
            for side in (self._befores[point["precise"]], self.source.programs[-1])
        )
        return replace(self.source, before=before, after=after, targets=(target,))

    def distance(self, point: Point) -> int:
        """From the pair as it is written."""
        return sum(point[axis] != self.written[axis] for axis in point)

    def _targets(self) -> tuple[list[Target], list[Obstacle]]:
        targets = list(GENERATIONS)
        if any(find_opcode(i.opcode).is_mix for program in self.source.programs for i in program.instructions()):
            targets.insert(list(Gfx).index(Gfx.GFX10), FUSED_GFX9)
        self.candidates = tuple(targets)
        obstacles: list[Obstacle] = []
        for side, program in zip(("before", "after"), self.source.programs, strict=True):
            for test in (_absence, _unencodable):
                reasons = {target: reason for target in targets if (reason := test(program, target))}
                # A side that no target can encode is a sketch, whose values are still worth comparing.
                is_sketch = test is _unencodable and len(reasons) == len(targets)
                if not (is_sketch and side == "before"):
                    obstacles += (
                        Obstacle(tuple(t for t in reasons if reasons[t] == reason), side, reason)
                        for reason in dict.fromkeys(reasons.values())
                    )
                targets = [target for target in targets if is_sketch or target not in reasons]
        return targets, obstacles


def is_possible(point: Point) -> bool:
    """No shader is promised a flush in a mode that keeps all denormals."""
    return not any(
        point.get(f"denorm{s}") == "keep" and point[f"must_flush_denorms{s}"] == "1" for s in ("32", "16_64")
    )


def _flagging(flags: frozenset[str]) -> Callable[[Instruction], Instruction]:
    def flagged(instruction: Instruction) -> Instruction:
        definitions = tuple(replace(d, flags=d.flags - _FLOAT_FLAGS | flags) for d in instruction.definitions)
        return replace(instruction, definitions=definitions, dual=instruction.dual and flagged(instruction.dual))

    return flagged


def _absence(program: Program, target: Target) -> str | None:
    if program.wave == 32 and target.gfx < Gfx.GFX10:
        return "there is no wave32"
    opcodes = (find_opcode(part.opcode, target.gfx) for i in program.instructions() for part in i.parts)
    return next((f"there is no {opcode.name}" for opcode in opcodes if not opcode.exists_on(target)), None)


def _unencodable(program: Program, target: Target) -> str | None:
    for instruction in program.instructions():
        if find_opcode(instruction.opcode).format != "SOURCE" and problems(instruction, target, program.wave):
            return f"its {instruction.opcode} cannot be encoded"
    return None
