"""Turn a difference into something that a person can read and replay."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from emu.interpreter.values import format_hex, format_number
from emu.isa.freedom import Freedom
from emu.isa.lift import Lifted, Output, lift
from emu.isa.storage import UNDEFINED_PREFIX
from emu.terms.term import Term, postorder
from ir.aco.printer import format_instruction
from ir.aco.program import Program, Temp
from ir.aco.usage import value_types
from ir.isa.types import Type
from verify.results import Counterexample, TraceLine
from verify.search.comparison import Pair, line_of
from verify.search.refinement import Difference
from verify.testing.waves import Waves


def describe(difference: Difference, pair: Pair) -> Counterexample:
    """Both sides are run afresh, as the plain emulator runs them."""
    source, wave, lane = pair.source, difference.wave, difference.lane
    assert source.after
    name = difference.comparisons[0].name
    before = lift(source.before, pair.machine, Freedom(), source.after)
    old, new = before.outputs[name], pair.after.outputs[name]
    values = [joined(terms, wave)[lane] for terms in (old.value, new.everywhere)]
    if values[0] == values[1]:
        raise AssertionError(f"the counterexample for output {name} does not replay")
    traces = [_trace(*side, wave, lane) for side in ((source.before, before, old), (source.after, pair.after, new))]
    before_trace, after_trace = _mark_parting(*traces)
    inputs, numbers = _inputs(before, wave, value_types(*source.programs))
    exec_mask = hex(int(wave[wave.exec_term][0, 0]))
    arguments = ["--exec", exec_mask]
    for key, given in inputs.items():
        lanes = {} if isinstance(given, str) else {f"{key}@{i}": x for i, x in enumerate(given) if int(x, 0)}
        for place, value in (lanes or {key: given if isinstance(given, str) else "0"}).items():
            arguments += ["-i", f"{place}={value}"]
    width = sum(term.width for term in old.value)
    return Counterexample(
        exec=exec_mask,
        inputs=inputs,
        numbers=numbers,
        output=name,
        lane=lane,
        before=format_hex(values[0], width),
        after=format_hex(values[1], width),
        before_line=before_trace[-1].line if before_trace else line_of(before, old),
        after_line=after_trace[-1].line if after_trace else line_of(pair.after, new),
        before_trace=before_trace,
        after_trace=after_trace,
        together_with=tuple(comparison.name for comparison in difference.comparisons[1:]),
        replay=tuple(arguments),
    )


def joined(terms: Sequence[Term], wave: Waves) -> list[int]:
    """A value in each lane of one wave."""
    values, shift = [0] * wave.lanes, 0
    for term, array in zip(terms, wave.evaluate(terms), strict=True):
        values = [low | int(high) << shift for low, high in zip(values, array[0], strict=True)]
        shift += term.width
    return values


def _inputs(
    lifted: Lifted, wave: Waves, types: Mapping[str, Type]
) -> tuple[dict[str, str | list[str]], dict[str, list[str]]]:
    declared = {term for terms in lifted.inputs.values() for term in terms}
    others = {t.params[0]: (t,) for t in wave.arrays if t not in declared and t is not wave.exec_term}
    inputs: dict[str, str | list[str]] = {}
    numbers = {}
    for name, terms in {**lifted.inputs, **others}.items():
        values, width = joined(terms, wave), sum(term.width for term in terms)
        if any(term in wave.arrays for term in terms) and (name not in others or any(values)):
            count = max((i for i, value in enumerate(values) if value), default=0) + 1 if terms[0].varying else 1
            listed = [format_hex(value, width) for value in values[:count]]
            inputs[name] = listed if terms[0].varying else listed[0]
            numbers[name] = [format_number(value, width, types.get(name)) for value in values[:count]]
    return inputs, numbers


def _overlap(a: Temp, b: Temp, by_register: bool) -> bool:
    if a.register and b.register and (by_register or not a.name or not b.name):
        x, y = a.register, b.register
        return x.is_vgpr == y.is_vgpr and x.start < y.start + y.size and y.start < x.start + x.size
    return a.name is not None and a.name == b.name


def _trace(
    program: Program, lifted: Lifted, output: Output, wave: Waves, lane: int
) -> list[tuple[TraceLine, str | None]]:
    """The instructions that feed an output or write exec on the way, each with the name of its first result."""
    types, by_register = value_types(program), program.is_allocated
    wanted = [output.temp] if output.temp else list(lifted.steps[output.site].instruction.reads())
    lines = []
    for step in reversed(lifted.steps[: output.site + 1]):
        instruction = step.instruction
        written = list(instruction.writes())
        feeds = any(_overlap(a, b, by_register) for a in written for b in wanted)
        if instruction.opcode == "p_startpgm" or not (feeds or any(t.register and t.register.is_exec for t in written)):
            continue
        wanted = [
            t for t in wanted if not any(_overlap(a, t, by_register) and a.reg_class == t.reg_class for a in written)
        ]
        wanted += instruction.reads()
        values = []
        for temp, terms in zip(written, step.values, strict=True):
            bits, width = joined(terms, wave)[lane], 8 * temp.reg_class.size
            unwritten = _depends_on_undefined(terms, wave, lane, bits)
            number = "undefined" if unwritten else format_number(bits, width, types.get(temp.name or ""))
            values.append((format_hex(bits, width), number))
        lines.append((TraceLine(instruction.line, format_instruction(instruction), tuple(values)), written[0].name))
    return lines[::-1]


def _depends_on_undefined(terms: Sequence[Term], wave: Waves, lane: int, value: int) -> bool:
    undefined = [t for t in postorder(terms) if t.op == "input" and t.params[0].startswith(UNDEFINED_PREFIX)]
    return joined(terms, wave.with_values({term: ~wave[term] for term in undefined}))[lane] != value


def _mark_parting(
    before: list[tuple[TraceLine, str | None]], after: list[tuple[TraceLine, str | None]]
) -> tuple[tuple[TraceLine, ...], tuple[TraceLine, ...]]:
    """Mark the first temporary to which the sides give different values or, if there is none, the last of each."""
    old = {name: line for line, name in before if name}
    parting = next(
        ((old[name], line) for line, name in after if name in old and old[name].values[0][0] != line.values[0][0]),
        tuple(side[-1][0] for side in (before, after) if side),
    )
    marked = [tuple(replace(line, parts_here=line in parting) for line, _ in side) for side in (before, after)]
    return marked[0], marked[1]
