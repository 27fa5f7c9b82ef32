"""A refuted pair as the text of a bug report, in Markdown. `wavecheck check` reads that text back as the pair."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace

from ir.aco.printer import format_source
from ir.aco.program import Source
from ir.aco.reader import parse
from ir.errors import InputError
from verify.checker import check
from verify.reports.export.aco_test import aco_test
from verify.reports.terminal import printable
from verify.reports.text import result_lines, setting
from verify.results import Result, Verdict
from verify.settings import Settings

_LONGEST_PAIR = 200
"""In lines. A longer one is better attached."""


def issue_text(source: Source, result: Result, shader: str | None, settings: Settings) -> str:
    return "\n\n".join(_paragraphs(source, result, shader, settings)) + "\n"


def _paragraphs(source: Source, result: Result, shader: str | None, settings: Settings) -> Iterator[str]:
    whole, name = result, result.name
    source = replace(source, targets=tuple(target for target in source.targets if target.name == result.target))
    excerpt = not source.log and result.counterexample and result.counterexample.excerpt
    text = excerpt or format_source(source)
    is_shown = not source.log and text.count("\n") <= _LONGEST_PAIR
    if is_shown:
        # Checked again, so that the counterexample has the line numbers of the text in the report.
        [again] = check(small := parse(text, file="pair"), settings)
        source, result, is_shown = (small, again, True) if again.verdict == Verdict.REFUTED else (source, result, False)
    yield f"# aco: wrong code on {result.target}{_subject(source, result)}"
    facts = [f"- Target and float mode: {_code(setting(whole))}"]
    if source.mesa:
        facts.append(f"- Mesa: {source.mesa}")
    if whole.provenance:
        facts.append(f"- Arises in one of these passes: {_code(', '.join(whole.provenance.spans))}")
    yield "\n".join(facts)
    if shader:
        yield from ("## Shader", _indented(shader))
    if is_shown:
        yield from ("## The code before and after", f"```\n{text}```")
    else:
        yield f"The code before and after is in {_code(result.file)}, which is to be attached."
    yield from ("## Counterexample", _indented("\n".join(line.plain for line in list(result_lines(result, None))[1:])))
    yield "wavecheck found this with its model of the hardware. It has not been run on a GPU."
    if is_shown:
        yield f"To check it, save this text and run `wavecheck check{' --strict' * settings.strict} FILE`."
        try:
            yield from ("## Test", _indented(aco_test(source, source.targets[0], name, settings)))
        except InputError:
            return


def _subject(source: Source, result: Result) -> str:
    """The instruction that computes the wrong value."""
    line = result.counterexample and result.counterexample.after_line
    return next((f" in {_code(i.opcode)}" for i in source.programs[-1].instructions() if i.line == line), "")


def _code(text: str) -> str:
    return f"`{printable(text).replace('`', chr(39))}`"


def _indented(text: str) -> str:
    """A block that no text can close, and that the reader of pairs passes over."""
    lines = [re.sub(r"`(?=``)|~(?=~~)", r"\g<0> ", printable(line.expandtabs())) for line in text.splitlines()]
    return textwrap.indent(textwrap.dedent("\n".join(lines)), "    ")
