"""`wavecheck export`."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import click

from ir.aco.program import Source
from ir.aco.reader import Overrides, load_pair
from ir.errors import InputError
from ir.logs.sources import find_pairs
from ir.text import read_text
from verify.checker import check
from verify.cli import common
from verify.reports.export.aco_test import aco_test
from verify.reports.export.issue import issue_text
from verify.results import Verdict
from verify.settings import Settings


def _read(file: str, overrides: Overrides) -> list[Source]:
    pairs = list(islice(find_pairs(file, overrides), 2))
    sources = [source for pair in pairs for source in pair.read()]
    if len(pairs) > 1:
        raise InputError("this log holds several shaders; check --save-failing DIR writes each failure as a pair")
    if not sources or not all(source.after for source in sources):
        raise InputError("this is no pair; a pair needs .before and .after", line=1)
    return sources


def _tests(sources: Sequence[Source], name: str, settings: Settings) -> str:
    cases = [(source, target) for source in sources for target in source.targets]
    return "\n".join(aco_test(s, t, f"{name[:50]}_{t}" if cases[1:] else name, settings) for s, t in cases)


def _report(sources: Sequence[Source], shader: str | None, settings: Settings) -> str:
    """On the first target that refutes it."""
    for source in sources:
        for result in check(source, settings):
            if result.verdict == Verdict.REFUTED:
                return issue_text(source, result, shader, settings)
    raise InputError(f"there is no bug to report: the pair is {result.verdict}, not refuted")


@click.command()
@click.argument("file", required=False, metavar="PAIR")
@common.with_halves
@click.option("--name", help="The name of the test.  [default: that of the file]")
@click.option("--report", is_flag=True, help="Print the text of a bug report, with the test in it.")
@click.option("--shader", metavar="FILE", help="With --report: the source of the shader that the pair came from.")
@click.option("--strict", is_flag=True, help="Grant no liberty but nan-bits.")
@common.with_overrides
def export(
    file: str | None,
    halves: tuple[str, str] | None,
    name: str | None,
    report: bool,
    shader: str | None,
    strict: bool,
    overrides: Overrides,
) -> None:
    """Print a pair as a test for Mesa's src/amd/compiler/tests, or as a bug report.

    The test builds before. It expects after or, if the pair is refuted, right code in its place.

    \b
    Examples:
      wavecheck export examples/right/omod.aco
      wavecheck export --report examples/findings/dpp_shift.aco --shader examples/findings/dpp_shift.comp
    """
    if bool(file) == bool(halves):
        raise click.UsageError("give a file, or both --before and --after")
    if shader and not report:
        raise click.UsageError("--shader goes with --report")
    settings = Settings(strict=strict, timeout=5, time_limit=60)
    with common.reporting(False, halves[1] if halves else file):
        sources = [load_pair(*halves, overrides)] if halves else _read(file or "", overrides)
        if report:
            text = _report(sources, read_text(shader) if shader else None, settings)
        else:
            text = _tests(sources, name or Path(sources[0].file).stem, settings)
    click.echo(text, nl=False)
