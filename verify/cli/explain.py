"""`wavecheck explain`."""

import sys
from collections.abc import Iterator, Sequence

import click
from rich.text import Text

from ir.aco.program import Source
from ir.aco.reader import Overrides, load, load_pair
from ir.isa.mode import format_settings
from verify.cli import common
from verify.reports import terminal
from verify.reports.text import counted, headline, labelled, shell_command
from verify.rules import preconditions
from verify.rules.failures import prove_command
from verify.rules.preconditions import Explanation
from verify.rules.preconditions.modifiers import ModifierTrial
from verify.rules.preconditions.space import FIELDS
from verify.rules.preconditions.wording import spans
from verify.settings import Settings

_OUTCOMES = {
    "exclude": ("a guard must exclude", "red"),
    "undecided": ("undecided", "yellow"),
    "carry": ("after must carry", ""),
    "harmless": ("may be ignored", ""),
}


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "".join(cell.ljust(width + 2) for cell, width in zip(row, widths, strict=True)) for row in rows]


def _table(explanation: Explanation) -> Iterator[Text]:
    axes = [axis for axis in explanation.covered if any(axis in row.condition for row in explanation.rows)]
    entries = [
        (row.targets, [",".join(row.condition.get(axis, ["any"])) for axis in axes], headline(row.verdict, "", ""))
        for row in explanation.rows
    ]
    entries += [(o.targets, [""] * len(axes), Text(f"{o.side}: {o.reason}", "dim")) for o in explanation.obstacles]
    entries.sort(key=lambda entry: explanation.targets.index(entry[0][0]))
    cells = [[", ".join(spans(targets, explanation.targets, "-")), *values] for targets, values, _ in entries]
    header, *lines = _aligned([["target", *axes], *cells])
    yield Text.assemble((f"{header}verdict", "bold"))
    for line, (_, _, verdict) in zip(lines, entries, strict=True):
        verdict.rstrip()
        yield Text.assemble(line, verdict)


def _guard_lines(explanation: Explanation, source: Source, settings: Settings) -> Iterator[Text | str]:
    if not (guard := explanation.guard):
        return
    yield from ("", labelled("guard", guard.text or "none is needed"))
    if guard.unusual:
        yield labelled("", f"ACO selects no mode that fails {' or '.join(guard.unusual)}, but prove covers all modes.")
    if not guard.is_exact:
        yield labelled("", "A weaker guard may do: this one also keeps out cases that were not refuted.")
    if explanation.rule:
        command = prove_command(explanation.rule, guard.text, settings, Overrides(assume=source.answers))
        yield labelled("try", shell_command(command))


def _what(trial: ModifierTrial) -> str:
    return trial.modifier + f" on {trial.operand}" * bool(trial.operand) + " (tested)" * (trial.verdict == "tested")


def _modifier_lines(explanation: Explanation) -> Iterator[Text]:
    yield Text.assemble(("Modifiers", "bold"), f" added to before, on {explanation.modifier_case}:")
    rows, styles = [], []
    for line, opcode in dict.fromkeys((trial.line, trial.opcode) for trial in explanation.modifiers):
        place = f"line {line}, {opcode}"
        for outcome, (label, style) in _OUTCOMES.items():
            if trials := [t for t in explanation.modifiers if (t.line, t.outcome) == (line, outcome)]:
                rows.append([place, label, ", ".join(map(_what, trials))])
                styles.append(style)
                place = ""
    yield from (Text.assemble((row.rstrip(), s)) for row, s in zip(_aligned(rows), styles, strict=True))


def _lines(explanation: Explanation, source: Source, settings: Settings) -> Iterator[Text | str]:
    for target, verdict in explanation.written.items():
        yield headline(verdict, explanation.file, f"as written, on {target}")
    yield from ("", Text.assemble((explanation.sentence, "bold")), "")
    yield from _table(explanation)
    for doubt in explanation.doubts:
        case = " ".join(filter(None, (str(doubt.target), format_settings(doubt.case))))
        yield f"  under --assume {doubt.question}={doubt.answer}, {case} is {doubt.verdict} instead"
    yield from _guard_lines(explanation, source, settings)
    if explanation.modifiers:
        yield ""
        yield from _modifier_lines(explanation)
    covered = " ".join(f"{field}={','.join(explanation.covered.get(field, ['as written']))}" for field in FIELDS)
    remark = f"{counted(explanation.checks, 'check')} in {explanation.seconds:.1f} s"
    remark += f", with the flags of Mesa {explanation.mesa}, over {covered}"
    yield from ("", Text.assemble((remark, "dim")))


@click.command()
@click.argument("file", required=False)
@common.with_halves
@click.option("--all-modes", is_flag=True, help="Add those that ACO never selects: keep_in, keep_out, pi and ni.")
@common.with_overrides
@common.with_settings
@common.json_option
def explain(
    file: str | None,
    halves: tuple[str, str] | None,
    all_modes: bool,
    overrides: Overrides,
    settings: Settings,
    jobs: int | None,
    require_proof: bool,
    as_json: bool,
) -> None:
    """Say on which generations, in which float modes and with which flags and modifiers a pair holds.

    Exits as check does on the pair as it is written. All cases share one --timeout.

    \b
    Example:
      wavecheck explain examples/drop_flush.aco
    """
    if bool(file) == bool(halves):
        raise click.UsageError("give a file, or both --before and --after")
    with common.reporting(as_json, file):
        source = load_pair(*halves, overrides) if halves else load(file or "", overrides)
        explanation = preconditions.explain(source, settings, all_modes=all_modes)
    if as_json:
        terminal.emit(explanation.to_json())
    else:
        terminal.show(*_lines(explanation, source, settings))
    sys.exit(common.exit_status(list(explanation.written.values()), [], require_proof))
