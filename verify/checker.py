"""Check a pair: look for a proof, and run both sides to confirm it or to find a difference."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain

from emu.isa.machine import Machine
from emu.terms.term import TRUE, postorder
from ir.aco.liberties import LIBERTIES
from ir.aco.program import Source
from ir.api import public
from ir.isa.opcodes import find_opcode
from ir.isa.target import Target
from ir.limits import deep_recursion
from verify.causes import Cause
from verify.certificates.files import file_name, load
from verify.kernel.deadline import OutOfTimeError, watching, within
from verify.kernel.fragments import Pair, machine_for
from verify.results import Obligation, Outcome, Result, Verdict
from verify.routes import fragments, shaders
from verify.routes.logs import unless_the_log_leaves_a_way
from verify.routes.proofs import confirmed, replayed
from verify.routes.trials import brief_trial, cross_checked, run_both, size_of
from verify.search.caveats import pair_warnings, source_warnings
from verify.search.direct import find
from verify.settings import Settings
from verify.testing.outcome import outcome_of

DEFAULTS = Settings()
_SMALL_CONE = 400
"""Outputs of up to so many terms are first tried whole."""
_SHORT = 100
"""A pair of more instructions than this is run briefly before any proof is looked for."""
_LONG = 800
"""A pair of more instructions than this is never tried whole."""
_SHARE_FOR_PROOF = 0.9


@public
def check(source: Source, settings: Settings = DEFAULTS) -> list[Result]:
    """Decide whether a pair's `after` is right, on each of its targets."""
    return [_check(source, target, settings, None) for target in source.targets]


def check_pair(pair: Pair, settings: Settings) -> Result:
    return _check(pair.source, pair.machine.target, settings, pair)


@deep_recursion()
def _check(source: Source, target: Target, settings: Settings, pair: Pair | None) -> Result:
    start = time.monotonic()
    machine = pair.machine if pair else machine_for(source, target)
    with within(settings.time_limit or math.inf), watching() as setbacks:
        compare = partial(_outcome, machine=machine, settings=settings, pair=pair)
        outcome = compare(source) if source.span == "ir" else _of_another_span(source, compare)
    certificate = outcome.certificate if outcome.verdict == Verdict.PROVED else None
    is_settled = outcome.verdict in (Verdict.PROVED, Verdict.REFUTED)
    assumes = [f"{name}={machine.answer(name)}" for name in machine.open_questions]
    return Result(
        file=source.file,
        target=str(target),
        wave=machine.wave,
        mode=str(machine.mode),
        obligations=tuple(outcome.obligations or [Obligation("", Verdict.VACUOUS, "the pair has no outputs")]),
        liberties=tuple(liberty for liberty in LIBERTIES if liberty in outcome.liberties),
        assumes=(*assumes, *["launch=full"] * (source.before.launch == "full")),
        lanes_compared=outcome.lanes,
        counterexample=outcome.counterexample,
        warnings=(*source_warnings(source, target), *outcome.warnings),
        seconds=time.monotonic() - start,
        unchecked=outcome.unchecked,
        provenance=source.provenance,
        mesa=source.mesa or str(source.before.dialect),
        certificate=(file_name(source, str(target)), certificate) if certificate else None,
        is_cut_short=not is_settled and (outcome.is_cut_short or setbacks.is_cut_short),
    )


def _of_another_span(source: Source, compare: Callable[[Source], Outcome]) -> Outcome:
    # Their tables would slow every start.
    from ir.machine.lift import MachinePair
    from ir.nir.lift import NirPair
    from verify.routes.machine import machine_outcome
    from verify.routes.nir import nir_outcome

    if isinstance(source, NirPair):
        return nir_outcome(source, compare)
    return machine_outcome(source, compare) if isinstance(source, MachinePair) else compare(source)


