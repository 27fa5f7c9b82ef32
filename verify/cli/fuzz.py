"""`wavecheck fuzz`."""

import math
import os
import sys
import textwrap
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import click
from rich.text import Text

from ir.aco.reader import parse
from ir.errors import InputError, LocatedError
from opt.rules import RULES
from opt.rules.files import blaming
from verify.checker import check
from verify.cli import common
from verify.cli.prove import RULE_ARGUMENTS, choose_rules, rule_files_option
from verify.jobs import dependencies
from verify.jobs.faults import InternalError
from verify.jobs.store import Store, open_store
from verify.jobs.workers import in_parallel
from verify.reports import status, terminal
from verify.reports.files import write_whole
from verify.reports.text import counted, result_lines, summary
from verify.results import Verdict
from verify.rules import fuzzing
from verify.rules.fuzzing import Failure, Fuzzed
from verify.rules.fuzzing.goals import ANY
from verify.settings import Settings

_SEEDS_APART = 1 << 32
_MOST_SECONDS = 600.0
_MOST_SELDOM = 12
_ROUND_SECONDS, _ROUND_PROGRAMS = 120, 2000


@dataclass(frozen=True, slots=True)
class _Round:
    """What a worker does at a time, and so the most that is lost when a run with a store is killed."""

    seed: int
    seconds: float | None
    programs: int | None
    firings: int | None = None


def _rounds(seed: int, seconds: float | None, programs: int | None, firings: int | None, jobs: int) -> Iterator[_Round]:
    """A round cannot see what the others have reached, so with `firings` each job has one, for its share of them."""
    turns = 1 if firings else math.ceil(max((seconds or 0) / _ROUND_SECONDS, (programs or 0) / _ROUND_PROGRAMS / jobs))
    for number in range(turns * jobs):
        share = programs and (programs + number) // (turns * jobs)
        yield _Round(
            seed + number * _SEEDS_APART, seconds and seconds / turns, share, firings and math.ceil(firings / jobs)
        )


@dataclass(frozen=True, slots=True)
class _Done:
    run: Fuzzed
    files: dict[str, str]
    """The rule files and all that they read, with digests."""


@dataclass(frozen=True, slots=True)
class _Kept:
    store: Store

    def recall(self, round_: _Round) -> _Done | LocatedError | None:
        done = self.store.get(repr(round_), _Done)
        return None if not done or dependencies.changed(done.files) else done

    def keep(self, round_: _Round, done: _Done | LocatedError) -> None:
        """A crash may come from a passing fault of the machine."""
        if isinstance(done, _Done) and not any(failure.fault == "crash" for failure in done.run.failures):
            self.store.put(repr(round_), done)


def _fuzz(
    round_: _Round,
    names: tuple[str, ...],
    files: tuple[str, ...],
    settings: Settings,
    watched: list[str],
    may_be_stale: bool,
) -> _Done | LocatedError:
    """The rules that are named or given are the focus. The built-in ones run beside them."""
    try:
        dependencies.watch(watched)
        # A worker of a cluster outlasts a run, and keeps the rules that it has read.
        if may_be_stale and (stale := dependencies.changed(dependencies.files_read())):
            raise InputError("this has changed since a worker read it: start the workers again", stale[0])
        chosen = choose_rules(names, files, built_in=False)
        with blaming(*(origin for origin, _ in chosen if origin)):
            run = fuzzing.fuzz(
                [*(rule for origin, rule in chosen if origin), *RULES],
                replace(settings, seed=round_.seed),
                seconds=round_.seconds,
                programs=round_.programs,
                firings=round_.firings,
                focus=[rule for _, rule in chosen],
            )
    except InputError as error:
        return error
    return _Done(run, dependencies.files_read())


def _lost(round_: _Round, cause: str) -> LocatedError:
    return InternalError(f"the round with seed {round_.seed} is lost: {cause}")


def _merged(runs: list[Fuzzed], jobs: int) -> Fuzzed:
    fired: Counter[str] = Counter()
    under: dict[str, dict[str, int]] = {}
    for run in runs:
        fired.update(run.fired)
        for name, counts in run.fired_under.items():
            under[name] = {goal: count + under.get(name, {}).get(goal, 0) for goal, count in counts.items()}
    verdicts, failures = [v for run in runs for v in run.verdicts], [f for run in runs for f in run.failures]
    seconds = sum(run.seconds for run in runs) / min(jobs, len(runs) or 1)
    return Fuzzed(fired, sum(run.programs for run in runs), verdicts, failures, seconds, under)


def _failure_lines(failure: Failure) -> Iterator[Text | str]:
    subject = ", ".join(failure.rules) or "the engine"
    yield Text.assemble((f"{failure.fault:<8} ", "bold red"), subject, (f"  {failure.detail}", "dim"))
    for number, line in enumerate(failure.pair.splitlines(), 1):
        yield Text.assemble((f"  {number:>3} ", "dim"), line)
    if failure.fault == "refuted":
        [result] = check(parse(failure.pair), Settings(timeout=5))
        yield from list(result_lines(result, None))[1:]


