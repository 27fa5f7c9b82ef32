"""A rewrite's text, parsed and checked. docs/rules.md describes the notation.

%t = v_add_f32 %a, %b           The pattern. Its last instruction, the root, is the one that is replaced.
%r = v_mul_f32 2.0, %t
=>
%r = v_add_f32 %a, %b *2        The replacement.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache

from ir.aco.binding import bind
from ir.aco.program import SCC, Block, Instruction, Program, Temp
from ir.aco.syntax import ANY_MODIFIERS, parse_instruction
from ir.errors import InputError
from ir.isa.dpp import ANY_CONTROL
from ir.isa.opcodes import expand, find_opcode
from ir.isa.types import Type
from opt.language.constants import has_own_inline_constants, type_at
from opt.language.expressions import CONSTANT_PREFIX, Expression, parse_expression
from opt.language.readers import ANY_USE, READERS

CARRIED = "~"
"""The name under which a match keeps the operand that `~%t` matched."""
MOVES = frozenset(expand("p_{parallelcopy,extract,insert,as_uniform} p_{create,split,extract}_vector"))
"""The pseudo instructions that only move bits."""
CLAIMS = frozenset({"is16bit", "is24bit"})
_COMPUTED = "computed_"


@dataclass(frozen=True, slots=True, eq=False)
class Pattern:
    """A rewrite's text, parsed for one wave size."""

    before: Program
    after: Program
    root: Instruction
    keeps_output_modifiers: bool
    reader: str | None
    """The stand-in that ends both sides, if one does."""
    variables: Mapping[str, Temp]
    computed: Mapping[str, Expression]
    """By the name that each `$(...)` has in `after`."""
    defining: Mapping[str | None, Instruction]
    """The instruction of `before` that defines each temporary."""
    results: tuple[Temp, ...]
    """Those of the root that the replacement defines too. Nothing may read the others."""
    types: Mapping[str, Type]
    """Each variable's type where the pattern first reads it."""
    one_type: frozenset[str]
    """The variables that every instruction reads alike. Only these can carry modifiers."""
    respelt: frozenset[str]
    """Those whose readers would find different bits in one constant, which is then written anew."""
    sized: frozenset[str]
    """The variables that a pseudo instruction reads. They match only what has their size."""


def variable_name(text: str) -> str:
    return text.replace("$", CONSTANT_PREFIX).lstrip("%")


def lines_of(side: str) -> list[str]:
    return [line.strip() for line in re.split(r"[\n;]", side) if line.strip()]


def for_wave(text: str, wave: int) -> str:
    """`s_and_lm` works on lane masks, as `Builder::s_and` does in ACO."""
    return re.sub(r"_lm\b", f"_b{wave}", text)


@cache
def parse_pattern(text: str, wave: int) -> Pattern:
    old, _, new = text.partition("=>")
    new, computed = _without_expressions(new)
    if "$(" in old:
        raise InputError("only the replacement computes constants; to constrain one, use where(...)")
    sides = [lines_of(_spelt_out(side, wave)) for side in (old, new)]
    start = [sides[0].pop(0)] if sides[0] and sides[0][0].endswith("p_startpgm") else []
    if "=>" in new or not all(sides):
        raise InputError("a rewrite is a pattern, then =>, then a replacement")
    keeps = {side[-1].endswith("...") for side in sides}
    if len(keeps) != 1:
        raise InputError("... ends both the pattern and the replacement, or neither")
    reader = _reader(sides)
    if start and computed:
        start = [", ".join([*(f"s1: %{name}" for name in computed), start[0]])]
    programs = []
    for *lines, last in sides:
        lines = [*start, *lines, last.removesuffix("...").replace(ANY_USE, "p_parallelcopy")]
        programs.append(Program((Block(tuple(parse_instruction(line, pattern=True) for line in lines)),)))
    before, after = (
        replace(program, blocks=(Block(program.blocks[0].instructions[len(start) :]),))
        for program in bind(programs, wave)
    )
    pattern = _described(before, after, keeps.pop(), reader, computed)
    _check_instructions(pattern)
    _check_names(pattern)
    _check_wildcards(pattern)
    return pattern