def _outcome(source: Source, machine: Machine, settings: Settings, pair: Pair | None) -> Outcome:
    aside = replace(machine, asked={})
    is_long = bool(source.provenance) or source.before.has_control_flow or size_of(source) > _SHORT
    is_tried_first = is_long and settings.cross_check and settings.method != "test" and not (pair or settings.proof)
    trial = brief_trial(source, aside, settings) if is_tried_first else None
    if trial and trial.verdict == "differs":
        machine.asked.update(aside.asked)
        outcome = shaders.known_to_differ(trial, source, machine, settings, partial(_decide_excerpt, machine, settings))
    elif settings.proof:
        outcome = replayed(load(settings.proof, source, str(machine.target)), source, machine, settings)
    else:
        outcome = confirmed(decide(source, machine, settings, pair), source, aside, settings)
    if outcome.verdict == Verdict.PROVED and settings.cross_check and (not pair or pair.given is TRUE):
        return cross_checked(outcome, source, aside, settings, trial)
    if outcome.verdict == Verdict.REFUTED and source.provenance:
        return unless_the_log_leaves_a_way(outcome, source, machine.target, settings)
    return outcome


@deep_recursion()
def decide(source: Source, machine: Machine, settings: Settings, pair: Pair | None, explains: bool = True) -> Outcome:
    """If not `explains`, only the verdicts are worked out."""
    if settings.method == "test" and explains and not pair:
        return outcome_of(run_both(source, machine, settings, settings.waves))
    instructions = [instruction for program in source.programs for instruction in program.instructions()]
    has_flow = any(program.has_control_flow for program in source.programs)
    is_long = source.provenance or has_flow or len(instructions) > _LONG
    if not (is_long or any(find_opcode(instruction.opcode).format == "MEMORY" for instruction in instructions)):
        pair = pair or Pair(source, machine.target, settings.strict, machine=machine)
        if not pair.has_unmodelled:
            try:
                with within(_SHARE_FOR_PROOF * (settings.time_limit or math.inf)):
                    return _decide_fragment(pair, settings, explains)
            except OutOfTimeError:
                trial = run_both(source, machine, settings, settings.waves)
                found = outcome_of(trial, "the time limit ended the search for a proof", Cause.TIME_LIMIT)
                return replace(found, is_cut_short=True)
    outcome, search = shaders.attempt_proof(source, machine, settings)
    if isinstance(outcome, Outcome):
        return outcome
    return shaders.unproved(search, outcome, settings, partial(_decide_excerpt, machine, settings))


def _decide_excerpt(machine: Machine, settings: Settings, small: Source) -> Outcome:
    return _decide_fragment(Pair(small, machine.target, settings.strict), replace(settings, waves=256), True, True)


def _decide_fragment(pair: Pair, settings: Settings, explains: bool, cheaply: bool = False) -> Outcome:
    """Whole, all choices are weighed together. From cut points each is made for good, but the cost stays small."""

    def from_cut_points() -> Outcome | None:
        found, _ = shaders.attempt_proof(pair.source, pair.machine, settings)
        is_proved = isinstance(found, Outcome) and found.verdict == Verdict.PROVED
        warnings = list(pair_warnings(pair, settings)) if explains and is_proved else []
        return replace(found, warnings=warnings) if isinstance(found, Outcome) and is_proved else None

    can_cut = pair.given is TRUE and not (pair.unsupported or cheaply) and settings.method != "test"
    is_large = any(len(postorder(comparison.before)) > _SMALL_CONE for comparison in pair.comparisons)
    if can_cut and is_large and (outcome := from_cut_points()):
        return outcome
    findings = list(find(pair, pair.comparisons, settings, cheaply=can_cut or cheaply))
    verdicts = {finding.verdict for finding in findings}
    if can_cut and Verdict.TESTED in verdicts:
        # Exact arithmetic is asked of a solver one rewrite at a time, if that settles all; else for whole outputs.
        if verdicts <= {Verdict.PROVED, Verdict.TESTED} and not is_large and (outcome := from_cut_points()):
            return replace(outcome, lanes=sum(finding.lanes for finding in findings))
        retried = (find(pair, f.comparisons, settings) if f.verdict == Verdict.TESTED else [f] for f in findings)
        findings = list(chain.from_iterable(retried))
    return fragments.outcome(findings, pair, settings, explains)
