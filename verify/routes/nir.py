"""A program must compute what its NIR does."""

from collections.abc import Callable
from dataclasses import replace

from ir.aco.program import Source
from ir.nir.lift import NirPair
from verify.results import Obligation, Outcome, Verdict


def nir_outcome(pair: NirPair, compare: Callable[[Source], Outcome]) -> Outcome:
    if pair.obstacles:
        return Outcome([Obligation("", Verdict.UNSUPPORTED, why, line) for line, why in pair.obstacles])
    outcome = compare(pair)
    return replace(outcome, unchecked=(*outcome.unchecked, *pair.assumed))
