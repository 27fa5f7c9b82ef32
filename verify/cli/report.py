"""Results, for people."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from rich.text import Text

from ir.errors import InputError, LocatedError
from verify.cli.common import printable
from verify.results import Counterexample, Result, TraceLine, Verdict

_COLOURS = {Verdict.PROVED: "green", Verdict.TESTED: "cyan", Verdict.REFUTED: "red"}
_MOST_DETAILS = 8


def headline(verdict: Verdict, subject: str, remark: str) -> Text:
    return Text.assemble(
        (f"{verdict:<8} ", f"bold {_COLOURS.get(verdict, 'yellow')}"), printable(subject), (f"  {remark}", "dim")
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def summary(verdicts: Iterable[Verdict], errors: Sequence[LocatedError]) -> str:
    counts = Counter(verdicts)
    parts = [f"{counts[verdict]} {verdict}" for verdict in reversed(Verdict) if counts[verdict]]
    failures = Counter("unreadable" if isinstance(error, InputError) else "not checked" for error in errors)
    return ", ".join(parts + [f"{count} {what}" for what, count in failures.items()])


def shell_command(words: Iterable[str]) -> str:
    """A command that is safe to show and to paste. What a terminal would obey is spelt in bytes, inside `$'...'`."""

    def quote(word: str) -> str:
        if word.isprintable():
            return shlex.quote(word)
        spelt = (chr(b) if re.fullmatch(r"[\w./-]", chr(b), re.ASCII) else f"\\{b:03o}" for b in os.fsencode(word))
        return f"$'{''.join(spelt)}'"

    return " ".join(map(quote, words))


def _labelled(label: str, text: str) -> Text:
    return Text.assemble((f"  {label:<9}", "bold"), text)


def result_lines(result: Result, run_arguments: Sequence[str] | None) -> Iterator[Text]:
    """`run_arguments` name the pair to `wavecheck run`, if anything does."""
    remark = f"{result.target}, wave{result.wave}, {result.mode}"
    yield headline(result.verdict, result.file, remark)
    if result.counterexample:
        yield from _counterexample_lines(result.counterexample, result.target, run_arguments)
    others = [o for o in result.obligations if o.verdict != Verdict.PROVED]
    others = [o for o in others if not (result.counterexample and o.output == result.counterexample.output)]
    for obligation in others[:_MOST_DETAILS]:
        parts = (f"output {obligation.output}" if obligation.output else "", obligation.detail)
        yield _labelled(f"{obligation.verdict} ", ": ".join(filter(None, parts)))
    if len(others) > _MOST_DETAILS:
        yield _labelled("", f"and {len(others) - _MOST_DETAILS} more; --json lists them all")
    if result.liberties and not result.counterexample:
        yield _labelled("needs", ", ".join(result.liberties))
    if result.assumes:
        yield _labelled("assumes", " ".join(result.assumes))
    for warning in result.warnings:
        yield Text.assemble(("  warning  ", "bold yellow"), warning)


def _counterexample_lines(example: Counterexample, target: str, run_arguments: Sequence[str] | None) -> Iterator[Text]:
    yield _labelled("output", f"{example.output}, lane {example.lane}: before {example.before}, after {example.after}")
    if example.together_with:
        yield _labelled("", f"no one behaviour of before suits it and output {', '.join(example.together_with)} too")
    yield _labelled("exec", example.exec)
    for name, given in example.inputs.items():
        values = [given] if isinstance(given, str) else given
        shown = [f"{bits} {number}".strip() for bits, number in zip(values, example.numbers[name], strict=True)]
        if len(shown) > 1:
            lanes = [f"lane {lane}: {text}" for lane, text in enumerate(shown) if int(values[lane], 0)]
            shown = [*lanes, "others: 0"]
        yield _labelled(f"%{name} " if name.isidentifier() or name.isdigit() else f"{name} ", "; ".join(shown))
    width = max((len(line.text) for line in (*example.before_trace, *example.after_trace)), default=0)
    for side, trace in (("before", example.before_trace), ("after", example.after_trace)):
        for position, line in enumerate(trace):
            yield _trace_line(side * (position == 0), line, min(width, 72))
    if example.lifted_by:
        yield _labelled("unless", f"no difference is found under --assume {' or '.join(example.lifted_by)}")
    if run_arguments is not None:
        yield _labelled(
            "replay", shell_command(["wavecheck", "run", *run_arguments, "--target", target, *example.replay])
        )


def _trace_line(label: str, line: TraceLine, width: int) -> Text:
    values = ", ".join(f"{bits} {number}".strip() for bits, number in line.values)
    text = _labelled(label, f"{line.line:>3} {line.text:<{width}}  ")
    text.append(values, "bold red" if line.parts_here else "")
    return text.append("  <- they part here" * line.parts_here, "red")