def _spelt_out(side: str, wave: int) -> str:
    side = side.replace("$", f"%{CONSTANT_PREFIX}").replace("~%", f"({ANY_MODIFIERS})%")
    return re.sub(r"(?<![\w%:])exec\b", "%0:exec", for_wave(side, wave))


def _without_expressions(text: str) -> tuple[str, dict[str, Expression]]:
    computed: dict[str, Expression] = {}
    while (start := text.find("$(")) >= 0:
        closing = (i + 1 for i in range(start + 2, len(text)) if text[i] == ")")
        end = next((i for i in closing if text.count("(", start, i) == text.count(")", start, i)), None)
        if end is None:
            raise InputError("a $( is not closed")
        name = f"{_COMPUTED}{len(computed)}"
        computed[name] = parse_expression(text[start + 2 : end - 1])
        text = f"{text[:start]}%{name}{text[end:]}"
    return text, computed


def _reader(sides: list[list[str]]) -> str | None:
    found = [[word for word in re.findall(r"\w+", line) if word in READERS] for side in sides for line in side]
    if not any(found):
        return None
    last = found[-1]
    if last != found[len(sides[0]) - 1] or sum(map(len, found)) != 2 or len(last) != 1:
        raise InputError("a stand-in such as any_f32 ends both the pattern and the replacement, and is nowhere else")
    return str(last[0])


def _described(
    before: Program, after: Program, keeps: bool, reader: str | None, computed: dict[str, Expression]
) -> Pattern:
    variables = before.free_temps()
    uses: dict[str, list[tuple[Type, str]]] = {name: [] for name in variables}
    for name, type_, opcode in (*_reads(before), *_reads(after)):
        if name in uses:
            uses[name].append((type_, opcode if has_own_inline_constants(opcode) else ""))
    defined = {temp.name for instruction in after.instructions() for temp in instruction.writes()}
    return Pattern(
        before,
        after,
        before.blocks[0].instructions[-1],
        keeps,
        reader,
        variables,
        computed,
        defining={temp.name: instruction for instruction in before.instructions() for temp in instruction.writes()},
        results=tuple(temp for temp in before.blocks[0].instructions[-1].writes() if temp.name in defined),
        types={name: found[0][0] for name, found in uses.items() if found},
        one_type=frozenset(name for name, found in uses.items() if len({_as_bits(t) for t, _ in found}) == 1),
        respelt=frozenset(name for name, found in uses.items() if len(set(found)) > 1),
        sized=frozenset(name for name, found in uses.items() if any(type_.kind == "copy" for type_, _ in found)),
    )


def _as_bits(type_: Type) -> Type:
    """neg, abs and hi() do the same to a float as to the raw bits of a move or a select."""
    return replace(type_, kind="m") if type_.is_float else type_


def _reads(program: Program) -> Iterator[tuple[str | None, Type, str]]:
    for instruction in program.instructions():
        for index, operand in enumerate(instruction.operands):
            if ANY_MODIFIERS not in operand.flags:
                yield operand.name, type_at(instruction, index), instruction.opcode


# The checks refuse what the engine could not apply just as it was proved.


def _check_instructions(pattern: Pattern) -> None:
    old, new = pattern.before.blocks[0].instructions, pattern.after.blocks[0].instructions
    for instruction in (*old, *new):
        opcode = find_opcode(instruction.opcode)
        touches_exec = re.search("cmpx|exec|writelane", opcode.name)
        if touches_exec or instruction.dual or not (opcode.results or opcode.name in MOVES):
            raise InputError(
                f"a rule cannot use {opcode.name}: only ALU instructions that leave exec and inactive lanes alone"
            )
        read = (temp.register and (temp.name or not temp.register.is_exec) for temp in instruction.reads())
        written = (temp.register for temp in instruction.writes() if not _is_clobber(temp, instruction))
        if any(read) or any(written):
            raise InputError("a rule names no registers, but for exec and the scc that p_extract clobbers")
        if any(temp.reg_class.linear for temp in (*instruction.reads(), *instruction.writes())):
            raise InputError("a rule has no linear VGPRs")
    flagged = [o for i in old for o in i.operands if o.name not in pattern.variables or o.flags - CLAIMS]
    flagged += [operand for instruction in new for operand in instruction.operands]
    if any(d.flags for i in (*old, *new) for d in i.definitions) or any(o.flags - {ANY_MODIFIERS} for o in flagged):
        raise InputError(
            "a rule has no flags, but for (is16bit) and (is24bit) on the pattern's variables; "
            "ask for a liberty with needs(...)"
        )


