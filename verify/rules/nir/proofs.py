"""Decide a NIR rule: at every bit size, in every execution mode, and with any flags that it lets a match have."""

import math
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain

from emu.terms.term import TRUE, Term
from ir.aco.liberties import LIBERTIES
from ir.limits import deep_recursion
from ir.nir.algebraic.notation import Rule, UnmodelledError, rule_of
from ir.nir.algebraic.options import Options
from ir.nir.algebraic.text import tuples_of
from verify.causes import Cause
from verify.kernel.deadline import OutOfTimeError, seconds_left, watching, within
from verify.kernel.prover import Prover
from verify.results import Verdict, worst
from verify.rules.nir.cases import WAVE, Case, instances
from verify.rules.nir.conditions import unmodelled_conditions
from verify.rules.nir.reals import over_the_reals
from verify.rules.nir.results import NirResult, describe_sizes, example
from verify.rules.nir.splits import parts_of
from verify.search.choices import Strategy
from verify.search.refinement import Finding, Refinement
from verify.settings import Settings


@deep_recursion()
def prove_text(text: str, settings: Settings, mode: Mapping[str, str], is_typed: bool = True) -> NirResult:
    """`mode` narrows the execution modes. Raises InputError for a rule that Mesa would not take."""
    start = time.monotonic()
    try:
        rule = rule_of(tuples_of(text), is_typed)
    except UnmodelledError as error:
        return NirResult(Verdict.UNSUPPORTED, error.cause, cause=Cause.NO_RULE_MODEL)
    with watching() as setbacks:
        result = _RuleProver(rule, settings, mode).run()
    unmodelled = [*unmodelled_conditions(rule), *Options(rule.condition).unmodelled]
    if unmodelled and result.verdict != Verdict.PROVED and not result.is_inexact:
        detail = f"no model of the condition {' or '.join(unmodelled)}, without which the rule is not proved"
        result = replace(
            result, verdict=Verdict.UNSUPPORTED, detail=detail, counterexample=None, cause=Cause.NO_RULE_MODEL
        )
    is_cut_short = setbacks.is_cut_short and result.verdict not in (Verdict.PROVED, Verdict.REFUTED)
    seconds = time.monotonic() - start
    return replace(result, is_marked_inexact=rule.is_inexact, seconds=seconds, is_cut_short=is_cut_short)


