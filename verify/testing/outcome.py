"""A trial, as the checker reports it."""

import time

from emu.isa.machine import Machine
from ir.aco.program import Source
from ir.errors import InputError
from ir.isa.target import Target
from verify.results import Obligation, Outcome, Verdict
from verify.settings import Settings
from verify.testing.differential import Trial, compare

_VERDICTS = {
    "agreed": Verdict.TESTED,
    "differs": Verdict.REFUTED,
    "suspect": Verdict.UNKNOWN,
    "unsupported": Verdict.UNSUPPORTED,
    "vacuous": Verdict.VACUOUS,
}


def outcome_of(trial: Trial, reason: str = "no proof was asked for") -> Outcome:
    """`reason` says why an output that agrees is no more than tested."""
    example, verdict = trial.counterexample, _VERDICTS[trial.verdict]
    if example:
        obligations = [Obligation(example.output, verdict, "", example.before_line, example.after_line)]
    elif verdict == Verdict.TESTED:
        obligations = [Obligation(name, verdict, reason) for name in trial.outputs]
    else:
        obligations = [Obligation("", verdict, trial.detail)]
    warnings = []
    if verdict == Verdict.TESTED and trial.coverage < 1:
        warnings.append(f"the {trial.waves:,} waves that were tested ran {int(100 * trial.coverage)}% of the blocks")
    if verdict == Verdict.TESTED and trial.cut_off:
        warnings.append(f"{trial.cut_off:,} other waves were cut off in a loop, and count for nothing")
    return Outcome(obligations, set(trial.liberties), trial.lanes, warnings=warnings, counterexample=example)


def _trial(source: Source, target: Target, settings: Settings, explains: bool) -> Trial:
    before, after = source.programs
    try:
        return compare(
            before,
            after,
            target,
            source.answers,
            waves=settings.waves,
            seed=settings.seed,
            deadline=time.monotonic() + settings.timeout,
            strict=settings.strict,
            explains=explains,
        )
    except InputError as error:
        raise InputError(error.cause, source.file, error.line) from None


def tested(source: Source, machine: Machine, settings: Settings) -> Outcome:
    """What `--method test` finds. The machine is told which open questions the programs touch."""
    trial = _trial(source, machine.target, settings, explains=True)
    for name in trial.questions:
        machine.answer(name)
    return outcome_of(trial)


def verdict_of_tests(source: Source, settings: Settings) -> Verdict:
    """The same on the first target, without the work of a report."""
    return _VERDICTS[_trial(source, source.targets[0], settings, explains=False).verdict]
