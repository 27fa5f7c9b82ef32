"""Infer the precondition of a pair: the targets, modes, flags and modifiers under which it holds."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from ir.aco.program import Source
from ir.api import public
from ir.isa.target import Target
from verify.checker import DEFAULTS
from verify.kernel.fragments import Pair
from verify.results import Verdict
from verify.rules.preconditions.doubts import Doubt, find_doubts
from verify.rules.preconditions.modifiers import ModifierTrial, Trials
from verify.rules.preconditions.oracle import Oracle
from verify.rules.preconditions.regions import Region, Row
from verify.rules.preconditions.space import Obstacle, Point, Space, is_possible
from verify.rules.preconditions.wording import listed, sentence
from verify.rules.verdicts import HOLDS
from verify.settings import Settings

_TIMEOUTS, _LEAST_SECONDS = 3, 10
"""The time for a whole explanation."""


@dataclass(frozen=True, slots=True)
class Explanation:
    file: str
    sentence: str
    written: Mapping[str, Verdict]
    """The verdict on the pair as it stands, for each of its own targets."""
    rows: tuple[Row, ...]
    obstacles: tuple[Obstacle, ...]
    targets: tuple[Target, ...]
    """All that were considered."""
    covered: Mapping[str, tuple[str, ...]]
    """The values that each field and flag was given."""
    doubts: tuple[Doubt, ...]
    modifiers: tuple[ModifierTrial, ...]
    modifier_case: str | None
    """The target and mode in which the modifiers were tried."""
    checks: int
    seconds: float

    def to_json(self) -> dict[str, Any]:
        return {
            "file": self.file,
            "sentence": self.sentence,
            "written": {target: str(verdict) for target, verdict in self.written.items()},
            "rows": [
                {"targets": list(map(str, r.targets)), "condition": dict(r.condition), "verdict": str(r.verdict)}
                for r in self.rows
            ],
            "obstacles": [
                {"targets": list(map(str, o.targets)), "side": o.side, "reason": o.reason} for o in self.obstacles
            ],
            "covered": dict(self.covered),
            "doubts": [asdict(doubt) | {"target": str(doubt.target)} for doubt in self.doubts],
            "modifiers": [asdict(trial) for trial in self.modifiers],
            "modifier_case": self.modifier_case,
            "checks": self.checks,
            "seconds": round(self.seconds, 3),
        }


@public
def explain(
    source: Source, settings: Settings = DEFAULTS, *, all_modes: bool = False, modifiers: bool = True
) -> Explanation:
    """Say where a pair holds: on every generation, in the modes that ACO selects and in its own, or in `all_modes`."""
    start = time.monotonic()
    # What is no pair is refused before anything is varied.
    Pair(source, source.targets[0])
    space = Space(source, all_modes)
    oracle = Oracle(space, settings, start + max(_TIMEOUTS * settings.timeout, _LEAST_SECONDS))
    written = {str(target): oracle.check(replace(source, targets=(target,)))[0] for target in source.targets}
    regions = _regions(oracle)
    doubts = find_doubts(regions, oracle)
    base = _modifier_case(regions, space) if modifiers else None
    trials = tuple(Trials(base, oracle)) if base else ()
    text = sentence(regions, space.obstacles, space.candidates)
    if doubts:
        names = list(dict.fromkeys(doubt.question for doubt in doubts))
        text = f"{text[:-1]}; this rests on the open hardware question{'s' * (len(names) > 1)} {listed(names)}."
    if oracle.is_late:
        text += " Time ran out before all was tried."
    return Explanation(
        file=source.file,
        sentence=text,
        written=written,
        rows=tuple(row for region in regions for row in region.rows()),
        obstacles=tuple(space.obstacles),
        targets=space.candidates,
        covered=space.axes,
        doubts=doubts,
        modifiers=trials,
        modifier_case=f"{base.targets[0]}, {base.before.blocks[0].mode}" if base and trials else None,
        checks=oracle.checks,
        seconds=time.monotonic() - start,
    )


def _regions(oracle: Oracle) -> list[Region]:
    space = oracle.space
    alike: dict[tuple[Verdict, ...], tuple[list[Target], list[tuple[Point, Verdict]]]] = {}
    # Should time run out, the pair's own target has had its turn.
    by_distance = sorted(space.targets, key=lambda target: abs(target.gfx - space.source.targets[0].gfx))
    found = {t: [c for mode in space.hardware_modes() for c in oracle.under_all_flags(t, mode)] for t in by_distance}
    for target in space.targets:
        cases = [(point, verdict) for point, verdict in found[target] if is_possible(point)]
        alike.setdefault(tuple(verdict for _, verdict in cases), ([], cases))[0].append(target)
    return [Region(targets, space.axes, cases) for targets, cases in alike.values()]


def _modifier_case(regions: Sequence[Region], space: Space) -> Source | None:
    """A case that holds, near the pair's own. It flushes if it can, as omod does nothing otherwise."""
    own = space.source.targets[0]

    def cost(case: tuple[Target, Point]) -> tuple[int, ...]:
        target, point = case
        kept = sum(value != "flush" for axis, value in point.items() if axis.startswith("denorm"))
        return abs(target.gfx - own.gfx), target.fused_mad_mix != own.fused_mad_mix, kept, space.distance(point)

    cases = ((t, point) for r in regions for point, verdict in r.cases if verdict in HOLDS for t in r.targets)
    best = min(cases, key=cost, default=None)
    return space.pair(*best) if best else None
