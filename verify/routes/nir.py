"""A program must compute what its NIR does."""

from collections.abc import Callable
from dataclasses import replace

from ir.aco.program import Source
from ir.nir.lift import NirPair
from verify.causes import Cause
from verify.results import Obligation, Outcome, Verdict


def nir_outcome(pair: NirPair, compare: Callable[[Source], Outcome]) -> Outcome:
    if pair.obstacles:
        details = ((line, f"wavecheck has no model of {what}") for line, what in pair.obstacles)
        return Outcome(
            [Obligation("", Verdict.UNSUPPORTED, x, line, None, Cause.NO_TRANSLATION) for line, x in details]
        )
    outcome = compare(pair)
    return replace(outcome, unchecked=(*outcome.unchecked, *pair.assumed))
