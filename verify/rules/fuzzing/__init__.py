"""Generate programs, optimise them, and check the result."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from random import Random
from typing import Any

from ir.aco.printer import format_source
from ir.api import public
from ir.errors import InputError
from opt.language.declaration import Rule
from opt.rules import RULES
from verify.results import Verdict, tally
from verify.rules.fuzzing.builder import ProgramBuilder
from verify.rules.fuzzing.goals import ANY, goals_of
from verify.rules.fuzzing.programs import Generator
from verify.rules.fuzzing.shrink import shrink
from verify.rules.fuzzing.trial import Attempt, Fault, try_out
from verify.settings import Settings

QUICK = Settings(method="test", waves=128, timeout=1.0)
"""Many programs on few waves find more than few on many."""
_UNTESTED = (None, Verdict.UNSUPPORTED, Verdict.UNKNOWN, Verdict.VACUOUS)
_HOPELESS = 1000
_PATIENCE = 8
FIRINGS, TRIES = 20, 15
"""What counts as often; and how many programs are aimed at a goal, for each firing, before it is given up."""


@dataclass(frozen=True, slots=True)
class Failure:
    fault: Fault
    detail: str
    rules: tuple[str, ...]
    """The fewest that it takes; none if the engine fails on its own, or before a rule is known to have fired."""
    pair: str
    """The shrunk program and what it became, as a `.aco` file."""
    instructions: int
    """In the shrunk program, besides its inputs and outputs."""
    seconds: float
    """From the start until it was found."""

    def to_json(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("fault", "detail", "rules", "pair", "instructions")}


@dataclass(slots=True)
class Fuzzed:
    fired: Counter[str]
    """How often each rule was applied, be it never."""
    programs: int = 0
    verdicts: list[Verdict] = field(default_factory=list)
    """One for each program that was changed and checked."""
    failures: list[Failure] = field(default_factory=list)
    seconds: float = 0.0
    fired_under: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each rule in focus: in how many tested programs it fired at all, and under each flag that it may meet."""

    def seldom(self, firings: int) -> list[tuple[str, str]]:
        """Each rule and flag with fewer firings than these."""
        return [(rule, goal) for rule, counts in self.fired_under.items() for goal in counts if counts[goal] < firings]

    def to_json(self) -> dict[str, Any]:
        return {
            "programs": self.programs,
            "verdicts": tally(self.verdicts),
            "fired": dict(self.fired),
            "fired_under": self.fired_under,
            "failures": [failure.to_json() for failure in self.failures],
            "seconds": round(self.seconds, 3),
        }


@public
def fuzz(
    rules: Sequence[Rule] = RULES,
    settings: Settings = QUICK,
    *,
    seconds: float | None = None,
    programs: int | None = None,
    focus: Sequence[Rule] = (),
    firings: int | None = None,
    clock: Callable[[], float] = time.monotonic,
) -> Fuzzed:
    """Run until the first failure, or any limit. Each program is built around a rule in `focus`, or any rule.

    With `firings`, it ends once each of those rules has fired so often under each of its flags, or was given up.
    A seed gives the same programs in the same order, however long the run.
    """
    if seconds is None and programs is None and firings is None:
        raise InputError("fuzzing needs a limit: seconds, programs or firings")
    if min(programs or 0, firings or 0) < 0 or not (seconds or 0) >= 0:
        raise InputError("a limit on fuzzing must not be negative")
    start, generator = clock(), Generator([*rules, *(rule for rule in focus if rule not in rules)])
    focus = [rule for rule in focus or rules if rule.rewrites]
    if not focus:
        raise InputError("there is no rewrite to fuzz")
    run = Fuzzed(Counter(dict.fromkeys((rule.name for rule in rules), 0)))
    goals = {rule: goals_of(rule) for rule in focus}
    run.fired_under = {rule.name: dict.fromkeys(goals[rule], 0) for rule in focus}
    aims = _Aims(run, focus)
    for attempt in count():
        run.seconds = clock() - start
        if run.failures or run.programs == programs or (seconds is not None and run.seconds >= seconds):
            break
        if attempt == _HOPELESS and not run.programs:
            raise InputError("no legal program can be made of these rules' patterns")
        rng = Random(f"{settings.seed} {attempt}")
        if not (aim := aims.any_rule(attempt, rng) if firings is None else aims.furthest_behind(firings)):
            break
        builder = generator.program(aim[0], rng, aim[1], goals[aim[0]][aim[1]])
        tests = replace(settings, seed=settings.seed + attempt)
        if builder and (trial := try_out(builder, rules, tests)):
            run.programs += 1
            run.fired.update(trial.fired)
            run.verdicts += filter(None, [trial.verdict])
            for name, goal in (*trial.fired_under, *((name, ANY) for name in trial.fired)):
                if trial.verdict not in _UNTESTED and goal in run.fired_under.get(name, ()):
                    run.fired_under[name][goal] += 1
            if trial.fault:
                run.failures.append(_failure(builder, trial, rules, tests, clock() - start))
    return run


class _Aims:
    """Which rule, under which flag, the next program is built for."""

    def __init__(self, run: Fuzzed, focus: Sequence[Rule]) -> None:
        self.run, self.focus = run, focus
        # A rule that also runs on registers is the only way to test the engine on them.
        self.weights = [len(rule.rewrites) ** 0.5 * (3 if rule.after_allocation else 1) for rule in focus]
        self.tries: Counter[tuple[str, str]] = Counter()

    def any_rule(self, attempt: int, rng: Random) -> tuple[Rule, str]:
        """Some programs go to the rule that has fired least, unless it has had many chances."""
        fired = self.run.fired
        neediest = min(self.focus, key=lambda rule: fired[rule.name] + self.tries[rule.name, ANY] / _PATIENCE)
        is_due = attempt % (5 if fired[neediest.name] else 2) == 0
        rule = neediest if is_due else rng.choices(self.focus, self.weights)[0]
        self.tries[rule.name, ANY] += 1
        return rule, ANY

    def furthest_behind(self, firings: int) -> tuple[Rule, str] | None:
        """None once every goal is reached or given up."""
        left = [key for key in self.run.seldom(firings) if self.tries[key] < TRIES * firings]
        if not left:
            return None
        name, goal = min(left, key=lambda key: self.run.fired_under[key[0]][key[1]] + self.tries[key] / _PATIENCE)
        self.tries[name, goal] += 1
        return next(rule for rule in self.focus if rule.name == name), goal


def _failure(
    builder: ProgramBuilder, trial: Attempt, rules: Sequence[Rule], settings: Settings, seconds: float
) -> Failure:
    fault = trial.fault
    assert fault

    def failing(candidate: ProgramBuilder, using: Sequence[Rule]) -> Attempt | None:
        again = try_out(candidate, using, settings)
        return again if again and again.fault == fault else None

    builder = shrink(builder, lambda candidate: bool(failing(candidate, rules)))
    trial = failing(builder, rules) or trial
    blamed = [rule for rule in rules if rule.name in trial.fired or not trial.fired]
    for rule in list(blamed):
        if again := failing(builder, fewer := [other for other in blamed if other is not rule]):
            blamed, trial = fewer, again
    names = tuple(rule.name for rule in blamed)
    return Failure(fault, trial.detail, names, format_source(trial.source), len(builder.body), seconds)
