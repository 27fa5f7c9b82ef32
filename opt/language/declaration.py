"""How a rule is declared. Its matcher, its proof obligations and its property test all come from this one text."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias, get_args, overload

from ir.aco.dialects import DEFAULT_DIALECT, MESA_26_2, Dialect
from ir.aco.liberties import Permit
from ir.aco.program import Instruction
from ir.api import checked
from ir.errors import InputError
from ir.isa.opcodes import expand, find_opcode
from ir.isa.target import Gfx
from opt.language.guards import Guard
from opt.language.pattern import Pattern, check_expression, for_wave, parse_pattern, variable_name
from opt.language.readers import is_float

Stage: TypeAlias = Literal["lower", "propagate", "combine", "select"]
STAGES: tuple[Stage, ...] = get_args(Stage)


@dataclass(frozen=True)
class Rewrite:
    text: str
    guards: tuple[Guard, ...]

    def opcodes(self, wave: int) -> list[str]:
        """The pattern's. Found without parsing, as there are thousands of rewrites of which a program needs a few."""
        found = re.findall(r"= *(?!p_startpgm)(\w+)", for_wave(self.text.partition("=>")[0], wave))
        return found or [self.pattern(wave).root.opcode]

    @property
    def dialect(self) -> Dialect:
        """Whose flags a program must have: Mesa 26's if it needs a liberty that only they grant."""
        is_fine = any(guard.permit and guard.permit.needs_fine_flags for guard in self.guards)
        return MESA_26_2 if is_fine else DEFAULT_DIALECT

    def pattern(self, wave: int) -> Pattern:
        if wave not in self._patterns:
            try:
                pattern = parse_pattern(self.text, wave)
                for guard in self.guards:
                    _check_guard(guard, pattern)
            except InputError as error:
                raise InputError(f"{error.cause}, in: {self}") from None
            self._patterns[wave] = pattern
        return self._patterns[wave]

    @cached_property
    def _patterns(self) -> dict[int, Pattern]:
        return {}

    def __str__(self) -> str:
        return "; ".join(line.strip() for line in self.text.strip().splitlines()).replace("; =>;", " =>")


def _check_guard(guard: Guard, pattern: Pattern) -> None:
    bounds = {variable_name(name) for name in guard.bounds or ()}
    if stray := (set(guard.temps) - pattern.defining.keys()) | (bounds - pattern.types.keys()):
        raise InputError(f"the guard '{guard.name}' names %{stray.pop()}, which the pattern does not have")
    if guard.condition:
        check_expression(guard.condition, pattern)
    if pattern.reader:
        # The denormal liberty comes with the mode, so a proof would grant it to the stand-in too.
        includes_reader = guard.permit is Permit.DENORMAL and is_float(pattern.reader)
        if includes_reader or any(pattern.defining[name] is pattern.root for name in guard.temps):
            raise InputError(f"the guard '{guard.name}' asks a liberty of {pattern.reader}, which has none")


@checked
def rewrite(text: str, *guards: Guard) -> Rewrite:
    """A pattern, `=>` and a replacement, with the guards under which it is right."""
    return Rewrite(text, guards)


@checked
def family(names: str) -> list[str]:
    """The opcodes in a text such as `v_{min,max}_f{16,32} v_mul_f32`."""
    return [find_opcode(name).name for name in expand(names)]


class Site(NamedTuple):
    """Where a rule is about to be tried."""

    root: Instruction
    position: int | None
    """The operand that a stand-in is to stand for."""
    constants: Mapping[int, int]
    """The operands that are constants or copies of one, by position."""
    gfx: Gfx


Declaration: TypeAlias = Callable[[], Iterable[Rewrite]]
Pays: TypeAlias = Callable[[Site], bool]


@dataclass(frozen=True)
class Rule:
    """A named family of rewrites. The first that applies is used.

    `stage`, `shared` and `pays` say when a right rewrite is wanted, so they have no part in its proof.
    """

    name: str
    summary: str
    declare: Declaration
    stage: Stage = "combine"
    shared: bool = False
    """Whether to absorb an instruction that has other readers, so long as the rule may come to serve them all."""
    pays: Pays | None = None
    after_allocation: bool = False
    """Whether it also runs on programs with registers."""

    @cached_property
    def rewrites(self) -> tuple[Rewrite, ...]:
        declared = tuple(self.declare())
        if not all(isinstance(item, Rewrite) for item in declared):
            raise InputError(f"the rule {self.name} must yield only what rewrite(...) returns")
        return declared

    @property
    def guard_names(self) -> list[str]:
        return list(dict.fromkeys(guard.name for item in self.rewrites for guard in item.guards))


@overload
def rule(declare: Declaration, /) -> Rule: ...
@overload
def rule(*, stage: Stage = ..., shared: bool = ..., pays: Pays | None = ...) -> Callable[[Declaration], Rule]: ...
@checked
def rule(
    declare: Declaration | None = None, /, *, stage: Stage = "combine", shared: bool = False, pays: Pays | None = None
) -> Rule | Callable[[Declaration], Rule]:
    """Make a rule of a function that yields rewrites. The function gives it its name and summary."""
    if stage not in STAGES:
        raise InputError(f"a stage is one of {', '.join(STAGES)}, not {stage}")

    def named(function: Declaration) -> Rule:
        summary = (function.__doc__ or "").strip().partition("\n")[0]
        return Rule(function.__name__, summary, function, stage, shared, pays)

    return named(declare) if declare else named
