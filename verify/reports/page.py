"""A run as one web page that needs no other file, and runs no script."""

from dataclasses import dataclass
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ir.aco.program import Source
from verify.reports import pictures, summary
from verify.reports import text as report
from verify.reports.listing import listing
from verify.reports.outcome import ReportEntry
from verify.reports.terminal import printable
from verify.results import Result, tally

_ROOM = {True: 6 << 20, False: 40 << 20}
"""Characters for the listings of pairs that pass, and of the others. A browser is slow with more."""


@dataclass(frozen=True, slots=True)
class Section:
    """The HTML for a pair."""

    findings: str
    listing: str


def _visible(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("verify.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _render(template: str, **values: object) -> Markup:
    return Markup(_templates().get_template(template).render(report=report, zip=zip, **values))


def section(source: Source, result: Result) -> Section:
    example = result.counterexample
    findings = _render(
        "findings.html",
        result=result,
        counts=tally(obligation.verdict for obligation in result.obligations),
        example=example,
        bit_fields=example and list(pictures.bit_fields(source, example)),
        routes=example and list(pictures.routes(source, example)),
        active=example and [bool(int(example.exec, 16) >> lane & 1) for lane in range(result.wave)],
    )
    return Section(findings, _render("listing.html", runs=listing(source, result)))


class Page:
    def __init__(self) -> None:
        self.pairs: list[tuple[ReportEntry, Section | None]] = []
        self.room = dict(_ROOM)

    def add(self, outcome: ReportEntry, found: Section | None) -> None:
        if found and len(found.listing) > self.room[outcome.is_good]:
            found = Section(found.findings, "")
        self.room[outcome.is_good] -= len(found.listing) if found else 0
        self.pairs.append((outcome, found))

    def render(self, seconds: float) -> str:
        outcomes = [outcome for outcome, _ in self.pairs]
        return _render(
            "page.html",
            pairs=sorted(self.pairs, key=lambda pair: summary.worst_first(pair[0])),
            files=list(dict.fromkeys(outcome.file for outcome in outcomes)),
            counts=summary.counts(outcomes),
            totals=summary.totals(outcomes),
            facts=list(summary.facts(outcomes)),
            seconds=seconds,
        )
