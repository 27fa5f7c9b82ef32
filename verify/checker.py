"""Check a pair. Short straight-line code is decided whole, and anything else from cut points."""

import time
from contextlib import suppress
from dataclasses import replace
from itertools import chain, product

from emu.isa.machine import Machine
from emu.terms.term import TRUE, postorder
from ir.aco.access import is_access
from ir.aco.liberties import LIBERTIES
from ir.aco.printer import format_source
from ir.aco.program import Source
from ir.aco.reader import parse
from ir.errors import InputError
from ir.isa.questions import QUESTIONS
from ir.isa.target import Target
from verify.kernel.lanes import deep_recursion
from verify.kernel.prover import METHODS
from verify.results import Counterexample, Obligation, Outcome, Result, Verdict
from verify.search.caveats import pair_warnings, source_warnings
from verify.search.comparison import Pair, machine_for
from verify.search.direct import find, outcome_of
from verify.search.refinement import Finding
from verify.search.shader.check import check_shader
from verify.settings import Settings
from verify.testing.outcome import tested

DEFAULTS = Settings()
_SMALL_CONE = 400
"""Outputs of up to so many terms are first tried whole."""
_LONG = 800
"""A pair of more instructions than this never is."""


def check(source: Source, settings: Settings = DEFAULTS) -> list[Result]:
    """Decide whether a pair's `after` is right, on each of its targets."""
    return [_check(source, target, settings, None) for target in source.targets]


def check_pair(pair: Pair, settings: Settings) -> Result:
    return _check(pair.source, pair.machine.target, settings, pair)


@deep_recursion()
def _check(source: Source, target: Target, settings: Settings, pair: Pair | None) -> Result:
    start = time.monotonic()
    machine = pair.machine if pair else machine_for(source, target)
    outcome = decide(source, machine, settings, pair)
    if outcome.verdict == Verdict.REFUTED and source.provenance and source.provenance.mode == "defaulted":
        outcome = _unless_another_mode_repairs(outcome, source, target, settings)
    example = outcome.counterexample
    if example and not example.replay:
        example = _completed(example, outcome.excerpt, source, machine, settings)
    return Result(
        file=source.file,
        target=str(target),
        wave=machine.wave,
        mode=str(machine.mode),
        obligations=tuple(outcome.obligations or [Obligation("", Verdict.VACUOUS, "the pair has no outputs")]),
        liberties=tuple(liberty for liberty in LIBERTIES if liberty in outcome.liberties),
        assumes=tuple(f"{name}={machine.answer(name)}" for name in machine.open_questions),
        lanes_compared=outcome.lanes,
        counterexample=example,
        warnings=(*source_warnings(source, target), *outcome.warnings),
        seconds=time.monotonic() - start,
        unchecked=outcome.unchecked,
        provenance=source.provenance,
        mesa=source.mesa or str(source.before.dialect),
    )


@deep_recursion()
def decide(source: Source, machine: Machine, settings: Settings, pair: Pair | None, explains: bool = True) -> Outcome:
    """Whole, all choices are weighed together. From cut points each is made for good, but the cost stays small.

    If not `explains`, only the verdicts are worked out.
    """
    if settings.method == "test" and explains and not pair:
        return tested(source, machine, settings)
    instructions = [instruction for program in source.programs for instruction in program.instructions()]
    has_flow = any(program.has_control_flow for program in source.programs)
    if source.provenance or has_flow or len(instructions) > _LONG or any(map(is_access, instructions)):
        return check_shader(source, machine, settings, explains)
    pair = pair or Pair(source, machine.target, settings.strict, machine=machine)
    if pair.has_unmodelled:
        return check_shader(source, machine, settings, explains)
    can_sweep = pair.given is TRUE and not pair.unsupported
    if can_sweep and any(len(postorder(comparison.before)) > _SMALL_CONE for comparison in pair.comparisons):
        swept = check_shader(source, machine, settings, explains)
        if swept.verdict in (Verdict.PROVED, Verdict.TESTED, Verdict.REFUTED):
            return swept
        can_sweep = False
    can_sweep = can_sweep and settings.method != "test"
    findings = list(find(pair, pair.comparisons, settings, cheaply=can_sweep))
    if can_sweep and any(finding.verdict == Verdict.TESTED for finding in findings):
        return _with_harder_proofs(findings, pair, settings, explains)
    return outcome_of(findings, pair, settings, explains)


