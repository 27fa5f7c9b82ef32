"""A run as JUnit XML: a suite for each file, and a case for each pair and target."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from verify.reports.outcome import ReportEntry
from verify.reports.summary import facts
from verify.reports.terminal import printable


def _tag(outcome: ReportEntry) -> str | None:
    """What does not fail the run, but is not shown to be right either, is skipped."""
    if outcome.fails:
        return "error" if outcome.is_error else "failure"
    return None if outcome.is_good and not outcome.is_known else "skipped"


def _totals(outcomes: Sequence[ReportEntry]) -> dict[str, str]:
    tags = [_tag(outcome) for outcome in outcomes]
    counts = {"failures": tags.count("failure"), "errors": tags.count("error"), "skipped": tags.count("skipped")}
    seconds = sum(outcome.seconds for outcome in outcomes)
    return {"tests": str(len(tags)), **{key: str(count) for key, count in counts.items()}, "time": f"{seconds:.3f}"}


def _text(lines: Iterable[str]) -> str:
    """XML has no way to write most control characters."""
    return "\n".join(map(printable, lines))


def junit_xml(outcomes: Sequence[ReportEntry]) -> str:
    root = Element("testsuites", _totals(outcomes), name="wavecheck")
    for file, group in groupby(outcomes, lambda outcome: printable(outcome.file)):
        cases = list(group)
        suite = SubElement(root, "testsuite", _totals(cases), name=file)
        for outcome in cases:
            name = printable(outcome.title) + f" [{outcome.target}]" * bool(outcome.target)
            case = SubElement(suite, "testcase", classname=file, name=name, time=f"{outcome.seconds:.3f}")
            if tag := _tag(outcome):
                message = printable(f"{'known: ' * outcome.is_known}{outcome.status}: {outcome.reason}")
                SubElement(case, tag, message=message, type=outcome.status).text = _text(outcome.report.split("\n"))
            notes = [f"{label}: {text}" for label, text in facts([outcome])]
            notes += [f"Next: {outcome.cause.next_step}"] if outcome.cause else []
            SubElement(case, "system-out").text = _text([outcome.status, *notes])
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'
