"""One run of `check` or `watch`: pairs go to the workers, and their results to the terminal and the reports."""

import os
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

from ir.aco.reader import Overrides
from ir.errors import InputError, LocatedError
from ir.isa.mode import format_settings
from ir.logs.sources import Unparsed
from verify.cli.baseline import Baseline, Output, new_rewrites, status_in, stored_outputs
from verify.cli.checking import Checked, Job, lost
from verify.cli.recall import Recall
from verify.cli.reporting import Reporting
from verify.jobs.sharing import Exchange, Reply, deliver
from verify.jobs.store import Store, open_store
from verify.jobs.workers import in_parallel
from verify.kernel.lemmas import known_lemmas
from verify.radv.driver.pairs import is_shader
from verify.reports import files, status, terminal
from verify.reports.changes import STILL_REFUTED, STILL_UNDECIDED, Changes, kind_of
from verify.reports.junit import junit_xml
from verify.reports.outcome import UNREADABLE, ReportEntry, outcome_of
from verify.reports.page import Page
from verify.reports.policy import Policy, exit_status, failing_verdicts, is_named, read_known
from verify.reports.summary import summary_lines, totals
from verify.reports.text import labelled, result_lines
from verify.results import Result, Verdict
from verify.settings import Settings

_FEW = 10
"""Up to so many pairs that are not from a log, the results are their own summary."""
_SPARE_SECONDS, _MANY_TARGETS = 60, 10


@dataclass(frozen=True, slots=True)
class _Turn:
    """What a pair in the workers' hands is there for."""

    output: Output
    counterparts: Sequence[Output] = ()
    is_baseline: bool = False


