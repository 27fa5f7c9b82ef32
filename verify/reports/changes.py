"""What has changed since a baseline: the verdicts, and the rewrites that the compiler makes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from verify.reports.outcome import ReportEntry
from verify.reports.summary import code
from verify.reports.text import counted
from verify.results import Verdict

NEWLY_REFUTED, NEWLY_UNDECIDED, FIXED, NEWLY_PROVED, STILL_REFUTED, STILL_UNDECIDED = KINDS = (
    "newly refuted",
    "newly undecided",
    "fixed",
    "newly proved",
    "still refuted",
    "still undecided",
)
_PASSING = (Verdict.PROVED, Verdict.TESTED)
_DOUBTS = (Verdict.UNSUPPORTED, Verdict.UNKNOWN, Verdict.VACUOUS)
_MOST_LISTED = 20


def kind_of(was: str | None, now: str) -> str | None:
    """None if there is nothing to say. A refutation that gives way to doubt is no fix, and a lost proof is news."""
    if now == Verdict.REFUTED:
        return STILL_REFUTED if was == now else NEWLY_REFUTED
    if now not in _PASSING:
        # A crash of the driver is news even where the shader was in doubt.
        return STILL_UNDECIDED if was == now or (was in _DOUBTS and now in _DOUBTS) else NEWLY_UNDECIDED
    if was == Verdict.REFUTED:
        return FIXED
    if now == Verdict.PROVED:
        return None if was in (None, now) else NEWLY_PROVED
    return NEWLY_UNDECIDED if was == Verdict.PROVED else None


@dataclass(slots=True)
class _Shape:
    example: ReportEntry
    count: int = 0
    pairs: int = 0
    refuted: int = 0


@dataclass(slots=True)
class Changes:
    baseline: str
    spans: tuple[str, ...]
    unchanged: int = 0
    changed: int = 0
    added: int = 0
    """Those of the changed pairs that the baseline has nothing to compare with."""
    missing: int = 0
    listed: defaultdict[str, list[tuple[ReportEntry, str | None]]] = field(default_factory=lambda: defaultdict(list))
    shapes: dict[str, _Shape] = field(default_factory=dict)

    def add(self, outcome: ReportEntry, was: str | None, new_rewrites: Mapping[str, int]) -> None:
        if kind := kind_of(was, outcome.status):
            self.listed[kind].append((outcome, was))
        for text, count in new_rewrites.items():
            shape = self.shapes.setdefault(text, _Shape(outcome))
            if kind == NEWLY_REFUTED:
                shape.example = shape.example if shape.refuted else outcome
                shape.refuted += 1
            shape.count += count
            shape.pairs += 1

    @property
    def _ranked(self) -> list[tuple[str, _Shape]]:
        """First those that occur only where something is newly refuted."""
        return sorted(self.shapes.items(), key=lambda item: (item[1].refuted < item[1].pairs, -item[1].count, item[0]))

    def to_json(self) -> dict[str, Any]:
        def place(outcome: ReportEntry) -> dict[str, str]:
            return {"file": outcome.file, "name": outcome.name, "target": outcome.target, "span": outcome.span}

        lists = {
            kind.replace(" ", "_"): [place(o) | {"was": was, "now": o.status} for o, was in self.listed[kind]]
            for kind in KINDS
        }
        rewrites = [
            {"shape": text, "count": s.count, "pairs": s.pairs, "newly_refuted": s.refuted, "example": place(s.example)}
            for text, s in self._ranked
        ]
        counts = {name: getattr(self, name) for name in ("unchanged", "changed", "added", "missing")}
        return {"baseline": self.baseline, **counts, **lists, "new_rewrites": rewrites}

    def lines(self) -> Iterator[str]:
        """In Markdown."""
        counts = f"{counted(self.changed, 'pair')} changed" + f" ({self.added:,} of them new)" * bool(self.added)
        counts += f", {self.unchanged:,} unchanged" + f", {self.missing:,} only in the baseline" * bool(self.missing)
        yield from (f"Against {code(self.baseline)}, over the span {' and '.join(self.spans)}: {counts}", "")
        for kind in KINDS:
            for outcome, was in self.listed[kind][:_MOST_LISTED]:
                story = f": was {was or 'not known'}, is {outcome.status}" * (was != outcome.status)
                yield f"- **{kind}** {_named(outcome)}{story}"
            if (more := len(self.listed[kind]) - _MOST_LISTED) > 0:
                yield f"- and {more:,} more that are {kind}"
        for text, shape in self._ranked[:_MOST_LISTED]:
            where = counted(shape.pairs, "pair") + f", {shape.refuted:,} newly refuted" * bool(shape.refuted)
            yield f"- new rewrite {code(text)}: {shape.count:,} in {where}, as in {_named(shape.example)}"
        if (more := len(self.shapes) - _MOST_LISTED) > 0:
            yield f"- and {more:,} more shapes, which --json lists"
        totals = Counter({kind: len(self.listed[kind]) for kind in KINDS})
        yield from [""] * bool(totals.total() or self.shapes)
        yield ", ".join(f"{n:,} {kind}" for kind, n in totals.items() if n or kind in KINDS[:3])


def _named(outcome: ReportEntry) -> str:
    return code(outcome.title) + f" on {outcome.target}" * bool(outcome.target)
