"""A short straight-line pair is one lemma: all its choices are weighed together."""

from dataclasses import replace

import msgspec

from emu.terms.term import TRUE, postorder
from verify.causes import Cause
from verify.certificates.files import Certificate
from verify.kernel.fragments import Pair, accept
from verify.obstacles import obstacle
from verify.results import Obligation, Outcome, Verdict
from verify.routes.trials import run_both
from verify.search.caveats import pair_warnings
from verify.search.hints import hint_of
from verify.search.refinement import Difference, Finding, with_fewest_liberties
from verify.settings import Settings
from verify.testing.outcome import outcome_of

_WAVES_AFTER_A_HINT = 256


def outcome(findings: list[Finding], pair: Pair, settings: Settings, explains: bool) -> Outcome:
    """If not `explains`, the search is believed about a difference, and nothing is shown of it."""
    if explains:
        findings = [with_fewest_liberties(finding, pair, settings) for finding in findings]
    certificate = None
    if not pair.unsupported and all(finding.verdict == Verdict.PROVED for finding in findings):
        accept(pair, [finding.behaviours for finding in findings], settings)
        certificate = Certificate(1, [finding.strategy for finding in findings if finding.strategy])
    by_output = {comparison: finding for finding in findings for comparison in finding.comparisons}
    ordered = ((c, by_output[c]) for c in pair.comparisons)
    obligations = [Obligation(c.name, x.verdict, x.detail, *pair.lines(c), x.cause) for c, x in ordered]
    obstacles = dict(map(obstacle, pair.unsupported))
    obligations += [Obligation("", Verdict.UNSUPPORTED, what, cause=cause) for what, cause in obstacles.items()]
    found = Outcome(
        obligations,
        liberties={kind for finding in findings if finding.strategy for kind in finding.strategy.kinds},
        lanes=sum(finding.lanes for finding in findings),
        certificate=msgspec.json.encode(certificate).decode() if certificate and settings.saves_proof else None,
        warnings=list(pair_warnings(pair, settings)) if explains else [],
        is_cut_short=settings.method != "test" and any(finding.verdict == Verdict.TESTED for finding in findings),
    )
    differences = [by_output[c].difference for c in pair.comparisons if by_output[c].difference]
    if differences and explains:
        return _shown(found, list(filter(None, differences)), pair, settings)
    if explains and pair.given is TRUE and found.verdict in (Verdict.UNKNOWN, Verdict.UNSUPPORTED):
        # The interpreter knows more than the terms do, such as whose parameters m0 points to.
        trial = run_both(
            pair.source, pair.machine, settings, min(settings.waves, _WAVES_AFTER_A_HINT), only_refutes=True
        )
        return replace(outcome_of(trial), warnings=found.warnings) if trial.counterexample else found
    return found


def _shown(found: Outcome, differences: list[Difference], pair: Pair, settings: Settings) -> Outcome:
    hints = [hint_of(pair, difference.wave) for difference in differences]
    # The constants of a rule must keep to its conditions.
    fixed = {term.params[0] for term in postorder([pair.given]) if term.op == "input"}
    trial = run_both(pair.source, pair.machine, settings, _WAVES_AFTER_A_HINT * (pair.given is TRUE), hints, fixed)
    if trial.counterexample:
        return replace(found, counterexample=trial.counterexample)
    why = outcome_of(trial).obligations[0].detail if trial.verdict != "agreed" else ""
    detail = "the search found a difference that the interpreter could not confirm" + f": {why}" * bool(why)
    return found.doubted(detail, trial.cause or Cause.UNCONFIRMED)
