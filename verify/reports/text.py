"""Results, for people."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from rich.text import Text

from ir.aco.program import Provenance
from ir.errors import InputError, LocatedError
from verify.reports.terminal import printable
from verify.results import Counterexample, Obligation, Result, TraceLine, Verdict

_COLOURS: dict[str, str] = {Verdict.PROVED: "green", Verdict.TESTED: "cyan", Verdict.REFUTED: "red"}
_MOST_DETAILS = 8
_MOST_TRACE_LINES = 16
_MOST_LANE_VALUES = 4


def headline(verdict: str, subject: str, remark: str) -> Text:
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


def labelled(label: str, text: str) -> Text:
    return Text.assemble((f"  {label:<9}", "bold"), text)


def origin(provenance: Provenance) -> str:
    known = provenance
    return f"target {known.target}, wave size {known.wave}, float mode {known.mode}, version {known.mesa}"


def setting(result: Result) -> str:
    """Where a pair was checked and, for a log, how that is known."""
    parts = (result.target, f"wave{result.wave}", result.mode)
    if not (known := result.provenance):
        return ", ".join(parts)
    hows = (known.target, known.wave, known.mode, known.mesa)
    return ", ".join(f"{part} ({how})" for part, how in zip((*parts, f"Mesa {result.mesa}"), hows, strict=True))


def describe(obligation: Obligation) -> str:
    lines = " and ".join(str(line) for line in (obligation.before_line, obligation.after_line) if line)
    place = f"line{'s' * (' ' in lines)} {lines}" * bool(lines and not obligation.detail.startswith("line "))
    # What has a line only in `after` is a rule of the hardware, such as a hazard.
    kind = "" if obligation.after_line and not obligation.before_line else "output "
    subject = f"{kind}{obligation.output}" + f" ({place})" * bool(place) if obligation.output else place
    return ": ".join(filter(None, (subject, obligation.detail)))


def unproved(result: Result) -> list[Obligation]:
    """Worst first, without the one that the counterexample shows."""
    shown = (result.counterexample and result.counterexample.output, Verdict.REFUTED)
    others = [o for o in result.obligations if o.verdict != Verdict.PROVED]
    if same := next((o for o in others if (o.output, o.verdict) == shown), None):
        others.remove(same)
    return sorted(others, key=lambda obligation: list(Verdict).index(obligation.verdict))


def next_steps(result: Result) -> list[str]:
    """One for each cause of an undecided result, worst first."""
    causes = (result.cause, *(obligation.cause for obligation in unproved(result))) if result.cause else ()
    return [cause.next_step for cause in dict.fromkeys(causes) if cause]


def shown_trace(trace: Sequence[TraceLine]) -> Sequence[TraceLine]:
    """Of a long trace, the lines that lead to where the sides part, and the last."""
    if len(trace) <= _MOST_TRACE_LINES:
        return trace
    end = max(next((i + 1 for i, line in enumerate(trace) if line.parts_here), len(trace)), _MOST_TRACE_LINES)
    return [*trace[end - _MOST_TRACE_LINES : end], *trace[end:][-1:]]


def shown_inputs(example: Counterexample, wave: int) -> Iterator[tuple[str, str]]:
    """Of very many, only those that are not 0."""
    for name, given in example.inputs.items():
        values = [given] if isinstance(given, str) else given
        if len(example.inputs) > _MOST_DETAILS and not any(int(value, 0) for value in values):
            continue
        shown = [f"{bits} {number}".strip() for bits, number in zip(values, example.numbers[name], strict=True)]
        text = shown[0]
        if not isinstance(given, str) and (len(given) > 1 or (int(example.exec, 16) > 1 and int(given[0], 0))):
            text = _by_lane(shown, [bool(int(value, 0)) for value in values], example.lane, wave)
        yield f"%{name}" if re.fullmatch(r"\w+(\.\d+)?", name) else name, text


def _by_lane(shown: Sequence[str], is_nonzero: Sequence[bool], failing: int, wave: int) -> str:
    """Neighbours that agree are shown once. Of many values, only those near the failing lane."""
    runs = [list(run) for _, run in groupby(range(len(shown)), shown.__getitem__)]
    runs = [run for run in runs if is_nonzero[run[0]]]
    near = sorted(sorted(runs, key=lambda run: min(abs(lane - failing) for lane in run))[:_MOST_LANE_VALUES])
    parts = [f"{f'lanes {r[0]}-{r[-1]}' if len(r) > 1 else f'lane {r[0]}'}: {shown[r[0]]}" for r in near]
    if len(near) < len(runs):
        parts.append("others: see --json")
    elif not all(is_nonzero) or len(shown) < wave:
        parts.append("others: 0")
    return "; ".join(parts)


def result_lines(result: Result, run_arguments: Sequence[str] | None) -> Iterator[Text]:
    """`run_arguments` name the pair to `wavecheck run`, if anything does."""
    subject = f"{result.file} {result.name}" if result.provenance else result.file
    subject += f" ({result.span})" * (result.span != "ir")
    yield headline(result.verdict, subject, setting(result))
    if result.counterexample:
        yield from _counterexample_lines(result.counterexample, result, run_arguments)
    others = unproved(result)
    for obligation in others[:_MOST_DETAILS]:
        yield labelled(f"{obligation.verdict} ", describe(obligation))
    if len(others) > _MOST_DETAILS:
        yield labelled("", f"and {len(others) - _MOST_DETAILS:,} more; --json lists them all")
    yield from (labelled("next", step) for step in next_steps(result))
    # For the shaders of a log that pass, the summary says these once.
    if not result.provenance or result.verdict != Verdict.PROVED:
        if result.provenance:
            yield labelled("spans", ", ".join(result.provenance.spans))
        if result.unchecked:
            yield labelled("unchecked ", "; ".join(result.unchecked))
    if result.liberties and not result.counterexample:
        yield labelled("needs", ", ".join(result.liberties))
    if result.assumes:
        yield labelled("assumes", " ".join(result.assumes))
    for warning in result.warnings[:_MOST_DETAILS]:
        yield Text.assemble(("  warning  ", "bold yellow"), warning)
    if len(result.warnings) > _MOST_DETAILS:
        yield labelled("", f"and {len(result.warnings) - _MOST_DETAILS:,} more warnings; --json lists them all")


def _counterexample_lines(
    example: Counterexample, result: Result, run_arguments: Sequence[str] | None
) -> Iterator[Text]:
    yield labelled("output", f"{example.output}, lane {example.lane}: before {example.before}, after {example.after}")
    if example.together_with:
        yield labelled("", f"no one behaviour of before suits it and output {', '.join(example.together_with)} too")
    yield labelled("exec", example.exec)
    inputs = list(shown_inputs(example, result.wave))
    yield from (labelled(f"{name} ", text) for name, text in inputs)
    if len(inputs) < len(example.inputs):
        yield labelled("", "the other inputs are 0")
    traces = {"before": example.before_trace, "after": example.after_trace}
    width = max((len(line.text) for trace in traces.values() for line in shown_trace(trace)), default=0)
    for side, trace in traces.items():
        for position, line in enumerate(shown := shown_trace(trace)):
            yield _trace_line(side * (position == 0), line, min(width, 72))
        if len(shown) < len(trace):
            yield labelled("", f"    and {counted(len(trace) - len(shown), 'other instruction')}")
    if example.lifted_by:
        yield labelled("unless", f"no difference is found under --assume {' or '.join(example.lifted_by)}")
    if run_arguments is not None:
        yield labelled(
            "replay", shell_command(["wavecheck", "run", *run_arguments, "--target", result.target, *example.replay])
        )


def _trace_line(label: str, line: TraceLine, width: int) -> Text:
    values = ", ".join(f"{bits} {number}".strip() for bits, number in line.values)
    text = labelled(label, f"{line.line:>3} {line.text:<{width}}  ")
    text.append(values, "bold red" if line.parts_here else "")
    return text.append("  <- they part here" * line.parts_here, "red")
