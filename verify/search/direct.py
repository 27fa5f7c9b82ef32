"""Decide a short straight-line pair whole, from its inputs to its outputs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ir.aco.usage import value_types
from ir.isa.questions import QUESTIONS
from verify.results import Counterexample, Obligation, Outcome, Verdict
from verify.search.caveats import pair_warnings
from verify.search.comparison import Comparison, Pair, sharing_choices
from verify.search.counterexample import describe
from verify.search.refinement import Difference, Finding, Refinement, with_fewest_liberties
from verify.search.shrink import shrink
from verify.settings import Settings


def find(pair: Pair, comparisons: Sequence[Comparison], settings: Settings, cheaply: bool = False) -> Iterator[Finding]:
    """Findings that cover the comparisons. Once an output has failed, the rest of its group is tried without it."""
    for group in sharing_choices(comparisons):
        finding = Refinement(pair, group, settings).decide(cheaply=cheaply)
        yield finding
        yield from find(pair, [c for c in group if c not in finding.comparisons], settings, cheaply)


def outcome_of(findings: list[Finding], pair: Pair, settings: Settings, explains: bool) -> Outcome:
    if explains:
        findings = [with_fewest_liberties(finding, pair, settings) for finding in findings]
    by_output = {comparison: finding for finding in findings for comparison in finding.comparisons}
    obligations = [
        Obligation(c.name, by_output[c].verdict, by_output[c].detail, *pair.lines(c)) for c in pair.comparisons
    ]
    obligations += [Obligation("", Verdict.UNSUPPORTED, what) for what in dict.fromkeys(pair.unsupported)]
    difference = next(filter(None, (by_output[comparison].difference for comparison in pair.comparisons)), None)
    return Outcome(
        obligations,
        liberties={kind for finding in findings if finding.strategy for kind in finding.strategy.kinds},
        lanes=sum(finding.lanes for finding in findings),
        warnings=list(pair_warnings(pair, settings)) if explains else [],
        counterexample=_counterexample(difference, pair, settings) if difference and explains else None,
    )


def _counterexample(difference: Difference, pair: Pair, settings: Settings) -> Counterexample:
    difference = shrink(difference, pair, value_types(*pair.source.programs), settings)
    return replace(describe(difference, pair), lifted_by=tuple(_lifting_answers(difference, pair, settings)))


def _lifting_answers(difference: Difference, pair: Pair, settings: Settings) -> Iterator[str]:
    """The other answers to open questions under which the output passes its tests, this counterexample among them."""
    source, machine = pair.source, pair.machine
    names = {comparison.name for comparison in difference.comparisons}
    quick = replace(settings, method="test", waves=min(settings.waves, 512))
    for question in machine.open_questions:
        for answer in QUESTIONS[question].answers:
            if answer != machine.answer(question):
                answers = {**source.answers, question: answer}
                other = Pair(replace(source, answers=answers), machine.target, settings.strict, pair.given)
                comparisons = [comparison for comparison in other.comparisons if comparison.name in names]
                finding = Refinement(other, comparisons, quick).decide(difference.wave, patient=False)
                if finding.verdict == Verdict.TESTED:
                    yield f"{question}={answer}"
