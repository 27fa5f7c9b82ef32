"""Machine code must compute what its IR does, and also keep the hardware's rules for encodings, waits and hazards."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from ir.aco.helper_lanes import is_fragment
from ir.aco.program import Source
from ir.errors import InputError
from ir.machine.coherence import lost_scopes
from ir.machine.endings import broken_endings
from ir.machine.hazards import missed_hazards, unchecked_hazards
from ir.machine.lift import MachinePair
from ir.machine.operand_limits import broken_limits
from ir.machine.waits import missing_waits
from verify.causes import Cause
from verify.results import Obligation, Outcome, Verdict

_MOST_SHOWN = 20
_UNCHECKED = ("the float mode, registers and memory that the driver gives the wave",)


def _broken_rules(pair: MachinePair) -> Iterator[Obligation]:
    code = pair.code
    for one in (one for one in code.instructions if one.problem):
        yield Obligation("encoding", Verdict.REFUTED, f"{one.text}: {one.problem}", None, one.instruction.line)
    for line in pair.silent_exits:
        why = "this branch ends a fragment shader with no export that is marked done"
        yield Obligation("export", Verdict.REFUTED, why, None, line)
    is_wave_known = not pair.provenance or pair.provenance.wave != "defaulted"
    searches = (
        broken_limits(code, is_wave_known),
        broken_endings(code, is_fragment(pair.before)),
        lost_scopes(pair.before, code),
        missing_waits(code, pair.workgroup),
        missed_hazards(code),
    )
    violations = [found for search in searches for found in islice(search, _MOST_SHOWN)]
    for found in sorted(violations, key=lambda found: not found.is_certain):
        verdict, cause = (Verdict.REFUTED, None) if found.is_certain else (Verdict.UNKNOWN, Cause.UNSETTLED_RULE)
        line = code.instructions[found.path[-1]].instruction.line
        yield Obligation(found.kind, verdict, found.describe(code), None, line, cause)


def _outcome(pair: MachinePair, compare: Callable[[Source], Outcome]) -> Outcome:
    broken = list(islice(_broken_rules(pair), _MOST_SHOWN))
    if not pair.obstacles and all(x.verdict != Verdict.REFUTED for x in broken):
        outcome = compare(pair)
        return replace(outcome, obligations=outcome.obligations + broken) if broken else outcome
    unread = (
        Obligation("", Verdict.UNSUPPORTED, why, None, line, Cause.NO_TRANSLATION) for line, why in pair.obstacles
    )
    return Outcome([*broken, *unread])


def _culprit(pair: MachinePair, compare: Callable[[Source], Outcome]) -> Iterator[str]:
    try:
        verdict = _outcome(pair.lowered(), compare).verdict if pair.lowered else None
    except InputError:
        return
    if verdict == Verdict.PROVED:
        yield "the dump after lowering is proved, so the fault lies in the assembler"
    elif verdict == Verdict.REFUTED:
        yield "the dump after lowering is refuted too, so the fault lies above the assembler"


def machine_outcome(pair: MachinePair, compare: Callable[[Source], Outcome]) -> Outcome:
    outcome = _outcome(pair, compare)
    warnings = list(_culprit(pair, compare)) if outcome.verdict == Verdict.REFUTED else []
    unchecked = (*outcome.unchecked, *_UNCHECKED, *unchecked_hazards(pair.code.target))
    return replace(outcome, unchecked=unchecked, warnings=outcome.warnings + warnings)
