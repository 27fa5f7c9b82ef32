"""`wavecheck check`."""

import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ir.aco.reader import Overrides, read_two_files
from ir.errors import InputError, LocatedError
from ir.isa.mode import format_settings
from ir.logs.sources import Unparsed, find_pairs
from verify.cli import common
from verify.cli.capture import with_build
from verify.radv.driver.capture import Compiler
from verify.radv.driver.installation import Build
from verify.radv.driver.pairs import compiled_pairs, compilers_for, is_shader, with_shaders
from verify.reports import files, status, terminal
from verify.reports.outcome import ReportEntry, outcome_of
from verify.reports.policy import Policy, exit_status, failing_verdicts, is_named, read_known
from verify.reports.summary import summary_lines, totals
from verify.reports.text import labelled, result_lines
from verify.results import Result, Verdict
from verify.settings import Settings

if TYPE_CHECKING:
    from verify.cli.checking import Checked

_FEW = 10
"""Up to so many pairs that are not from a log, the results are their own summary."""
_SPARE_SECONDS, _MANY_TARGETS = 60, 10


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


def _chosen(pairs: Iterable[Unparsed], only: Sequence[str], unused: set[str]) -> Iterator[Unparsed]:
    """An error about a whole file is never left out: it may be why nothing matches."""
    for pair in pairs:
        matching = {pattern for pattern in only if is_named(pair.name, pattern) or pair.name.startswith(pattern)}
        unused -= matching
        if matching or not only or pair.stops_file:
            yield pair


def _override_arguments(overrides: Overrides) -> list[str]:
    options = {"--wave": str(overrides.wave or ""), "--mode": format_settings(overrides.mode)}
    options["--assume"] = format_settings(overrides.assume)
    return [word for option, value in options.items() if value for word in (option, value)]


def _patience(settings: Settings, overrides: Overrides) -> float | None:
    """When a worker is stopped. The checker keeps to the time limit by itself, so this ends only one that is stuck."""
    if not settings.time_limit:
        return None
    # Only the worker sees how many targets a file names.
    return (2 * settings.time_limit + _SPARE_SECONDS) * (len(overrides.targets) or _MANY_TARGETS)


def _print(checked: "Checked", outcome: ReportEntry, saved: str | None, run: list[str], as_json: bool) -> None:
    found = checked.found
    if isinstance(found, LocatedError):
        terminal.report_error(found, as_json)
    elif as_json:
        terminal.emit(found.to_json() | {"known": outcome.is_known, "stored": outcome.is_stored, "saved": saved})
    else:
        notes = {"known": "accepted by --known" * outcome.is_known, "saved": saved}
        example = found.counterexample
        can_run = bool(example and example.replay and not is_shader(found.file))
        run = [*run, "--only", found.name] if found.provenance else run
        run += ["--span", found.span] * (found.span != "ir")
        if example and not (can_run or saved):
            notes["replay"] = "--save-failing DIR writes this as a pair of its own"
        lines = result_lines(found, run if can_run else None)
        terminal.show(*lines, *(labelled(label, text) for label, text in notes.items() if text))


