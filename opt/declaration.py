"""How a rule is declared. Its matcher, its proof obligations and its property test all come from this one text.

%t = v_add_f32 %a, %b           The pattern. Its last instruction is the one that is replaced.
%r = v_mul_f32 2.0, %t
=>
%r = v_add_f32 %a, %b *2        The replacement. Its last instruction defines the same values.

%a        never defined: any operand, with its modifiers; `-%a` in the replacement negates it
$k        the same, but a constant
%t        defined above: that result, with exactly the modifiers written
~%t       that result with any modifiers, which `~%a` in the replacement puts on top of %a's own
2.0       that value, as a constant or a copy of one
any_dpp   any DPP control, with its bound_ctrl and fi
...       the last instruction's omod, clamp and opsel_hi
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Literal, TypeAlias, get_args, overload

from ir.binding import bind
from ir.dpp import ANY_CONTROL
from ir.errors import InputError
from ir.opcodes import find_opcode
from ir.program import Block, Instruction, Program
from ir.syntax import ANY_MODIFIERS, parse_instruction
from ir.types import Type
from opt.guards import Guard

Stage: TypeAlias = Literal["lower", "combine", "select"]
STAGES: tuple[Stage, ...] = get_args(Stage)
CONSTANT_PREFIX = "const_"


@dataclass(frozen=True, slots=True)
class Pattern:
    """A rewrite's text, parsed for one wave size."""

    before: Program
    after: Program
    keeps_output_modifiers: bool
    types: dict[str, Type] = field(compare=False)
    """Each variable's type where the pattern first reads it."""
    one_type: frozenset[str]
    """The variables that every instruction reads alike. Only these can stand for constants, or carry modifiers."""

    @property
    def root(self) -> Instruction:
        return self.before.blocks[0].instructions[-1]


@dataclass(frozen=True, slots=True)
class Rewrite:
    text: str
    guards: tuple[Guard, ...]

    @property
    def root_opcode(self) -> str:
        """Found without parsing, as a rule may have thousands of rewrites of which a program needs a few."""
        opcodes = re.findall(r"= *(\w+)", self.text.partition("=>")[0])
        return str(opcodes[-1]) if opcodes else self.pattern(64).root.opcode

    def pattern(self, wave: int) -> Pattern:
        try:
            pattern = _parse(self.text, wave)
            defined = {temp.name for i in pattern.before.instructions() for temp in i.writes()}
            for guard in self.guards:
                bounds = {variable_name(name) for name in guard.bounds or ()}
                if stray := (set(guard.temps) - defined) | (bounds - pattern.types.keys()):
                    raise InputError(f"the guard '{guard.name}' names %{stray.pop()}, which the pattern does not have")
        except InputError as error:
            raise InputError(f"{error.cause}, in: {self}") from None
        return pattern

    def __str__(self) -> str:
        return "; ".join(line.strip() for line in self.text.strip().splitlines()).replace("; =>;", " =>")


def rewrite(text: str, *guards: Guard) -> Rewrite:
    """A pattern, `=>` and a replacement, with the guards under which it is right."""
    return Rewrite(text, guards)


def variable_name(text: str) -> str:
    return text.replace("$", CONSTANT_PREFIX).lstrip("%")


@dataclass(frozen=True)
class Rule:
    """A named family of rewrites. The first that applies is used."""

    name: str
    summary: str
    declare: Callable[[], Iterable[Rewrite]]
    stage: Stage = "combine"

    @cached_property
    def rewrites(self) -> tuple[Rewrite, ...]:
        declared = tuple(self.declare())
        if not all(isinstance(item, Rewrite) for item in declared):
            raise InputError(f"the rule {self.name} must yield only what rewrite(...) returns")
        return declared

    @cached_property
    def by_root(self) -> dict[str, list[Rewrite]]:
        index: dict[str, list[Rewrite]] = {}
        for item in self.rewrites:
            index.setdefault(item.root_opcode, []).append(item)
        return index

    @property
    def guard_names(self) -> list[str]:
        return list(dict.fromkeys(guard.name for item in self.rewrites for guard in item.guards))


Declaration: TypeAlias = Callable[[], Iterable[Rewrite]]


@overload
def rule(declare: Declaration, /) -> Rule: ...
@overload
def rule(*, stage: Stage) -> Callable[[Declaration], Rule]: ...
def rule(declare: Declaration | None = None, /, *, stage: Stage = "combine") -> Rule | Callable[[Declaration], Rule]:
    """Make a rule of a function that yields rewrites. The function gives it its name and summary."""
    if stage not in STAGES:
        raise InputError(f"a stage is one of {', '.join(STAGES)}, not {stage}")

    def named(function: Declaration) -> Rule:
        return Rule(function.__name__, (function.__doc__ or "").strip().partition("\n")[0], function, stage)

    return named(declare) if declare else named