def _with_harder_proofs(findings: list[Finding], pair: Pair, settings: Settings, explains: bool) -> Outcome:
    """Exact arithmetic is asked of a solver one rewrite at a time, if that settles all; else for whole outputs."""
    if all(finding.verdict in (Verdict.PROVED, Verdict.TESTED) for finding in findings):
        swept = check_shader(pair.source, pair.machine, settings, explains=False)
        if swept.verdict in (Verdict.PROVED, Verdict.TESTED):
            details = [obligation.detail for obligation in swept.obligations if obligation.verdict == swept.verdict]
            detail = max(details, key=METHODS.index) if swept.verdict == Verdict.PROVED else details[0]
            outcome = outcome_of(findings, pair, settings, explains=False)
            return replace(
                swept,
                obligations=[
                    replace(o, verdict=swept.verdict, detail=detail) if o.verdict == Verdict.TESTED else o
                    for o in outcome.obligations
                ],
                lanes=outcome.lanes,
                warnings=list(pair_warnings(pair, settings)) if explains else [],
            )
    retried = (find(pair, f.comparisons, settings) if f.verdict == Verdict.TESTED else [f] for f in findings)
    return outcome_of(list(chain.from_iterable(retried)), pair, settings, explains)


def _decided_by_tests(source: Source, target: Target, settings: Settings, explains: bool = True) -> Outcome:
    testing = replace(settings, method="test", exhaustive=False)
    return decide(source, machine_for(source, target), testing, None, explains)


def _tested(source: Source, target: Target, settings: Settings) -> Verdict:
    return _decided_by_tests(source, target, settings, explains=False).verdict


def _completed(
    example: Counterexample, excerpt: Source | None, source: Source, machine: Machine, settings: Settings
) -> Counterexample:
    """A long program's counterexample, with its excerpt if that is refuted on its own too."""
    with suppress(InputError):
        small = parse(format_source(replace(excerpt, targets=(machine.target,)))) if excerpt else None
        if small and (found := _decided_by_tests(small, machine.target, settings).counterexample):
            example, source = replace(example, excerpt=format_source(small), lifted_by=found.lifted_by), small
            if found.replay:
                return example
    if sum(1 for program in source.programs for _ in program.instructions()) > _LONG:
        return example
    others = ((name, answer) for name in machine.open_questions for answer in QUESTIONS[name].answers)
    lifting = [
        f"{name}={answer}"
        for name, answer in others
        if answer != machine.answer(name)
        and _tested(replace(source, answers={**source.answers, name: answer}), machine.target, settings)
        == Verdict.TESTED
    ]
    return replace(example, lifted_by=tuple(lifting))


def _unless_another_mode_repairs(outcome: Outcome, source: Source, target: Target, settings: Settings) -> Outcome:
    """The log did not say its float mode. These are the ones that RADV sets."""
    fields = {
        "denorm32": ("flush", "keep"),
        "denorm16_64": ("keep", "flush"),
        "round32": ("ne", "tz"),
        "round16_64": ("ne", "tz"),
    }
    for values in product(*fields.values()):
        mode = source.before.blocks[0].mode.updated(dict(zip(fields, values, strict=True)))
        before, after = (replace(p, blocks=tuple(replace(b, mode=mode) for b in p.blocks)) for p in source.programs)
        if (
            before != source.before
            and _tested(replace(source, before=before, after=after), target, settings) != Verdict.REFUTED
        ):
            detail = f"it differs in the default float mode, but maybe not with {mode}; give the true one with --mode"
            doubted = (
                replace(o, verdict=Verdict.UNKNOWN, detail=detail) if o.verdict == Verdict.REFUTED else o
                for o in outcome.obligations
            )
            return replace(outcome, obligations=list(doubted), counterexample=None, excerpt=None)
    return outcome
