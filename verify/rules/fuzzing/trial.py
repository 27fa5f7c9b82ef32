"""Optimise one program, and say what is wrong with the result."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from ir.aco.flow import Flow
from ir.aco.printer import format_source
from ir.aco.program import Source
from ir.aco.reader import parse
from ir.errors import InputError
from opt.engine.optimiser import optimise
from opt.language.declaration import Rule
from verify.checker import check
from verify.results import Verdict
from verify.rules.fuzzing.builder import ProgramBuilder, illegalities
from verify.settings import Settings
from verify.testing.outcome import verdict_of_tests

Fault = Literal["refuted", "illegal", "malformed", "endless", "crash"]


@dataclass(frozen=True, slots=True)
class Attempt:
    source: Source
    """The pair or, after a crash of the optimiser, the program."""
    fired: Counter[str] = field(default_factory=Counter)
    verdict: Verdict | None = None
    fault: Fault | None = None
    detail: str = ""
    fired_under: frozenset[tuple[str, str]] = frozenset()


def try_out(builder: ProgramBuilder, rules: Sequence[Rule], settings: Settings) -> Attempt | None:
    """None if the program is not legal. Both sides go through text, so that a failure can be replayed from it."""
    if not builder.outputs or illegalities(builder.body, builder.target, builder.wave):
        return None
    try:
        source = parse(format_source(builder.source()), file="fuzz")
    except InputError:
        return None
    trial = Attempt(source)
    try:
        optimised = optimise(source, rules)
        trial = Attempt(optimised.source, optimised.fired, fired_under=optimised.fired_under)
        if not optimised.settled:
            return replace(trial, fault="endless", detail="the rules keep rewriting each other's results")
        return trial if trial.source.after == source.before else _judged(trial, settings)
    except MemoryError:
        raise
    except Exception as error:
        return replace(trial, fault="crash", detail=f"{type(error).__name__}: {error}")


def _judged(trial: Attempt, settings: Settings) -> Attempt:
    try:
        source = parse(format_source(trial.source), file="fuzz")
        (before, after), (target,) = source.programs, source.targets
        for line, what in Flow(after).undominated_reads():
            raise InputError(what, line=line)
        if found := illegalities(after.instructions(), target, before.wave):
            return replace(trial, fault="illegal", detail=found[0])
        verdict = (
            verdict_of_tests(source, settings) if settings.method == "test" else check(source, settings)[0].verdict
        )
    except InputError as error:
        return replace(trial, fault="malformed", detail=error.cause)
    return replace(trial, source=source, verdict=verdict, fault="refuted" if verdict == Verdict.REFUTED else None)
