"""A pair as Mesa's tests hold one: between `p_startpgm` and `p_unit_test`, with names that C++ and checks both take."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from string import ascii_lowercase

from ir.aco.liberties import FLOAT_FLAGS
from ir.aco.program import PRESERVED, SPECIAL_REGISTERS, Block, Definition, Instruction, Operand, Program, Source, Temp
from ir.errors import InputError
from ir.isa.constants import Constant
from ir.isa.opcodes import find_opcode

INPUT_NAMES = ascii_lowercase[:16]
"""The tests' `inputs` has so many."""
_LARGEST_INPUT = 9
"""`setup_cs` reads one digit of a size."""


def plain(source: Source) -> Source:
    """Raises InputError for a pair that has branches or more inputs than a test can."""
    for program in source.programs:
        if program.language != "ACO":
            raise InputError(f"a test is made of two programs of ACO IR, and this pair has {program.language}")
        if len(blocks := [block for block in program.blocks if block.instructions]) > 1:
            cause = "a test is made of one block in one float mode; cut the pair down to the instructions that differ"
            raise InputError(cause, line=blocks[1].instructions[0].line)
    before, after = source.programs
    line = next(before.instructions()).line
    free = list((after.free_temps() | before.free_temps()).values())
    inputs = [list(program.start.writes()) if program.start else free for program in source.programs]
    read = {temp.name for program in source.programs for i in program.instructions() for temp in i.reads()}
    kept = [n for n, temps in enumerate(zip(*inputs, strict=True)) if any(t.name and t.name in read for t in temps)]
    sizes = (inputs[0][n].reg_class.size for n in kept)
    if len(kept) > len(INPUT_NAMES) or any((size if size % 4 else size // 4) > _LARGEST_INPUT for size in sizes):
        raise InputError(f"a test has at most {len(INPUT_NAMES)} inputs, of {_LARGEST_INPUT} dwords each", line=line)
    has_outputs = any(instruction.opcode == "p_unit_test" for instruction in before.instructions())
    defined = {temp.name for instruction in after.instructions() for temp in instruction.writes()}
    results = [] if has_outputs else [name for name in before.unread_temps() if name in defined]
    if not (has_outputs or results):
        raise InputError("a test needs a result; name one with p_unit_test", line=line)
    old, new = (
        _side(program, [temps[n] for n in kept], results, before.is_allocated)
        for program, temps in zip(source.programs, inputs, strict=True)
    )
    return replace(source, before=old, after=new, provenance=None)


def named_afresh(program: Program) -> Program:
    """A side of such a pair, after a pass has given it new temporaries."""
    assert program.start
    return _side(program, list(program.start.writes()), (), program.is_allocated)


def _side(program: Program, inputs: Sequence[Temp], results: Sequence[str], has_registers: bool) -> Program:
    body = [i for i in program.instructions() if i.opcode not in ("p_startpgm", "s_endpgm")]
    defined = {temp.name: temp for instruction in body for temp in instruction.writes()}
    body += (
        Instruction("p_unit_test", (), (Operand(Constant(str(n))), Operand(defined[name])))
        for n, name in enumerate(results)
    )
    names = dict(zip((temp.name for temp in inputs), INPUT_NAMES, strict=False))
    outputs = dict.fromkeys(t.name for i in body if i.opcode == "p_unit_test" for t in i.reads() if t.name not in names)
    names |= zip(filter(None, outputs), _numbered("res"), strict=False)
    names |= zip([name for name in defined if name and name not in names], _numbered("tmp"), strict=False)
    mode = next(block.mode for block in program.blocks if block.instructions)

    def renamed(temp: Temp) -> Temp:
        stays = has_registers or not temp.name or temp.register in SPECIAL_REGISTERS.values()
        return Temp(temp.name and names[temp.name], temp.reg_class, temp.register if stays else None)

    def respelt(instruction: Instruction) -> Instruction:
        """Mesa's mode no longer has the fields that preserve special values. Only floats need float flags."""
        widths = find_opcode(instruction.opcode).float_widths
        more = PRESERVED if any(map(mode.preserves_special_values, widths)) else ()
        idle = {"kill", *(() if widths else FLOAT_FLAGS.values())}
        return instruction.with_values(
            tuple(Definition(renamed(d.temp), d.flags.union(more) - idle) for d in instruction.definitions),
            tuple(o.with_source(renamed(o.temp)) if o.temp else o for o in instruction.operands),
        )

    start = Instruction("p_startpgm", tuple(Definition(renamed(temp)) for temp in inputs), line=body[0].line)
    return replace(program, blocks=(Block((start, *map(respelt, body)), mode),), stage=None)


def _numbered(stem: str) -> Iterator[str]:
    return (f"{stem}{number}" for number in count())
