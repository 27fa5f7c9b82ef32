"""`wavecheck opt`."""

from dataclasses import replace

import click

from ir.printer import format_source
from ir.questions import QUESTIONS
from ir.reader import Overrides, load
from opt.engine import optimise
from opt.rule_files import blaming
from verify.cli import common
from verify.cli.prove import choose_rules, rule_files_option


@click.command()
@click.argument("file")
@click.option("--pair", is_flag=True, help="Print the program before and after, as a pair that check reads.")
@click.option("--rule", "names", multiple=True, metavar="NAME", help="Apply only this rule; may repeat.")
@rule_files_option
@common.with_overrides
@common.json_option
@common.unused_seed_option
def opt(
    file: str, pair: bool, names: tuple[str, ...], rule_files: tuple[str, ...], overrides: Overrides, as_json: bool
) -> None:
    """Print the optimised program; of a pair, its before.

    \b
    Example:
      wavecheck opt examples/saturate.aco --pair | wavecheck check -
    """
    with common.reporting(as_json):
        source = load(file, overrides)
        chosen = choose_rules(names, rule_files, built_in=True)
    if any(answer != QUESTIONS[name].default for name, answer in source.answers.items()):
        common.complain("the rules are proved under the default answers to open questions; check the result", "warning")
    if len(source.targets) > 1 and not as_json:
        common.complain(f"optimising for {source.targets[0]}, the first target; --target picks another", "warning")
    for target in source.targets if as_json else source.targets[:1]:
        with common.reporting(as_json, file), blaming(*{file for file, _ in chosen if file}):
            result = optimise(source, [rule for _, rule in chosen], target)
        if not result.settled:
            common.complain("the rules keep rewriting each other's results, and were stopped", "warning")
        both = result.source
        text = format_source(both if pair else replace(both, before=both.programs[-1], after=None))
        if as_json:
            common.emit({"file": file, "target": str(target), "program": text, "rules": result.fired})
        else:
            click.echo(text, nl=False)
