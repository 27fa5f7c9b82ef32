"""`wavecheck lint`."""

import sys

import click
from rich.text import Text

import ir.legality.lint
from ir.aco.reader import Overrides
from ir.errors import InputError
from ir.logs.sources import find_pairs
from verify.cli import common
from verify.reports import terminal


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@common.with_overrides
@common.json_option
@common.unused_seed_option
def lint(paths: tuple[str, ...], overrides: Overrides, as_json: bool) -> None:
    """Check that programs are well formed and can be encoded, in .aco files or drivers' logs.

    Exits with 0 if all are legal, 1 if any is not, and 2 on bad input.

    \b
    Example:
      wavecheck lint examples/right --target gfx9
    """
    illegal = unreadable = False
    for pair in (pair for file in common.find_files(paths) for pair in find_pairs(file, overrides, or_program=True)):
        file = pair.file
        try:
            sources = pair.read()
        except InputError as error:
            unreadable = True
            terminal.report_error(error, as_json)
            continue
        problems = [problem for source in sources for problem in ir.legality.lint.lint(source)]
        shader = {"name": pair.name} if sources[0].provenance else {}
        illegal = illegal or bool(problems)
        if as_json:
            terminal.emit({"file": file, **shader, "legal": not problems, "problems": [p.to_json() for p in problems]})
        else:
            verdict = ("illegal ", "bold red") if problems else ("legal   ", "bold green")
            terminal.show(
                Text.assemble(verdict, terminal.printable(" ".join((file, *shader.values())))),
                *(f"  {file}:{p.line}: {p.target}: {p.message}" for p in problems),
            )
    sys.exit(terminal.FAILED if illegal else terminal.BAD_INPUT if unreadable else terminal.OK)
