"""`wavecheck mutate`."""

import sys
from collections import Counter
from contextlib import closing
from functools import partial

import click
from rich.text import Text

from ir.errors import InputError, LocatedError
from opt.rules.files import blaming
from verify.cli import common
from verify.cli.prove import RULE_ARGUMENTS, choose_rules, lost, rule_files_option, rules_in
from verify.jobs import faults
from verify.jobs.workers import in_parallel
from verify.reports import status, terminal
from verify.reports.text import counted
from verify.rules import mutation
from verify.rules.mutation import Mutant
from verify.rules.proofs import prove
from verify.rules.verdicts import HOLDS
from verify.settings import Settings

_COLOURS = {"killed": "green", "equivalent": "cyan", "survived": "red"}


def _mutate(task: tuple[str | None, int], settings: Settings, edits: int) -> list[Mutant] | LocatedError:
    origin, position = task
    try:
        with blaming(*filter(None, [origin])):
            rule = rules_in(origin)[position]
            if origin and (verdict := prove(rule, settings).verdict) not in HOLDS:
                return InputError(f"{rule.name} is {verdict} as it stands, so its mutants would show nothing", origin)
            return list(mutation.mutate(rule, settings, edits))
    except InputError as error:
        return error.at(origin)
    except Exception as error:
        return faults.internal_error(error, origin)


@click.command()
@click.argument("names", nargs=-1, metavar=RULE_ARGUMENTS)
@rule_files_option
@click.option(
    "--edits",
    type=click.IntRange(min=0),
    default=mutation.EDITS_PER_RULE,
    show_default=True,
    help="For each rule, besides dropping each guard.",
)
@common.with_settings
@common.json_option
def mutate(
    names: tuple[str, ...],
    rule_files: tuple[str, ...],
    edits: int,
    settings: Settings,
    jobs: int | None,
    require_proof: bool,
    as_json: bool,
) -> None:
    """Break rules on purpose. Each mutant must be refuted, rejected by lint, or proved equivalent.

    --seed picks the edits. Exits with 1 if a mutant survives.

    \b
    Example:
      wavecheck mutate fold_omod --edits 12
    """
    with common.reporting(as_json):
        chosen = choose_rules(names, rule_files, built_in=False)
    tasks = [(origin, rules_in(origin).index(rule)) for origin, rule in chosen]
    counts: Counter[str] = Counter()
    errors = []
    work = partial(_mutate, settings=settings, edits=edits)
    with closing(in_parallel(work, tasks, jobs, "mutating", lost)) as outcomes:
        for mutants in outcomes:
            if isinstance(mutants, LocatedError):
                errors.append(mutants)
                terminal.report_error(mutants, as_json)
                continue
            for mutant in mutants:
                counts[mutant.outcome] += 1
                if mutant.outcome == "survived":
                    status.note_failure()
                if as_json:
                    terminal.emit(mutant.to_json())
                    continue
                outcome = (f"{mutant.outcome:<11}", f"bold {_COLOURS[mutant.outcome]}")
                terminal.show(
                    Text.assemble(outcome, f"{mutant.rule}: {mutant.mutation}", (f"  {mutant.reason}", "dim"))
                )
                if mutant.outcome == "survived" and mutant.rewrite:
                    terminal.show(f"  {mutant.rewrite}")
    if not as_json:
        terminal.show(f"{counted(counts.total(), 'mutant')}: {', '.join(f'{counts[o]} {o}' for o in _COLOURS)}")
    if counts["survived"]:
        sys.exit(terminal.FAILED)
    sys.exit(terminal.OK if counts and not errors else common.exit_status([], errors, require_proof))
