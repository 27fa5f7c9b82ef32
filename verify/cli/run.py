"""`wavecheck run`."""

import json
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import click
from rich.text import Text

from emu.interpreter.batch import as_hex, run_case
from emu.interpreter.emulator import Emulator, trace_name
from emu.interpreter.shaders import ShaderEmulator, is_input_name
from emu.interpreter.values import Input, Value, format_hex, format_number, to_mask
from emu.isa.machine import UnsupportedError
from ir.aco.printer import format_instruction
from ir.aco.program import Source
from ir.aco.reader import Overrides, load_pair
from ir.errors import InputError, unknown
from ir.isa.target import Target
from ir.isa.types import Type
from ir.logs.sources import find_pairs
from ir.text import read_lines
from verify.cli import common
from verify.reports import terminal
from verify.reports.policy import is_named

_MOST_BRACKETS = 10_000
"""The JSON decoder recurses in C, and under the prover's recursion limit it could overflow the stack."""


def _id_of(case: Any) -> Any:
    """Python reads NaN and Infinity in JSON, but other programs do not, so an id holds them as strings."""
    return json.loads(json.dumps(case.get("id")), parse_constant=str) if isinstance(case, dict) else None


def _run_batch(file: str, overrides: Overrides) -> int:
    statuses = set()
    for number, line in enumerate(read_lines(file), 1):
        if not line.strip():
            continue
        case: Any = None
        record: dict[str, Any]
        try:
            if line.count("[") + line.count("{") > _MOST_BRACKETS:
                raise InputError(f"a case has at most {_MOST_BRACKETS} lists and objects")
            case = json.loads(line)
            record, status = {"outputs": run_case(case, overrides)}, terminal.OK
        except (ValueError, RecursionError, UnsupportedError) as error:
            cause = f"not JSON: {error.msg}" if isinstance(error, json.JSONDecodeError) else str(error)
            record = {"error": cause, "file": file, "line": number}
            status = terminal.UNDECIDED if isinstance(error, UnsupportedError) else terminal.BAD_INPUT
        statuses.add(status)
        print(json.dumps({"id": _id_of(case), **record}), flush=file == "-")
    if not statuses:
        raise InputError("the file holds no case", file, 1)
    return terminal.BAD_INPUT if terminal.BAD_INPUT in statuses else max(statuses)


def _parse_inputs(words: Sequence[str], known: Collection[str], wave: int) -> dict[str, Input]:
    """`a=1` is for every lane, `a=1,2` for each from lane 0, and `a@5=1` for one, on top of either."""
    given: dict[tuple[str, str, str], str] = {}
    for word in words:
        place, _, text = word.partition("=")
        name, at, lane = place.strip().partition("@")
        if not name or not text:
            raise InputError(f"an input is NAME=VALUE, not {word}")
        spellings = (name, name.removeprefix("%"), f"%{name}")
        if not (name := next((x for x in spellings if x in known), name * is_input_name(name))):
            raise unknown("input", spellings[1], sorted(known))
        if given.setdefault((name, at, lane), text) != text:
            raise InputError(f"input {place} is given twice")
    inputs: dict[str, Input] = {}
    for (name, at, lane), text in sorted(given.items()):
        if not at:
            inputs[name] = text.removesuffix(",").split(",") if "," in text else text
            continue
        if lane not in map(str, range(wave)):
            raise InputError(f"input {name}: a lane is a number below {wave}, not {lane}")
        earlier = inputs.get(name, "0")
        values = [*earlier, *["0"] * (wave - len(earlier))] if isinstance(earlier, list) else [str(earlier)] * wave
        values[int(lane)] = text
        inputs[name] = values
    return inputs


def _lanes(value: Value, type_: Type | None) -> Iterator[str]:
    """A value's active lanes, with neighbours that agree shown once."""

    def text(lane: int) -> str | None:
        if not value.active[0, lane]:
            return None
        bits = int(value.bits[0, lane])
        shown = f"{format_hex(bits, value.width)} {format_number(bits, value.width, type_)}".strip()
        return shown if value.defined[0, lane] else f"undefined ({format_hex(bits, value.width)} here)"

    count, note = value.bits.shape[1], "  (approximate)" * value.approximate
    for shown, group in groupby(range(count), text):
        lanes = list(group)
        if shown is not None:
            span = f"lane {lanes[0]}: " if len(lanes) == 1 else f"lanes {lanes[0]}-{lanes[-1]}: "
            yield f"{span * (count > 1)}{shown}{note}"
    if not value.active.any():
        yield "no active lane"


