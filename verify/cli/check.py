"""`wavecheck check`."""

import sys
from contextlib import closing
from functools import partial

import click

from ir.errors import InputError, LocatedError
from ir.mode import format_settings
from ir.program import Source
from ir.reader import Overrides, load, load_pair
from verify import checker
from verify.cli import common
from verify.cli.report import result_lines, summary
from verify.cli.workers import in_parallel
from verify.results import Result, Verdict
from verify.settings import Settings


def _check(what: str | Source | InputError, overrides: Overrides, settings: Settings) -> list[Result] | LocatedError:
    if isinstance(what, InputError):
        return what
    file = what if isinstance(what, str) else what.file
    try:
        return checker.check(load(what, overrides) if isinstance(what, str) else what, settings)
    except LocatedError as error:
        return error.at(file)
    except Exception as error:
        return common.internal_error(error, file)


def _read_now(paths: tuple[str, ...], overrides: Overrides) -> Source | InputError:
    """Worker processes have no standard input."""
    try:
        return load(paths[0], overrides) if len(paths) == 1 else load_pair(paths[0], paths[1], overrides)
    except InputError as error:
        return error


def _override_arguments(overrides: Overrides) -> list[str]:
    options = {"--wave": str(overrides.wave or ""), "--mode": format_settings(overrides.mode)}
    options["--assume"] = format_settings(overrides.assume)
    return [word for option, value in options.items() if value for word in (option, value)]


@click.command()
@click.argument("paths", nargs=-1, metavar="PATH...")
@click.option("--before", metavar="FILE", help="With --after: a pair kept in two files.")
@click.option("--after", metavar="FILE", help="The other half of that pair.")
@common.with_overrides
@common.with_settings
@common.json_option
def check(
    paths: tuple[str, ...],
    before: str | None,
    after: str | None,
    overrides: Overrides,
    settings: Settings,
    jobs: int | None,
    require_proof: bool,
    as_json: bool,
) -> None:
    """Test and prove pairs. Folders are searched for .aco files, and - is standard input.

    Exits with 0 if all are proved or tested, 1 if any is refuted, 2 on bad input, and 3 if any is undecided.
    """
    if bool(before) != bool(after) or not (paths or before):
        raise click.UsageError("give one or more paths, or both --before and --after")
    files = common.find_files(paths)
    work: list[str | Source | InputError] = [_read_now((f,), overrides) if f == "-" else f for f in files]
    names = [[f"./{file}" if file.startswith("-") and file != "-" else file] for file in files]
    if before and after:
        work.append(_read_now((before, after), overrides))
        names.append(["--before", before, "--after", after])
    verdicts: list[Verdict] = []
    errors: list[LocatedError] = []
    check_one = partial(_check, overrides=overrides, settings=settings)
    with closing(in_parallel(check_one, work, jobs, "checking")) as outcomes:
        for outcome, name in zip(outcomes, names, strict=True):
            if isinstance(outcome, LocatedError):
                errors.append(outcome)
                common.report_error(outcome, as_json)
                continue
            for result in outcome:
                verdicts.append(result.verdict)
                if as_json:
                    common.emit(result.to_json())
                else:
                    common.show(*result_lines(result, [*name, *_override_arguments(overrides)]))
    if len(verdicts) + len(errors) > 1 and not as_json:
        common.show(summary(verdicts, errors))
    sys.exit(common.exit_status(verdicts, errors, require_proof))
