"""What the commands share: options, output, workers and exit statuses."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import click

from ir.aco.program import SPANS
from ir.aco.reader import Overrides
from ir.errors import InputError, LocatedError
from ir.isa.mode import parse_settings
from ir.logs.sources import holds_log
from verify.jobs.faults import internal_error
from verify.jobs.progress import abandon, show_progress
from verify.reports import status
from verify.reports.terminal import BAD_INPUT, FAILED, OK, UNDECIDED, complain, report_error
from verify.results import Verdict
from verify.settings import Settings

Command = Callable[..., Any]

_PIPE_CLOSED = 141
_TIME_LIMIT = 60


@contextmanager
def ending_cleanly() -> Iterator[None]:
    """Left to Python or click, each of these failures would exit with 1, which reads as `refuted`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    ending = status.begin()
    try:
        try:
            yield
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except (click.ClickException, click.exceptions.Exit):
        raise
    except SystemExit as error:
        sys.exit(ending.final(error.code) if isinstance(error.code, int) else error.code)
    except LocatedError as error:
        complain(str(error))
        sys.exit(ending.final(BAD_INPUT if isinstance(error, InputError) else UNDECIDED))
    except OSError as error:
        abandon(sys.stdout)
        if isinstance(error, BrokenPipeError):
            sys.exit(_PIPE_CLOSED)
        complain(str(error))
        sys.exit(ending.final(BAD_INPUT))
    except Exception as error:
        complain(str(internal_error(error)))
        sys.exit(ending.final(UNDECIDED))


@contextmanager
def reporting(as_json: bool, file: str | None = None) -> Iterator[None]:
    """End the command on an error in its input, which is a JSON line too if those are asked for."""
    try:
        yield
    except LocatedError as error:
        report_error(error.at(file), as_json)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else UNDECIDED)


