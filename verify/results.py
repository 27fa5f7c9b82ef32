"""What a check found."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from ir.aco.dialects import DEFAULT_DIALECT
from ir.aco.program import Provenance
from verify.causes import Cause


class Verdict(StrEnum):
    """Worst first."""

    REFUTED = "refuted"
    UNSUPPORTED = "unsupported"
    UNKNOWN = "unknown"
    VACUOUS = "vacuous"
    TESTED = "tested"
    PROVED = "proved"


_USUAL_CAUSES = {
    Verdict.UNSUPPORTED: Cause.NO_MODEL,
    Verdict.UNKNOWN: Cause.SUSPECT,
    Verdict.VACUOUS: Cause.NOTHING_COMPARED,
    Verdict.TESTED: Cause.NO_MATCH,
}


def cause_for(verdict: Verdict, cause: Cause | None = None) -> Cause | None:
    """None for a decided verdict. Else that cause or, if none is given, the usual one."""
    return (cause or _USUAL_CAUSES[verdict]) if verdict in _USUAL_CAUSES else None


def cause_fields(cause: Cause | None) -> dict[str, str | None]:
    """For JSON."""
    return {"cause": cause and str(cause), "next_step": cause and cause.next_step}


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """Of no verdicts at all: vacuous."""
    return min(verdicts, key=list(Verdict).index, default=Verdict.VACUOUS)


def tally(verdicts: Iterable[Verdict]) -> dict[str, int]:
    listed = list(verdicts)
    return {str(verdict): listed.count(verdict) for verdict in reversed(Verdict)}


@dataclass(frozen=True, slots=True)
class TraceLine:
    """An instruction that feeds the differing output, and what it computes in the counterexample's lane."""

    line: int
    text: str
    values: tuple[tuple[str, str], ...]
    """For each definition: its bits in hex, and the number that they stand for."""
    parts_here: bool = False


@dataclass(frozen=True, slots=True)
class Counterexample:
    """Values are in hex. A VGPR input has one for each lane from lane 0, and 0 in the lanes beyond."""

    exec: str
    inputs: Mapping[str, str | list[str]]
    numbers: Mapping[str, list[str]]
    """The inputs again, as numbers."""
    output: str
    lane: int
    before: str
    after: str
    before_line: int
    after_line: int
    before_trace: tuple[TraceLine, ...]
    after_trace: tuple[TraceLine, ...]
    together_with: tuple[str, ...]
    """Other outputs without which `before` could match: it cannot serve them all with one behaviour."""
    replay: tuple[str, ...]
    """The arguments of a `wavecheck run` that shows it, less the file."""
    lifted_by: tuple[str, ...] = ()
    """Answers to open hardware questions under which no difference is found."""
    excerpt: str | None = None
    """For a long program: a small `.aco` pair, cut from it, that is refuted for the same reason."""

    def to_json(self) -> dict[str, Any]:
        keys = ("exec", "inputs", "output", "lane", "before", "after", "before_line", "after_line")
        return {key: getattr(self, key) for key in keys} | {
            "together_with": list(self.together_with),
            "lifted_by": list(self.lifted_by),
        }


@dataclass(frozen=True, slots=True)
class Obligation:
    """One output or, in a long program, one value that the sides compute differently."""

    output: str
    verdict: Verdict
    detail: str = ""
    """How it was proved, or what stood in the way."""
    before_line: int | None = None
    after_line: int | None = None
    cause: Cause | None = None
    """Of one that is neither proved nor refuted. If none is given, it has the usual one for its verdict."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "cause", cause_for(self.verdict, self.cause))


@dataclass(slots=True)
class Outcome:
    """What one way of checking has to say of a pair."""

    obligations: list[Obligation]
    liberties: set[str] = field(default_factory=set)
    lanes: int = 0
    unchecked: tuple[str, ...] = ()
    warnings: list[str] = field(default_factory=list)
    counterexample: Counterexample | None = None
    is_cut_short: bool = False
    certificate: str | None = None
    is_from_lemmas: bool = False

    @property
    def verdict(self) -> Verdict:
        return worst(obligation.verdict for obligation in self.obligations)

    def doubted(self, detail: str, cause: Cause) -> "Outcome":
        """With what is refuted made unknown."""
        obligations = [
            replace(o, verdict=Verdict.UNKNOWN, detail=detail, cause=cause) if o.verdict == Verdict.REFUTED else o
            for o in self.obligations
        ]
        return replace(self, obligations=obligations, counterexample=None)


@dataclass(frozen=True, slots=True)
class Result:
    """A pair on one target."""

    file: str
    target: str
    wave: int
    mode: str
    obligations: tuple[Obligation, ...]
    liberties: tuple[str, ...]
    """Those that `before` needed."""
    assumes: tuple[str, ...]
    """`NAME=ANSWER` for each open hardware question that the programs touch."""
    lanes_compared: int
    seconds: float
    counterexample: Counterexample | None
    warnings: tuple[str, ...]
    unchecked: tuple[str, ...] = ()
    """What the verdict does not cover, though it lies between the two programs."""
    provenance: Provenance | None = None
    mesa: str = str(DEFAULT_DIALECT)
    """The version of Mesa by whose rules it was checked."""
    is_cut_short: bool = False
    """A limit or a fault ended the search, so another run may find more."""
    certificate: tuple[str, str] | None = None
    """With `Settings.saves_proof`: a name for the file, and its text."""

    @property
    def name(self) -> str:
        return self.provenance.name if self.provenance else Path(self.file).stem

    @property
    def span(self) -> str:
        return self.provenance.span if self.provenance else "ir"

    @property
    def verdict(self) -> Verdict:
        return worst(obligation.verdict for obligation in self.obligations)

    @property
    def cause(self) -> Cause | None:
        """Why it is neither proved nor refuted."""
        verdict = self.verdict
        return next((o.cause for o in self.obligations if o.verdict == verdict), cause_for(verdict))

    def to_json(self) -> dict[str, Any]:
        return {
            "file": self.file,
            "name": self.name,
            "target": self.target,
            "span": self.span,
            "verdict": str(self.verdict),
            **cause_fields(self.cause),
            "liberties": list(self.liberties),
            "assumes": list(self.assumes),
            "obligations": tally(obligation.verdict for obligation in self.obligations),
            "lanes_compared": self.lanes_compared,
            "seconds": round(self.seconds, 3),
            "counterexample": self.counterexample and self.counterexample.to_json(),
            "wave": self.wave,
            "mode": self.mode,
            "mesa": self.mesa,
            "outputs": [{"output": o.output, "verdict": str(o.verdict), "detail": o.detail} for o in self.obligations],
            "warnings": list(self.warnings),
            "unchecked": list(self.unchecked),
            "log": self.provenance and asdict(self.provenance),
        }
