"""The cases in which a rewrite must be proved.

A case is a program that the pattern matches, a target and a float mode. Its `after` is built by the engine's own
matcher and builder, so what is proved is what runs.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import islice, product
from typing import Any

from emu.isa.machine import Machine
from emu.isa.semantics import SEMANTICS
from emu.terms.bits import all_of, popcount
from emu.terms.floats import fmin, is_nan
from emu.terms.term import Term, const, variable
from ir.aco.dialects import DEFAULT_DIALECT, MESA_26_2, dialect_of
from ir.aco.liberties import Permit
from ir.aco.program import PRECISE, PRESERVED, Block, Instruction, Program, Source
from ir.aco.reader import Overrides
from ir.aco.syntax import ANY_MODIFIERS
from ir.isa.dpp import ANY_CONTROL
from ir.isa.mode import DENORM_MODES, ROUND_MODES, FloatMode, field_suffix
from ir.isa.opcodes import find_opcode
from ir.isa.target import GENERATIONS, Gfx, Target, parse_target
from opt.engine.build import build, encodable
from opt.engine.dataflow import Dataflow
from opt.engine.match import Match, Needed, find
from opt.engine.optimiser import namer
from opt.language.declaration import Rewrite
from opt.language.expressions import CONSTANT_PREFIX, Expression
from opt.language.guards import MODE_GROUPS, OPERANDS
from opt.language.pattern import CARRIED, Pattern, variable_name
from verify.rules.instances import Dressing, general_dressings, has_any_dpp, instantiate, special_dressings

_STRICTEST_FLAGS = PRECISE | frozenset(PRESERVED)
Replacement = tuple[Instruction, ...]
ON_TERMS: dict[str, Callable[..., Term]] = {
    "add": Term.__add__,
    "sub": Term.__sub__,
    "mul": Term.__mul__,
    "and": Term.__and__,
    "or": Term.__or__,
    "xor": Term.__xor__,
    "shl": Term.__lshift__,
    "shr": Term.__rshift__,
    "eq": lambda a, b: a.eq(b).resize(32),
    "lt": lambda a, b: a.lt(b).resize(32),
    "popcount": popcount,
}
"""The primitives of an expression."""


@dataclass(frozen=True, eq=False)
class Instance:
    """One program that a pattern matches."""

    match: Match
    program: Program
    may_copy: bool

    @cached_property
    def _built(self) -> list[Instruction] | None:
        return build(self.match, namer(self.program))

    def replacement(self, target: Target, must_encode: bool) -> Replacement | None:
        built = self._built
        if built is None or not all(
            find_opcode(i.opcode, target.gfx).exists_on(target) for i in (*self.match.producers.values(), *built)
        ):
            return None
        if must_encode:
            names = namer(Program((Block((*self.program.instructions(), *built)),))) if self.may_copy else None
            built = encodable(built, target, self.program.wave, names)
        return tuple(built) if built else None

    def mode_groups(self) -> frozenset[str]:
        """The groups of mode fields that the instructions read."""
        opcodes = [
            find_opcode(instruction.opcode) for instruction in (*_instructions(self.match.pattern), self.match.root)
        ]
        groups = {field_suffix(t.bits) for o in opcodes for t in (*o.results, *o.operands) if t.kind in ("f", "bf")}
        return frozenset(groups | ({"mix", "16_64"} if any(opcode.is_mix for opcode in opcodes) else set()))

    def given(self) -> Term:
        """What the guards and formulas say of constants whose values are left open."""
        match = self.match
        conditions = [
            self._value(name).eq(self._term(formula).resize(self._value(name).width))
            for name, formula in match.pattern.computed.items()
            if formula.value(match.values) is None
        ]
        for guard in match.rewrite.guards:
            if guard.condition:
                conditions.append(self._term(guard.condition).ne(0))
            names = [variable_name(name) for name in guard.bounds or ()]
            if names and any(self.match.constants[name] is None for name in names):
                type_ = self.match.pattern.types[names[0]]
                low, high = (self._value(name).resize(type_.bits) for name in names)
                if type_.is_float:
                    conditions.append(~is_nan(low) & ~is_nan(high) & fmin(low, high).eq(low))
                else:
                    conditions.append(low.le(high, type_.kind == "i"))
        return all_of(conditions)

    def _value(self, name: str) -> Term:
        assert self.program.start
        reg_class = next(temp.reg_class for temp in self.program.start.writes() if temp.name == name)
        term, known = variable(name, 8 * reg_class.size, reg_class.is_vgpr), self.match.constants.get(name)
        return term if known is None else term.like(known)

    def _term(self, expression: Expression) -> Term:
        def leaf(name: int | str) -> Term:
            if isinstance(name, int):
                return const(name, 32)
            type_ = self.match.pattern.types[name]
            return self._value(name).resize(type_.bits * type_.count).resize(32)

        return expression.fold(leaf, ON_TERMS)


@dataclass(frozen=True, slots=True)
class RuleCase:
    instance: Instance
    machine: Machine
    needed: Needed
    replacement: Replacement
    """One object for all targets on which it is the same."""

    def source(self, name: str, mesa: str | None = None) -> Source:
        """The pair, with no liberty but those that the guards asked for: with more it can only be easier."""
        match, machine = self.instance.match, self.machine
        # The engine grants such a permit only in a program of Mesa 26, whose other flags then mean more too.
        is_fine = any(permit.needs_fine_flags for permit, _ in self.needed)
        mesa = mesa or (str(MESA_26_2) if is_fine else None)
        dialect = dialect_of(mesa) if mesa else DEFAULT_DIALECT
        relaxed = {
            field_suffix(bits)
            for permit, temp in self.needed
            if permit is Permit.DENORMAL
            for bits in match.widths(temp)
        }
        mode = replace(
            machine.mode, must_flush_denorms32="32" not in relaxed, must_flush_denorms16_64="16_64" not in relaxed
        )

        def flagged(instruction: Instruction) -> Instruction:
            names = {temp.name for temp in instruction.writes()}
            flags = _STRICTEST_FLAGS.difference(*(permit.forbidden_by for permit, temp in self.needed if temp in names))
            # Before Mesa 26, `(precise)` as a whole forbids this permit, and `no-reassoc` alone forbids nothing.
            if not is_fine and any((Permit.NAN_IN_MINMAX, temp) in self.needed for temp in names):
                flags -= {"no-reassoc"}
            return replace(instruction, definitions=tuple(replace(d, flags=flags) for d in instruction.definitions))

        start, *rest = self.instance.program.instructions()
        end = rest.index(match.root) + 1
        before, after = (
            Program((Block((start, *middle, *rest[end:]), mode),), machine.wave, dialect=dialect)
            for middle in (map(flagged, rest[:end]), self.replacement)
        )
        return Source(before, after, (machine.target,), machine.answers, name, mesa=mesa)


def _instructions(pattern: Pattern) -> list[Instruction]:
    return [*pattern.before.instructions(), *pattern.after.instructions()]


@cache
def _modes(groups: frozenset[str], fixed: tuple[tuple[str, str], ...]) -> list[FloatMode]:
    """Every mode, in these groups of fields. The first flushes everything, so that omod acts."""
    fields: dict[str, Sequence[Any]] = {"fused_mad_mix": (True, False)} if "mix" in groups else {}
    for suffix in sorted(groups - {"mix"}):
        fields |= {f"denorm{suffix}": DENORM_MODES, f"round{suffix}": ROUND_MODES}
    modes = (FloatMode(**dict(zip(fields, values, strict=True))) for values in product(*fields.values()))
    return list(dict.fromkeys(mode.updated(dict(fixed)) for mode in modes))


class Cases:
    """Iterates over a rewrite's cases. `overrides` narrow the targets, wave sizes and modes."""

    def __init__(self, rewrite: Rewrite, may_copy: bool, overrides: Overrides) -> None:
        self.rewrite, self.may_copy, self.overrides = rewrite, may_copy, overrides
        self.targets = [parse_target(name) for name in overrides.targets] or list(reversed(GENERATIONS))
        self.wave, *self.other_waves = [overrides.wave] if overrides.wave else [64, 32]
        self.pattern = rewrite.pattern(self.wave)
        self.read: set[str] = set()
        """What the guards have looked at so far."""

    def __iter__(self) -> Iterator[RuleCase]:
        instructions = _instructions(self.pattern)
        opcodes = [find_opcode(instruction.opcode) for instruction in instructions]
        knows_lanes = any((i.dpp and i.dpp.control != ANY_CONTROL) or "lane" in i.opcode for i in instructions)
        knows_lanes = knows_lanes or any("mbcnt" in opcode.name for opcode in opcodes)
        has_masks = "_lm" in self.rewrite.text or any(
            type_.is_lane_mask for opcode in opcodes for type_ in (*opcode.results, *opcode.operands)
        )
        plain_is_admitted = False
        for dressing in general_dressings(self.pattern):
            for case in self._admitted(self.wave, dressing, general=True):
                plain_is_admitted = plain_is_admitted or (dressing == Dressing() and not case.needed)
                yield case
            for wave in self.other_waves if knows_lanes or has_masks or has_any_dpp(self.pattern) else ():
                yield from islice(self._admitted(wave, dressing, general=True), None if knows_lanes else 1)
        for dressing in special_dressings(self.pattern):
            found = list(self._special(dressing, plain_is_admitted))
            yield from found
            if not found and len(dressing.operands) > 1 and CARRIED not in dressing.operands:
                # One form that is refused must not hide the others that came with it.
                for name, form in dressing.operands.items():
                    yield from self._special(Dressing({name: form}), plain_is_admitted)

    def _special(self, dressing: Dressing, plain_is_admitted: bool) -> Iterator[RuleCase]:
        """One case where the general ones already cover the values that the instructions see; else all."""
        cases = self._admitted(self.wave, dressing, general=False)
        yield from islice(cases, 1)
        same_guards = OPERANDS not in self.read or (self.read == {OPERANDS} and plain_is_admitted)
        if not (same_guards and self._carries_plainly(dressing)):
            yield from cases

    def _carries_plainly(self, dressing: Dressing) -> bool:
        old, new = self.pattern.root, self.pattern.after.blocks[0].instructions[-1]
        if CARRIED in dressing.operands:
            # From a move's result to its source, both read by the last instruction at one type.
            reads = [
                {
                    t
                    for o, t in zip(i.operands, find_opcode(i.opcode).operands, strict=False)
                    if ANY_MODIFIERS in o.flags
                }
                for i in (old, new)
            ]
            others = [i.opcode for i in _instructions(self.pattern) if i is not old and i is not new]
            if not reads[0] or reads[0] != reads[1] or others != ["v_mov_b32"]:
                return False
        if dressing.output:
            # omod and clamp must act alike on both, and may change which mode the arithmetic in effect runs in.
            traits = [SEMANTICS.get(i.opcode) for i in (old, new)]
            kinds = [
                (t and (t.flushing, t.omod_when_kept), find_opcode(i.opcode).results)
                for t, i in zip(traits, (old, new), strict=True)
            ]
            is_unconditional = self.read <= {OPERANDS} and not any(guard.permit for guard in self.rewrite.guards)
            return kinds[0] == kinds[1] and is_unconditional
        return True

    def _instance(self, wave: int, dressing: Dressing) -> Instance | None:
        pattern = self.rewrite.pattern(wave)
        program = instantiate(pattern, dressing)
        constants = frozenset(name for name in pattern.types if name.startswith(CONSTANT_PREFIX))
        flow = Dataflow(program, constants)
        *above, root = (i for i in program.instructions() if i.opcode != "p_unit_test")
        for instruction in above:
            flow.visit(instruction)
        position = dressing.reader.position if dressing.reader else None
        match = next(find(self.rewrite, root, wave, flow, position), None)
        return Instance(match, program, self.may_copy) if match else None

    def _admitted(self, wave: int, dressing: Dressing, general: bool) -> Iterator[RuleCase]:
        instance = self._instance(wave, dressing)
        if instance is None:
            return
        # An opcode that needs a literal or an SGPR is never encodable with VGPRs alone, and must be proved even so.
        must_encode = not general or any(instance.replacement(target, True) for target in reversed(GENERATIONS))
        replacements: dict[Replacement, Replacement] = {}
        for target in self.targets:
            if (wave == 64 or target.gfx >= Gfx.GFX10) and (new := instance.replacement(target, must_encode)):
                new = replacements.setdefault(new, new)
                for mode, needed in self._admitted_modes(instance, target, instance.mode_groups()):
                    yield RuleCase(instance, Machine(target, mode, wave, self.overrides.assume), needed, new)

    def _admitted_modes(
        self, instance: Instance, target: Target, groups: frozenset[str]
    ) -> Iterator[tuple[FloatMode, Needed]]:
        """A field that no instruction reads cannot change a verdict, but it can change what the guards say."""
        read = set(groups)
        for mode in _modes(groups, tuple(self.overrides.mode.items())):
            case = instance.match.case(target, mode)
            needed = instance.match.permits_needed(case)
            read |= case.read
            self.read |= case.read
            if needed is not None:
                yield mode, needed
            elif case.read <= {OPERANDS}:
                return
        if read & MODE_GROUPS != groups:
            yield from self._admitted_modes(instance, target, frozenset(read & MODE_GROUPS))
