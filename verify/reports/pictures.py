"""What the page draws of a counterexample: the bits that differ, and which lanes read which."""

from collections.abc import Iterator
from dataclasses import dataclass

from emu.interpreter.values import format_number
from ir.aco.program import Instruction, Program, Source
from ir.aco.usage import value_types
from ir.isa.types import FORMATS, Type
from verify.results import Counterexample, TraceLine

_MOST_ROUTES = 3
"""On each side."""


@dataclass(frozen=True, slots=True)
class Bits:
    """A value on both sides, from the highest bit down."""

    title: str
    fields: list[tuple[str, str, str]]
    """Each with its name, and its bits before and after."""
    numbers: tuple[str, str]


@dataclass(frozen=True, slots=True)
class LanePicture:
    """A DPP instruction."""

    side: str
    line: int
    control: str
    sources: list[int | None]
    """For each lane, the lane that it reads."""
    written: list[bool]
    """Whether the row and bank masks let each lane be written."""


def _by_line(program: Program) -> dict[int, Instruction]:
    return {instruction.line: instruction for instruction in program.instructions()}


def _bits(title: str, before: str, after: str, type_: Type | None) -> Bits:
    width, values = 4 * (max(len(before), len(after)) - 2), (int(before, 16), int(after, 16))
    layout = [(f"{top - 1}:{max(top - 8, 0)}", min(top, 8)) for top in range(width, 0, -8)]
    if type_ and type_.is_float and type_.bits in FORMATS and type_.bits * type_.count <= width:
        float_ = FORMATS[type_.bits]
        fields = [("sign", 1), ("exponent", float_.exponent_bits), ("fraction", float_.fraction_bits)]
        layout = [("rest", width - type_.bits * type_.count), *fields * type_.count]
    old, new = (iter(f"{value:0{width}b}") for value in values)
    split = [
        (name, *("".join(next(side) for _ in range(size)) for side in (old, new))) for name, size in layout if size
    ]
    numbers = [f"{text} {format_number(int(text, 16), width, type_)}" for text in (before, after)]
    return Bits(title, [(name, first, second) for name, first, second in split], (numbers[0], numbers[1]))


def bit_fields(source: Source, example: Counterexample) -> Iterator[Bits]:
    """Of the values at which the sides part, and of the output."""
    instructions, types = _by_line(source.before), value_types(source.before)

    def type_at(line: int) -> Type | None:
        written = instructions[line].writes() if line in instructions else ()
        return next((types.get(temp.name or "") for temp in written), None)

    def parting(trace: tuple[TraceLine, ...]) -> TraceLine | None:
        return next((t for t in trace if t.parts_here and t.values and t.values[0][0].startswith("0x")), None)

    old, new = parting(example.before_trace), parting(example.after_trace)
    shown = {}
    if old and new:
        shown[old.values[0][0], new.values[0][0]] = (f"Lines {old.line} and {new.line}", old.line)
    last = example.before_trace[-1].line if example.before_trace else example.before_line
    shown.setdefault((example.before, example.after), (f"Output {example.output}", last))
    for (before, after), (title, line) in shown.items():
        if all(text.startswith("0x") and len(text) <= 18 for text in (before, after)):
            yield _bits(title, before, after, type_at(line))


def routes(source: Source, example: Counterexample) -> Iterator[LanePicture]:
    traces = (example.before_trace, example.after_trace)
    for side, program, trace in zip(("before", "after"), source.programs, traces, strict=True):
        instructions, lanes = _by_line(program), range(program.wave)
        found = [(t.line, dpp) for t in trace if t.line in instructions and (dpp := instructions[t.line].dpp)]
        for line, dpp in found[-_MOST_ROUTES:]:
            sources = [read if read in lanes else None for read in map(dpp.source, lanes)]
            yield LanePicture(side, line, str(dpp), sources, [dpp.enables(lane) for lane in lanes])