class _RuleProver:
    def __init__(self, rule: Rule, settings: Settings, mode: Mapping[str, str]) -> None:
        self.rule, self.settings, self.prover = rule, settings, Prover(WAVE, settings)
        options = Options(rule.condition)
        self.modes = {instance: instance.modes(options, mode) for instance in instances(rule, settings.strict)}
        self.findings: list[tuple[Case, Finding]] = []
        self.hint: Strategy | None = None
        """The strategy that served last. Like cases need like ones, which spares testing."""
        self._reached: dict[Term, bool] = {TRUE: True}

    def _cases(self) -> Iterator[Case]:
        """Each problem once. The plainest come first, as they make the best counterexamples."""
        usual = [(instance, mode) for instance, modes in self.modes.items() for mode in modes[:1]]
        everything = usual + [(instance, mode) for instance, modes in self.modes.items() for mode in modes[1:]]
        plain = (instance.plain_case(mode) for instance, mode in everything)
        seen = set()
        for case in chain(plain, (case for instance, mode in everything for case in instance.with_fewer_flags(mode))):
            comparison = case.comparison
            if (key := (comparison.before, comparison.after, comparison.compared)) not in seen:
                seen.add(key)
                yield case

    def run(self) -> NirResult:
        """From the first case that has no cheap proof, cases are only tested, as any may refute the rule at once."""
        waiting: list[tuple[Case, Finding]] = []
        tests = replace(self.settings, method="test")
        are_all_tested = False
        try:
            with within(self.settings.time_limit or math.inf):
                for case in self._cases():
                    finding = self._quickly(case, tests if waiting else self.settings)
                    if finding.verdict == Verdict.TESTED and self.settings.method != "test":
                        waiting.append((case, finding))
                    elif self._ends_with(case, finding):
                        return self._result()
                are_all_tested = True
                waiting.sort(key=lambda pair: sum(pair[0].instance.shape.sizes.values()))
                for case, tested in waiting:
                    self.hint = tested.strategy
                    finding = self._patiently(case)
                    if self._ends_with(case, finding) or finding.verdict == Verdict.TESTED:
                        break
        except OutOfTimeError:
            verdict = Verdict.TESTED if are_all_tested else Verdict.UNKNOWN
            result = NirResult(
                verdict, "the time limit ended the search", cases=len(self.findings), cause=Cause.TIME_LIMIT
            )
            return self._over_the_reals(result) if self.rule.is_inexact and not are_all_tested else result
        return self._result()

    def _ends_with(self, case: Case, finding: Finding) -> bool:
        self.findings.append((case, finding))
        return finding.verdict in (Verdict.REFUTED, Verdict.UNKNOWN)

    def _is_reached(self, case: Case) -> bool | None:
        """Whether any input matches, if that is easily told."""
        where = case.comparison.compared
        if where not in self._reached:
            attempt = self.prover.prove(~where, cheaply=True)
            if not (attempt.proved_by or attempt.witness):
                return None
            self._reached[where] = not attempt.proved_by
        return self._reached[where]

    def _quickly(self, case: Case, settings: Settings) -> Finding:
        """With no exact arithmetic for a solver."""
        seconds_left()
        comparisons = (case.comparison,)
        if (is_reached := self._is_reached(case)) is False:
            return Finding(comparisons, Verdict.VACUOUS)
        refinement = Refinement(case, comparisons, settings)
        if self.hint and is_reached and settings.method != "test" and refinement.proves_untested(self.hint):
            return Finding(comparisons, Verdict.PROVED, strategy=self.hint)
        finding = refinement.decide(patient=not self.rule.is_inexact, cheaply=True)
        if finding.verdict == Verdict.PROVED:
            self.hint = finding.strategy
        return finding

    def _patiently(self, case: Case) -> Finding:
        proved = Finding((), Verdict.VACUOUS)
        for part in parts_of(case):
            if part.known:
                # The tests have reached the whole case, so it is not vacuous even if this part is.
                self._reached.setdefault(part.comparison.compared, True)
            finding = self._quickly(part, self.settings)
            if finding.verdict == Verdict.TESTED:
                finding = Refinement(part, [part.comparison], self.settings).decide()
            if finding.verdict == Verdict.PROVED:
                proved = finding
            elif finding.verdict != Verdict.VACUOUS:
                return finding
        return proved

    def _sizes(self, cases: Iterable[Case]) -> tuple[str, ...]:
        each = sorted((case.instance.shape.sizes for case in cases), key=lambda sizes: list(sizes.values()))
        return tuple(dict.fromkeys(describe_sizes(self.rule.search, sizes) for sizes in each))

    def _result(self) -> NirResult:
        found = [(case, finding) for case, finding in self.findings if finding.verdict != Verdict.VACUOUS]
        verdict = worst(finding.verdict for _, finding in found)
        if not found:
            return NirResult(
                verdict, "nothing matches the search pattern and meets the conditions", cause=Cause.NO_CASES
            )
        sizes = self._sizes(case for case, _ in found)
        kinds = {kind for _, finding in found if finding.strategy for kind in finding.strategy.kinds}
        result = NirResult(verdict, sizes=sizes, cases=len(found), liberties=tuple(x for x in LIBERTIES if x in kinds))
        if verdict == Verdict.PROVED:
            return result
        case, finding = next(pair for pair in found if pair[1].verdict == verdict)
        shown = example(case, finding.difference.wave) if finding.difference else None
        place = f"at {describe_sizes(self.rule.search, case.instance.shape.sizes)} bits {case.mode}".strip()
        result = replace(
            result, counterexample=shown, detail="" if shown else f"{place}: {finding.detail}", cause=finding.cause
        )
        is_worth_a_test = verdict != Verdict.TESTED if self.rule.is_inexact else shown and case.search.floats
        return self._over_the_reals(result) if is_worth_a_test else result

    def _over_the_reals(self, result: NirResult) -> NirResult:
        """A rule that is marked inexact is refuted only by a difference that no rounding has a part in."""
        cases = [instance.plain_case(modes[0]) for instance, modes in self.modes.items() if modes]
        trials = [(case, over_the_reals(case, self.settings.seed)) for case in cases]
        compared = sum(trial.compared for _, trial in trials)
        agrees = compared > 0 and not any(trial.difference for _, trial in trials)
        if not self.rule.is_inexact:
            note = "on small numbers the sides agree, up to rounding"
            return replace(result, detail=note) if agrees else result
        sizes = self._sizes(cases)
        plain = NirResult(Verdict.UNKNOWN, sizes=sizes, cases=len(cases), cause=Cause.INEXACT)
        if agrees:
            detail = f"it agrees over the reals on {compared:,} inputs, and was not shown to keep every bit"
            return replace(plain, verdict=Verdict.TESTED, detail=detail, is_inexact=True)
        for case, trial in sorted(trials, key=lambda pair: not pair[1].is_certain):
            if trial.difference:
                shown = example(case, trial.difference)
                if trial.is_certain:
                    detail = "the sides differ even where nothing is rounded"
                    return replace(plain, verdict=Verdict.REFUTED, detail=detail, counterexample=shown)
                return replace(
                    plain, detail="the sides often differ by more than rounding explains", counterexample=shown
                )
        return replace(plain, detail="no input was found on which every float is finite")
