"""The stored results of `wavecheck check`. A shader is the same wherever it stands, so line numbers are moved."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ir.logs.sources import Unparsed
from verify.cli.checking import Checked, Job
from verify.jobs.store import Store
from verify.results import Result, TraceLine


@dataclass(frozen=True, slots=True)
class _Record:
    lines: list[int]
    results: list[Result]
    rewrites: list[dict[str, int] | None]


def _moved(result: Result, file: str, lines: Mapping[int, int]) -> Result:
    def line(number: int) -> int:
        return lines.get(number, number)

    def text(words: str) -> str:
        return re.sub(r"(?<=\bline )\d+", lambda number: str(line(int(number[0]))), words)

    def trace(steps: tuple[TraceLine, ...]) -> tuple[TraceLine, ...]:
        return tuple(replace(step, line=line(step.line)) for step in steps)

    if example := result.counterexample:
        example = replace(
            example,
            before_line=line(example.before_line),
            after_line=line(example.after_line),
            before_trace=trace(example.before_trace),
            after_trace=trace(example.after_trace),
        )
    obligations = tuple(
        replace(
            o,
            detail=text(o.detail),
            before_line=o.before_line and line(o.before_line),
            after_line=o.after_line and line(o.after_line),
        )
        for o in result.obligations
    )
    warnings, unchecked = (tuple(map(text, texts)) for texts in (result.warnings, result.unchecked))
    return replace(
        result, file=file, obligations=obligations, counterexample=example, warnings=warnings, unchecked=unchecked
    )


@dataclass(frozen=True, slots=True)
class Recall:
    store: Store
    job: Job

    def recall(self, pair: Unparsed) -> list[Checked] | None:
        # --smt asks for the queries, which only a check makes.
        if not pair.lines or self.job.settings.smt or not (record := self.store.get(pair.content, _Record)):
            return None
        lines = dict(zip(record.lines, (number for number, _ in pair.lines), strict=True))
        batch = self.job(pair, [_moved(result, pair.file, lines) for result in record.results])
        return [replace(checked, rewrites=shapes) for checked, shapes in zip(batch, record.rewrites, strict=False)]

    def keep(self, pair: Unparsed, batch: list[Checked]) -> None:
        """Errors are not kept, nor what a limit cut short: they are quick to find again, or worth another try."""
        results = [replace(checked.found, file="") for checked in batch if isinstance(checked.found, Result)]
        if pair.lines and len(results) == len(batch) and not any(result.is_cut_short for result in results):
            numbers = [number for number, _ in pair.lines]
            self.store.put(pair.content, _Record(numbers, results, [checked.rewrites for checked in batch]))
