"""Infer the precondition of a pair: the targets, modes, flags and modifiers under which it holds."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from ir.aco.liberties import FLOAT_FLAGS
from ir.aco.program import Source
from ir.api import public
from ir.isa.target import Target
from verify.checker import DEFAULTS
from verify.kernel.fragments import Pair
from verify.results import Verdict
from verify.rules.preconditions.as_rule import as_rule
from verify.rules.preconditions.doubts import Doubt, find_doubts
from verify.rules.preconditions.guards import Scope, WeakestGuard, everywhere, weakest_guard
from verify.rules.preconditions.joint import SWITCHES, under_all_switches
from verify.rules.preconditions.modifiers import ModifierTrial, Trials
from verify.rules.preconditions.oracle import Oracle
from verify.rules.preconditions.regions import Axes, Region, Row
from verify.rules.preconditions.space import Obstacle, Point, Space, is_possible, with_flags
from verify.rules.preconditions.wording import listed, sentence
from verify.rules.verdicts import HOLDS
from verify.settings import Settings

_TIMEOUTS, _LEAST_SECONDS = 3, 10
"""The time for a whole explanation."""
Case = tuple[Point, Verdict]


@dataclass(frozen=True, slots=True)
class Explanation:
    file: str
    sentence: str
    written: Mapping[str, Verdict]
    """The verdict on the pair as it stands, for each of its own targets."""
    mesa: str
    """The version whose flags the pair has."""
    guard: WeakestGuard | None
    rule: str | None
    """The pair as a one-line rule without that guard, if it can be written so."""
    rows: tuple[Row, ...]
    joint_rows: tuple[Row, ...]
    """The same by `precise` and `preserve_signed_zero_inf_nan…`, which set several flags at once."""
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
            "mesa": self.mesa,
            "guard": self.guard and self.guard.text,
            "guard_is_weakest": bool(self.guard and self.guard.is_exact),
            "rule": self.rule,
            "rows": _as_json(self.joint_rows),
            "flag_rows": _as_json(self.rows),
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
    return explain_within(everywhere, source, settings, all_modes, modifiers)


def explain_within(scope: Scope, source: Source, settings: Settings, all_modes: bool, modifiers: bool) -> Explanation:
    """The guard deals only with the cases in `scope`."""
    start = time.monotonic()
    # What is no pair is refused before anything is varied.
    Pair(source, source.targets[0])
    space = Space(source, all_modes)
    oracle = Oracle(space, settings, start + max(_TIMEOUTS * settings.timeout, _LEAST_SECONDS))
    written = {str(target): oracle.check(replace(source, targets=(target,)))[0] for target in source.targets}
    regions = _regions(space, space.axes, partial(_under_all_flags, oracle))
    switches = {field: space.axes[field] for field in space.fields} | dict.fromkeys(SWITCHES, ("0", "1"))
    joint = _regions(space, switches, partial(under_all_switches, oracle))
    doubts = find_doubts(regions, oracle)
    base = _modifier_case(regions, space) if modifiers else None
    trials = tuple(Trials(base, oracle)) if base else ()
    is_late = oracle.is_late
    # What there is no time for stays outside the guard, so it gets time of its own.
    oracle.deadline = max(oracle.deadline, time.monotonic() + settings.timeout)
    guard = weakest_guard(oracle, scope)
    text = sentence(regions, space.obstacles, space.candidates)
    if doubts:
        names = list(dict.fromkeys(doubt.question for doubt in doubts))
        text += f" This rests on the open hardware question{'s' * (len(names) > 1)} {listed(names)}."
    if is_late:
        text += " Time ran out before all was tried."
    return Explanation(
        file=source.file,
        sentence=text,
        written=written,
        mesa=source.mesa or str(source.before.dialect),
        guard=guard,
        rule=as_rule(source),
        rows=tuple(row for region in regions for row in region.rows()),
        joint_rows=tuple(row for region in joint for row in region.rows()),
        obstacles=tuple(space.obstacles),
        targets=space.candidates,
        covered=space.axes | switches,
        doubts=doubts,
        modifiers=trials,
        modifier_case=_described(base) if base and trials else None,
        checks=oracle.checks,
        seconds=time.monotonic() - start,
    )


def _regions(space: Space, axes: Axes, cases_in: Callable[[Target, Point], Iterable[Case]]) -> list[Region]:
    alike: dict[tuple[Verdict, ...], tuple[list[Target], list[Case]]] = {}
    # Should time run out, the pair's own target has had its turn.
    by_distance = sorted(space.targets, key=lambda target: abs(target.gfx - space.source.targets[0].gfx))
    for target in by_distance:
        cases = [case for mode in space.hardware_modes() for case in cases_in(target, mode) if is_possible(case[0])]
        alike.setdefault(tuple(verdict for _, verdict in cases), ([], cases))[0].append(target)
    place = space.targets.index
    regions = (Region(sorted(targets, key=place), axes, cases) for targets, cases in alike.values())
    return sorted(regions, key=lambda region: place(region.targets[0]))


def _under_all_flags(oracle: Oracle, target: Target, mode: Point) -> Iterable[Case]:
    return ((with_flags(mode, flags), verdict) for flags, verdict in oracle.under_all_flags(target, mode).items())


def _described(source: Source) -> str:
    flags = {flag for i in source.before.instructions() for d in i.definitions for flag in d.flags}
    names = [name for name, flag in FLOAT_FLAGS.items() if flag in flags]
    return " ".join([f"{source.targets[0]},", str(source.before.blocks[0].mode), *names])


def _as_json(rows: Iterable[Row]) -> list[dict[str, Any]]:
    return [
        {"targets": list(map(str, r.targets)), "condition": dict(r.condition), "verdict": str(r.verdict)} for r in rows
    ]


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
