"""A pair as a test for Mesa's src/amd/compiler/tests."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ir.aco.program import Definition, Instruction, Program, Register, Source
from ir.errors import InputError
from ir.isa.mode import FloatMode
from ir.isa.opcodes import find_opcode
from ir.isa.target import Gfx, Target
from ir.legality import problems
from opt.engine.optimiser import optimise
from verify.checker import check
from verify.reports.export.builder import Speller, physical
from verify.reports.export.plain import named_afresh, plain
from verify.reports.text import shown_inputs
from verify.results import Result, Verdict
from verify.settings import Settings

_WIDTH, _INDENT = 100, "   "
_NO_ENUMERATOR = re.compile(r"gfx(?!(940|1013|1156|1170|1200|1201)$).*|navi4[48]")
"""The names of chips that Mesa's `radeon_family` lacks."""


def aco_test(source: Source, target: Target, name: str, settings: Settings) -> str:
    """It builds `before`. It expects `after`, or if that is refuted, right code in its place."""
    source = plain(replace(source, targets=(target,)))
    before, after = source.programs
    speller = Speller(target.gfx, before.wave)
    start, *body = before.instructions()
    calls = [statement for instruction in body for statement in speller.statements(instruction)]
    for instruction in body:
        for problem in problems(instruction, target, before.wave):
            raise InputError(f"ACO's validator would refuse the test: {problem}", line=instruction.line)
    [result] = check(source, settings)
    expected = _right_code(source, settings) if result.verdict == Verdict.REFUTED else after
    finish, group = ("optimizer_postRA", "optimizer_postRA") if before.is_allocated else ("opt", "optimize")
    has_floats = any(find_opcode(i.opcode).float_widths for program in source.programs for i in program.instructions())
    paragraphs = [
        list(_remarks(result, after, speller)),
        list(_setup(start, target, before)),
        list(_mode(before.blocks[0].mode, target)) if has_floats else [],
        [f"//! {speller.printed(instruction)}" for instruction in list(expected.instructions())[1:]],
        ["Instruction* instr;"] * any(call.startswith("instr") for call in calls) + [*_wrapped(calls)],
        [f"finish_{finish}_test();"],
    ]
    text = "\n".join("".join(f"{_INDENT}{line}\n" for line in lines) for lines in paragraphs if lines)
    identifier = "_".join(re.findall(r"[A-Za-z0-9]+", name))[:60].strip("_") or "pair"
    return f"BEGIN_TEST({group}.{identifier})\n{text}END_TEST\n"


def _right_code(source: Source, settings: Settings) -> Program:
    """A compiler with the bug mended still optimises the rest, most often as the built-in rules do."""
    optimised = optimise(source).source
    is_right = check(optimised, settings)[0].verdict in (Verdict.PROVED, Verdict.TESTED)
    return named_afresh(optimised.programs[-1]) if is_right else source.before


def _remarks(result: Result, after: Program, speller: Speller) -> Iterator[str]:
    if result.verdict != Verdict.REFUTED:
        yield f"/* wavecheck's verdict on this rewrite: {result.verdict}. */"
        return
    yield "/* The checks expect one right result. This one would be wrong:"
    yield from (f" *    {speller.printed(i)}" for i in after.instructions() if i.definitions and i is not after.start)
    if example := result.counterexample:
        given = ", ".join(f"{name} = {value}" for name, value in shown_inputs(example, result.wave))
        remark = f"With exec = {example.exec}, {given}, output {example.output} would be {example.after}"
        yield from textwrap.wrap(
            f"{remark} in lane {example.lane}, not {example.before}.",
            _WIDTH - len(_INDENT),
            initial_indent=" * ",
            subsequent_indent=" * ",
        )
    yield " */"


def _setup(start: Instruction, target: Target, program: Program) -> Iterator[str]:
    """`setup_cs` gives the inputs the first registers of each file."""
    placed, moved, free = [], [], {False: 0, True: 0}
    for index, temp in enumerate(start.writes()):
        is_vgpr, size = temp.reg_class.is_vgpr, temp.reg_class.size
        given = Register(is_vgpr, free[is_vgpr], size)
        free[is_vgpr] += -(-size // 4) * 4
        placed.append(Definition(replace(temp, register=temp.register or given)))
        if temp.register and temp.register != given:
            moved.append(f"bld.instructions->at(0)->definitions[{index}].setFixed({physical(temp.register)});")
    arguments = [f'"{" ".join(str(temp.reg_class) for temp in start.writes())}"', target.gfx.name]
    family = "CHIP_UNKNOWN" if _NO_ENUMERATOR.fullmatch(target.name) else f"CHIP_{target.name.upper()}"
    arguments += [family, '""', "32"] if program.wave == 32 else [family] * (family != "CHIP_UNKNOWN")
    yield f"//>> {Speller(target.gfx, program.wave).printed(replace(start, definitions=tuple(placed)))}"
    yield from (f"if (!setup_cs({', '.join(arguments)}))", f"{_INDENT}return;", *moved)


def _mode(mode: FloatMode, target: Target) -> Iterator[str]:
    for key, value in mode.settings(since=FloatMode()).items():
        kind = re.match("denorm|round", key)
        if not key.startswith(("preserve", "fused")):
            yield f"program->blocks[0].fp_mode.{key} = {f'fp_{kind[0]}_{value}' if kind else 'true'};"
    is_fused = target.fused_mad_mix if mode.fused_mad_mix is None else mode.fused_mad_mix
    is_default = target.fused_mad_mix if not _NO_ENUMERATOR.fullmatch(target.name) else target.gfx >= Gfx.GFX10
    if is_fused != is_default:
        yield f"program->dev.fused_mad_mix = {str(is_fused).lower()};"


def _wrapped(statements: Sequence[str]) -> Iterator[str]:
    """Between the arguments of the call, and below the first argument, as Mesa's formatter has it."""
    for statement in statements:
        unbreakable = re.sub(r"(?<!,) | (?=[^()]*\).*\))", "\0", statement)
        hanging = " " * (statement.find("(") + 1)
        lines = textwrap.wrap(
            unbreakable,
            _WIDTH - len(_INDENT),
            subsequent_indent=hanging,
            break_long_words=False,
            break_on_hyphens=False,
        )
        yield from (line.replace("\0", " ") for line in lines)
