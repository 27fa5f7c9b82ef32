"""Decide whether `after` refines `before`, for outputs that share choices.

Testing finds the lanes where the hardware's behaviour of `before` does not match. Each either teaches a strategy one
more permitted behaviour, or is a counterexample. The prover then tries the strategy on all inputs, and what it finds
joins the tests.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Protocol

import numpy as np

from emu.isa.freedom import SIGNED_ZERO, UNDEFINED
from emu.kernels.arrays import Array
from emu.terms.bits import ballot
from emu.terms.term import TRUE, Term, postorder, rewrite
from emu.terms.waves import Waves
from ir.aco.liberties import LIBERTIES, NAN_BITS
from verify.causes import Cause
from verify.kernel.prover import Attempt, Prover
from verify.kernel.refinement import Behaviour, Comparison, hardware
from verify.results import Verdict
from verify.search.choices import Behaviours, Picks, Strategy, kind_of
from verify.search.residual import can_match, find_picks, seems_unmatched
from verify.settings import Settings
from verify.testing.samples import sample

_COSTS = {NAN_BITS: 1.0, UNDEFINED: 1.0, SIGNED_ZERO: 2.0}
_OTHER_COST = 4.0
_MOST_REPAIRS = 24
_MOST_SUSPECTS = 24
_FEW_WAVES = 256


class UnsoundError(Exception):
    """The prover and the emulator disagree, so one of them has a bug."""


class Context(Protocol):
    """What a group must know of the programs that its comparisons come from."""

    @property
    def wave(self) -> int: ...

    @property
    def after_values(self) -> Mapping[str, Term]:
        """What `after` computes, by name."""


@dataclass(frozen=True, slots=True)
class Difference:
    """A lane in which no permitted behaviour of `before` matches."""

    comparisons: tuple[Comparison, ...]
    """The first differs on the hardware. Any others are needed to rule out the choices that would repair it."""
    wave: Waves
    lane: int
    whole_wave: bool = False
    """The other lanes are needed for that too."""


@dataclass(frozen=True, slots=True)
class Finding:
    """A verdict on some of a group's outputs."""

    comparisons: tuple[Comparison, ...]
    verdict: Verdict
    detail: str = ""
    strategy: Strategy | None = None
    difference: Difference | None = None
    lanes: int = 0
    behaviours: Sequence[Behaviour] = ()
    """The strategy, as the kernel takes it."""
    cause: Cause | None = None


