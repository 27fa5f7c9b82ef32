"""The results of NIR rules, for people."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from ir.errors import LocatedError
from ir.nir.algebraic.files import Entry
from verify.reports.text import counted, headline, labelled, summary
from verify.rules.nir.results import Example, NirResult

_FLAG_WORDS = {"Sz": "signed zeros", "Inf": "infinities", "NaN": "NaNs"}


def _example_lines(example: Example) -> Iterator[Text]:
    yield labelled("bit size", example.sizes)
    if example.mode:
        yield labelled("mode", example.mode)
    if example.lacking:
        yield labelled(
            "flags", f"what is matched need not preserve {' or '.join(map(_FLAG_WORDS.__getitem__, example.lacking))}"
        )
    yield from (labelled(f"{value.name} ", str(value)) for value in example.inputs)
    yield labelled("search", ", ".join(map(str, example.search)))
    note = "  (one of the values that NIR allows here)" * example.is_undefined
    yield labelled("replace", ", ".join(map(str, example.replacement)) + note)


def nir_rule_lines(entry: Entry, result: NirResult) -> Iterator[Text]:
    place = f"{entry.file}:{entry.line} " if entry.file else ""
    remark = f"{counted(result.cases, 'case')}, {result.seconds:.1f} s"
    yield headline("inexact" if result.is_inexact else result.verdict, place + entry.text, remark)
    if result.counterexample:
        yield from _example_lines(result.counterexample)
    elif result.sizes and not entry.file:
        yield labelled("bit size", ", ".join(result.sizes))
    if result.detail:
        yield Text(f"  {result.detail}")
    if result.cause and not (entry.file and result.is_inexact):
        yield labelled("next", result.cause.next_step)
    if entry.is_known_to_fail and result.counterexample:
        yield Text("  the file marks this rule XFAIL")


def nir_summary(results: Sequence[NirResult], errors: Sequence[LocatedError]) -> str:
    inexact = sum(result.is_inexact for result in results)
    rest = summary((result.verdict for result in results if not result.is_inexact), errors)
    return ", ".join(filter(None, (rest, f"{inexact} inexact" * bool(inexact))))
