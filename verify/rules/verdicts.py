"""A pair's verdict alone, for those who ask for hundreds."""

from dataclasses import replace

from verify.checker import decide
from verify.kernel.fragments import Pair
from verify.results import Verdict
from verify.settings import Settings

HOLDS = (Verdict.PROVED, Verdict.TESTED)


def verdict_of(pair: Pair, settings: Settings) -> Verdict:
    """As `check_pair` gives it, without the work of a report. All tests are run only where there is no proof."""
    if settings.method == "both":
        verdict = verdict_of(pair, replace(settings, method="prove"))
        return verdict_of(pair, replace(settings, method="test")) if verdict == Verdict.TESTED else verdict
    return decide(pair.source, pair.machine, settings, pair, explains=False).verdict
