"""Prove a rule for every case that its guards admit.

A case is a program that the pattern matches, a target and a float mode. Its `after` is built by the engine's own
matcher and builder, so what is proved is what runs.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product
from typing import Any

from emu.machine import Machine, Query
from emu.terms.bits import all_of
from emu.terms.floats import fmin, is_nan
from emu.terms.term import Term, variable
from ir.dpp import ANY_CONTROL
from ir.liberties import Permit
from ir.mode import DENORM_MODES, ROUND_MODES, FloatMode, field_suffix
from ir.opcodes import find_opcode
from ir.printer import format_source
from ir.program import PRECISE, PRESERVED, Block, Instruction, Program, Source
from ir.reader import Overrides
from ir.target import GENERATIONS, Gfx, Target, parse_target
from opt.build import build, encodable
from opt.dataflow import Dataflow
from opt.declaration import CONSTANT_PREFIX, Rewrite, Rule, variable_name
from opt.engine import namer
from opt.guards import when
from opt.match import Match, find
from verify.checker import DEFAULTS, check_pair
from verify.choices import Strategy
from verify.comparison import Pair, sharing_choices
from verify.instances import Dressing, general_dressings, has_any_dpp, instantiate, special_dressings
from verify.refinement import Group
from verify.results import Result, Verdict, tally, worst
from verify.settings import Settings

_STRICTEST_FLAGS = PRECISE | frozenset(PRESERVED)
_NO_OVERRIDES = Overrides()
_WHOLE = slice(None)
Needed = tuple[tuple[Permit, str], ...]


@dataclass(frozen=True, slots=True)
class RuleResult:
    name: str
    verdicts: tuple[Verdict, ...]
    """One for each case that was decided. Proving stops at the first that is refuted."""
    cases: int
    """With those that are the same problem as one of these, under another target or mode."""
    rewrites: int
    unused_rewrites: int
    """Those that no case admits."""
    seconds: float
    failure: Result | None = None
    """The worst case, unless all are proved."""
    failing_pair: str | None = None
    """That case as a `.aco` file."""

    @property
    def verdict(self) -> Verdict:
        return worst(self.verdicts)

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "verdict": str(self.verdict),
            "cases": self.cases,
            "obligations": tally(self.verdicts),
            "rewrites": self.rewrites,
            "unused_rewrites": self.unused_rewrites,
            "seconds": round(self.seconds, 3),
            "failure": self.failure and self.failure.to_json() | {"pair": self.failing_pair},
        }


def combined(parts: Sequence[RuleResult]) -> RuleResult:
    """The result for a rule that was proved in parts."""
    worst_part = min(parts, key=lambda part: list(Verdict).index(part.verdict) if part.verdicts else len(Verdict))
    return replace(
        worst_part,
        verdicts=tuple(verdict for part in parts for verdict in part.verdicts),
        cases=sum(part.cases for part in parts),
        rewrites=sum(part.rewrites for part in parts),
        unused_rewrites=sum(part.unused_rewrites for part in parts),
        seconds=sum(part.seconds for part in parts),
    )


def parts_of(rule: Rule, size: int = 24) -> list[slice]:
    """The rule's rewrites in stretches that can be proved side by side."""
    return [slice(first, first + size) for first in range(0, max(len(rule.rewrites), 1), size)]


def prove(
    rule: Rule, settings: Settings = DEFAULTS, overrides: Overrides = _NO_OVERRIDES, part: slice = _WHOLE
) -> RuleResult:
    """Prove a rule, or a part of it. `overrides` narrow the targets, wave sizes and modes that are covered."""
    return _RuleProver(rule, settings, overrides).run(rule.rewrites[part])


def prove_without(rule: Rule, guard: str, settings: Settings = DEFAULTS) -> RuleResult:
    """Try the cases that only this guard keeps out. A guard that is needed gives `refuted`."""
    rewrites = [_kept_out(r, guard) for r in rule.rewrites if any(g.name == guard for g in r.guards)]
    return _RuleProver(rule, settings, _NO_OVERRIDES).run(rewrites)


def _kept_out(rewrite: Rewrite, guard: str) -> Rewrite:
    kept = [g for g in rewrite.guards if g.name != guard]
    if dropped := [g for g in rewrite.guards if g.name == guard and not g.bounds]:
        kept.append(when(f"not {guard}", lambda case: not all(g.test(case) for g in dropped)))
    return Rewrite(rewrite.text, tuple(kept))


@cache
def _modes(groups: frozenset[str], fixed: tuple[tuple[str, str], ...]) -> list[FloatMode]:
    """Every mode, in these groups of fields. The first flushes everything, so that omod acts."""
    fields: dict[str, Sequence[Any]] = {"fused_mad_mix": (True, False)} if "mix" in groups else {}
    for suffix in sorted(groups - {"mix"}):
        fields |= {f"denorm{suffix}": DENORM_MODES, f"round{suffix}": ROUND_MODES}
    modes = (FloatMode(**dict(zip(fields, values, strict=True))) for values in product(*fields.values()))
    return list(dict.fromkeys(mode.updated(dict(fixed)) for mode in modes))