class Session:
    """Making one claims the files that it will write, so that a bad name shows before any work is done."""

    def __init__(self, overrides: Overrides, settings: Settings, asked: Reporting, inputs: Iterable[str]) -> None:
        self.overrides, self.settings, self.asked = overrides, settings, asked
        self.start, self.began = time.monotonic(), time.time()
        known = list(read_known(asked.known)) if asked.known else []
        self.policy = Policy(failing_verdicts(asked.fail_on, asked.require_proof), known)
        self.taken = {os.path.realpath(path) for path in (*inputs, asked.known) if path}
        for report in filter(None, (asked.store, asked.junit, asked.html)):
            files.claim(report, self.taken)
            # Only the store may be the baseline too.
            if report != asked.store and asked.baseline:
                files.claim(report, {os.path.realpath(asked.baseline)})
        for folder in filter(None, (asked.save_failing, asked.save_proof)):
            files.make_folder(folder)
        self.outcomes: list[ReportEntry] = []
        self.page, self.unused = Page(), set(asked.only)
        self.baseline: Baseline | None = None
        self.changes: Changes | None = None
        self.halves: tuple[str, str] | None = None
        self.can_replay = True
        """Whether the inputs are files that `wavecheck run` can read."""

    def _outputs_in(self, store: Store) -> Store:
        options = (replace(self.overrides, targets=(), span=None), self._stored_settings)
        return store.under(ascii(("outputs", *options)))

    @property
    def _stored_settings(self) -> Settings:
        return replace(self.settings, smt=None, progress=None)

    def compare_with_store(self, path: str) -> None:
        with open_store(path) as store:
            assert store
            outputs = stored_outputs(self._outputs_in(store))
        if not outputs:
            cause = "this store holds no run of this version of wavecheck with these flags; make one with --store"
            raise InputError(cause, path)
        self.baseline, self.changes = Baseline(outputs), Changes(path, self.overrides.spans)

    def compare_with(self, name: str, pairs: Iterable[Unparsed]) -> None:
        self.baseline, self.changes = Baseline(), Changes(name, self.overrides.spans)
        for pair in self._chosen(pairs, set()):
            if pair.stops_file:
                pair.read()
            self.baseline.add(pair)

    def _chosen(self, pairs: Iterable[Unparsed], unused: set[str]) -> Iterator[Unparsed]:
        """An error about a whole file is never left out: it may be why nothing matches."""
        only = self.asked.only
        for pair in pairs:
            matching = {pattern for pattern in only if is_named(pair.name, pattern) or pair.name.startswith(pattern)}
            unused -= matching
            if matching or not only or pair.stops_file:
                yield pair

    def _needed(self, pairs: Iterable[Unparsed], turns: deque[_Turn]) -> Iterator[Unparsed]:
        """With a baseline, those that have changed, each after its counterparts."""
        for pair in self._chosen(pairs, self.unused):
            turn = _Turn(Output.of(pair))
            if self.baseline:
                if self.baseline.is_unchanged(turn.output):
                    continue
                turn = replace(turn, counterparts=self.baseline.counterparts(turn.output))
                for output, earlier in self.baseline.unchecked(turn.counterparts):
                    turns.append(_Turn(output, is_baseline=True))
                    yield earlier
            turns.append(turn)
            yield pair

    @property
    def _patience(self) -> float | None:
        """When a worker is stopped. The checker keeps to the time limit itself, so this ends only one that is stuck."""
        if not self.settings.time_limit:
            return None
        # Only the worker sees how many targets a file names.
        return (2 * self.settings.time_limit + _SPARE_SECONDS) * (len(self.overrides.targets) or _MANY_TARGETS)

    def check(self, found: Iterable[Unparsed], may_be_one: bool = False) -> None:
        asked, turns = self.asked, deque[_Turn]()
        pairs: Iterable[Unparsed] = self._needed(found, turns)
        if may_be_one:
            # One pair needs no worker.
            first = list(islice(pairs, 2))
            pairs = first if len(first) < 2 else chain(first, pairs)
        saves = {Verdict.REFUTED, *self.policy.failing} if asked.save_failing else ()
        job = Job(self.settings, saves, bool(asked.html), bool(asked.store or self.baseline))
        with ExitStack() as stack:
            kept = stack.enter_context(open_store(asked.store, "check", self.overrides, self._stored_settings))
            outputs = kept and self._outputs_in(kept)
            exchange = Exchange(Recall(kept, job), kept.under("lemmas")) if kept else Exchange(None, None)
            replies = in_parallel(
                partial(deliver, job, known_lemmas),
                exchange.parcels(pairs),
                asked.jobs,
                "checking",
                lambda parcel, cause: Reply(lost(parcel.item, cause), []),
                scheduler=asked.scheduler,
                memo=exchange,
                seconds=self._patience,
            )
            for reply in stack.enter_context(closing(replies)):
                turn = turns.popleft()
                turn.output.note(reply.result)
                if not turn.is_baseline:
                    self._take(reply.result, turn.counterparts)
                    if outputs:
                        turn.output.keep(outputs, self.began)
            if outputs and self.baseline:
                for output in self.baseline.unchanged:
                    output.keep(outputs, self.began)

    def _take(self, batch: list[Checked], counterparts: Sequence[Output]) -> None:
        if self.changes:
            self.changes.changed += 1
            self.changes.added += not counterparts
        for checked in batch:
            outcome = replace(outcome_of(checked.found, checked.name), is_stored=checked.is_stored)
            outcome, was = self.policy.judge(outcome), None
            if self.changes:
                was = status_in(counterparts, outcome.target)
                if outcome.fails and self._failed_before(was, outcome.status):
                    outcome = replace(outcome, fails=False, is_known=True)
                self.changes.add(outcome, was, new_rewrites(checked, counterparts, outcome.target))
            self.outcomes.append(outcome)
            if outcome.fails and outcome.status == Verdict.REFUTED:
                status.note_failure()
            if self.asked.html:
                self.page.add(outcome, checked.section)
            self._print(checked, outcome, self._save(checked, outcome), was)

    @staticmethod
    def _failed_before(was: str | None, now: str) -> bool:
        """Bad input is never accepted for being old."""
        return now != UNREADABLE and (was == now or kind_of(was, now) in (STILL_REFUTED, STILL_UNDECIDED))

    def _save(self, checked: Checked, outcome: ReportEntry) -> str | None:
        asked, saved = self.asked, None
        if asked.save_failing and checked.bug_report:
            with status.writing():
                path = files.free_name(asked.save_failing, outcome.name, outcome.target, self.taken, outcome.span)
                files.write_whole(path, checked.bug_report)
                saved = path
        if asked.save_proof and isinstance(checked.found, Result) and checked.found.certificate:
            with status.writing():
                name, text = checked.found.certificate
                files.write_whole(os.path.join(asked.save_proof, name), text)
        return saved

    def _print(self, checked: Checked, outcome: ReportEntry, saved: str | None, was: str | None) -> None:
        found = checked.found
        if isinstance(found, LocatedError):
            terminal.report_error(found, self.asked.as_json)
        elif self.asked.as_json:
            marks = {"known": outcome.is_known, "stored": outcome.is_stored, "saved": saved}
            terminal.emit(found.to_json() | marks | ({"was": was} if self.changes else {}))
        else:
            is_listed = outcome.is_known and not self._failed_before(was, outcome.status)
            notes = {
                "was": was and f"{was} in the baseline",
                "known": "accepted by --known" * is_listed,
                "saved": saved,
            }
            example = found.counterexample
            can_run = bool(example and example.replay and self.can_replay and not is_shader(found.file))
            if example and not (can_run or saved):
                notes["replay"] = "--save-failing DIR writes this as a pair of its own"
            lines = result_lines(found, self._run_arguments(found) if can_run else None)
            terminal.show(*lines, *(labelled(label, text) for label, text in notes.items() if text))

    def _run_arguments(self, result: Result) -> list[str]:
        """Those that name a pair to `wavecheck run`."""
        file, given = result.file, self.overrides
        words = [f"./{file}" if file.startswith("-") and file != "-" else file]
        if self.halves and file == self.halves[1]:
            words = ["--before", self.halves[0], "--after", self.halves[1]]
        options = {
            "--wave": str(given.wave or ""),
            "--mode": format_settings(given.mode),
            "--assume": format_settings(given.assume),
            "--only": result.name * bool(result.provenance),
            "--span": result.span * (result.span != "ir"),
        }
        return words + [word for option, value in options.items() if value for word in (option, value)]

    def finish(self) -> int:
        """Writes the summary and the reports, and gives the exit status."""
        asked, outcomes, seconds = self.asked, self.outcomes, time.monotonic() - self.start
        if not asked.as_json and (len(outcomes) > _FEW or any(outcome.provenance for outcome in outcomes)):
            terminal.show(*summary_lines(outcomes, seconds), totals(outcomes))
        elif not asked.as_json and len(outcomes) > 1:
            terminal.show(totals(outcomes))
        if self.changes and self.baseline:
            self.changes.unchanged, self.changes.missing = len(self.baseline.unchanged), self.baseline.missing
            self.baseline.close()
            if asked.as_json:
                terminal.emit(self.changes.to_json())
            else:
                terminal.show(*[""] * bool(outcomes), *self.changes.lines())
        for entry in self.policy.needless(outcomes):
            terminal.complain(f"{entry.place}: {entry.pattern} is proved, so this line can go", "note")
        for pattern in sorted(self.unused):
            terminal.complain(f"--only {pattern} names no shader or pair; a run without it lists the names")
        if asked.junit:
            with status.writing():
                files.write_whole(asked.junit, junit_xml(outcomes))
        if asked.html:
            with status.writing():
                files.write_whole(asked.html, self.page.render(seconds))
        if self.unused:
            return terminal.BAD_INPUT
        is_no_worse = self.changes and self.changes.unchanged and not any(outcome.fails for outcome in outcomes)
        return terminal.OK if is_no_worse else exit_status(outcomes)
