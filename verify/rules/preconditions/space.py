"""The targets, modes and flags over which a pair is explained."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product

from ir.aco.liberties import FLOAT_FLAGS
from ir.aco.program import PRESERVED, Instruction, Program, Source
from ir.isa.mode import DENORM_MODES, ROUND_MODES, FloatMode, field_suffix
from ir.isa.opcodes import find_opcode
from ir.isa.target import GENERATIONS, Gfx, Target, parse_target
from ir.legality import problems

FIELDS = {"denorm32": DENORM_MODES, "denorm16_64": DENORM_MODES, "round32": ROUND_MODES, "round16_64": ROUND_MODES}
"""What the hardware does."""
FLAGS = ("must_flush_denorms32", "must_flush_denorms16_64", *FLOAT_FLAGS)
"""Each of these only takes liberties from `before`. A definition's flag is set on all its instructions, or on none."""
PRESERVE_FIELDS = ("preserve_signed_zero_inf_nan32", "preserve_signed_zero_inf_nan16_64")
"""Each acts as the three Preserve flags do, for its widths. It is 0 unless a point names it."""
FUSED_GFX9 = parse_target("vega20")
_ACO_SELECTS = ("flush", "keep", "ne", "tz")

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
        for field, values in FIELDS.items():
            if len(written := {getattr(mode, field) for mode in modes}) == 1:
                self.axes[field] = tuple(v for v in values if all_modes or v in _ACO_SELECTS or v in written)
        self.fields = tuple(self.axes)
        self.axes |= dict.fromkeys(FLAGS, ("0", "1"))
        widths = {
            bits for i in source.before.instructions() for p in i.parts for bits in find_opcode(p.opcode).float_widths
        }
        self.preserve_fields = [f for f in PRESERVE_FIELDS if f.endswith(tuple(map(field_suffix, widths)))]
        """Those that speak of an instruction of `before`."""
        self.written = self._as_written(modes[0])
        self.targets, self.obstacles = self._targets()

    def _as_written(self, mode: FloatMode) -> Point:
        flags = {flag for i in self.source.before.instructions() for d in i.definitions for flag in d.flags}
        point = {axis: getattr(mode, axis) for axis in self.fields}
        if any(getattr(mode, field) for field in self.preserve_fields):
            flags.update(PRESERVED)
        for flag in FLAGS:
            point[flag] = str(int(FLOAT_FLAGS[flag] in flags if flag in FLOAT_FLAGS else getattr(mode, flag)))
        return point

    def hardware_modes(self) -> Iterator[Point]:
        for values in product(*(self.axes[field] for field in self.fields)):
            yield dict(zip(self.fields, values, strict=True))

    def mode(self, written: FloatMode, point: Point) -> FloatMode:
        """Whether a mix is fused is left to the target."""
        settings = dict.fromkeys(PRESERVE_FIELDS, "0") | {k: v for k, v in point.items() if k not in FLOAT_FLAGS}
        return replace(written.updated(settings), fused_mad_mix=None)

    def pair(self, target: Target, point: Point) -> Source:
        flags = frozenset(flag for name, flag in FLOAT_FLAGS.items() if point[name] == "1")
        before, after = (
            replace(side, blocks=tuple(replace(block, mode=self.mode(block.mode, point)) for block in side.blocks))
            for side in (with_instructions(self.source.before, _flagging(flags)), self.source.programs[-1])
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


def with_flags(mode: Point, flags: frozenset[str]) -> Point:
    return {**mode, **{flag: "1" if flag in flags else "0" for flag in FLAGS}}


def is_possible(point: Point) -> bool:
    """No shader is promised a flush in a mode that keeps all denormals."""
    return not any(
        point.get(f"denorm{s}") == "keep" and point[f"must_flush_denorms{s}"] == "1" for s in ("32", "16_64")
    )


def _flagging(flags: frozenset[str]) -> Callable[[Instruction], Instruction]:
    def flagged(instruction: Instruction) -> Instruction:
        definitions = tuple(
            replace(d, flags=d.flags.difference(FLOAT_FLAGS.values()) | flags) for d in instruction.definitions
        )
        return replace(instruction, definitions=definitions, dual=instruction.dual and flagged(instruction.dual))

    return flagged


def _absence(program: Program, target: Target) -> str | None:
    if program.wave == 32 and target.gfx < Gfx.GFX10:
        return "there is no wave32"
    opcodes = (find_opcode(part.opcode, target.gfx) for i in program.instructions() for part in i.parts)
    return next((f"there is no {opcode.name}" for opcode in opcodes if not opcode.exists_on(target)), None)


def _unencodable(program: Program, target: Target) -> str | None:
    for instruction in program.instructions():
        is_real = find_opcode(instruction.opcode).format not in ("SOURCE", "READER")
        if is_real and problems(instruction, target, program.wave):
            return f"its {instruction.opcode} cannot be encoded"
    return None
