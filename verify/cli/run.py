"""`wavecheck run`."""

import json
import sys
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

import click
from rich.text import Text

from emu.batch import as_hex, run_case
from emu.emulator import Emulator, Input, Value, trace_name
from emu.machine import UnsupportedError
from emu.values import format_hex, format_number, to_bits
from ir.errors import InputError, unknown
from ir.mode import parse_settings
from ir.printer import format_instruction
from ir.program import Source
from ir.reader import Overrides, load, load_pair, read_lines
from ir.target import Target
from ir.types import Type
from verify.cli import common


def _run_batch(file: str, overrides: Overrides) -> int:
    statuses = set()
    for number, line in enumerate(read_lines(file), 1):
        if not line.strip():
            continue
        case: Any = None
        record: dict[str, Any]
        try:
            case = json.loads(line)
            record, status = {"outputs": run_case(case, overrides)}, common.OK
        except (ValueError, RecursionError, UnsupportedError) as error:
            cause = f"not JSON: {error.msg}" if isinstance(error, json.JSONDecodeError) else str(error)
            record = {"error": cause, "file": file, "line": number}
            status = common.UNDECIDED if isinstance(error, UnsupportedError) else common.BAD_INPUT
        statuses.add(status)
        print(json.dumps({"id": case.get("id") if isinstance(case, dict) else None, **record}), flush=file == "-")
    if not statuses:
        raise InputError("the file holds no case", file, 1)
    return common.BAD_INPUT if common.BAD_INPUT in statuses else max(statuses)


def _parse_inputs(words: tuple[str, ...], wave: int) -> dict[str, Input]:
    """`a=1` is for every lane, `a=1,2` for each from lane 0, and `a@5=1` for one, on top of either."""
    inputs: dict[str, Input] = {}
    for place, text in sorted(parse_settings(words).items(), key=lambda item: "@" in item[0]):
        name, at, lane = place.partition("@")
        if not at:
            inputs[name] = text.removesuffix(",").split(",") if "," in text else text
            continue
        if not lane.isdecimal() or int(lane) >= wave:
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


def _record(emulator: Emulator, values: Mapping[str, Value], exec_mask: int) -> dict[str, Any]:
    texts = {name: as_hex(value, exec_mask) for name, value in values.items()}
    outputs = {name: text for name, text in texts.items() if name in emulator.lifted.outputs}
    return {
        "outputs": outputs,
        "approximate": [name for name in outputs if values[name].approximate],
        "undefined": [name for name in outputs if (values[name].active & ~values[name].defined).any()],
        "trace": {name: text for name, text in texts.items() if name.startswith("%")},
    }


def _run_on(
    source: Source, target: Target, inputs: dict[str, Input], exec_text: str, trace: bool, as_json: bool
) -> None:
    sides = {"before": False, "after": True} if source.after else {"program": False}
    emulators = {side: Emulator(source, target, after=after, trace=trace) for side, after in sides.items()}
    known = {name for emulator in emulators.values() for name in emulator.inputs}
    inputs = {name if name in known else name.removeprefix("%"): value for name, value in inputs.items()}
    for name in inputs.keys() - known:
        raise unknown("input", name, sorted(known)).at(source.file)
    exec_mask = to_bits(exec_text, source.before.wave, None)
    if missing := [f"%{name}" for name in next(iter(emulators.values())).lifted.inputs if name not in inputs]:
        common.complain(f"no --input for {', '.join(missing)}; taken as 0", "note")
    for side, emulator in emulators.items():
        values = emulator.run({name: x for name, x in inputs.items() if name in emulator.inputs}, exec_mask)
        if as_json:
            common.emit(
                {"file": source.file, "target": str(target), "side": side} | _record(emulator, values, exec_mask)
            )
        else:
            where = f"  {target}, wave{emulator.wave}, {emulator.machine.mode}, exec {exec_mask:#x}"
            common.show(Text.assemble((side, "bold"), (where, "dim")), *_lines(emulator, values, trace))
            if not values:
                common.show("  no outputs; --trace shows every value")


@click.command()
@click.argument("file", required=False)
@click.option("--input", "-i", "inputs", multiple=True, metavar="NAME[@LANE]=VALUE[,...]", help="An input; may repeat.")
@click.option("--exec", "exec_text", default="-1", metavar="MASK", help="The exec mask.  [default: all lanes]")
@click.option("--trace", is_flag=True, help="Show every value.")
@click.option("--batch", metavar="FILE.jsonl", help="Run one JSON case a line, and print one JSON result a line.")
@click.option("--before", metavar="FILE", help="With --after: a pair kept in two files.")
@click.option("--after", metavar="FILE", help="The other half of that pair.")
@common.with_overrides
@common.json_option
@common.unused_seed_option
def run(
    file: str | None,
    inputs: tuple[str, ...],
    exec_text: str,
    trace: bool,
    batch: str | None,
    before: str | None,
    after: str | None,
    overrides: Overrides,
    as_json: bool,
) -> None:
    """Run a program, or both sides of a pair, and show its values.

    An input is hex bits, or a number such as 1.5, -3, inf or nan. One value is for all lanes, and a list has one for
    each. What is not given is 0.
    """
    if bool(before) != bool(after) or sum(map(bool, (file, batch, before))) != 1:
        raise click.UsageError("give one of FILE, --batch, or --before with --after")
    if batch and (inputs or trace or exec_text != "-1"):
        raise click.UsageError("with --batch, each case has its own inputs and exec, and there is no trace")
    try:
        if batch:
            sys.exit(_run_batch(batch, overrides))
        source = load_pair(before, after, overrides) if before and after else load(file or "-", overrides)
        for target in source.targets:
            _run_on(source, target, _parse_inputs(inputs, source.before.wave), exec_text, trace, as_json)
    except InputError as error:
        common.report_error(error, as_json)
        sys.exit(common.BAD_INPUT)
    except UnsupportedError as error:
        if as_json:
            common.emit({"file": error.file, "error": error.cause, "line": error.line})
        raise