class Refinement:
    def __init__(
        self, pair: Context, comparisons: Sequence[Comparison], settings: Settings, banned: Iterable[str] = ()
    ):
        self.pair = pair
        self.comparisons = tuple(comparisons)
        self.settings = settings
        self.behaviours = Behaviours(comparisons, pair.after_values, pair.wave, banned)
        self.prover = Prover(pair.wave, settings)
        self.strategy = Strategy()
        self._repairs = 0
        self._dropped: Counter[tuple[str, str]] = Counter()
        """How often each shared pick suited one lane and then not another. It costs more, so repairs do not cycle."""
        self.excused = [comparison.excused(pair.wave) for comparison in comparisons]

    def proves_untested(self, hint: Strategy | None) -> bool:
        """Try for a proof with a strategy that served a like pair or, given none, with the likeliest."""
        behaviours = self.behaviours
        hint = hint or Strategy(behaviours.fusing)
        if len(hint.alternatives) > 1 and not all(behaviours.local >= picks.keys() for picks in hint.alternatives):
            return False
        assumptions = [comparison.assumed for comparison in self.comparisons if comparison.assumed is not TRUE]
        if not all(self.prover.prove(~assumed).witness for assumed in assumptions):
            return False
        return bool(self._prove(replace(hint, shared={**behaviours.following, **hint.shared}), cheaply=True).proved_by)

    def decide(self, patient: bool = True, cheaply: bool = False) -> Finding:
        """If not `patient`, give up at the first lane that no option repairs. `cheaply`: solve no exact arithmetic."""
        waves, counts = self._with_each_output_reached(self._samples)
        if isinstance(counts, Finding):
            return counts
        finding = self._test_and_prove(waves, patient, cheaply)
        return replace(finding, lanes=sum(counts[self.comparisons.index(c)] for c in finding.comparisons))

    def _test_and_prove(self, waves: Waves, patient: bool, cheaply: bool) -> Finding:
        while True:
            # Most repairs show within a few waves, where they are cheap to try out.
            for batch in (waves.pick(slice(_FEW_WAVES)), waves)[waves.count <= _FEW_WAVES :]:
                if (failing := self._learn(batch)) is not None:
                    return self._examine(waves, failing) if patient else Finding(self.comparisons, Verdict.UNKNOWN)
            if self.settings.method == "test":
                return Finding(
                    self.comparisons, Verdict.TESTED, "no proof was asked for", self.strategy, cause=Cause.NOT_ASKED
                )
            attempt = self._prove(self.strategy, cheaply=True)
            if not (attempt.proved_by or attempt.witness):
                attempt = self._guess() or (attempt if cheaply else self._prove(self.strategy))
            if attempt.proved_by:
                if patient:
                    self._confirm(attempt.proved_by)
                behaviours = self.behaviours.of(self.strategy)
                return Finding(
                    self.comparisons, Verdict.PROVED, attempt.proved_by, self.strategy, behaviours=behaviours
                )
            witness = self._meeting_assumptions(attempt.witness) if attempt.witness else None
            if witness is None or not self._failing(self.strategy, witness).any():
                return self._unproved(attempt.reason, attempt.is_doubted or witness is not None)
            waves = witness.followed_by(waves)

    def _unproved(self, reason: str, is_doubted: bool) -> Finding:
        verdict, cause = (Verdict.UNKNOWN, Cause.UNCONFIRMED) if is_doubted else (Verdict.TESTED, Cause.SOLVER_LIMIT)
        terms = postorder(x for c in self.comparisons for x in (*c.before, *c.after)) if is_doubted else ()
        if any(term.op == "approximate" for term in terms):
            reason, cause = "the proof depends on the exact bits of an approximate instruction", Cause.APPROXIMATION
        return Finding(self.comparisons, verdict, reason or "no proof was found", self.strategy, cause=cause)

    def _confirm(self, method: str) -> None:
        """Test what was proved, as written, on inputs that had no part in finding it."""
        waves = self._sample(min(self.settings.waves, _FEW_WAVES // 4), self.settings.seed + 1)
        if (failing := self._failing(self.strategy, waves)).any():
            row, lane = divmod(int(failing.argmax()), waves.lanes)
            example = _describe(waves.pick([row]), lane, self.comparisons)
            raise UnsoundError(f"output {self.comparisons[0].name} was proved ({method}), but differs {example}")

    def _guess(self) -> Attempt | None:
        """Adopt a liberty that no test called for, if it settles the proof.

        A lost rounding may show on too few inputs, and an approximate function may give zeros that ours does not.
        """
        strategy, behaviours = self.strategy, self.behaviours
        latest = {**strategy.shared, **strategy.alternatives[-1]}
        extras = [behaviours.fusing, behaviours.following, behaviours.fusing | behaviours.following]
        for extra in extras + [behaviours.approximating | behaviours.following] * bool(behaviours.approximating):
            shared, own = self._split({**extra, **latest})
            candidate = Strategy(shared, (*strategy.alternatives[:-1], own))
            if candidate != strategy and (attempt := self._prove(candidate, cheaply=True)).proved_by:
                self.strategy = candidate
                return attempt
        return None

    @cached_property
    def _samples(self) -> Waves:
        settings = self.settings
        return self._sample(
            min(settings.waves, _FEW_WAVES) if settings.method == "prove" else settings.waves, settings.seed
        )

    def _sample(self, count: int, seed: int) -> Waves:
        roots = [term for c in self.comparisons for term in (*c.before, *c.after, c.compared, c.assumed)]
        return self._meeting_assumptions(sample(roots, count, self.pair.wave, seed))

    def _meeting_assumptions(self, waves: Waves) -> Waves:
        """Switch off the lanes that break an assumption, where any others remain."""
        masks = [ballot(c.assumed, waves.lanes) for c in self.comparisons if c.assumed.varying]
        active = waves[waves.exec_term]
        for mask in waves.evaluate(masks):
            active = np.where(active & mask[:, :1], active & mask[:, :1], active)
        return waves.with_values({waves.exec_term: active})

    def _with_each_output_reached(self, waves: Waves) -> tuple[Waves, list[int] | Finding]:
        """The waves, with a solver's help if need be, and how many lanes each output is compared on."""
        counts = []
        for comparison, excused in zip(self.comparisons, self.excused, strict=True):
            reached = rewrite([comparison.compared], hardware)[0] & ~excused
            count = int(waves.evaluate([reached])[0][:, : waves.lanes if reached.varying else 1].sum())
            if not count:
                attempt = self.prover.prove(~reached)
                if attempt.proved_by:
                    return waves, Finding(
                        (comparison,), Verdict.VACUOUS, "no input reaches it and meets its assumptions"
                    )
                if attempt.witness is None:
                    return waves, Finding(
                        (comparison,),
                        Verdict.UNKNOWN,
                        "no input was found that meets its assumptions",
                        cause=Cause.NOT_REACHED,
                    )
                waves, count = attempt.witness.followed_by(waves), 1
            counts.append(count)
        return waves, counts

    def _failing(self, strategy: Strategy, waves: Waves) -> Array:
        return ~waves.evaluate([self.behaviours.goal(strategy, self.excused)])[0]

    def _counting(self, wave: Waves) -> list[int]:
        """The comparisons whose assumptions a wave meets."""
        return [i for i, excused in enumerate(wave.evaluate(self.excused)) if not excused.any()]

    def _learn(self, waves: Waves) -> Array | None:
        """Widen the strategy until it matches on these waves. Returns the lanes that it cannot match, if any."""
        failing = self._failing(self.strategy, waves)
        while failing.any():
            row, lane = divmod(int(failing.argmax()), waves.lanes)
            self._repairs += 1
            for candidate in self._candidates(waves.pick([row]), lane) if self._repairs <= _MOST_REPAIRS else ():
                remaining = self._failing(candidate, waves)
                if not remaining[row, lane] and (
                    candidate.shared != self.strategy.shared or (remaining <= failing).all()
                ):
                    self._dropped.update(self.strategy.shared.items() - candidate.shared.items())
                    self.strategy, failing = candidate, remaining
                    break
            else:
                return failing
        return None

    def _candidates(self, wave: Waves, lane: int) -> Iterator[Strategy]:
        """Strategies that match in a lane, simplest first."""
        strategy, behaviours = self.strategy, self.behaviours
        latest = {**strategy.alternatives[-1], **strategy.shared}

        def cost(choice: str, label: str, on: bool) -> float:
            if latest.get(choice) == label:
                return 0.01 if on else _OTHER_COST * (choice in strategy.shared)
            price = _COSTS.get(kind_of(choice), _OTHER_COST) / (4 if kind_of(choice) in strategy.kinds else 1)
            price += self._dropped[choice, label]
            return on * (price + 0.02 * list(behaviours.options(behaviours.choices[choice])).index(label))

        settled = find_picks([behaviours.open_agreements[i] for i in self._counting(wave)], wave, lane, cost)
        if settled is None:
            # With too many choices to search, the usual answer is that all that could be fused was.
            settled = dict.fromkeys(behaviours.fusing.items(), True)
            if not settled:
                return
        picks = {choice: label for (choice, label), on in settled.items() if on}
        merged = {choice: label for choice, label in latest.items() if settled.get((choice, label), True)} | picks
        shared, own = self._split(merged)
        yield Strategy(shared, (*strategy.alternatives[:-1], own))
        yield Strategy(shared, (*strategy.alternatives, own))
        yield Strategy(shared, (*strategy.alternatives, self._split(picks)[1]))

    def _split(self, picks: Picks) -> tuple[Picks, Picks]:
        local = self.behaviours.local
        return {c: x for c, x in picks.items() if c not in local}, {c: x for c, x in picks.items() if c in local}

    def _prove(self, strategy: Strategy, cheaply: bool = False) -> Attempt:
        return self.behaviours.claim.prove(self.behaviours.of(strategy), self.prover, cheaply)

    def _examine(self, waves: Waves, failing: Array) -> Finding:
        """Look at lanes that no option repairs, with every permitted behaviour this time."""
        failing = self._failing(self.strategy, waves) if len(failing) < waves.count else failing
        behaviours, limits = self.behaviours, self.settings.limits
        rows = np.flatnonzero(failing.any(axis=1))
        suspects = [(waves.pick([row]), int(failing[row].argmax())) for row in rows[: 4 * _MOST_SUSPECTS]]
        wave, lane = suspects[0]
        involved = [self.comparisons[i] for i in self._differing(wave, lane)] or list(self.comparisons)

        def clear_cases_first() -> Iterator[tuple[Waves, int]]:
            doubtful = []
            for wave, lane in suspects:
                if seems_unmatched([behaviours.open_agreements[i] for i in self._counting(wave)], wave, [lane]):
                    yield wave, lane
                else:
                    doubtful.append((wave, lane))
            yield from doubtful

        for wave, lane in islice(clear_cases_first(), _MOST_SUSPECTS):
            difference, answer = self._exclude_all(wave, lane)
            if difference:
                return Finding(difference.comparisons[:1], Verdict.REFUTED, difference=difference)
            if answer == "unknown":
                why, cause = "the solver could not tell in time whether before can match", Cause.SOLVER_LIMIT
                break
        else:
            wave, lane = suspects[0]
            agreements = [behaviours.free_agreements[i] for i in self._counting(wave)]
            is_exact = all(term.op != "approximate" for term in postorder(agreements))
            why, cause = (
                "no one choice of liberties and undefined values was found that suits every test",
                Cause.SUSPECT,
            )
            if not is_exact and can_match(agreements, wave, [lane], limits, approximations=False) == "no":
                why, cause = "an approximate instruction's error could account for a difference", Cause.APPROXIMATION
        detail = f"{why}; for example {_describe(wave, lane, involved)}"
        return Finding(tuple(involved), Verdict.UNKNOWN, detail, cause=cause)

    def _differing(self, wave: Waves, lane: int) -> list[int]:
        agreeing = wave.evaluate(self.behaviours.agreements({}))
        return [i for i in self._counting(wave) if not agreeing[i][0, lane]]

    def _exclude_all(self, wave: Waves, lane: int) -> tuple[Difference | None, str]:
        """Try to rule out every permitted behaviour: by one output, then by all, then by the whole wave."""
        behaviours = self.behaviours
        counting = self._counting(wave)
        differing = self._differing(wave, lane)
        together = [*differing, *(i for i in counting if i not in differing)]
        attempts = [([i], False) for i in differing] + [(together, False)] * (len(together) > 1)
        if behaviours.local != behaviours.choices.keys():
            attempts.append((together, True))
        answer = "yes"
        for indices, whole_wave in attempts if differing else ():
            agreements = [behaviours.free_agreements[i] for i in indices]
            answer = can_match(agreements, wave, range(wave.lanes) if whole_wave else [lane], self.settings.limits)
            if answer == "no":
                return Difference(tuple(self.comparisons[i] for i in indices), wave, lane, whole_wave), answer
            if answer == "unknown":
                break
        return None, answer


def with_fewest_liberties(finding: Finding, pair: Context, settings: Settings, cheaply: bool = False) -> Finding:
    """Each liberty was the cheapest for some lane, but another that is needed anyway may serve that lane too."""
    for liberty in reversed(LIBERTIES):
        used = finding.strategy.kinds & set(LIBERTIES) if finding.strategy else set()
        if liberty in used and len(used - {NAN_BITS}) > 1 and finding.verdict in (Verdict.PROVED, Verdict.TESTED):
            banned = set(LIBERTIES) - used | {liberty}
            retry = Refinement(pair, finding.comparisons, settings, banned).decide(patient=False, cheaply=cheaply)
            finding = retry if retry.verdict == finding.verdict else finding
    return finding


def _describe(wave: Waves, lane: int, comparisons: Sequence[Comparison]) -> str:
    inputs = [term for term in postorder(x for c in comparisons for x in c.after) if term.op == "input"]
    values = (f"{term.params[0]}={int(wave[term][0, lane * term.varying]):#x}" for term in inputs[:8])
    return f"in lane {lane} with {', '.join(values) or 'any input'}"
