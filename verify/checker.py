"""Check a pair: test it, prove it, and explain what fails."""

import time
from collections.abc import Iterator
from dataclasses import replace

from ir.liberties import LIBERTIES, NAN_BITS
from ir.program import Source
from ir.questions import QUESTIONS
from ir.usage import value_types
from verify.caveats import warnings
from verify.comparison import Comparison, Pair, sharing_choices
from verify.counterexample import describe
from verify.proof.lanes import deep_recursion
from verify.refinement import Difference, Finding, Group
from verify.results import Counterexample, Obligation, Result, Verdict
from verify.settings import Settings
from verify.shrink import shrink

DEFAULTS = Settings()


@deep_recursion()
def check(source: Source, settings: Settings = DEFAULTS) -> list[Result]:
    """Decide whether a pair's `after` is right, on each of its targets."""
    return [check_pair(Pair(source, target, settings.strict), settings) for target in source.targets]


def check_pair(pair: Pair, settings: Settings) -> Result:
    start = time.monotonic()
    findings = [_with_fewest_liberties(finding, pair, settings) for finding in decide(pair, pair.comparisons, settings)]
    by_output = {comparison: finding for finding in findings for comparison in finding.comparisons}
    obligations = [Obligation(c.name, by_output[c].verdict, by_output[c].detail) for c in pair.comparisons]
    obligations += [Obligation("", Verdict.UNSUPPORTED, what) for what in dict.fromkeys(pair.unsupported)]
    differences = (by_output[comparison].difference for comparison in pair.comparisons)
    difference = next(filter(None, differences), None)
    used = {kind for finding in findings if finding.strategy for kind in finding.strategy.kinds}
    machine = pair.machine
    return Result(
        file=pair.source.file,
        target=str(machine.target),
        wave=pair.wave,
        mode=str(machine.mode),
        obligations=tuple(obligations or [Obligation("", Verdict.VACUOUS, "the pair has no outputs")]),
        liberties=tuple(liberty for liberty in LIBERTIES if liberty in used),
        assumes=tuple(f"{name}={machine.answer(name)}" for name in machine.open_questions),
        lanes_compared=sum(finding.lanes for finding in findings),
        counterexample=_counterexample(difference, pair, settings) if difference else None,
        warnings=tuple(warnings(pair, settings)),
        seconds=time.monotonic() - start,
        provenance=pair.source.provenance,
    )


def decide(pair: Pair, comparisons: list[Comparison], settings: Settings) -> Iterator[Finding]:
    """Findings that cover the comparisons. Once an output has failed, the rest of its group is tried without it."""
    for group in sharing_choices(comparisons):
        finding = Group(pair, group, settings).decide()
        yield finding
        yield from decide(pair, [c for c in group if c not in finding.comparisons], settings)


def _with_fewest_liberties(finding: Finding, pair: Pair, settings: Settings) -> Finding:
    """Each liberty was the cheapest for some lane, but another that is needed anyway may serve that lane too."""
    for liberty in reversed(LIBERTIES):
        used = finding.strategy.kinds & set(LIBERTIES) if finding.strategy else set()
        if liberty in used and len(used - {NAN_BITS}) > 1 and finding.verdict in (Verdict.PROVED, Verdict.TESTED):
            banned = set(LIBERTIES) - used | {liberty}
            retry = Group(pair, finding.comparisons, settings, banned).decide(patient=False)
            finding = retry if retry.verdict == finding.verdict else finding
    return finding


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
                finding = Group(other, comparisons, quick).decide(difference.wave, patient=False)
                if finding.verdict == Verdict.TESTED:
                    yield f"{question}={answer}"
