"""Find the choices under which a lemma holds. Each statement is looked into once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import msgspec

from emu.terms.term import TRUE, Term
from verify.kernel.deadline import remembered, watching
from verify.kernel.lemmas import Lemma, known_lemmas
from verify.kernel.refinement import Behaviour
from verify.results import Verdict
from verify.search.choices import Behaviours, Strategy
from verify.search.refinement import Refinement, with_fewest_liberties
from verify.settings import Settings

_WAVES = 48


@dataclass(frozen=True, slots=True)
class Solution:
    verdict: Verdict
    """`unknown` means that the statement has a difference, or one that no choice was found to repair."""
    strategy: Strategy | None = None


@dataclass(frozen=True, slots=True)
class _Context:
    wave: int
    after_values: dict[str, Term]


@lru_cache(1 << 16)
def _context(lemma: Lemma) -> _Context:
    first = lemma.steps[-2][2][0] + 1
    computed = enumerate(zip(lemma.steps[first:-2], lemma.terms[first:], strict=False))
    return _Context(lemma.wave, {f"after{i}": x for i, (step, x) in computed if step[0] == "apply" and x is not None})


@lru_cache(1 << 16)
def _behaviours(lemma: Lemma, strategy: bytes) -> Sequence[Behaviour]:
    options = Behaviours(lemma.claim.comparisons, _context(lemma).after_values, lemma.wave)
    return options.of(msgspec.json.decode(strategy, type=Strategy))


def behaviours_of(lemma: Lemma, strategy: Strategy) -> Sequence[Behaviour]:
    return _behaviours(lemma, msgspec.json.encode(strategy))


@remembered(1 << 16)
def solve(lemma: Lemma, settings: Settings, cheaply: bool) -> Solution:
    """`cheaply`: give no multiplier to a solver."""
    context, comparisons = _context(lemma), lemma.claim.comparisons
    key = lemma.key(list(context.after_values.values()), ("search", *context.after_values, settings.seed), settings)
    if known := known_lemmas().get(key):
        return msgspec.json.decode(known, type=Solution)
    effort = replace(settings, waves=min(settings.waves, _WAVES))
    with watching() as setbacks:
        # Few lemmas need their assumptions, and inputs that meet those can be hard to find.
        plain = [replace(comparison, assumed=TRUE) for comparison in comparisons if comparison.assumed is not TRUE]
        finding = Refinement(context, plain, effort).decide(patient=False, cheaply=True) if plain else None
        if not (finding and finding.verdict == Verdict.PROVED):
            finding = Refinement(context, comparisons, effort).decide(patient=False, cheaply=cheaply)
        if finding.verdict == Verdict.PROVED:
            finding = with_fewest_liberties(finding, context, effort, cheaply)
    solution = Solution(finding.verdict, finding.strategy if finding.verdict == Verdict.PROVED else None)
    if finding.verdict != Verdict.TESTED and not setbacks.is_cut_short:
        known_lemmas()[key] = msgspec.json.encode(solution).decode()
    return solution