@dataclass(slots=True)
class _Instance:
    """One program that a pattern matches."""

    match: Match
    program: Program
    may_copy: bool
    seen: dict[tuple[Query, ...], set[tuple[Any, ...]]] = field(default_factory=dict)
    """For each list of questions that a case asked of its machine: the replies, with what else makes the case."""

    def replacement(self, target: Target, must_encode: bool) -> tuple[Instruction, ...] | None:
        new_name = namer(self.program)
        built = build(self.match, new_name)
        if built is None or not all(
            find_opcode(i.opcode, target.gfx).exists_on(target) for i in (*self.match.producers.values(), *built)
        ):
            return None
        if must_encode:
            built = encodable(built, target, self.program.wave, new_name if self.may_copy else None)
        return tuple(built) if built else None

    def mode_fields(self) -> set[str]:
        """The groups of mode fields that the instructions read."""
        pattern = self.match.pattern
        opcodes = [find_opcode(i.opcode) for side in (pattern.before, pattern.after) for i in side.instructions()]
        fields = {field_suffix(t.bits) for o in opcodes for t in (*o.results, *o.operands) if t.kind in ("f", "bf")}
        return fields | ({"mix", "16_64"} if any(opcode.is_mix for opcode in opcodes) else set())

    def is_new(self, machine: Machine, rest: tuple[Any, ...]) -> bool:
        return not any(_replies(machine, questions, rest) in seen for questions, seen in self.seen.items())

    def remember(self, machine: Machine, rest: tuple[Any, ...]) -> None:
        questions = tuple(machine.asked)
        self.seen.setdefault(questions, set()).add(_replies(machine, questions, rest))

    def source(self, machine: Machine, needed: Needed, new: tuple[Instruction, ...], name: str) -> Source:
        """The pair, with no liberty but those that the guards asked for: with more it can only be easier."""
        lifted = {(permit, temp) for permit, temp in needed}
        relaxed = {field_suffix(self.match.width(temp)) for permit, temp in lifted if permit is Permit.DENORMAL}
        mode = replace(
            machine.mode, must_flush_denorms32="32" not in relaxed, must_flush_denorms16_64="16_64" not in relaxed
        )

        def flagged(instruction: Instruction) -> Instruction:
            names = {temp.name for temp in instruction.writes()}
            flags = _STRICTEST_FLAGS.difference(*(permit.forbidden_by for permit, temp in lifted if temp in names))
            return replace(instruction, definitions=tuple(replace(d, flags=flags) for d in instruction.definitions))

        start, *rest = self.program.instructions()
        body, outputs = rest[: rest.index(self.match.root) + 1], rest[rest.index(self.match.root) + 1 :]
        before, after = (
            Program((Block((start, *middle, *outputs), mode),), machine.wave) for middle in (map(flagged, body), new)
        )
        return Source(before, after, (machine.target,), machine.answers, name)

    def given(self) -> Term:
        """What the `ordered` guards say of constants whose values are left open."""
        conditions = []
        for guard in self.match.rewrite.guards:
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
        reg_class = self.match.pattern.before.free_temps()[name].reg_class
        term, known = variable(name, 8 * reg_class.size, reg_class.is_vgpr), self.match.constants[name]
        return term if known is None else term.like(known)


def _replies(machine: Machine, questions: tuple[Query, ...], rest: tuple[Any, ...]) -> tuple[Any, ...]:
    return (*[question(machine, argument) for question, argument in questions], *rest)


