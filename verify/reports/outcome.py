"""What is remembered of each pair until the end of a run. It is little, since a log may hold very many."""

from dataclasses import dataclass

from ir.aco.program import Provenance
from ir.errors import InputError, LocatedError
from verify.causes import Cause
from verify.reports.text import describe, result_lines
from verify.results import Result, Verdict

UNREADABLE, NOT_CHECKED = "unreadable", "not checked"
STATUSES = (*reversed(Verdict), UNREADABLE, NOT_CHECKED)


@dataclass(frozen=True, slots=True)
class ReportEntry:
    file: str
    name: str
    status: str
    """One of `STATUSES`."""
    target: str = ""
    seconds: float = 0.0
    reason: str = ""
    """In one line, why it is not proved."""
    report: str = ""
    """The same at length."""
    provenance: Provenance | None = None
    unchecked: tuple[str, ...] = ()
    liberties: tuple[str, ...] = ()
    assumes: tuple[str, ...] = ()
    cause: Cause | None = None
    is_stored: bool = False
    """It is that of an earlier check."""
    fails: bool = False
    is_known: bool = False
    """It would fail, but is listed as accepted, or was no better in the baseline."""

    @property
    def span(self) -> str:
        return self.provenance.span if self.provenance else "ir"

    @property
    def title(self) -> str:
        return self.name + f" ({self.span})" * (self.span != "ir")

    @property
    def is_error(self) -> bool:
        return self.status in (UNREADABLE, NOT_CHECKED)

    @property
    def is_good(self) -> bool:
        return self.status in (Verdict.PROVED, Verdict.TESTED) and not self.fails


def outcome_of(found: Result | LocatedError, name: str) -> ReportEntry:
    if isinstance(found, LocatedError):
        status = UNREADABLE if isinstance(found, InputError) else NOT_CHECKED
        reason = f"line {found.line}: " * bool(found.line) + found.cause.removeprefix(f"{name}: ")
        return ReportEntry(found.file or "", name, status, reason=reason, report=str(found))
    verdict, reason, report = found.verdict, "", ""
    if verdict != Verdict.PROVED:
        reason = next((describe(o) for o in found.obligations if o.verdict == verdict), "")
        report = "\n".join(line.plain for line in result_lines(found, None))
    if example := found.counterexample:
        reason = f"lines {example.before_line} and {example.after_line}: output {example.output} differs"
    return ReportEntry(
        found.file,
        name,
        verdict,
        found.target,
        found.seconds,
        reason,
        report,
        found.provenance,
        found.unchecked,
        found.liberties,
        found.assumes,
        found.cause,
    )
