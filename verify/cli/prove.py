"""`wavecheck rules` and `wavecheck prove`."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cache, partial
from itertools import groupby

import click
from rich.text import Text

from ir.errors import InputError, LocatedError, unknown
from ir.reader import Overrides
from opt.declaration import Rule
from opt.rule_files import blaming, load_rules
from opt.rules import RULES
from verify import rule_proofs
from verify.cli import common
from verify.cli.report import counted, headline, result_lines, summary
from verify.cli.workers import in_parallel
from verify.rule_proofs import RuleResult
from verify.settings import Settings

rule_files_option = click.option(
    "--rules", "rule_files", multiple=True, metavar="FILE.py", help="Also use the rules that this file declares."
)


@cache
def _rules_in(file: str | None) -> Sequence[Rule]:
    return load_rules(file) if file else RULES


def choose_rules(names: Sequence[str], files: Sequence[str], built_in: bool) -> list[tuple[str | None, Rule]]:
    """Each rule with its file. A name may be a file, which stands for all its rules unless some of them are named."""
    given = [name for name in names if name.endswith(".py") or (not name.isidentifier() and os.path.isfile(name))]
    own = [(file, rule) for file in dict.fromkeys([*files, *given]) for rule in _rules_in(file)]
    known: list[tuple[str | None, Rule]] = [*own, *((None, rule) for rule in RULES)]
    by_name = {rule.name: (file, rule) for file, rule in reversed(known)}
    wanted = [name for name in names if name not in given]
    for name in wanted:
        if name not in by_name:
            raise unknown("rule", name, by_name)
    if not names:
        return known if built_in or not own else known[: len(own)]
    named = [by_name[name] for name in dict.fromkeys(wanted)]
    whole = set(given if wanted else [*files, *given]) - {file for file, _ in named}
    return [*((file, rule) for file, rule in own if file in whole), *named]


@click.command()
@click.argument("names", nargs=-1, metavar="[RULE|FILE.py]...")
@rule_files_option
@common.json_option
def rules(names: tuple[str, ...], rule_files: tuple[str, ...], as_json: bool) -> None:
    """List the rules. A rule that is named is shown with all its rewrites."""
    with common.reporting(as_json):
        chosen = choose_rules(names, rule_files, built_in=False)
    for _, rule in chosen:
        if as_json:
            record = {"name": rule.name, "stage": rule.stage, "summary": rule.summary, "guards": rule.guard_names}
            common.emit(record | {"rewrites": len(rule.rewrites)})
            continue
        size = f"  {rule.stage}, {counted(len(rule.rewrites), 'rewrite')}"
        common.show(Text.assemble((rule.name, "bold"), (size, "dim")), f"  {rule.summary}")
        common.show(*(f"  if: {name}" for name in rule.guard_names))
        common.show(*(f"    {rewrite}" for rewrite in (rule.rewrites if rule.name in names else ())))


def _prove(task: tuple[str | None, int, slice], settings: Settings, overrides: Overrides) -> RuleResult | LocatedError:
    """A rule is sent to a worker by its place in its file, as its guards cannot be pickled."""
    file, position, part = task
    try:
        with blaming(*filter(None, [file])):
            return rule_proofs.prove(_rules_in(file)[position], settings, overrides, part)
    except InputError as error:
        return error.at(file)
    except Exception as error:
        return common.internal_error(error, file)


def _lines(result: RuleResult) -> Iterator[Text]:
    remark = f"{counted(result.cases, 'case')} as {counted(len(result.verdicts), 'obligation')}, {result.seconds:.1f} s"
    yield headline(result.verdict, result.name, remark)
    if not result.cases:
        yield Text("  no target and mode both pass the guards and can encode the replacement")
    if result.failure and result.failing_pair:
        for number, line in enumerate(result.failing_pair.splitlines(), 1):
            yield Text.assemble((f"  {number:>3} ", "dim"), line)
        yield from list(result_lines(result.failure, None))[1:]


@click.command()
@click.argument("names", nargs=-1, metavar="[RULE|FILE.py]...")
@rule_files_option
@common.with_overrides
@common.with_settings
@common.json_option
def prove(
    names: tuple[str, ...],
    rule_files: tuple[str, ...],
    overrides: Overrides,
    settings: Settings,
    jobs: int | None,
    require_proof: bool,
    as_json: bool,
) -> None:
    """Prove rules for every case that their guards admit: the built-in ones, those named, or those in a file.

    --target, --wave and --mode narrow the cases. The exit statuses are those of check.
    """
    with common.reporting(as_json):
        chosen = choose_rules(names, rule_files, built_in=False)
    tasks = [(file, _rules_in(file).index(rule), part) for file, rule in chosen for part in rule_proofs.parts_of(rule)]
    verdicts, errors = [], []
    prove_part = partial(_prove, settings=settings, overrides=overrides)
    with closing(in_parallel(prove_part, tasks, jobs, "proving")) as outcomes:
        for _, group in groupby(tasks, lambda task: task[:2]):
            parts = [next(outcomes) for _ in group]
            if error_found := next((part for part in parts if isinstance(part, LocatedError)), None):
                errors.append(error_found)
                common.report_error(error_found, as_json)
                continue
            result = rule_proofs.combined([part for part in parts if isinstance(part, RuleResult)])
            verdicts.append(result.verdict)
            if as_json:
                common.emit(result.to_json())
            else:
                common.show(*_lines(result))
    if len(chosen) > 1 and not as_json:
        common.show(summary(verdicts, errors))
    sys.exit(common.exit_status(verdicts, errors, require_proof))
