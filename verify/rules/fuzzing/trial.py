"""Optimise one program, and say what is wrong with the result."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from ir.aco.printer import format_source
from ir.aco.program import Source
from ir.aco.reader import parse
from ir.errors import InputError
from opt.engine.optimiser import optimise
from opt.language.declaration import Rule
from verify.results import Verdict
from verify.rules.fuzzing.allowance import OutOfTime, allowance
from verify.rules.fuzzing.builder import ProgramBuilder, illegalities
from verify.rules.verdicts import verdict_of
from verify.search.comparison import Pair
from verify.settings import Settings

Fault = Literal["refuted", "illegal", "malformed", "endless", "crash"]


@dataclass(frozen=True, slots=True)
class Trial:
    source: Source
    """The pair or, after a crash of the optimiser, the program."""
    fired: Counter[str] = field(default_factory=Counter)
    verdict: Verdict | None = None
    fault: Fault | None = None
    detail: str = ""


def try_out(builder: ProgramBuilder, rules: Sequence[Rule], settings: Settings) -> Trial | None:
    """None if the program is not legal. Both sides go through text, so that a failure can be replayed from it."""
    if not builder.outputs or illegalities(builder.body, builder.target, builder.wave):
        return None
    try:
        source = parse(format_source(builder.source()), file="fuzz")
    except InputError:
        return None
    trial = Trial(source)
    try:
        optimised = optimise(source, rules)
        trial = Trial(optimised.source, optimised.fired)
        if not optimised.settled:
            return replace(trial, fault="endless", detail="the rules keep rewriting each other's results")
        return trial if trial.source.after == source.before else _judged(trial, settings)
    except Exception as error:
        return replace(trial, fault="crash", detail=f"{type(error).__name__}: {error}")


def _judged(trial: Trial, settings: Settings) -> Trial:
    target = trial.source.targets[0]
    try:
        source = parse(format_source(trial.source), file="fuzz")
        pair = Pair(source, target, settings.strict)
    except InputError as error:
        return replace(trial, fault="malformed", detail=error.cause)
    if found := illegalities(source.programs[-1].instructions(), target, source.before.wave):
        return replace(trial, fault="illegal", detail=found[0])
    try:
        with allowance(settings.timeout):
            verdict = verdict_of(pair, settings)
    except OutOfTime:
        verdict = Verdict.UNKNOWN
    return replace(trial, source=source, verdict=verdict, fault="refuted" if verdict == Verdict.REFUTED else None)
