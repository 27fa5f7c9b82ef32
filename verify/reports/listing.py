"""Two programs side by side, with each changed value marked by its verdict."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, product, zip_longest

from ir.aco.printer import format_instruction
from ir.aco.program import Block, Source
from verify.reports.text import describe
from verify.results import Obligation, Result, Verdict

_CONTEXT = 3
_MOST_ALIGNED = 5000
"""Lines in a block. Aligning takes quadratic time."""


@dataclass(frozen=True, slots=True)
class ListedLine:
    line: int | None
    text: str
    key: str
    """What a line on the other side has in common with it, if they belong in one row."""
    obligation: Obligation | None = None

    @property
    def tip(self) -> str:
        return f"{self.obligation.verdict}: {describe(self.obligation)}" if self.obligation else ""


@dataclass(frozen=True, slots=True)
class ListedRow:
    before: ListedLine | None
    after: ListedLine | None

    @property
    def is_same(self) -> bool:
        return bool(self.before and self.after and self.before.text == self.after.text)

    @property
    def verdicts(self) -> set[Verdict]:
        return {cell.obligation.verdict for cell in (self.before, self.after) if cell and cell.obligation}


def _cells(block: Block | None, marks: Mapping[int | None, Obligation]) -> list[ListedLine]:
    if block is None:
        return []
    cells = [ListedLine(None, block.label, block.label)] if block.label else []
    for instruction in block.instructions:
        key = next((f"%{temp.name}" for temp in instruction.writes() if temp.name), instruction.opcode)
        cells.append(ListedLine(instruction.line, format_instruction(instruction), key, marks.get(instruction.line)))
    return cells


def _aligned(old: Sequence[ListedLine], new: Sequence[ListedLine]) -> Iterator[ListedRow]:
    spans = [(0, len(old), 0, len(new))]
    if max(len(old), len(new)) <= _MOST_ALIGNED:
        matcher = SequenceMatcher(None, [cell.key for cell in old], [cell.key for cell in new])
        spans = [step[1:] for step in matcher.get_opcodes()]
    for a, b, c, d in spans:
        yield from (ListedRow(*cells) for cells in zip_longest(old[a:b], new[c:d]))


def _marks(result: Result) -> tuple[dict[int | None, Obligation], dict[int | None, Obligation]]:
    """The worst obligation on each line of each side."""
    obligations = sorted(result.obligations, key=lambda o: -list(Verdict).index(o.verdict))
    if example := result.counterexample:
        detail = f"before {example.before}, after {example.after}"
        obligations.append(Obligation(example.output, Verdict.REFUTED, detail, example.before_line, example.after_line))
        for old, new in product(
            *([t for t in trace if t.parts_here] for trace in (example.before_trace, example.after_trace))
        ):
            obligations.append(Obligation("", Verdict.REFUTED, "they part here", old.line, new.line))
    return {o.before_line: o for o in obligations}, {o.after_line: o for o in obligations}


def listing(source: Source, result: Result) -> list[tuple[bool, list[ListedRow]]]:
    """Runs of rows, each with whether it is folded away: far from any change or, in a long failure, from the fault."""
    assert source.after
    old, new = _marks(result)
    blocks = zip_longest(source.before.blocks, source.after.blocks)
    rows = [row for before, after in blocks for row in _aligned(_cells(before, old), _cells(after, new))]
    faults = [index for index, row in enumerate(rows) if row.verdicts - {Verdict.PROVED}]
    changes = [index for index, row in enumerate(rows) if row.verdicts or not row.is_same]
    centres, reach = (faults, 3 * _CONTEXT) if faults else (changes, _CONTEXT)
    near = {index + offset for index in centres for offset in range(-reach, reach + 1)}
    runs = ((is_near, [row for _, row in run]) for is_near, run in groupby(enumerate(rows), lambda x: x[0] in near))
    return [(not is_near and len(run) > 2 * _CONTEXT, run) for is_near, run in runs]