def _lines(emulator: Emulator, values: Mapping[str, Value], trace: bool) -> Iterator[Text]:
    for position, step in enumerate(emulator.lifted.steps if trace else ()):
        yield Text.assemble((f"{step.instruction.line:>4} ", "dim"), format_instruction(step.instruction))
        for index, temp in enumerate(step.instruction.writes()):
            for line in _lanes(values[trace_name(temp.name, position, index)], emulator.types.get(temp.name or "")):
                yield Text.assemble((f"       %{temp.name or 0}  ", "dim"), (line, "cyan"))
    for name, output in emulator.lifted.outputs.items():
        for line in (
            _lanes(values[name], emulator.types.get((output.temp and output.temp.name) or "")) if name in values else ()
        ):
            yield Text.assemble((f"  output {name}  ", "bold"), line)


def _record(emulator: Emulator | ShaderEmulator, values: Mapping[str, Value], exec_mask: int) -> dict[str, Any]:
    texts = {name: as_hex(value, exec_mask) for name, value in values.items()}
    names = emulator.outputs if isinstance(emulator, ShaderEmulator) else emulator.lifted.outputs
    outputs = {name: text for name, text in texts.items() if name in names}
    return {
        "outputs": outputs,
        "approximate": [name for name in outputs if values[name].approximate],
        "undefined": [name for name in outputs if (values[name].active & ~values[name].defined).any()],
        "trace": {name: text for name, text in texts.items() if name.startswith("%")},
    }


def _shader_lines(emulator: ShaderEmulator, values: Mapping[str, Value]) -> Iterator[Text]:
    for instruction, defined in emulator.steps:
        yield Text.assemble((f"{instruction.line:>4} ", "dim"), format_instruction(instruction))
        for name, value in defined:
            for line in _lanes(value, emulator.types.get(name.removeprefix("%"))):
                yield Text.assemble((f"       {name}  ", "dim"), (line, "cyan"))
    for name, (kind, type_) in emulator.outputs.items():
        for line in _lanes(values[name], type_):
            yield Text.assemble((f"  {kind} {name}  ", "bold"), line)


@dataclass(frozen=True, slots=True)
class _Request:
    inputs: Sequence[str]
    exec: str
    other_waves: bool
    trace: bool
    as_json: bool


def _emulators(source: Source, target: Target, request: _Request) -> Mapping[str, Emulator | ShaderEmulator]:
    """Both sides run on the interpreter if either needs it, or if only it knows an input."""
    sides = {"before": False, "after": True} if source.after else {"program": False}
    plain = {side: Emulator(source, target, after=after, trace=request.trace) for side, after in sides.items()}
    if not any(emulator.shader for emulator in plain.values()):
        names = {word.partition("=")[0].partition("@")[0].strip() for word in request.inputs}
        if not any(map(is_input_name, names.difference(*(emulator.inputs for emulator in plain.values())))):
            return plain
    return {
        side: plain[side].shader or ShaderEmulator(source, target, after=after, trace=request.trace)
        for side, after in sides.items()
    }


