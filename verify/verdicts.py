"""A pair's verdict alone, for those who ask for hundreds."""

from dataclasses import replace

from verify.checker import decide
from verify.comparison import Pair
from verify.proof.lanes import deep_recursion
from verify.results import Verdict, worst
from verify.settings import Settings

HOLDS = (Verdict.PROVED, Verdict.TESTED)


@deep_recursion()
def verdict_of(pair: Pair, settings: Settings) -> Verdict:
    """As `check_pair` gives it, without the work of a report. All tests are run only where there is no proof."""
    if settings.method == "both":
        verdict = verdict_of(pair, replace(settings, method="prove"))
        return verdict_of(pair, replace(settings, method="test")) if verdict == Verdict.TESTED else verdict
    verdicts = [finding.verdict for finding in decide(pair, pair.comparisons, settings)]
    return worst(verdicts + [Verdict.UNSUPPORTED] * bool(pair.unsupported))
