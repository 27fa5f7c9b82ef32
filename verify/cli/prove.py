"""`wavecheck rules` and `wavecheck prove`."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from itertools import groupby
from typing import Any

import click
from click.core import ParameterSource
from rich.text import Text

from ir.aco.reader import NO_OVERRIDES, Overrides
from ir.errors import InputError, LocatedError, unknown
from opt.language.declaration import Rule
from opt.language.one_line import is_one_line, parse_rule
from opt.rules import RULES
from opt.rules.files import blaming, load_rules
from verify.cli import common
from verify.cli.prove_nir import entries_of, is_nir, prove_entries
from verify.jobs import faults
from verify.jobs.workers import in_parallel
from verify.reports import status, terminal
from verify.reports.files import make_folder, save_case
from verify.reports.text import counted, headline, labelled, result_lines, shell_command, summary
from verify.results import Verdict
from verify.rules import proofs as rule_proofs
from verify.rules.failures import diagnose, prove_command
from verify.rules.proofs import RuleResult
from verify.settings import Settings

RULE_ARGUMENTS = "[RULE|FILE.py|'A -> B']..."
_MOST_SHOWN = 4

rule_files_option = click.option(
    "--rules",
    "rule_files",
    multiple=True,
    metavar="FILE.py",
    help="Also use the rules of this file, or a rule in one line.",
)


@cache
def rules_in(origin: str | None) -> Sequence[Rule]:
    """The built-in rules, those of a file, or the one that a line states."""
    if origin is None:
        return RULES
    if origin.endswith(".py") or not is_one_line(origin):
        return load_rules(origin)
    try:
        return [parse_rule(origin)]
    except InputError as error:
        raise error.at(origin) from None


def choose_rules(names: Sequence[str], files: Sequence[str], built_in: bool) -> list[tuple[str | None, Rule]]:
    """Each rule with its origin. A name may be a file, which stands for all its rules unless some of them are named."""
    given = [n for n in names if n.endswith(".py") or is_one_line(n) or (not n.isidentifier() and os.path.isfile(n))]
    own = [(file, rule) for file in dict.fromkeys([*files, *given]) for rule in rules_in(file)]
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
@click.argument("names", nargs=-1, metavar=RULE_ARGUMENTS)
@rule_files_option
@common.json_option
def rules(names: tuple[str, ...], rule_files: tuple[str, ...], as_json: bool) -> None:
    """List the rules. A rule that is named is shown with all its rewrites.

    \b
    Example:
      wavecheck rules fold_omod
    """
    with common.reporting(as_json):
        chosen = choose_rules(names, rule_files, built_in=False)
    for _, rule in chosen:
        if as_json:
            record = {"name": rule.name, "stage": rule.stage, "summary": rule.summary, "guards": rule.guard_names}
            terminal.emit(record | {"rewrites": len(rule.rewrites)})
            continue
        size = f"  {rule.stage}, {counted(len(rule.rewrites), 'rewrite')}"
        terminal.show(Text.assemble((rule.name, "bold"), (size, "dim")), f"  {rule.summary}")
        terminal.show(*(f"  if: {name}" for name in rule.guard_names))
        terminal.show(*(f"    {rewrite}" for rewrite in (rule.rewrites if rule.name in names else ())))


def _prove(task: tuple[str | None, int, slice], settings: Settings, overrides: Overrides) -> RuleResult | LocatedError:
    """A rule is sent to a worker by its place in its file, as its guards cannot be pickled."""
    file, position, part = task
    try:
        with blaming(*filter(None, [file])):
            return rule_proofs.prove(rules_in(file)[position], settings, overrides, part)
    except InputError as error:
        return error.at(file)
    except Exception as error:
        return faults.internal_error(error, file)


def lost(task: tuple[Any, ...], cause: str) -> LocatedError:
    """A worker that dies costs one rule its verdict."""
    file, position = task[:2]
    return faults.InternalError(f"{rules_in(file)[position].name}: {cause}", file)


def rule_lines(
    rule: Rule, result: RuleResult, settings: Settings, overrides: Overrides = NO_OVERRIDES
) -> Iterator[Text]:
    """The condition comes last, and takes a few seconds."""
    remark = f"{counted(result.cases, 'case')} as {counted(len(result.verdicts), 'obligation')}, {result.seconds:.1f} s"
    yield headline(result.verdict, result.name, remark)
    if is_one_line(rule.name):
        yield from (labelled("read as", text) for text in list(dict.fromkeys(map(str, rule.rewrites)))[:_MOST_SHOWN])
    if not result.cases:
        yield Text("  no target and mode both pass the guards and can encode the replacement")
    if result.failure and result.failing_pair:
        for number, line in enumerate(result.failing_pair.splitlines(), 1):
            yield Text.assemble((f"  {number:>3} ", "dim"), line)
        yield from list(result_lines(result.failure, None))[1:]
    elif result.cause:
        yield labelled("next", result.cause.next_step)
    if diagnosis := diagnose(rule, result, settings, overrides):
        yield labelled("pair", diagnosis.explanation.sentence)
        if diagnosis.guard and is_one_line(rule.name):
            yield labelled("try", shell_command(prove_command(rule.name, diagnosis.guard, settings, overrides)))
        elif diagnosis.guard:
            yield labelled("try", f"guards for {diagnosis.guard}")


def _record(rule: Rule, result: RuleResult, settings: Settings, overrides: Overrides) -> dict[str, Any]:
    diagnosis = diagnose(rule, result, settings, overrides)
    condition = diagnosis and diagnosis.explanation.to_json() | {"guard": diagnosis.guard}
    return result.to_json() | {"condition": condition}


@click.command()
@click.argument("names", nargs=-1, metavar=RULE_ARGUMENTS)
@rule_files_option
@common.with_overrides
@common.with_settings
@click.option("--save-failing", metavar="DIR", help="Write the case that fails, of each rule, as a .aco pair.")
@common.with_scale
@common.json_option
def prove(
    names: tuple[str, ...],
    rule_files: tuple[str, ...],
    overrides: Overrides,
    settings: Settings,
    jobs: int | None,
    require_proof: bool,
    save_failing: str | None,
    scheduler: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Prove rules for every case that their guards admit: built in, from a file, or given in one line.

    --target, --wave and --mode narrow the cases. The exit statuses are those of check.

    A rule that begins with (( is one of NIR's, and a file such as nir_opt_algebraic.py stands for all its rules.
    --store and --scheduler are for these. A file gets --timeout 1 --time-limit 5 unless either is given.

    \b
    Example:
      wavecheck prove 'v_and_b32(a, v_not_b32(b)) -> v_bfi_b32(b, 0, a)'
      wavecheck prove "(('imul', a, 4), ('ishl', a, 2))"
    """
    given = [*rule_files, *names]
    if any(map(is_nir, given)):
        if other := next((name for name in given if not is_nir(name)), None):
            raise click.UsageError(f"{other} is not a NIR rule or a file of them; prove it in a command of its own")
        if save_failing:
            raise click.UsageError("--save-failing writes pairs of ACO's programs, so it is not for NIR's rules")
        with common.reporting(as_json):
            entries = [entry for name in dict.fromkeys(given) for entry in entries_of(name)]
        source = click.get_current_context().get_parameter_source
        if any(entry.file for entry in entries) and {*map(source, ("timeout", "time_limit"))} == {
            ParameterSource.DEFAULT
        }:
            settings = replace(settings, timeout=1, time_limit=settings.time_limit and 5)
        found = prove_entries(entries, settings, overrides.mode, as_json, jobs=jobs, scheduler=scheduler, store=store)
        sys.exit(common.exit_status(*found, require_proof))
    if scheduler or store:
        raise click.UsageError("--store and --scheduler are for NIR's rules")
    with common.reporting(as_json):
        chosen = choose_rules(names, rule_files, built_in=False)
        if save_failing:
            make_folder(save_failing)
    tasks = [(file, rules_in(file).index(rule), part) for file, rule in chosen for part in rule_proofs.parts_of(rule)]
    verdicts, errors = [], []
    taken: set[str] = set()
    prove_part = partial(_prove, settings=settings, overrides=overrides)
    with closing(in_parallel(prove_part, tasks, jobs, "proving", lost)) as outcomes:
        for (file, position), group in groupby(tasks, lambda task: task[:2]):
            parts = [next(outcomes) for _ in group]
            results = [part for part in parts if isinstance(part, RuleResult)]
            if is_refuted := any(part.verdict == Verdict.REFUTED for part in results):
                status.note_failure()
            if error_found := next((part for part in parts if isinstance(part, LocatedError)), None):
                errors.append(error_found)
                terminal.report_error(error_found, as_json)
                if not is_refuted:
                    continue
            result = rule_proofs.combined(results)
            verdicts.append(result.verdict)
            rule = rules_in(file)[position]
            saved = None
            if save_failing and result.failure and result.failing_pair and (is_refuted or require_proof):
                with status.writing():
                    saved = save_case(save_failing, result.failing_pair, result.failure, settings.strict, taken)
            if as_json:
                terminal.emit(_record(rule, result, settings, overrides) | {"saved": saved})
            else:
                for line in rule_lines(rule, result, settings, overrides):
                    terminal.show(line)
                if saved:
                    terminal.show(labelled("saved", saved))
    if len(chosen) > 1 and not as_json:
        terminal.show(summary(verdicts, errors))
    sys.exit(common.exit_status(verdicts, errors, require_proof))
