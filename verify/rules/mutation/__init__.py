"""Break a rule on purpose, and see whether the checker notices."""

import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, Literal

from ir.api import public
from ir.errors import InputError
from ir.isa.target import GENERATIONS
from ir.legality import problems
from opt.language.declaration import Rewrite, Rule
from verify.checker import DEFAULTS
from verify.results import Verdict
from verify.rules.mutation.edits import EDITS, edited
from verify.rules.proofs import RuleResult, prove, prove_without
from verify.settings import Settings

EDITS_PER_RULE = 6
_MOST_REWRITES_SEARCHED = 200
Outcome = Literal["killed", "equivalent", "survived"]
_OUTCOMES: dict[Verdict, tuple[Outcome, str]] = {
    Verdict.REFUTED: ("killed", "refuted"),
    Verdict.VACUOUS: ("killed", "lint: it can be encoded in no new case"),
    Verdict.PROVED: ("equivalent", "proved"),
}


@dataclass(frozen=True, slots=True)
class Mutant:
    rule: str
    mutation: str
    outcome: Outcome
    reason: str
    rewrite: str | None
    """Its text, unless a guard was dropped."""
    seconds: float

    def to_json(self) -> dict[str, Any]:
        keys = ("rule", "mutation", "outcome", "reason", "rewrite")
        return {key: getattr(self, key) for key in keys} | {"seconds": round(self.seconds, 3)}


@public
def mutate(rule: Rule, settings: Settings = DEFAULTS, edits: int = EDITS_PER_RULE) -> Iterator[Mutant]:
    """Drop each guard of a rule that is right, and make up to so many edits to its replacements."""
    if edits < 0:
        raise InputError("the number of edits must not be negative")
    for guard in rule.guard_names:
        start = time.monotonic()
        outcome = _judged(partial(prove_without, rule, guard), settings)
        yield Mutant(rule.name, f"drop the guard '{guard}'", *outcome, None, time.monotonic() - start)
    for mutation, original, changed in islice(_edits(rule, random.Random(f"{settings.seed} {rule.name}")), edits):
        start, broken = time.monotonic(), replace(rule, declare=partial(list, [changed]))
        problem = _lint(original, changed)
        outcome = ("killed", f"lint: {problem}") if problem else _judged(partial(prove, broken), settings)
        yield Mutant(rule.name, mutation, *outcome, str(changed), time.monotonic() - start)


def _judged(prover: Callable[[Settings], RuleResult], settings: Settings) -> tuple[Outcome, str]:
    """A mutant that is proved is tested too, as the prover is what is on trial."""
    verdict = prover(settings).verdict
    if verdict == Verdict.PROVED and prover(replace(settings, method="test")).verdict == Verdict.REFUTED:
        return "survived", "a false proof: testing refutes it"
    return _OUTCOMES.get(verdict, ("survived", str(verdict)))


def _edits(rule: Rule, rng: random.Random) -> Iterator[tuple[str, Rewrite, Rewrite]]:
    """The kinds of edit take turns, so that a rare one is not drowned by swaps."""

    def of_kind(kind: str) -> Iterator[tuple[str, Rewrite, Rewrite]]:
        rewrites = rng.sample(rule.rewrites, min(len(rule.rewrites), _MOST_REWRITES_SEARCHED))
        found = {description: (r, text) for r in rewrites for description, text in edited(r.text, kind)}
        for description, (original, text) in rng.sample(list(found.items()), len(found)):
            changed = Rewrite(text, original.guards)
            try:
                changed.pattern(64)
            except InputError:
                continue
            yield description, original, changed

    kinds = [of_kind(kind) for kind in rng.sample(list(EDITS), len(EDITS))]
    while turn := [edit for kind in kinds if (edit := next(kind, None))]:
        yield from turn


def _lint(original: Rewrite, changed: Rewrite) -> str | None:
    """A problem that the edit brings, if it brings one on every target on which the replacement was at its best."""
    old, new = (
        [[p for i in rewrite.pattern(64).after.instructions() for p in problems(i, t, 64)] for t in GENERATIONS]
        for rewrite in (original, changed)
    )
    fewest = min(map(len, old))
    added = [[p for p in has if p not in had] for had, has in zip(old, new, strict=True) if len(had) == fewest]
    return added[-1][0] if all(added) else None