def _seldom_lines(run: Fuzzed, firings: int) -> Iterator[Text | str]:
    goals: dict[str, list[str]] = {}
    for name, goal in run.seldom(firings):
        goals.setdefault(name, []).append(
            f"{run.fired_under[name][goal]} {'in all' if goal == ANY else f'under {goal}'}"
        )
    if not goals:
        yield f"each chosen rule fired in at least {counted(firings, 'program')} under each of its flags"
        return
    yield Text(f"fired in fewer than {counted(firings, 'tested program')}", style="bold yellow")
    yield from (f"  {name}: {', '.join(goals[name])}" for name in list(goals)[:_MOST_SELDOM])
    if len(goals) > _MOST_SELDOM:
        yield f"  and {counted(len(goals) - _MOST_SELDOM, 'other rule')}; --json lists them all"


def _lines(run: Fuzzed, focus: set[str], firings: int) -> Iterator[Text | str]:
    counts = " ".join(f"{name}:{count}" for name, count in run.fired.most_common() if count)
    yield Text("fired", style="bold")
    yield from (f"  {line}" for line in textwrap.wrap(counts, 116))
    if idle := [name for name, count in run.fired.items() if not count and name in focus]:
        yield Text.assemble(("never fired  ", "bold yellow"), ", ".join(idle))
    if not run.failures:
        yield from _seldom_lines(run, firings)
    for failure in run.failures:
        yield from _failure_lines(failure)
    checked, failures = summary(run.verdicts, []) or "none changed", counted(len(run.failures), "failure")
    yield f"{counted(run.programs, 'program')} in {run.seconds:.0f} s: {checked}; {failures}"


def _save(failure: Failure, folder: Path) -> Path:
    """Under a name that is not yet taken."""
    folder.mkdir(parents=True, exist_ok=True)
    path = next(p for n in range(1, sys.maxsize) if not os.path.lexists(p := folder / f"{failure.fault}-{n}.aco"))
    heading = terminal.printable(f"# {failure.fault}: {', '.join(failure.rules)} {failure.detail}".strip())
    write_whole(path, f"{heading}\n{failure.pair}")
    return path


@click.command()
@click.argument("names", nargs=-1, metavar=RULE_ARGUMENTS)
@rule_files_option
@click.option("--seconds", type=click.FloatRange(0, min_open=True), help="How long.")
@click.option("--programs", type=click.IntRange(min=1), help="How many, which makes a run repeatable.")
@click.option("--firings", type=click.IntRange(min=1), help="Until each rule has fired so often under each flag.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="Save failing pairs here.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="For programs and inputs.")
@click.option("--jobs", "-j", type=click.IntRange(min=1), default=1, show_default=True, help="Rounds to run at once.")
@click.option("--timeout", type=float, default=fuzzing.QUICK.timeout, show_default=True, help="Seconds a program.")
@common.with_scale
@common.json_option
def fuzz(
    names: tuple[str, ...],
    rule_files: tuple[str, ...],
    seconds: float | None,
    programs: int | None,
    firings: int | None,
    out: Path | None,
    seed: int,
    jobs: int,
    timeout: float,
    scheduler: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Generate programs, optimise them, and lint and test the result. Rules that are named or given get the focus.

    With no limit given, it runs until each of those rules has fired in 20 programs under each flag that its guards let
    through, for at most 600 seconds. The first failure is shrunk, and ends the run. Exits with 1 if there is one.

    \b
    Example:
      wavecheck fuzz --rules examples/my_rules.py
    """
    if seconds is not None and not math.isfinite(seconds):
        raise click.BadParameter("it must be finite", param_hint="--seconds")
    if not (seconds or programs or firings):
        seconds, firings = _MOST_SECONDS, fuzzing.FIRINGS
    runs, is_whole = [], True
    with common.reporting(as_json):
        watched = [name for name in (*names, *rule_files) if name.endswith(".py") and (store or scheduler)]
        dependencies.watch(watched)
        chosen = choose_rules(names, rule_files, built_in=False)
        work = partial(
            _fuzz,
            names=names,
            files=rule_files,
            settings=replace(fuzzing.QUICK, timeout=timeout),
            watched=watched,
            may_be_stale=bool(scheduler),
        )
        rounds = _rounds(seed, seconds, programs, firings, jobs)
        with open_store(store, "fuzz", names, rule_files, dependencies.files_read(), timeout) as kept:
            memo = _Kept(kept) if kept else None
            with closing(in_parallel(work, rounds, jobs, "fuzzing", _lost, scheduler=scheduler, memo=memo)) as outcomes:
                for outcome in outcomes:
                    if isinstance(outcome, InputError):
                        raise outcome
                    if isinstance(outcome, LocatedError):
                        terminal.complain(str(outcome))
                        is_whole = False
                        continue
                    runs.append(outcome.run)
                    if outcome.run.failures:
                        status.note_failure()
                        break
    run = _merged(runs, jobs)
    often = firings or fuzzing.FIRINGS
    if as_json:
        seldom = [{"rule": name, "flag": goal} for name, goal in run.seldom(often)]
        terminal.emit(run.to_json() | {"seed": seed, "seldom": seldom})
    else:
        terminal.show(*_lines(run, {rule.name for _, rule in chosen}, often))
    if out:
        terminal.show(*(f"saved {_save(failure, out)}" for failure in run.failures), stderr=True)
    sys.exit(terminal.OK if is_whole and Verdict.TESTED in run.verdicts else terminal.UNDECIDED)
