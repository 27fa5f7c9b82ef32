"""Which outcomes fail a run: `--fail-on` and `--known`."""

import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from ir.errors import InputError, unknown
from ir.isa.target import parse_target
from ir.text import file_lines
from verify.reports import terminal
from verify.reports.outcome import NOT_CHECKED, UNREADABLE, ReportEntry
from verify.results import Verdict

_ERROR = "error"
_KINDS = (*Verdict, _ERROR)


def is_named(name: str, pattern: str) -> bool:
    """A shader's name also stands for its parts, such as `.opt`."""
    return any(text == pattern or fnmatchcase(text, pattern) for text in (name, name.partition(".")[0]))


@dataclass(frozen=True, slots=True)
class Known:
    """A line of a `--known` file. Where it lists no verdict or no target, it holds for all."""

    place: str
    pattern: str
    kinds: frozenset[str]
    targets: frozenset[str]

    def is_about(self, outcome: ReportEntry) -> bool:
        is_ours = is_named(outcome.name, self.pattern) or outcome.file == self.pattern
        return is_ours and (not self.targets or not outcome.target or outcome.target in self.targets)

    def accepts(self, outcome: ReportEntry) -> bool:
        kind = _ERROR if outcome.is_error else outcome.status
        return self.is_about(outcome) and (not self.kinds or kind in self.kinds)


def read_known(file: str) -> Iterator[Known]:
    for number, text in file_lines(file):
        try:
            words = shlex.split(text, comments=True)
            kinds = {word.lower() for word in words[1:]} & set(_KINDS)
            targets = {_target(word) for word in words[1:] if word.lower() not in kinds}
        except ValueError as error:
            raise InputError(str(error), file, number) from None
        if words:
            yield Known(f"{file}:{number}", words[0], frozenset(kinds), frozenset(targets))


def _target(word: str) -> str:
    try:
        return parse_target(word).name
    except InputError:
        raise InputError(f"{unknown('verdict or target', word, _KINDS)} (a reason goes after a #)") from None


@dataclass(frozen=True, slots=True)
class Policy:
    failing: Collection[str]
    known: Sequence[Known]

    def judge(self, outcome: ReportEntry) -> ReportEntry:
        would_fail = outcome.is_error or outcome.status in self.failing
        is_known = would_fail and any(entry.accepts(outcome) for entry in self.known)
        return replace(outcome, fails=would_fail and not is_known, is_known=is_known)

    def needless(self, outcomes: Sequence[ReportEntry]) -> list[Known]:
        """The entries whose pairs were checked, and are now all proved."""
        return [e for e in self.known if {o.status for o in outcomes if e.is_about(o)} == {Verdict.PROVED}]


def failing_verdicts(words: Sequence[str], require_proof: bool) -> set[Verdict]:
    """Errors always fail, so naming them changes nothing."""
    named = [word.lower() for word in words]
    for word in named:
        if word not in _KINDS:
            raise unknown("verdict", word, Verdict)
    if require_proof:
        return set(Verdict) - {Verdict.PROVED}
    return {v for v in Verdict if v in named} if named else set(Verdict) - {Verdict.PROVED, Verdict.TESTED}


def exit_status(outcomes: Sequence[ReportEntry]) -> int:
    failed = {outcome.status for outcome in outcomes if outcome.fails}
    if Verdict.REFUTED in failed:
        return terminal.FAILED
    if UNREADABLE in failed or (NOT_CHECKED not in failed and all(outcome.is_error for outcome in outcomes)):
        return terminal.BAD_INPUT
    return terminal.UNDECIDED if failed else terminal.OK
