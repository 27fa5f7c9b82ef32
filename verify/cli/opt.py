"""`wavecheck opt`."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

import click

from ir.aco.printer import format_source
from ir.aco.program import Source
from ir.aco.reader import Overrides, load
from ir.errors import InputError
from ir.isa.questions import QUESTIONS, answer_to
from ir.logs.sources import find_pairs
from opt.engine.optimiser import Optimised, optimise
from opt.engine.statistics import Totals
from opt.language.declaration import Rule
from opt.rules.files import blaming
from verify.cli import common
from verify.cli.prove import choose_rules, rule_files_option
from verify.reports import terminal

Chosen = Sequence[tuple[str | None, Rule]]


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="FILE...")
@click.option("--pair", is_flag=True, help="Print the program before and after, as a pair that check reads.")
@click.option("--stats", is_flag=True, help="Print totals and how often each rule fired, for any number of files.")
@click.option("--rule", "names", multiple=True, metavar="NAME", help="Apply only this rule; may repeat.")
@rule_files_option
@common.with_overrides
@common.json_option
@common.unused_seed_option
def opt(
    paths: tuple[str, ...],
    pair: bool,
    stats: bool,
    names: tuple[str, ...],
    rule_files: tuple[str, ...],
    overrides: Overrides,
    as_json: bool,
) -> None:
    """Print the optimised program; of a pair, its before.

    \b
    Examples:
      wavecheck opt examples/saturate.aco --pair | wavecheck check -
      wavecheck opt examples/right --stats
    """
    if (stats and pair) or (len(paths) > 1 and not stats):
        raise click.UsageError("opt prints one program or pair, or else with --stats the totals of any number")
    with common.reporting(as_json):
        chosen = choose_rules(names, rule_files, built_in=True)
    if stats:
        sys.exit(_print_totals(common.find_files(paths), chosen, overrides, as_json))
    with common.reporting(as_json, paths[0]):
        source = load(paths[0], overrides)
        if len(source.targets) > 1 and not as_json:
            terminal.complain(
                f"optimising for {source.targets[0]}, the first target; --target picks another", "warning"
            )
            source = replace(source, targets=source.targets[:1])
        for result in _optimised(source, chosen):
            both = result.source
            text = format_source(both if pair else replace(both, before=both.programs[-1], after=None))
            if as_json:
                terminal.emit(
                    {"file": paths[0], "target": str(both.targets[0]), "program": text, "rules": result.fired}
                )
            else:
                click.echo(text, nl=False)


def _optimised(source: Source, chosen: Chosen) -> Iterator[Optimised]:
    """For each of its targets."""
    if any(answer_to(name, source.answers) != question.default for name, question in QUESTIONS.items()):
        terminal.complain(
            "the rules are proved under the default answers to open questions; check the result", "warning"
        )
    own = (rewrite for file, rule in chosen if file for rewrite in rule.rewrites)
    if not source.before.dialect.fine_float_flags and any(rewrite.dialect.fine_float_flags for rewrite in own):
        terminal.complain("a guard in Mesa 26's flags is met only by its programs; pass --mesa-version 26.2", "note")
    for target in source.targets:
        with blaming(*{file for file, _ in chosen if file}):
            result = optimise(source, [rule for _, rule in chosen], target)
        if not result.settled:
            terminal.complain("the rules keep rewriting each other's results, and were stopped", "warning")
        yield result


def _print_totals(files: Sequence[str], chosen: Chosen, overrides: Overrides, as_json: bool) -> int:
    """A shader that cannot be read is reported and left out. Returns the exit status."""
    totals, status = Totals(), terminal.OK
    for found in (found for file in files for found in find_pairs(file, overrides, or_program=True)):
        try:
            for source in found.read()[:1]:
                for result in _optimised(source, chosen):
                    totals.add(result)
        except InputError as error:
            status = terminal.BAD_INPUT
            terminal.report_error(error.at(found.file), as_json)
    if as_json:
        terminal.emit(totals.to_json())
    elif totals.shaders:
        terminal.show(*totals.lines())
    return status
