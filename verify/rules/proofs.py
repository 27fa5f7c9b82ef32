"""Prove a rule for every case that its guards admit."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from emu.isa.machine import Machine, Query
from emu.terms.term import Term
from ir.aco.printer import format_source
from ir.aco.program import Program, Source
from ir.aco.reader import Overrides
from ir.api import public
from ir.limits import deep_recursion
from opt.language.declaration import Rewrite, Rule
from opt.language.guards import when
from verify.causes import Cause
from verify.checker import DEFAULTS, check_pair
from verify.kernel.fragments import Pair, sharing_choices
from verify.results import Result, Verdict, cause_fields, cause_for, tally, worst
from verify.rules.cases import Cases, Instance, RuleCase
from verify.search.choices import Strategy
from verify.search.refinement import Refinement
from verify.settings import Settings

_NO_OVERRIDES = Overrides()
_WHOLE = slice(None)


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

    @property
    def cause(self) -> Cause | None:
        """Why it is neither proved nor refuted."""
        if self.failure:
            return self.failure.cause
        return cause_for(self.verdict, Cause.NOT_ASKED if self.verdicts else Cause.NO_CASES)

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "verdict": str(self.verdict),
            **cause_fields(self.cause),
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


@public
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
    if dropped := [g for g in rewrite.guards if g.name == guard and not (g.bounds or g.condition)]:
        kept.append(when(f"not {guard}", lambda case: not all(g.test(case) for g in dropped)))
    return Rewrite(rewrite.text, tuple(kept))


class _Seen:
    """Cases of one instance are the same problem if their machines reply alike to all that lifting asked."""

    def __init__(self) -> None:
        self._instance: Instance | None = None
        self._replies: dict[tuple[Query, ...], set[tuple[Any, ...]]] = {}

    @staticmethod
    def _key(case: RuleCase, questions: tuple[Query, ...]) -> tuple[Any, ...]:
        return (
            *[question(case.machine, argument) for question, argument in questions],
            case.needed,
            id(case.replacement),
        )

    def __contains__(self, case: RuleCase) -> bool:
        if case.instance is not self._instance:
            self._instance, self._replies = case.instance, {}
        return any(self._key(case, questions) in seen for questions, seen in self._replies.items())

    def add(self, case: RuleCase, lifted_on: Machine) -> None:
        questions = tuple(lifted_on.asked)
        self._replies.setdefault(questions, set()).add(self._key(case, questions))


class _RuleProver:
    def __init__(self, rule: Rule, settings: Settings, overrides: Overrides) -> None:
        self.rule, self.overrides = rule, overrides
        self.settings = replace(settings, method="prove") if settings.method == "both" else settings
        self.verdicts: list[Verdict] = []
        self.failure: tuple[Result, str] | None = None
        self.hints: list[Strategy | None] = [None]
        """The strategies that served last. Like cases need like ones, which spares testing."""

    @property
    def is_refuted(self) -> bool:
        return self.failure is not None and self.failure[0].verdict == Verdict.REFUTED

    @deep_recursion()
    def run(self, rewrites: Sequence[Rewrite]) -> RuleResult:
        start, seen = time.monotonic(), _Seen()
        counts = []
        # A case that needs exact arithmetic waits, as an easier one may refute the rule first.
        hard: list[tuple[Source, Term]] = []
        for rewrite in rewrites:
            counts.append(0)
            for case in Cases(rewrite, self.rule.stage == "lower", self.overrides):
                counts[-1] += 1
                if case not in seen:
                    source, given = case.source(self.rule.name, self.overrides.mesa), case.instance.given()
                    pair = Pair(source, case.machine.target, self.settings.strict, given)
                    seen.add(case, pair.machine)
                    verdict = self._quick_verdict(pair)
                    if verdict == Verdict.PROVED or verdict == Verdict.TESTED == self._best_possible:
                        self.verdicts.append(verdict)
                    elif verdict == Verdict.TESTED:
                        hard.append((source, given))
                    else:
                        self._check_fully(source, given)
                if self.is_refuted:
                    break
            if self.is_refuted:
                break
        for source, given in hard:
            if not self.is_refuted:
                self._check_fully(source, given)
        failure, text = self.failure or (None, None)
        sizes = (sum(counts), len(rewrites), counts.count(0))
        return RuleResult(self.rule.name, tuple(self.verdicts), *sizes, time.monotonic() - start, failure, text)

    @property
    def _best_possible(self) -> Verdict:
        return Verdict.TESTED if self.settings.method == "test" else Verdict.PROVED

    def _quick_verdict(self, pair: Pair) -> Verdict:
        groups = [Refinement(pair, group, self.settings) for group in sharing_choices(pair.comparisons)]
        return Verdict.UNSUPPORTED if pair.unsupported else worst(map(self._quick_group_verdict, groups))

    def _quick_group_verdict(self, group: Refinement) -> Verdict:
        for hint in self.hints if self.settings.method != "test" else ():
            if group.proves_untested(hint):
                break
        else:
            finding = group.decide(patient=False, cheaply=True)
            if finding.verdict != Verdict.PROVED:
                return finding.verdict
            hint = finding.strategy
        others = [other for other in self.hints if other != hint]
        self.hints = [hint, *(other for i, other in enumerate(others) if i < 2 or other is None)]
        return Verdict.PROVED

    def _check_fully(self, source: Source, given: Term) -> None:
        text = format_source(source)
        pair = Pair(_numbered(source, text), source.targets[0], self.settings.strict, given)
        result = check_pair(pair, self.settings)
        self.verdicts.append(result.verdict)
        if result.verdict != Verdict.PROVED and (not self.failure or worst(self.verdicts) != self.failure[0].verdict):
            self.failure = (result, text)


def _numbered(source: Source, text: str) -> Source:
    """With the line numbers of its text, which a report shows."""
    lines = (number for number, line in enumerate(text.splitlines(), 1) if not line.startswith("."))

    def numbered(program: Program) -> Program:
        instructions = tuple(replace(instruction, line=next(lines)) for instruction in program.instructions())
        return replace(program, blocks=(replace(program.blocks[0], instructions=instructions),))

    before, after = map(numbered, source.programs)
    return replace(source, before=before, after=after)
