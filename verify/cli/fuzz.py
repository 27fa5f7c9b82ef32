"""`wavecheck fuzz`."""

import os
import sys
import textwrap
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
from rich.text import Text

from ir.errors import InputError, LocatedError
from ir.reader import parse
from opt.rule_files import blaming
from opt.rules import RULES
from verify import fuzzing
from verify.checker import check
from verify.cli import common
from verify.cli.prove import RULE_ARGUMENTS, choose_rules, rule_files_option
from verify.cli.report import counted, result_lines, summary
from verify.cli.workers import in_parallel
from verify.fuzzing import Failure, Fuzzed
from verify.results import Verdict
from verify.settings import Settings

_SEEDS_APART = 1 << 32
_SECONDS = 30.0


def _fuzz(
    share: tuple[Settings, int | None], names: tuple[str, ...], files: tuple[str, ...], seconds: float | None
) -> Fuzzed | LocatedError:
    """The rules that are named or given are the focus. The built-in ones run beside them."""
    chosen = choose_rules(names, files, built_in=False)
    own = [rule for origin, rule in chosen if origin]
    try:
        with blaming(*(origin for origin, _ in chosen if origin)):
            focus = [rule for _, rule in chosen]
            return fuzzing.fuzz([*own, *RULES], share[0], seconds=seconds, programs=share[1], focus=focus)
    except InputError as error:
        return error


def _merged(runs: list[Fuzzed]) -> Fuzzed:
    fired: Counter[str] = Counter()
    for run in runs:
        fired.update(run.fired)
    verdicts, failures = [v for run in runs for v in run.verdicts], [f for run in runs for f in run.failures]
    return Fuzzed(fired, sum(run.programs for run in runs), verdicts, failures, max(run.seconds for run in runs))


def _failure_lines(failure: Failure) -> Iterator[Text | str]:
    subject = ", ".join(failure.rules) or "the engine"
    yield Text.assemble((f"{failure.fault:<8} ", "bold red"), subject, (f"  {failure.detail}", "dim"))
    for number, line in enumerate(failure.pair.splitlines(), 1):
        yield Text.assemble((f"  {number:>3} ", "dim"), line)
    if failure.fault == "refuted":
        [result] = check(parse(failure.pair), Settings(method="test"))
        yield from list(result_lines(result, None))[1:]


def _save(failure: Failure, folder: Path) -> Path:
    """Under a name that is not yet taken."""
    folder.mkdir(parents=True, exist_ok=True)
    path = next(p for n in range(1, sys.maxsize) if not os.path.lexists(p := folder / f"{failure.fault}-{n}.aco"))
    heading = common.printable(f"# {failure.fault}: {', '.join(failure.rules)} {failure.detail}".strip())
    path.write_text(f"{heading}\n{failure.pair}", encoding="utf-8")
    return path


@click.command()
@click.argument("names", nargs=-1, metavar=RULE_ARGUMENTS)
@rule_files_option
@click.option("--seconds", type=click.FloatRange(0, min_open=True), help=f"How long.  [default: {_SECONDS:.0f}]")
@click.option("--programs", type=click.IntRange(min=1), help="How many, which makes a run repeatable.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="Save failing pairs here.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="For programs and inputs.")
@click.option("--jobs", "-j", type=click.IntRange(min=1), default=1, show_default=True, help="Processes to use.")
@click.option("--timeout", type=float, default=fuzzing.QUICK.timeout, show_default=True, help="Seconds a program.")
@common.json_option
def fuzz(
    names: tuple[str, ...],
    rule_files: tuple[str, ...],
    seconds: float | None,
    programs: int | None,
    out: Path | None,
    seed: int,
    jobs: int,
    timeout: float,
    as_json: bool,
) -> None:
    """Generate programs, optimise them, and lint and test the result. Rules that are named or given get the focus.

    A process stops at its first failure, which it shrinks. Exits with 1 if there is one.

    \b
    Example:
      wavecheck fuzz --seconds 60 --rules examples/my_rules.py
    """
    with common.reporting(as_json):
        focus = {rule.name for _, rule in choose_rules(names, rule_files, built_in=False)}
        settings = [replace(fuzzing.QUICK, seed=seed + job * _SEEDS_APART, timeout=timeout) for job in range(jobs)]
        shares = [(own, programs and (programs + job) // jobs) for job, own in enumerate(settings)]
        work = partial(_fuzz, names=names, files=rule_files, seconds=seconds or (None if programs else _SECONDS))
        runs = []
        with closing(in_parallel(work, shares, jobs, "fuzzing")) as outcomes:
            for outcome in outcomes:
                if isinstance(outcome, LocatedError):
                    raise outcome
                runs.append(outcome)
    run = _merged(runs)
    if as_json:
        common.emit(run.to_json() | {"seed": seed})
    else:
        counts = [f"{name}:{count}" for name, count in run.fired.most_common() if count]
        common.show(
            Text("fired", style="bold"),
            *textwrap.wrap(" ".join(counts), 118, initial_indent="  ", subsequent_indent="  "),
        )
        if idle := [name for name, count in run.fired.items() if not count and name in focus]:
            common.show(Text.assemble(("never fired  ", "bold yellow"), ", ".join(idle)))
        for failure in run.failures:
            common.show(*_failure_lines(failure))
        checked, failures = summary(run.verdicts, []) or "none changed", counted(len(run.failures), "failure")
        common.show(f"{counted(run.programs, 'program')} in {run.seconds:.0f} s: {checked}; {failures}")
    if out:
        common.show(*(f"saved {_save(failure, out)}" for failure in run.failures), stderr=True)
    sys.exit(common.FAILED if run.failures else common.OK if Verdict.TESTED in run.verdicts else common.UNDECIDED)