@cache
def _parse(text: str, wave: int) -> Pattern:
    spelt_out = text.replace("$", f"%{CONSTANT_PREFIX}").replace("~%", f"({ANY_MODIFIERS})%")
    sides = [[line.strip() for line in re.split(r"[\n;]", side) if line.strip()] for side in spelt_out.split("=>")]
    if len(sides) != 2 or not all(sides):
        raise InputError("a rewrite is a pattern, then =>, then a replacement")
    keeps = {side[-1].endswith("...") for side in sides}
    if len(keeps) != 1:
        raise InputError("... ends both the pattern and the replacement, or neither")
    programs = []
    for *lines, last in sides:
        instructions = (parse_instruction(line, pattern=True) for line in (*lines, last.removesuffix("...")))
        programs.append(Program((Block(tuple(instructions)),)))
    before, after = bind(programs, wave)
    _check(before, after)
    uses: dict[str, list[tuple[Type, str]]] = {name: [] for name in before.free_temps()}
    for name, type_, opcode in (*_reads(before), *_reads(after)):
        if name in uses:
            # What a packed operand finds in a constant depends on the opcode as well.
            uses[name].append((type_, opcode if type_.count > 1 else ""))
    one_type = frozenset(name for name, found in uses.items() if len(set(found)) == 1)
    return Pattern(before, after, keeps.pop(), {name: found[0][0] for name, found in uses.items()}, one_type)


def _reads(program: Program) -> Iterator[tuple[str | None, Type, str]]:
    for instruction in program.instructions():
        types = find_opcode(instruction.opcode).operands
        for index, operand in enumerate(instruction.operands):
            if ANY_MODIFIERS not in operand.flags:
                yield operand.name, types[index] if types else Type("copy"), instruction.opcode


def _check(before: Program, after: Program) -> None:
    """Refuse what the engine could not apply just as it was proved."""
    old, new = before.blocks[0].instructions, after.blocks[0].instructions
    for instruction in (*old, *new):
        opcode = find_opcode(instruction.opcode)
        is_copy = opcode.name == "p_parallelcopy" and instruction in new
        touches_exec = re.search("cmpx|exec|writelane", opcode.name)
        if touches_exec or instruction.dual or not (opcode.results or is_copy):
            raise InputError(
                f"a rule cannot use {opcode.name}: only ALU instructions that leave exec and inactive lanes alone"
            )
        if any(temp.register for temp in (*instruction.reads(), *instruction.writes())):
            raise InputError("a rule names no registers")
        if any(d.flags for d in instruction.definitions) or any(
            o.flags - {ANY_MODIFIERS} for o in instruction.operands
        ):
            raise InputError("a rule has no flags such as (precise) or (nuw); ask for a liberty with needs(...)")
    results = [(temp.name, temp.reg_class) for temp in old[-1].writes()]
    if results != [(temp.name, temp.reg_class) for temp in new[-1].writes()]:
        raise InputError("the last instructions of the pattern and the replacement must define the same values")
    if stray := after.free_temps().keys() - before.free_temps().keys():
        raise InputError(f"the replacement reads %{stray.pop()}, which is neither a variable nor defined there")
    if clash := before.free_temps().keys() & {temp.name for i in new for temp in i.writes()}:
        raise InputError(f"the replacement defines %{clash.pop()}, which is a variable of the pattern")
    unread = before.unread_temps()
    if any(all(temp.name in unread for temp in instruction.writes()) for instruction in old[:-1]):
        raise InputError("every instruction of the pattern must feed its last")
    for wildcard, count in (("~", _count_carried), (ANY_CONTROL, _count_any_dpp)):
        if count(old) > 1 or (count(new) and not count(old)):
            raise InputError(f"{wildcard} may stand once in the pattern, and only then in the replacement")
    if any(o.name in before.free_temps() and (o.has_modifiers or o.flags) for i in old for o in i.operands):
        raise InputError("a variable of the pattern matches its operand's modifiers too, so it is written with none")


def _count_carried(instructions: tuple[Instruction, ...]) -> int:
    return sum(ANY_MODIFIERS in operand.flags for i in instructions for operand in i.operands)


def _count_any_dpp(instructions: tuple[Instruction, ...]) -> int:
    return sum(bool(i.dpp and i.dpp.control == ANY_CONTROL) for i in instructions)