def _options(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def words(values: Iterable[str]) -> list[str]:
    return [word for value in values for word in value.replace(",", " ").split()]


def with_halves(command: Command) -> Command:
    """Adds the options for a pair that is kept in two files, and passes them on as `halves`."""

    @_options(
        click.option("--before", metavar="FILE", help="With --after: a pair kept in two files."),
        click.option("--after", metavar="FILE", help="The other half of that pair."),
    )
    @wraps(command)
    def run(before: str | None, after: str | None, **rest: Any) -> Any:
        if bool(before) != bool(after):
            raise click.UsageError("give both --before and --after")
        return command(halves=(before, after) if before else None, **rest)

    return run


def with_overrides(command: Command) -> Command:
    """Adds the options that override directives, and passes them on as `overrides`."""

    @_options(
        click.option("--target", "targets", multiple=True, metavar="NAME", help="A generation or chip; may repeat."),
        click.option("--wave", type=click.Choice(["32", "64"]), help="The wave size."),
        click.option("--mode", multiple=True, metavar="KEY=VALUE", help="A float mode field; may repeat."),
        click.option("--assume", multiple=True, metavar="NAME=ANSWER", help="Answer an open hardware question."),
        click.option("--mesa-version", metavar="VERSION", help="Whose notation and flags the programs have."),
    )
    @wraps(command)
    def run(
        targets: list[str], wave: str | None, mode: list[str], assume: list[str], mesa_version: str | None, **rest: Any
    ) -> Any:
        settings, answers = parse_settings(words(mode)), parse_settings(words(assume))
        overrides = Overrides(words(targets), int(wave) if wave else None, settings, answers, mesa_version)
        return command(overrides=overrides, **rest)

    return run


span_option = click.option(
    "--span",
    type=click.Choice([*SPANS, "all"]),
    help="From NIR to ACO's IR, from there through register allocation, or on to the machine code.  [default: ir]",
)


def with_span(command: Command) -> Command:
    """Adds `--span` to the `overrides`, so it stands below `with_overrides`."""

    @span_option
    @wraps(command)
    def run(span: str | None, overrides: Overrides, **rest: Any) -> Any:
        return command(overrides=replace(overrides, span=span), **rest)

    return run


def with_settings(command: Command) -> Command:
    """Adds the options that say how hard to check, and passes them on as `settings`, `jobs` and `require_proof`."""

    @_options(
        click.option("--method", type=click.Choice(["test", "prove"]), help="Only test, or only prove."),
        click.option("--strict", is_flag=True, help="Grant no liberty but nan-bits."),
        click.option("--require-proof", is_flag=True, help="Exit with 3 unless everything is proved."),
        click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="For test inputs."),
        click.option("--timeout", type=float, default=Settings().timeout, show_default=True, help="Seconds a query."),
        click.option("--time-limit", type=float, metavar="SECONDS", help=f"For one pair.  [default: {_TIME_LIMIT}]"),
        click.option("--no-cross-check", is_flag=True, help="Do not run what is proved on the interpreter too."),
        click.option("--solver", type=click.Choice(["z3", "bitwuzla"]), help="Use only this one for exact arithmetic."),
        click.option("--memory", type=int, default=Settings().memory, show_default=True, help="MiB for a solver."),
        click.option("--exhaustive", is_flag=True, help="Try every input where there are up to 2^32."),
        click.option("--smt", metavar="DIR", help="Save each solver query in this folder."),
        click.option("--jobs", "-j", type=click.IntRange(min=1), help="Processes to use.  [default: one a core]"),
    )
    @wraps(command)
    def run(method: Any, solver: str | None, **rest: Any) -> Any:
        plain = {name: rest.pop(name) for name in ("strict", "seed", "timeout", "memory", "exhaustive", "smt")}
        limit, cross_check = rest.pop("time_limit"), not rest.pop("no_cross_check")
        plain["time_limit"] = _TIME_LIMIT if limit is None and not rest["require_proof"] else limit
        solvers = [solver] if solver else Settings().solvers
        settings = Settings(method or "both", solvers=solvers, progress=show_progress, cross_check=cross_check, **plain)
        return command(settings=settings, **rest)

    return run


with_scale = _options(
    click.option("--scheduler", metavar="ADDRESS", help="Spread the work over this Dask cluster."),
    click.option("--store", metavar="FILE", help="Keep results in this SQLite file, and reuse those that it has."),
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
unused_seed_option = click.option("--seed", type=int, hidden=True, expose_value=False)


def find_files(paths: Iterable[str]) -> list[str]:
    """The paths, with each folder replaced by the `.aco` files and drivers' logs under it."""
    files: list[str] = []
    for path in paths:
        files += (path != "-" and os.path.isdir(path) and _files_under(path)) or [path]
    if files.count("-") > 1:
        raise click.UsageError("standard input can be read only once")
    return files


def _files_under(folder: str) -> list[str]:
    """What cannot be opened, be it a folder or a dangling link, is listed too, so that it is reported."""
    found: list[Path] = []
    for parent, _, names in os.walk(folder, onerror=lambda error: found.append(Path(error.filename))):
        found.extend(Path(parent, name) for name in names if _is_input(Path(parent, name)))
    return sorted(map(str, found))


def _is_input(path: Path) -> bool:
    name = re.sub(r"\.(gz|xz|zst)$", "", path.name.lower())
    return name.endswith(".aco") or (name.endswith((".log", ".txt")) and path.is_file() and holds_log(path))


def exit_status(verdicts: Sequence[Verdict], errors: Sequence[LocatedError], require_proof: bool) -> int:
    if Verdict.REFUTED in verdicts:
        return FAILED
    if any(isinstance(error, InputError) for error in errors) or not (verdicts or errors):
        return BAD_INPUT
    good = {Verdict.PROVED} if require_proof else {Verdict.PROVED, Verdict.TESTED}
    return OK if good.issuperset(verdicts) and not errors else UNDECIDED