@click.command()
@click.argument("paths", nargs=-1, metavar="PATH...")
@common.with_halves
@common.with_overrides
@common.with_span
@common.with_settings
@with_build
@click.option("--only", multiple=True, metavar="NAME", help="Check this shader alone: a name, its start, or a glob.")
@click.option("--fail-on", multiple=True, metavar="VERDICT,...", help="The verdicts that fail the run.")
@click.option("--known", metavar="FILE", help="Accept the failures that this file names, one a line.")
@click.option("--save-failing", metavar="DIR", help="Write each failure as a .aco pair.")
@click.option("--save-proof", metavar="DIR", help="Write the certificate of each pair that is proved.")
@click.option("--proof", type=click.Path(exists=True), help="Check this certificate, or these, with no search.")
@click.option("--junit", metavar="FILE", help="Write the results as JUnit XML.")
@click.option("--html", metavar="FILE", help="Write the results as one web page.")
@common.with_scale
@common.json_option
def check(
    paths: tuple[str, ...],
    halves: tuple[str, str] | None,
    overrides: Overrides,
    settings: Settings,
    build: Build,
    jobs: int | None,
    require_proof: bool,
    only: tuple[str, ...],
    fail_on: tuple[str, ...],
    known: str | None,
    save_failing: str | None,
    save_proof: str | None,
    proof: str | None,
    junit: str | None,
    html: str | None,
    scheduler: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Test and prove pairs, the shaders in drivers' logs, and what RADV makes of GLSL or SPIR-V.

    A folder is searched for .aco files and logs or, if it has none, for shaders; - is standard input. Exits with 0 if
    all are proved or tested, 1 if any is refuted, 2 on bad input, and 3 if any is undecided.

    \b
    Examples:
      wavecheck check examples/wrong
      wavecheck check shader.comp --target navi31 --mesa ~/mesa/build
      RADV_DEBUG=preoptir,shaders,nocache ./game 2> log
      wavecheck check log --target navi21 --span all --html report.html
    """
    # These bring numpy and Jinja with them, which --help should not wait for.
    from verify.cli.checking import Job, lost
    from verify.cli.recall import Recall
    from verify.jobs.sharing import Exchange, Reply, deliver
    from verify.jobs.store import Store, open_store
    from verify.jobs.workers import in_parallel
    from verify.kernel.lemmas import known_lemmas
    from verify.reports.junit import junit_xml
    from verify.reports.page import Page

    if not (paths or halves):
        raise click.UsageError("give one or more paths, or both --before and --after")
    if halves and overrides.spans != ("ir",):
        raise click.UsageError("--before and --after hold ACO IR, so they go with no other --span than ir")
    if proof and (store or scheduler):
        raise click.UsageError("--proof checks each certificate here and now, with no --store or --scheduler")
    settings = replace(settings, saves_proof=bool(save_proof), proof=proof)
    start, inputs = time.monotonic(), with_shaders(common.find_files(paths))
    policy = Policy(failing_verdicts(common.words(fail_on), require_proof), list(read_known(known)) if known else [])
    taken = {os.path.realpath(path) for path in (*inputs, *(halves or ()), known) if path}
    for report in filter(None, (store, junit, html)):
        files.claim(report, taken)
    for folder in filter(None, (save_failing, save_proof)):
        files.make_folder(folder)

    shaders, unused = list(filter(is_shader, inputs)), set(only)
    with common.reporting(as_json):
        compilers = compilers_for(shaders, overrides, build) if shaders else []
    if build != Build() and not shaders:
        terminal.complain("no input is GLSL or SPIR-V, so the driver that was named is not run", "note")
    pairs: Iterable[Unparsed] = _chosen(_pairs(inputs, halves, overrides, compilers), only, unused)
    if len(inputs) + bool(halves) == 1:
        # One pair needs no worker.
        first = list(islice(pairs, 2))
        pairs = first if len(first) < 2 else chain(first, pairs)
    job = Job(settings, {Verdict.REFUTED, *policy.failing} if save_failing else (), bool(html))
    outcomes: list[ReportEntry] = []
    page = Page()
    with ExitStack() as stack:
        kept = stack.enter_context(open_store(store, "check", overrides, replace(settings, smt=None, progress=None)))
        exchange = Exchange(Recall(kept, job), Store(kept.database, "lemmas")) if kept else Exchange(None, None)
        replies = in_parallel(
            partial(deliver, job, known_lemmas),
            exchange.parcels(pairs),
            jobs,
            "checking",
            lambda parcel, cause: Reply(lost(parcel.item, cause), []),
            scheduler=scheduler,
            memo=exchange,
            seconds=_patience(settings, overrides),
        )
        for checked in (checked for reply in stack.enter_context(closing(replies)) for checked in reply.result):
            outcome, saved = (
                policy.judge(replace(outcome_of(checked.found, checked.name), is_stored=checked.is_stored)),
                None,
            )
            outcomes.append(outcome)
            if outcome.fails and outcome.status == Verdict.REFUTED:
                status.note_failure()
            if save_failing and checked.bug_report:
                with status.writing():
                    path = files.free_name(save_failing, outcome.name, outcome.target, taken, outcome.span)
                    files.write_whole(path, checked.bug_report)
                    saved = path
            if save_proof and isinstance(checked.found, Result) and checked.found.certificate:
                with status.writing():
                    name, text = checked.found.certificate
                    files.write_whole(os.path.join(save_proof, name), text)
            if html:
                page.add(outcome, checked.section)
            _print(checked, outcome, saved, [*_naming(outcome.file, halves), *_override_arguments(overrides)], as_json)

    seconds = time.monotonic() - start
    if not as_json and (len(outcomes) > _FEW or any(outcome.provenance for outcome in outcomes)):
        terminal.show(*summary_lines(outcomes, seconds), totals(outcomes))
    elif not as_json and len(outcomes) > 1:
        terminal.show(totals(outcomes))
    for entry in policy.needless(outcomes):
        terminal.complain(f"{entry.place}: {entry.pattern} is proved, so this line can go", "note")
    for pattern in sorted(unused):
        terminal.complain(f"--only {pattern} names no shader or pair; a run without it lists the names")
    if junit:
        with status.writing():
            files.write_whole(junit, junit_xml(outcomes))
    if html:
        with status.writing():
            files.write_whole(html, page.render(seconds))
    sys.exit(terminal.BAD_INPUT if unused else exit_status(outcomes))


def _naming(file: str, halves: tuple[str, str] | None) -> list[str]:
    """The arguments that name a pair to `wavecheck run`."""
    if halves and file == halves[1]:
        return ["--before", halves[0], "--after", halves[1]]
    return [f"./{file}" if file.startswith("-") and file != "-" else file]