def _is_clobber(temp: Temp, instruction: Instruction) -> bool:
    is_scc = bool(temp.register and temp.register.is_special(SCC))
    return is_scc and instruction.opcode in ("p_extract", "p_insert") and temp is not instruction.definitions[0].temp


def _check_names(pattern: Pattern) -> None:
    old, new = pattern.before.blocks[0].instructions, pattern.after.blocks[0].instructions
    defined = {temp.name: temp.reg_class for instruction in new for temp in instruction.writes()}
    if not any(temp in pattern.results for temp in new[-1].writes()) or any(
        defined[temp.name] != temp.reg_class for temp in pattern.results
    ):
        raise InputError("the last instructions of the pattern and the replacement must define the same values")
    if stray := pattern.after.free_temps().keys() - pattern.variables.keys() - pattern.computed.keys():
        raise InputError(f"the replacement reads %{stray.pop()}, which is neither a variable nor defined there")
    if clash := (pattern.variables.keys() & defined.keys()) | (pattern.variables.keys() & pattern.computed.keys()):
        raise InputError(f"the replacement defines %{clash.pop()}, which is a variable of the pattern")
    unread = pattern.before.unread_temps()
    if any(all(temp.name in unread for temp in instruction.writes()) for instruction in old[:-1]):
        raise InputError("every instruction of the pattern must feed its last")
    for expression in pattern.computed.values():
        check_expression(expression, pattern)
    for name, type_, _ in _reads(pattern.after):
        if name in pattern.computed and not 0 < type_.bits * type_.count <= 32:
            raise InputError("a computed constant has 32 bits, and cannot be a lane mask or a 64-bit operand")


def check_expression(expression: Expression, pattern: Pattern) -> None:
    for name in sorted(expression.names):
        type_ = pattern.types.get(name)
        if type_ is None or not 0 < type_.bits * type_.count <= 32:
            raise InputError(f"${name.removeprefix(CONSTANT_PREFIX)} is no constant of the pattern with up to 32 bits")


def _check_wildcards(pattern: Pattern) -> None:
    old, new = pattern.before.blocks[0].instructions, pattern.after.blocks[0].instructions
    for wildcard, count in (("~", _count_carried), (ANY_CONTROL, _count_any_dpp)):
        if count(old) > 1 or (count(new) and not count(old)):
            raise InputError(f"{wildcard} may stand once in the pattern, and only then in the replacement")
    variables = [o for instruction in old for o in instruction.operands if o.name in pattern.variables]
    if any(operand.has_modifiers or ANY_MODIFIERS in operand.flags for operand in variables):
        raise InputError("a variable of the pattern matches its operand's modifiers too, so it is written with none")
    if pattern.keeps_output_modifiers and not all(find_opcode(side[-1].opcode).is_valu for side in (old, new)):
        raise InputError("only a VALU instruction has the modifiers that ... stands for")
    if pattern.reader:
        root, last = old[-1], new[-1]
        bare = Instruction(root.opcode, root.definitions, root.operands[:1])
        operand, sdwa = root.operands[0], last.sdwa
        is_plain = root == bare and operand.name in pattern.defining and not (operand.has_modifiers or operand.flags)
        only_selects = not sdwa or (sdwa.destination.size == 4 and not sdwa.preserve)
        is_bare = replace(last, operands=bare.operands, sdwa=None) == bare and len(last.operands) == 1
        if pattern.keeps_output_modifiers or not (is_plain and only_selects and is_bare):
            raise InputError(
                "a stand-in reads a plain result, and the replacement changes only its operand and src0_sel"
            )


def _count_carried(instructions: tuple[Instruction, ...]) -> int:
    return sum(ANY_MODIFIERS in operand.flags for i in instructions for operand in i.operands)


def _count_any_dpp(instructions: tuple[Instruction, ...]) -> int:
    return sum(bool(i.dpp and i.dpp.control == ANY_CONTROL) for i in instructions)
