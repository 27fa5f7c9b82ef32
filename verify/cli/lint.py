"""`wavecheck lint`."""

import sys
from dataclasses import asdict

import click
from rich.text import Text

import ir.lint
from ir.errors import InputError
from ir.reader import Overrides, load
from verify.cli import common


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@common.with_overrides
@common.json_option
@common.unused_seed_option
def lint(paths: tuple[str, ...], overrides: Overrides, as_json: bool) -> None:
    """Check that programs are well formed and can be encoded.

    Exits with 0 if all are legal, 1 if any is not, and 2 on bad input.

    \b
    Example:
      wavecheck lint examples/right --target gfx9
    """
    illegal = unreadable = False
    for file in common.find_files(paths):
        try:
            problems = ir.lint.lint(load(file, overrides))
        except InputError as error:
            unreadable = True
            common.report_error(error, as_json)
            continue
        illegal = illegal or bool(problems)
        if as_json:
            common.emit({"file": file, "legal": not problems, "problems": [asdict(problem) for problem in problems]})
        else:
            verdict = ("illegal ", "bold red") if problems else ("legal   ", "bold green")
            common.show(
                Text.assemble(verdict, common.printable(file)),
                *(f"  {file}:{p.line}: {p.target}: {p.message}" for p in problems),
            )
    sys.exit(common.FAILED if illegal else common.BAD_INPUT if unreadable else common.OK)