class _RuleProver:
    def __init__(self, rule: Rule, settings: Settings, overrides: Overrides) -> None:
        self.rule, self.overrides = rule, overrides
        self.settings = replace(settings, method="prove") if settings.method == "both" else settings
        self.targets = [parse_target(name) for name in overrides.targets] or list(reversed(GENERATIONS))
        self.verdicts: list[Verdict] = []
        self.cases = 0
        self.failure: tuple[Result, str] | None = None
        self.hints: list[Strategy | None] = [None]
        """The strategies that served last. Like cases need like ones, which spares testing."""

    @property
    def is_refuted(self) -> bool:
        return self.failure is not None and self.failure[0].verdict == Verdict.REFUTED

    def run(self, rewrites: Sequence[Rewrite]) -> RuleResult:
        start, unused = time.monotonic(), 0
        for rewrite in rewrites:
            before = self.cases
            self._prove_rewrite(rewrite)
            unused += self.cases == before
            if self.is_refuted:
                break
        failure, text = self.failure or (None, None)
        seconds = time.monotonic() - start
        return RuleResult(
            self.rule.name, tuple(self.verdicts), self.cases, len(rewrites), unused, seconds, failure, text
        )

    def _prove_rewrite(self, rewrite: Rewrite) -> None:
        waves = [self.overrides.wave] if self.overrides.wave else [64, 32]
        pattern = rewrite.pattern(waves[0])
        for dressing in general_dressings(pattern):
            self._prove_dressing(rewrite, waves[0], dressing, everywhere=True)
            instructions = [*pattern.before.instructions(), *pattern.after.instructions()]
            knows_lanes = any((i.dpp and i.dpp.control != ANY_CONTROL) or "lane" in i.opcode for i in instructions)
            for wave in waves[1:] if has_any_dpp(pattern) or knows_lanes or _has_masks(instructions) else ():
                self._prove_dressing(rewrite, wave, dressing, everywhere=knows_lanes)
        for dressing in special_dressings(pattern):
            self._prove_dressing(rewrite, waves[0], dressing, everywhere=False)

    def _prove_dressing(self, rewrite: Rewrite, wave: int, dressing: Dressing, everywhere: bool) -> None:
        instance = self._instance(rewrite, wave, dressing)
        if instance is None:
            return
        for machine, needed, new in self._admitted(instance, everywhere):
            if self.is_refuted:
                return
            self.cases += 1
            # Most targets share one replacement, which is then one object.
            if instance.is_new(machine, (needed, id(new))):
                source = instance.source(machine, needed, new, self.rule.name)
                instance.remember(self._prove_case(source, instance.given()), (needed, id(new)))
            if not everywhere:
                return

    def _instance(self, rewrite: Rewrite, wave: int, dressing: Dressing) -> _Instance | None:
        pattern = rewrite.pattern(wave)
        program = instantiate(pattern, dressing)
        constants = frozenset(name for name in pattern.types if name.startswith(CONSTANT_PREFIX))
        flow = Dataflow(program, frozenset(), constants)
        *above, root = (i for i in program.instructions() if i.opcode != "p_unit_test")
        for instruction in above:
            flow.visit(instruction)
        match = find(rewrite, root, wave, flow)
        return _Instance(match, program, self.rule.stage == "lower") if match else None

    def _admitted(
        self, instance: _Instance, general: bool
    ) -> Iterator[tuple[Machine, Needed, tuple[Instruction, ...]]]:
        wave = instance.program.wave
        targets = [target for target in self.targets if wave == 64 or target.gfx >= Gfx.GFX10]
        # An opcode that needs a literal or an SGPR is never encodable with VGPRs alone, and must be proved even so.
        must_encode = not general or any(instance.replacement(target, True) for target in GENERATIONS)
        replacements: dict[tuple[Instruction, ...], tuple[Instruction, ...]] = {}
        for target in targets:
            if new := instance.replacement(target, must_encode):
                new = replacements.setdefault(new, new)
                for mode, needed in self._admitted_modes(instance, target, instance.mode_fields()):
                    yield Machine(target, mode, wave, self.overrides.assume), needed, new

    def _admitted_modes(
        self, instance: _Instance, target: Target, fields: set[str]
    ) -> Iterator[tuple[FloatMode, Needed]]:
        """A field that no instruction reads cannot change a verdict, but it can change what the guards say."""
        read = set(fields)
        for mode in _modes(frozenset(fields), tuple(self.overrides.mode.items())):
            case = instance.match.case(target, mode)
            needed = instance.match.permits_needed(case)
            read |= case.read
            if needed is not None:
                yield mode, tuple(needed)
        if read != fields:
            yield from self._admitted_modes(instance, target, read)

    def _prove_case(self, source: Source, given: Term) -> Machine:
        pair = Pair(source, source.targets[0], self.settings.strict, given)
        machine = replace(pair.machine, asked=dict(pair.machine.asked))
        groups = [Group(pair, group, self.settings) for group in sharing_choices(pair.comparisons)]
        if groups and not pair.unsupported and all(map(self._proves, groups)):
            self.verdicts.append(Verdict.PROVED)
            return machine
        # Read back, so that the report's line numbers are those of the text that it shows.
        text = format_source(source)
        result = check_pair(Pair(_numbered(source, text), machine.target, self.settings.strict, given), self.settings)
        self.verdicts.append(result.verdict)
        if result.verdict != Verdict.PROVED and (not self.failure or worst(self.verdicts) != self.failure[0].verdict):
            self.failure = (result, text)
        return machine

    def _proves(self, group: Group) -> bool:
        if self.settings.method == "test":
            return False
        for hint in self.hints:
            if group.proves_untested(hint):
                break
        else:
            finding = group.decide(patient=False)
            if finding.verdict != Verdict.PROVED or finding.comparisons != group.comparisons:
                return False
            hint = finding.strategy
        others = [other for other in self.hints if other != hint]
        self.hints = [hint, *(other for i, other in enumerate(others) if i < 2 or other is None)]
        return True


def _has_masks(instructions: Sequence[Instruction]) -> bool:
    opcodes = (find_opcode(instruction.opcode) for instruction in instructions)
    return any(t.is_lane_mask or "mbcnt" in o.name for o in opcodes for t in (*o.results, *o.operands))


def _numbered(source: Source, text: str) -> Source:
    lines = (n for n, line in enumerate(text.splitlines(), 1) if not line.startswith("."))
    before, after = (
        replace(
            p,
            blocks=(replace(p.blocks[0], instructions=tuple(replace(i, line=next(lines)) for i in p.instructions())),),
        )
        for p in source.programs
    )
    return replace(source, before=before, after=after)
