"""A long pair, or one with control flow or memory, is proved from cut points."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import msgspec

from emu.isa.machine import Machine, UnsupportedError
from ir.aco.printer import format_source
from ir.aco.program import Source
from verify.certificates.guides import Recorder
from verify.kernel.certificate import MismatchError, OrderError
from verify.kernel.deadline import OutOfTimeError, seconds_left, within
from verify.kernel.masks import TooLargeError
from verify.kernel.prover import METHODS
from verify.kernel.refinement import RejectedError
from verify.kernel.shaders import Accepted
from verify.kernel.values import Site
from verify.results import Obligation, Outcome, Verdict
from verify.routes.trials import run_both
from verify.search.caveats import new_claims
from verify.search.excerpts import excerpt
from verify.search.guide import Search
from verify.settings import Settings
from verify.testing.outcome import outcome_of

_SHARE_FOR_PROOF = 0.8
"""Of the time limit. The rest is kept for testing."""


@dataclass(frozen=True, slots=True)
class LocalDifference:
    """A few instructions of each side that differ for some values of what they read."""

    lines: tuple[int, int]
    excerpt: Source
    outcome: Outcome
    is_in_loop: bool


def attempt_proof(source: Source, machine: Machine, settings: Settings) -> tuple[Outcome | Exception, Search]:
    search = Search(source, machine, settings)
    try:
        with within(_SHARE_FOR_PROOF * seconds_left()):
            outcome = proved(search.prove(Recorder) if settings.saves_proof else search.prove(), source)
        if isinstance(recorder := search.kernel.equality.guide, Recorder):
            recorder.certificate.plans = {key: plans for key, plans in recorder.certificate.plans.items() if plans}
            outcome.certificate = msgspec.json.encode(recorder.certificate).decode()
        return outcome, search
    except (RejectedError, UnsupportedError, OutOfTimeError, TooLargeError) as error:
        return error, search


def proved(accepted: Accepted, source: Source) -> Outcome:
    """One obligation for each output, and one for each value that the sides compute differently."""
    lemmas = [
        Obligation(f"%{name}", Verdict.PROVED, proof.method, before.instruction.line)
        for before, _, proof in accepted.lemmas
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
        warnings=list(new_claims(source)),
    )


def _name(channel: str, opcode: str) -> str:
    return channel.removeprefix("output ") if re.match("output |exec|branch", channel) else opcode


def _local_differences(
    search: Search, error: Exception, decide: Callable[[Source], Outcome]
) -> Iterator[LocalDifference]:
    for before, after, lines in search.suspects(error.values if isinstance(error, MismatchError) else ()):
        for width in (3, 1):
            if small := excerpt(search.matcher, before, after, width):
                if (outcome := decide(small)).verdict == Verdict.REFUTED:
                    yield LocalDifference(lines, small, outcome, before.born > 0)
                break


def unproved(search: Search, error: Exception, settings: Settings, decide: Callable[[Source], Outcome]) -> Outcome:
    """`decide` checks a short pair."""
    source, machine, local = search.source, search.machine, None
    if isinstance(error, RejectedError):
        try:
            with within(seconds_left() / 2):
                local = next(_local_differences(search, error, decide), None)
        except OutOfTimeError:
            local = None
    reason, lines = _reason(error, search)
    trial = run_both(source, machine, settings, settings.waves)
    found = replace(outcome_of(trial, reason), is_cut_short=isinstance(error, OutOfTimeError) or search.has_given_up)
    if (example := found.counterexample) and local:
        shown = replace(
            example, excerpt=format_source(local.excerpt), before_line=local.lines[0], after_line=local.lines[1]
        )
        return replace(found, counterexample=shown)
    if found.verdict in (Verdict.REFUTED, Verdict.UNSUPPORTED):
        return found
    if isinstance(error, UnsupportedError):
        return replace(found, obligations=[Obligation("", Verdict.UNSUPPORTED, reason)])
    if isinstance(error, OrderError) or (found.verdict == Verdict.VACUOUS and isinstance(error, MismatchError)):
        return replace(found, obligations=[Obligation("", Verdict.UNKNOWN, reason, *lines)])
    if local and not (local.is_in_loop and trial.coverage == 1 and not source.provenance):
        return replace(found, obligations=[Obligation("", Verdict.UNKNOWN, _unreached(local), *local.lines)])
    if found.verdict == Verdict.TESTED:
        return replace(
            found, obligations=[replace(o, before_line=lines[0], after_line=lines[1]) for o in found.obligations]
        )
    return replace(
        found,
        obligations=[*found.obligations, Obligation("", Verdict.UNKNOWN, reason, *lines)]
        if found.verdict == Verdict.UNKNOWN
        else found.obligations,
    )


def _reason(error: Exception, search: Search) -> tuple[str, tuple[int | None, int | None]]:
    if isinstance(error, OutOfTimeError):
        return f"the time limit ended the proof {search.progress()}", (None, None)
    if isinstance(error, UnsupportedError):
        return f"line {error.line}: " * bool(error.line) + error.cause, (None, None)
    if isinstance(error, TooLargeError):
        return "its lane masks are too entangled to be followed", (None, None)
    return str(error), error.lines if isinstance(error, MismatchError) else (None, None)


def _unreached(local: LocalDifference) -> str:
    example = local.outcome.counterexample
    values = f" ({example.before} and {example.after})" if example else ""
    lines = f"line {local.lines[0]} may differ from line {local.lines[1]}{values}"
    return f"{lines}, but no input was found on which an output must"
