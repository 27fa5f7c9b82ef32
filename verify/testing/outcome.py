"""A trial, as the checker reports it."""

import time
from typing import Any

from ir.aco.program import Source
from verify.causes import Cause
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


def outcome_of(trial: Trial, reason: str = "no proof was asked for", cause: Cause = Cause.NOT_ASKED) -> Outcome:
    """`reason` and `cause` say why an output that agrees is no more than tested."""
    example, verdict = trial.counterexample, _VERDICTS[trial.verdict]
    if example:
        obligations = [Obligation(example.output, verdict, "", example.before_line, example.after_line)]
    elif verdict == Verdict.TESTED:
        obligations = [Obligation(name, verdict, reason, cause=cause) for name in trial.outputs]
    else:
        obligations = [Obligation("", verdict, trial.detail, cause=trial.cause)]
    warnings = []
    if verdict == Verdict.TESTED and trial.coverage < 1:
        warnings.append(f"the {trial.waves:,} waves that were tested ran {int(100 * trial.coverage)}% of the blocks")
    if verdict == Verdict.TESTED and trial.cut_off:
        warnings.append(f"{trial.cut_off:,} other waves were cut off in a loop, and count for nothing")
    return Outcome(obligations, set(trial.liberties), trial.lanes, warnings=warnings, counterexample=example)


def verdict_of_tests(source: Source, settings: Settings) -> Verdict:
    """What `--method test` finds on the first target, without the work of a report."""
    before, after = source.programs
    deadline = time.monotonic() + settings.timeout
    options: dict[str, Any] = {
        "waves": settings.waves,
        "seed": settings.seed,
        "deadline": deadline,
        "strict": settings.strict,
    }
    return _VERDICTS[compare(before, after, source.targets[0], source.answers, explains=False, **options).verdict]
