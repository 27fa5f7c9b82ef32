"""Find the choices under which a lemma holds. Each statement is looked into once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from emu.terms.term import Term
from verify.kernel.deadline import remembered
from verify.kernel.lemmas import Lemma
from verify.kernel.refinement import Behaviour
from verify.results import Verdict
from verify.search.refinement import Refinement, with_fewest_liberties
from verify.settings import Settings

_WAVES = 48


@dataclass(frozen=True, slots=True)
class Solution:
    verdict: Verdict
    """`unknown` means that the statement has a difference, or one that no choice was found to repair."""
    behaviours: Sequence[Behaviour] | None = None
    detail: str = ""


@dataclass(frozen=True, slots=True)
class _Context:
    wave: int
    after_values: dict[str, Term]


@remembered(1 << 16)
def solve(lemma: Lemma, settings: Settings, cheaply: bool) -> Solution:
    """`cheaply`: give no multiplier to a solver."""
    first = lemma.steps[-2][2][0] + 1
    computed = zip(lemma.steps[first:-2], lemma.terms[first:], strict=False)
    values = {f"after{i}": term for i, (step, term) in enumerate(computed) if step[0] == "apply" and term is not None}
    context, effort = _Context(lemma.wave, values), replace(settings, waves=min(settings.waves, _WAVES))
    comparisons = lemma.claim.comparisons
    finding = Refinement(context, comparisons, effort).decide(patient=False, cheaply=cheaply)
    if finding.verdict == Verdict.PROVED:
        finding = with_fewest_liberties(finding, context, effort, cheaply)
    return Solution(finding.verdict, finding.behaviours if finding.verdict == Verdict.PROVED else None, finding.detail)