def _run_on(source: Source, target: Target, request: _Request) -> None:
    emulators, wave = _emulators(source, target, request), source.before.wave
    known = {name for emulator in emulators.values() for name in emulator.inputs}
    inputs, exec_mask = _parse_inputs(request.inputs, known, wave), to_mask(request.exec, wave)
    results = {}
    for side, emulator in emulators.items():
        own = {name: x for name, x in inputs.items() if name in emulator.inputs}
        if isinstance(emulator, ShaderEmulator):
            own |= {name: x for name, x in inputs.items() if is_input_name(name)}
            results[side] = emulator.run(own, exec_mask, other_waves=request.other_waves)
        else:
            results[side] = emulator.run(own, exec_mask)
    first = next(iter(emulators.values()))
    declared = first.inputs if isinstance(first, ShaderEmulator) else first.lifted.inputs
    if missing := [f"%{name.removeprefix('%')}" for name in declared if name not in inputs]:
        terminal.complain(f"no --input for {', '.join(missing)}; taken as 0", "note")
    if isinstance(first, ShaderEmulator) and first.unmodelled:
        terminal.complain(f"no model of {', '.join(first.unmodelled)}; a result that is not given is 0", "note")
    for side, emulator in emulators.items():
        values = results[side]
        if request.as_json:
            shader = {"name": source.provenance.name} if source.provenance else {}
            heading = {"file": source.file, **shader, "target": str(target), "side": side}
            terminal.emit(heading | _record(emulator, values, exec_mask))
            continue
        where = f"  {target}, wave{wave}, {emulator.machine.mode}, exec {exec_mask:#x}"
        where = f"  {source.provenance.name},{where[1:]}" if source.provenance else where
        lines = (
            _shader_lines(emulator, values)
            if isinstance(emulator, ShaderEmulator)
            else _lines(emulator, values, request.trace)
        )
        terminal.show(Text.assemble((side, "bold"), (where, "dim")), *lines)
        if not values:
            terminal.show("  no outputs; --trace shows every value")


def _sources(file: str, only: str | None, overrides: Overrides) -> list[Source]:
    """The program or pair of a file; or of a log, its one shader or those that `only` names."""
    pairs = [
        pair
        for pair in find_pairs(file, overrides, or_program=True)
        if not only or pair.stops_file or is_named(pair.name, only) or pair.name.startswith(only)
    ]
    if not pairs:
        raise InputError(f"--only {only} names no shader", file, 1)
    if len(pairs) > 1 and not only:
        raise InputError(f"choose a shader with --only: {', '.join(pair.name for pair in pairs[:20])}", file, 1)
    sources = [source for pair in pairs for source in pair.read()]
    if len(sources) > 1 and not sources[0].provenance:
        raise InputError("the file holds several pairs, and run takes one", file, 1)
    return sources


@click.command()
@click.argument("file", required=False)
@click.option("--input", "-i", "inputs", multiple=True, metavar="NAME[@LANE]=VALUE[,...]", help="An input; may repeat.")
@click.option("--exec", "exec_text", default="-1", metavar="MASK", help="The exec mask.  [default: all lanes]")
@click.option("--only", metavar="NAME", help="The shader of a log: a name, its start, or a glob.")
@click.option("--other-waves", is_flag=True, help="Other waves replace memory at each barrier and atomic.")
@click.option("--trace", is_flag=True, help="Show every value.")
@click.option("--batch", metavar="FILE.jsonl", help="Run one JSON case a line, and print one JSON result a line.")
@common.with_halves
@common.with_overrides
@common.with_span
@common.json_option
@common.unused_seed_option
def run(
    file: str | None,
    inputs: tuple[str, ...],
    exec_text: str,
    only: str | None,
    other_waves: bool,
    trace: bool,
    batch: str | None,
    halves: tuple[str, str] | None,
    overrides: Overrides,
    as_json: bool,
) -> None:
    """Run a program, both sides of a pair or a shader of a log, and show its values, stores and exports.

    An input is hex bits, or a number such as 1.5, -3, inf or nan. One value is for all lanes, and a list has one for
    each. A dword of memory is an input too, as in 'buffer[0x10]=1.5'. What is not given is 0.

    \b
    Example:
      wavecheck run examples/saturate.aco -i a=0.25 -i b@3=-1 --trace
    """
    if sum(map(bool, (file, batch, halves))) != 1:
        raise click.UsageError("give one of FILE, --batch, or --before with --after")
    if batch and (inputs or trace or only or other_waves or exec_text != "-1"):
        raise click.UsageError("with --batch, each case has its own inputs and exec, and there is no trace")
    status = terminal.OK
    with common.reporting(as_json, file):
        if batch:
            sys.exit(_run_batch(batch, overrides))
        sources = [load_pair(*halves, overrides)] if halves else _sources(file or "-", only, overrides)
        for source, target in ((x, target) for x in sources for target in x.targets):
            try:
                _run_on(source, target, _Request(inputs, exec_text, other_waves, trace, as_json))
            except UnsupportedError as error:
                terminal.report_error(error, as_json)
                status = terminal.UNDECIDED
    sys.exit(status)
