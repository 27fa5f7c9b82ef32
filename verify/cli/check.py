"""`wavecheck check`."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ir.aco.reader import Overrides, read_two_files
from ir.errors import InputError
from ir.logs.sources import Unparsed, find_pairs
from verify.cli import common
from verify.cli.capture import with_build
from verify.cli.reporting import Reporting, baseline_name, with_reporting
from verify.radv.driver.capture import Compiler
from verify.radv.driver.installation import Build
from verify.radv.driver.pairs import compiled_pairs, compilers_for, is_shader, with_shaders
from verify.reports import terminal
from verify.settings import Settings

if TYPE_CHECKING:
    from verify.cli.session import Session


def _pairs(
    paths: Sequence[str], halves: tuple[str, str] | None, overrides: Overrides, compilers: Sequence[Compiler]
) -> Iterator[Unparsed]:
    for path in paths:
        yield from compiled_pairs(path, compilers, overrides) if is_shader(path) else find_pairs(path, overrides)
    if halves:
        # Read here, since a worker has no standard input.
        try:
            yield Unparsed(halves[1], Path(halves[1]).stem, partial(list, read_two_files(*halves, overrides)))
        except InputError as error:
            yield Unparsed.failed(Path(halves[1]).stem, error)


def _read_baseline(session: "Session", inputs: Sequence[str], compilers: Sequence[Compiler]) -> None:
    asked, overrides = session.asked, session.overrides
    if build := asked.baseline_build:
        if others := [path for path in (*inputs, *(session.halves or ())) if not is_shader(path)]:
            raise InputError(
                "another build can compile only GLSL or SPIR-V; compare this with a store or a log", others[0]
            )
        earlier = compilers_for(inputs, overrides, build)
        session.compare_with(baseline_name(earlier[0], compilers[0]), _pairs(inputs, None, overrides, earlier))
    elif asked.baseline_store:
        session.compare_with_store(asked.baseline_store)
    elif asked.baseline:
        paths = [] if compilers else common.find_files([asked.baseline])
        if not paths or os.path.isdir(paths[0]) or is_shader(paths[0]):
            kinds = "or a store" if compilers else "a store, or logs and pairs"
            raise InputError(f"--baseline takes a build of Mesa that has RADV, {kinds}", asked.baseline)
        session.taken.update(map(os.path.realpath, paths))
        session.compare_with(asked.baseline, (pair for path in paths for pair in find_pairs(path, overrides)))


@click.command()
@click.argument("paths", nargs=-1, metavar="PATH...")
@common.with_halves
@common.with_overrides
@common.with_span
@common.with_settings
@with_build
@with_reporting
@click.option("--save-proof", metavar="DIR", help="Write the certificate of each pair that is proved.")
@click.option("--proof", type=click.Path(exists=True), help="Check this certificate, or these, with no search.")
def check(
    paths: tuple[str, ...],
    halves: tuple[str, str] | None,
    overrides: Overrides,
    settings: Settings,
    build: Build,
    asked: Reporting,
    proof: str | None,
) -> None:
    """Test and prove pairs, the shaders in drivers' logs, and what RADV makes of GLSL or SPIR-V.

    A folder is searched for .aco files and logs or, if it has none, for shaders; - is standard input. Exits with 0 if
    all are proved or tested, 1 if any is refuted, 2 on bad input, and 3 if any is undecided.

    \b
    Examples:
      wavecheck check examples/wrong
      wavecheck check shader.comp --target navi31 --mesa ~/mesa/build
      wavecheck check shaders/ --target navi31 --mesa build --baseline build-main
      RADV_DEBUG=preoptir,shaders,nocache ./game 2> log
      wavecheck check log --target navi21 --span all --html report.html
    """
    # This brings numpy and Jinja with it, which --help should not wait for.
    from verify.cli.session import Session

    if not (paths or halves):
        raise click.UsageError("give one or more paths, or both --before and --after")
    if halves and overrides.spans != ("ir",):
        raise click.UsageError("--before and --after hold ACO IR, so they go with no other --span than ir")
    if proof and (asked.store or asked.scheduler):
        raise click.UsageError("--proof checks each certificate here and now, with no --store or --scheduler")
    settings = replace(settings, saves_proof=bool(asked.save_proof), proof=proof)
    inputs = with_shaders(common.find_files(paths))
    session = Session(overrides, settings, asked, (*inputs, *(halves or ())))
    session.halves, shaders = halves, list(filter(is_shader, inputs))
    with common.reporting(asked.as_json):
        compilers = compilers_for(shaders, overrides, build) if shaders else []
        _read_baseline(session, inputs, compilers)
    if build != Build() and not shaders:
        terminal.complain("no input is GLSL or SPIR-V, so the driver that was named is not run", "note")
    session.check(_pairs(inputs, halves, overrides, compilers), may_be_one=len(inputs) + bool(halves) == 1)
    sys.exit(session.finish())
