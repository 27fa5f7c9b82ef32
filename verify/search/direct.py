"""Find a proof of a short straight-line pair, or a difference, from its inputs to its outputs."""

from collections.abc import Iterator, Sequence

from verify.kernel.fragments import Pair, sharing_choices
from verify.kernel.refinement import Comparison
from verify.search.refinement import Finding, Refinement
from verify.settings import Settings


def find(pair: Pair, comparisons: Sequence[Comparison], settings: Settings, cheaply: bool = False) -> Iterator[Finding]:
    """Findings that cover the comparisons. Once an output has failed, the rest of its group is tried without it."""
    for group in sharing_choices(comparisons):
        finding = Refinement(pair, group, settings).decide(cheaply=cheaply)
        yield finding
        yield from find(pair, [c for c in group if c not in finding.comparisons], settings, cheaply)
