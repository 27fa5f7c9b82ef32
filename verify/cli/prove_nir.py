"""`wavecheck prove`, for NIR's rules."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from ir.errors import InputError, LocatedError
from ir.nir.algebraic.files import Entry, holds_nir_rules, run_file
from ir.nir.algebraic.text import is_nir_rule
from opt.rules.files import blaming
from verify.jobs import faults
from verify.jobs.store import Stored, open_store
from verify.jobs.workers import in_parallel
from verify.reports import status, terminal
from verify.reports.nir_rules import nir_rule_lines, nir_summary
from verify.results import Verdict
from verify.rules.nir.proofs import prove_text
from verify.rules.nir.results import NirResult
from verify.settings import Settings

Found = NirResult | LocatedError


def is_nir(name: str) -> bool:
    return is_nir_rule(name) or holds_nir_rules(name)


def entries_of(name: str) -> list[Entry]:
    if is_nir_rule(name):
        return [Entry(name)]
    with blaming(name):
        return run_file(name)


def _prove(entry: Entry, settings: Settings, mode: Mapping[str, str]) -> Found:
    try:
        return prove_text(entry.text, settings, mode, is_typed=not entry.file)
    except InputError as error:
        return error
    except Exception as error:
        return faults.internal_error(error)


def _results(
    entries: Sequence[Entry],
    settings: Settings,
    mode: Mapping[str, str],
    jobs: int | None,
    scheduler: str | None,
    store: str | None,
) -> Iterator[tuple[Entry, Found]]:
    """A rule that stands twice is proved once. What no limit cut short holds under any limits, so they are no key."""
    distinct: dict[str, Entry] = {}
    for entry in entries:
        distinct.setdefault(entry.text, entry)
    options = (settings.method, settings.strict, settings.seed, settings.exhaustive, sorted(mode.items()))
    with open_store(store, "prove", *options) as kept:
        # --smt asks for the queries, which only a proof makes.
        memo: Stored[Entry, Found] | None = None
        if kept and not settings.smt:
            memo = Stored(kept, NirResult, lambda entry: entry.text)
        work = partial(_prove, settings=settings, mode=mode)
        outcomes = in_parallel(
            work,
            [*distinct.values()],
            jobs,
            "proving",
            lambda _, cause: faults.InternalError(cause),
            scheduler=scheduler,
            memo=memo,
        )
        found: dict[str, Found] = {}
        with closing(outcomes):
            for entry in entries:
                if entry.text not in found:
                    found[entry.text] = next(outcomes)
                yield entry, found[entry.text]


def prove_entries(
    entries: Sequence[Entry],
    settings: Settings,
    mode: Mapping[str, str],
    as_json: bool,
    *,
    jobs: int | None,
    scheduler: str | None,
    store: str | None,
) -> tuple[list[Verdict], list[LocatedError]]:
    """Reports each rule, in order."""
    results, errors = [], []
    for entry, found in _results(entries, replace(settings, progress=None), mode, jobs, scheduler, store):
        if isinstance(found, LocatedError):
            errors.append(found.at(entry.file or entry.text, entry.line))
            terminal.report_error(errors[-1], as_json)
            continue
        results.append(found)
        if found.verdict == Verdict.REFUTED:
            status.note_failure()
        if as_json:
            place = {"file": entry.file, "line": entry.line, "pass": entry.pass_name, "xfail": entry.is_known_to_fail}
            terminal.emit({"name": entry.text, **place, **found.to_json()})
        else:
            terminal.show(*nir_rule_lines(entry, found))
    if len(entries) > 1 and not as_json:
        terminal.show(nir_summary(results, errors))
    return [result.verdict for result in results], errors
