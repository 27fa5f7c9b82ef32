"""Turn a wave on which the sides differ into something that a person can read and replay."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from emu.interpreter.environment import Given
from emu.interpreter.interpreter import Interpreter
from emu.interpreter.liberties import Undecided, Watched
from emu.interpreter.state import Event, Traced
from emu.interpreter.values import format_hex, format_number
from emu.interpreter.words import Word
from ir.aco.printer import format_instruction
from ir.aco.program import Temp
from ir.aco.usage import value_types
from ir.isa.types import Type
from verify.results import Counterexample, TraceLine
from verify.testing.outputs import Comparison, Difference
from verify.testing.sides import Sides

_LONGEST_TRACE = 400
_UNDEFINED = "undefined"
_Line = tuple[TraceLine, str | None]


def describe(sides: Sides, wave: Given, seen: Comparison, lane: int | None) -> Counterexample:
    """`lane` is given if only its outputs together rule out every behaviour of `before`."""
    firm = next(seen.differences(0), None)
    exact = seen if firm else Comparison(sides.run_before(wave, trace=True), sides.run_after(wave, trace=True))
    difference = firm or next(exact.differences(0, lane), None) or next(exact.differences(0))
    types, traces = value_types(sides.before.program, sides.after.program), []
    for side, state, event in zip(
        (sides.before, sides.after), (seen.before, seen.after), difference.events, strict=True
    ):
        traces.append(_trace(side, state.trace or [], difference, event, types))
        if sides.is_short or any(shown == _UNDEFINED for line, _ in traces[-1] for _, shown in line.values):
            # With no liberty, only what is undefined is loose.
            run = side.run(wave, Watched(chooser=Undecided()), trips=2 * sides.trips, trace=True)
            traces[-1] = _trace(side, run.state.trace or [], difference, event, types)
    before_trace, after_trace = _mark_parting(*traces)
    read = {
        temp.name for side in (sides.before, sides.after) for x in side.program.instructions() for temp in x.reads()
    }
    inputs, numbers = _inputs(wave, sides.before.interface.inputs, read, types)
    arguments = ["--exec", hex(int(wave.exec[0, 0])), *["--other-waves"] * wave.others]
    for key, given in inputs.items():
        lanes = {} if isinstance(given, str) else {f"{key}@{i}": x for i, x in enumerate(given) if int(x, 0)}
        for place, value in (lanes or {key: given if isinstance(given, str) else "0"}).items():
            arguments += ["-i", f"{place}={value}"]
    old, new = (
        "nothing" if x is None else format_hex(x, difference.width) for x in (difference.before, difference.after)
    )
    lines = [
        trace[-1].line if trace else event.instruction.line if event else list(side.program.instructions())[-1].line
        for trace, event, side in zip(
            (before_trace, after_trace), difference.events, (sides.before, sides.after), strict=True
        )
    ]
    together = [] if firm else [x for x in exact.outputs_of(0, difference.lane) if x != difference.output]
    return Counterexample(
        exec=arguments[1],
        inputs=inputs,
        numbers=numbers,
        output=difference.output,
        lane=difference.lane,
        before=old,
        after=new,
        before_line=lines[0],
        after_line=lines[1],
        before_trace=before_trace,
        after_trace=after_trace,
        together_with=tuple(together[:8]),
        replay=tuple(arguments),
    )


def _inputs(
    wave: Given, declared: Mapping[str, Temp], read: Collection[str | None], types: Mapping[str, Type]
) -> tuple[dict[str, str | list[str]], dict[str, list[str]]]:
    inputs: dict[str, str | list[str]] = {}
    numbers = {}
    for name in dict.fromkeys([*declared, *(name for name, _ in wave.values)]):
        parts = {index: bits[0].tolist() for (own, index), bits in wave.values.items() if own == name}
        width = 8 * declared[name].reg_class.size if name in declared else 32 * (max(parts) + 1)
        count = max(map(len, parts.values()), default=1)
        values = [sum(x[lane % len(x)] << 32 * i for i, x in parts.items()) % (1 << width) for lane in range(count)]
        if any(values) or (name in declared and name in read):
            values = values[: max((i for i, value in enumerate(values) if value), default=0) + 1]
            listed = [format_hex(value, width) for value in values]
            inputs[name] = listed if count > 1 else listed[0]
            numbers[name] = [format_number(value, width, types.get(name)) for value in values]
    for cell, bits in sorted(wave.cells.items()):
        if value := int(bits.flat[0]):
            inputs[str(cell)], numbers[str(cell)] = format_hex(value, 32), [""]
    return inputs, numbers


def _overlap(a: Temp, b: Temp, by_register: bool) -> bool:
    if a.register and b.register and (by_register or not a.name or not b.name):
        x, y = a.register, b.register
        return x.is_vgpr == y.is_vgpr and x.start < y.start + y.size and y.start < x.start + x.size
    return a.name is not None and a.name == b.name


def _in_lane(array: np.ndarray, lane: int) -> int:
    return int(array[0, lane % array.shape[1]])


def _shown(step: Traced, lane: int, types: Mapping[str, Type]) -> _Line:
    def shown(words: Sequence[Word], width: int, type_: Type | None) -> tuple[str, str]:
        bits = sum(_in_lane(word.bits, lane) << 32 * i for i, word in enumerate(words))
        is_undefined = any(_in_lane(word.open_bits, lane) for word in words)
        return format_hex(bits, width), _UNDEFINED if is_undefined else format_number(bits, width, type_)

    temps = list(step.instruction.writes())
    values = [shown(x, 8 * t.reg_class.size, types.get(t.name or "")) for t, x in zip(temps, step.values, strict=True)]
    values += [(shown([word], 32, None)[0], f"to {_in_lane(at, lane):#x}") for _, at, word in step.stored]
    line = TraceLine(step.instruction.line, format_instruction(step.instruction), tuple(values))
    return line, temps[0].name if temps else None


def _trace(
    side: Interpreter, steps: list[Traced], difference: Difference, event: Event | None, types: Mapping[str, Type]
) -> list[_Line]:
    """The instructions that feed an output or write exec on the way, each with the name of its first result."""
    lane, lines = difference.lane, list[_Line]()
    if cell := difference.cell:
        stores = [
            (position, int(hit))
            for position, step in enumerate(steps)
            for space, at, _ in step.stored
            for hit in np.flatnonzero(step.lanes & (at + 3 - np.uint64(cell.address) < 7) & (space == cell.space))
        ]
        end, lane = stores[-1] if stores else (-1, lane)
    else:
        end = min(event.position, len(steps) - 1) if event else -1
    if end < 0:
        return []
    wanted = [event.temp] if event and event.temp else list(steps[end].instruction.reads())
    if cell or (event and event.is_effect and not steps[end].instruction.definitions):
        lines.append(_shown(steps[end], lane, types))
    for step in reversed(steps[: end + 1 - len(lines)]):
        instruction, written = step.instruction, list(step.instruction.writes())
        feeds = any(_overlap(a, b, side.allocated) for a in written for b in wanted)
        if instruction.opcode == "p_startpgm" or not (feeds or any(t.register and t.register.is_exec for t in written)):
            continue
        if step.lanes[0, lane] or not all(temp.reg_class.is_vgpr for temp in written):
            wanted = [
                t
                for t in wanted
                if not any(_overlap(a, t, side.allocated) and a.reg_class == t.reg_class for a in written)
            ]
        elif side.program.has_control_flow:
            continue
        wanted = list(dict.fromkeys([*wanted, *instruction.reads()]))
        lines.append(_shown(step, lane, types))
        if len(lines) == _LONGEST_TRACE:
            break
    return lines[::-1]


def _mark_parting(before: list[_Line], after: list[_Line]) -> tuple[tuple[TraceLine, ...], tuple[TraceLine, ...]]:
    """Mark the first temporary to which the sides give different values or, if there is none, the last of each."""
    old: dict[str | None, list[TraceLine]] = {}
    for line, name in before:
        old.setdefault(name, []).append(line)
    parting = [side[-1][0] for side in (before, after) if side]
    for line, name in after:
        if name and name in old and all(x.values[0][0] != line.values[0][0] for x in old[name]):
            parting = [old[name][0], line]
            break
    marked = [tuple(replace(x, parts_here=any(x is y for y in parting)) for x, _ in side) for side in (before, after)]
    return marked[0], marked[1]
