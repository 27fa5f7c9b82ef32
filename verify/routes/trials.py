"""Run both sides of a pair on the interpreter."""

import math
import time
from collections.abc import Collection, Sequence

from emu.isa.machine import Machine
from ir.aco.program import Source
from ir.errors import InputError
from verify.causes import Cause
from verify.kernel.deadline import cut_short, seconds_left
from verify.results import Obligation, Outcome, Verdict
from verify.search.refinement import UnsoundError
from verify.settings import Settings
from verify.testing.differential import Hint, Trial, compare

_SLOW_TO_SHRINK = 400


def size_of(source: Source) -> int:
    return sum(len(block.instructions) for program in source.programs for block in program.blocks)


def run_both(
    source: Source,
    machine: Machine,
    settings: Settings,
    waves: int,
    hints: Sequence[Hint] = (),
    fixed: Collection[str] = (),
    explains: bool = True,
    only_refutes: bool = False,
    effort: float = math.inf,
    trips: int = 40,
    coarse: bool = False,
) -> Trial:
    """For at most the time of one solver query. The machine is told which open questions the programs touch."""
    deadline = time.monotonic() + min(settings.timeout, seconds_left(raises=False))
    before, after = source.programs
    try:
        trial = compare(
            before,
            after,
            machine.target,
            source.answers,
            waves=waves,
            seed=settings.seed,
            deadline=deadline,
            effort=effort,
            trips=trips,
            hints=hints,
            fixed=fixed,
            strict=settings.strict,
            explains=explains,
            only_refutes=only_refutes,
            coarse=coarse,
        )
    except InputError as error:
        raise InputError(error.cause, source.file, error.line) from None
    if time.monotonic() > deadline:
        cut_short()
    for name in trial.questions:
        machine.answer(name)
    return trial


def fewest_lanes(source: Source) -> int:
    return -1 if source.before.launch == "full" else 1


def brief_trial(source: Source, machine: Machine, settings: Settings) -> Trial:
    """A few waves, at a cost in proportion to the pair's size. With zeros alone, a real shader does next to nothing."""
    size = size_of(source)
    waves, effort = min(settings.waves, max(2, min(8, 12_000 // size))), 8 * size + 4000
    zeros = [Hint(exec=fewest_lanes(source))] * (size > _SLOW_TO_SHRINK and not source.provenance)
    coarse = bool(source.provenance) or size > _SLOW_TO_SHRINK
    return run_both(source, machine, settings, waves, zeros, only_refutes=True, effort=effort, trips=6, coarse=coarse)


def cross_checked(
    outcome: Outcome, source: Source, machine: Machine, settings: Settings, trial: Trial | None
) -> Outcome:
    """Of a pair that has been proved. `trial` is its brief trial, if that has been made."""
    trial = trial or brief_trial(source, machine, settings)
    if trial.verdict == "differs":
        raise UnsoundError("the pair was proved, but the interpreter finds a difference; --method test shows it")
    # Each lemma has seen its own assumptions met. Those that people write may still contradict each other.
    is_unmet = trial.verdict == "vacuous" and bool(trial.outputs) and outcome.is_from_lemmas and not source.provenance
    if is_unmet and run_both(source, machine, settings, settings.waves, explains=False).verdict == "vacuous":
        detail = "no input was found that meets all the assumptions"
        outcome.obligations.append(Obligation("", Verdict.UNKNOWN, detail, cause=Cause.NOT_REACHED))
    outcome.lanes += trial.lanes
    return outcome
