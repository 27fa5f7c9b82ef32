"""A long pair, or one with control flow or memory, is proved from cut points."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import msgspec

from emu.isa.machine import Machine, UnsupportedError
from ir.aco.printer import format_source
from ir.aco.program import Source
from verify.causes import Cause
from verify.certificates.guides import Recorder
from verify.kernel.certificate import MismatchError, OrderError
from verify.kernel.deadline import OutOfTimeError, seconds_left, within
from verify.kernel.masks import TooLargeError
from verify.kernel.prover import METHODS
from verify.kernel.refinement import RejectedError
from verify.kernel.shaders import Accepted
from verify.kernel.values import Site, Value
from verify.obstacles import obstacle
from verify.results import Counterexample, Obligation, Outcome, Verdict
from verify.routes.trials import fewest_lanes, run_both, size_of
from verify.search.caveats import new_claims
from verify.search.excerpts import excerpt
from verify.search.guide import Search
from verify.search.hints import hint_from_excerpt, hint_from_solver
from verify.settings import Settings
from verify.testing.differential import Trial
from verify.testing.inputs import Hint
from verify.testing.outcome import outcome_of

_SHARE_FOR_PROOF = 0.8
"""Of the time limit. The rest is kept for testing."""
_SHARE_TO_LOCATE = 0.1
"""Of the time for one solver query."""
_WALKED_IN_A_SECOND = 2500
"""Instructions of both sides, at best."""
_EFFORT, _EFFORT_PER_INSTRUCTION = 40_000, 30
"""What is spent on testing a pair that has no proof, as `Interpreter.work` counts it."""
Decide = Callable[[Source], Outcome]
"""Checks a short pair."""


@dataclass(frozen=True, slots=True)
class LocalDifference:
    """A few instructions of each side that differ for some values of what they read."""

    values: tuple[Value, Value]
    lines: tuple[int, int]
    excerpt: Source
    example: Counterexample
    hint: Hint


def attempt_proof(source: Source, machine: Machine, settings: Settings) -> tuple[Outcome | Exception, Search]:
    search = Search(source, machine, settings)
    try:
        with within(_SHARE_FOR_PROOF * seconds_left()):
            accepted = search.prove(Recorder) if settings.saves_proof else search.prove()
            outcome = proved(accepted, {value: x.instruction.line for value, x in search.matcher.computed.items()})
            outcome.warnings += new_claims(source, machine, settings)
        if isinstance(recorder := search.kernel.equality.guide, Recorder):
            recorder.certificate.plans = {key: plans for key, plans in recorder.certificate.plans.items() if plans}
            outcome.certificate = msgspec.json.encode(recorder.certificate).decode()
        return outcome, search
    except (RejectedError, UnsupportedError, OutOfTimeError, TooLargeError) as error:
        return error, search


def proved(accepted: Accepted, lines: Mapping[Value, int] | None = None) -> Outcome:
    """One obligation for each output, and one for each value that the sides compute differently."""
    lemmas = [
        Obligation(f"%{name}", Verdict.PROVED, proof.method, before.instruction.line, (lines or {}).get(after))
        for before, after, proof in accepted.lemmas
        if isinstance(before, Site)
        for name in [before.instruction.definitions[0].temp.name]
    ]
    method = max((proof.method for *_, proof in accepted.lemmas), key=METHODS.index, default=METHODS[0])
    outputs = [
        Obligation(
            _name(channel, old.instruction.opcode), Verdict.PROVED, method, old.instruction.line, new.instruction.line
        )
        for channel, old, new in accepted.events
        if channel != "done"
    ]
    liberties = {liberty for *_, proof in accepted.lemmas for liberty in proof.liberties}
    return Outcome(
        [*lemmas, *outputs] if outputs else [],
        liberties,
        unchecked=accepted.unchecked,
        is_from_lemmas=bool(lemmas),
    )


def _name(channel: str, opcode: str) -> str:
    return channel.removeprefix("output ") if re.match("output |exec|branch", channel) else opcode


def _suspects(search: Search, error: Exception) -> Iterator[tuple[Value, Value, tuple[int, int]]]:
    values = error.values if isinstance(error, MismatchError) else ()
    yield from search.suspects(values)
    if len(values) == 2 and all(value.op in ("flag", "mask") for value in values):
        # Two conditions, such as the carries of two instructions.
        graph, computed = search.matcher.graph, search.matcher.computed
        old, new = ([graph.atoms[v] for v in graph.variables(value.param)] for value in values)
        if len(old) == len(new) == 1 and isinstance(old[0], Site) and new[0] in computed:
            yield old[0], new[0], (old[0].instruction.line, computed[new[0]].instruction.line)


def _local_difference(search: Search, error: Exception, decide: Decide) -> LocalDifference | None:
    """A wide excerpt shows that what lies above does not rule it out, and a narrow one is the easier to read."""
    lanes = fewest_lanes(search.source)
    with suppress(OutOfTimeError), within(seconds_left(raises=False) / 2):
        for before, after, lines in _suspects(search, error):
            found = None
            for cut in filter(None, map(partial(excerpt, search.matcher, before, after), (3, 1))):
                if not (example := decide(cut[0]).counterexample):
                    break
                hint = found.hint if found else hint_from_excerpt(search.matcher.graph, cut[1], example, lanes)
                found = LocalDifference((before, after), lines, cut[0], example, hint)
            if found:
                return found
    return None


def _located(found: Outcome, local: LocalDifference | None) -> Outcome:
    if not (local and (example := found.counterexample)):
        return found
    sides = list(zip((example.before_trace, example.after_trace), local.lines, strict=True))
    if all(any(x.line == line for x in trace) for trace, line in sides):
        old, new = (tuple(replace(x, parts_here=x.line == line) for x in trace) for trace, line in sides)
        example = replace(example, before_trace=old, after_trace=new)
    lines, text = local.lines, format_source(local.excerpt)
    return replace(found, counterexample=replace(example, excerpt=text, before_line=lines[0], after_line=lines[1]))


def _solved_hints(search: Search, error: Exception, local: LocalDifference | None, settings: Settings) -> list[Hint]:
    pairs = [error.values[:2] if isinstance(error, MismatchError) else (), local.values if local else ()]
    lanes, hints = fewest_lanes(search.source), list[Hint]()
    with suppress(OutOfTimeError, TooLargeError), within(seconds_left(raises=False) / 2):
        for before, after in (pair for pair in pairs if len(pair) == 2):
            hints += filter(None, [hint_from_solver(search.matcher.graph, before, after, lanes, settings)])
    return hints


def known_to_differ(trial: Trial, source: Source, machine: Machine, settings: Settings, decide: Decide) -> Outcome:
    """A short search for a proof can still show where the difference arises."""
    if size_of(source) > _WALKED_IN_A_SECOND * (seconds := _SHARE_TO_LOCATE * settings.timeout):
        return outcome_of(trial)
    with within(seconds):
        error, search = attempt_proof(source, machine, settings)
    if isinstance(error, Outcome):
        return error if error.verdict == Verdict.PROVED else outcome_of(trial)
    return _located(outcome_of(trial), _local_difference(search, error, decide))


def unproved(search: Search, error: Exception, settings: Settings, decide: Decide) -> Outcome:
    source, machine = search.source, search.machine
    local = _local_difference(search, error, decide) if isinstance(error, RejectedError) else None
    reason, cause = _reason(error, search)
    lines = error.lines if isinstance(error, MismatchError) else (None, None)
    effort = (_EFFORT + _EFFORT_PER_INSTRUCTION * size_of(source)) * (4 if local else 1)
    trial = run_both(source, machine, settings, settings.waves, [local.hint] if local else [], effort=effort)
    if not trial.counterexample and (hints := _solved_hints(search, error, local, settings)):
        trial = retried if (retried := run_both(source, machine, settings, 0, hints)).counterexample else trial
    found = replace(
        outcome_of(trial, reason, cause), is_cut_short=isinstance(error, OutOfTimeError) or search.has_given_up
    )
    if found.verdict in (Verdict.REFUTED, Verdict.UNSUPPORTED):
        return _located(found, local)
    if isinstance(error, UnsupportedError):
        return replace(found, obligations=[Obligation("", Verdict.UNSUPPORTED, reason, cause=cause)])
    if isinstance(error, OrderError):
        return replace(found, obligations=[Obligation("", Verdict.UNKNOWN, reason, *lines, cause)])
    if found.verdict == Verdict.VACUOUS and isinstance(error, MismatchError):
        detail = f"{reason}, and no test reached an output"
        return replace(found, obligations=[Obligation("", Verdict.UNKNOWN, detail, *lines, Cause.NOT_REACHED)])
    if local and not (local.values[0].born and trial.coverage == 1 and not source.provenance):
        return replace(
            found,
            obligations=[Obligation("", Verdict.UNKNOWN, _unreached(local), *local.lines, Cause.LOCAL_DIFFERENCE)],
        )
    if isinstance(error, MismatchError) and not search.has_given_up and source.provenance:
        # ACO keeps the blocks and accesses of a shader, so a right one should have been proved.
        detail = f"{reason}, though no input was found on which an output differs"
        return replace(found, obligations=[Obligation("", Verdict.UNKNOWN, detail, *lines, cause)])
    if found.verdict == Verdict.TESTED and _is_doubted(search, error):
        detail = f"{reason}: a solver found values on which they differ, and no input was found that gives those"
        return replace(found, obligations=[Obligation("", Verdict.UNKNOWN, detail, *lines, Cause.LOCAL_DIFFERENCE)])
    if found.verdict == Verdict.TESTED:
        return replace(
            found, obligations=[replace(o, before_line=lines[0], after_line=lines[1]) for o in found.obligations]
        )
    doubts = [Obligation("", Verdict.UNKNOWN, reason, *lines, cause)] * (found.verdict == Verdict.UNKNOWN)
    return replace(found, obligations=[*found.obligations, *doubts])


def _is_doubted(search: Search, error: Exception) -> bool:
    """Whether the proof failed at a lemma that passed its tests, though no solver gave up: so one had a model."""
    if not isinstance(error, MismatchError) or search.has_given_up:
        return False
    pairs = {error.values[:2], *(found[:2] for found in search.suspects(error.values))}
    return any(pair in pairs and x.verdict == Verdict.TESTED for pair, x in search.failures.items())


def _reason(error: Exception, search: Search) -> tuple[str, Cause]:
    if isinstance(error, OutOfTimeError):
        return f"the time limit ended the proof {search.progress()}", Cause.TIME_LIMIT
    if isinstance(error, UnsupportedError):
        return obstacle(error, only_in_proofs=True)
    if isinstance(error, TooLargeError):
        return "its exec masks depend on more conditions than the prover can follow", Cause.NO_PROOF_MODEL
    if isinstance(error, OrderError):
        return str(error), Cause.REORDERED
    if search.has_given_up:
        return f"a solver reached its limit, and {error}", Cause.SOLVER_LIMIT
    return str(error), Cause.NO_MATCH


def _unreached(local: LocalDifference) -> str:
    values = f" ({local.example.before} and {local.example.after})"
    lines = f"line {local.lines[0]} may differ from line {local.lines[1]}{values}"
    return f"{lines}, but no input was found on which an output differs for certain"
