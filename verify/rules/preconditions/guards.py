"""The weakest guard of a pair, as a one-line rule spells it.

A guard is a list of clauses. Each keeps out one block of failing cases, and is met if any of its parts is.
`prove` covers more than the table of `explain` does: every float mode, and both kinds of mix on every generation.
So those cases are checked here too.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, product
from math import prod

from ir.isa.mode import FloatMode
from ir.isa.target import GENERATIONS, Target
from verify.results import Verdict
from verify.rules.preconditions.oracle import FLAG_SETS, Flags, Oracle
from verify.rules.preconditions.regions import Axes, Condition, Region, meets, opposite
from verify.rules.preconditions.space import FIELDS, FLAGS, FUSED_GFX9, Point, Space, is_possible, with_flags

Scope = Callable[[Target, Point], Sequence[Flags]]
"""For a target and a mode: the largest sets of flags that the guard must deal with. Another guard stops the rest."""
NOT_PRECISE: Condition = {"no-contract": ("0",), "no-reassoc": ("0",)}
_GENERATIONS = tuple(map(str, GENERATIONS))
_USUAL = {field: getattr(FloatMode(), field) for field in FIELDS} | {"fused_mad_mix": "1"}
_MOST_WAYS = 64
"""In which a guard can be met. Past this, the widest of them stands for all."""
_Table = Mapping[tuple[str, ...], bool]


def everywhere(target: Target, mode: Point) -> Sequence[Flags]:
    return FLAG_SETS[-1:]


@dataclass(frozen=True, slots=True)
class WeakestGuard:
    text: str
    """It is empty if the pair needs none."""
    is_exact: bool
    """Whether every case of the table that it keeps out is refuted."""
    unusual: tuple[str, ...]
    """Those of its conditions that only keep out modes which ACO never selects."""


def weakest_guard(oracle: Oracle, scope: Scope = everywhere) -> WeakestGuard | None:
    """None if no case is proved, or if the mode changes along the pair, which no rule can say."""
    space = oracle.space
    if space.fields != tuple(FIELDS):
        return None
    axes = {"gfx": _GENERATIONS, "fused_mad_mix": ("0", "1"), **space.axes}
    table, is_exact = {}, True
    for point, verdict in _cases(oracle, scope):
        table[tuple(point[axis] for axis in axes)] = holds = _holds(verdict, oracle)
        is_exact = is_exact and (holds or verdict == Verdict.REFUTED)
    if not any(table.values()):
        return None
    region = _region(axes, table)
    clauses = [opposite(failing, region.axes) for failing in region.cover([Verdict.REFUTED])]
    if prod(map(len, clauses)) > _MOST_WAYS:
        widest = max(region.cover([Verdict.PROVED]), key=lambda c: (_is_usual(c), region.size(c)))
        clauses, is_exact = [{axis: values} for axis, values in widest.items()], False
    clauses.sort(key=lambda clause: [list(axes).index(axis) for axis in clause])
    unusual = tuple(_unusual(oracle, scope, clauses))
    return WeakestGuard(", ".join([*_factored(list(map(_parts, clauses))), *unusual]), is_exact, unusual)


def _is_usual(condition: Condition) -> bool:
    return all(_USUAL[axis] in values for axis, values in condition.items() if axis in _USUAL)


def _unfused(space: Space) -> list[Target]:
    """Later generations with the mix of early GFX9, which no chip is."""
    later = (target for target in space.targets if FUSED_GFX9 in space.candidates and target.gfx > FUSED_GFX9.gfx)
    return [replace(target, fused_mad_mix=False) for target in later]


def _targets(space: Space) -> list[Target]:
    """Where some chip has an unfused mix, one condition on the mix serves for the others too."""
    return space.targets + _unfused(space) * any(not target.fused_mad_mix for target in space.targets)


def _place(target: Target) -> Point:
    return {"gfx": str(target.gfx), "fused_mad_mix": str(int(target.fused_mad_mix))}


def _holds(verdict: Verdict, oracle: Oracle) -> bool:
    return verdict == (Verdict.TESTED if oracle.settings.method == "test" else Verdict.PROVED)


def _cases(oracle: Oracle, scope: Scope) -> Iterator[tuple[Point, Verdict]]:
    """The guard may say what it likes of a case that is left out."""
    space = oracle.space
    for target, mode in product(_targets(space), space.hardware_modes()):
        place, limits = _place(target), scope(target, mode)
        # Without a mix in the pair, its kind is a poor name for a range of generations.
        place = place if FUSED_GFX9 in space.candidates else {**place, "fused_mad_mix": "0"}
        for flags, verdict in oracle.under_all_flags(target, mode).items() if limits else ():
            point = {**place, **with_flags(mode, flags)}
            if any(flags <= limit for limit in limits) and (is_possible(point) or not _holds(verdict, oracle)):
                yield point, verdict


def _region(axes: Axes, table: _Table) -> Region:
    """Without the axes that make no difference."""
    names = list(axes)
    for axis in axes:
        at = names.index(axis)
        fewer: dict[tuple[str, ...], bool] = {}
        if all(fewer.setdefault(key[:at] + key[at + 1 :], holds) == holds for key, holds in table.items()):
            table = fewer
            del names[at]
    axes = {axis: axes[axis] for axis in names}
    cases = [(dict(zip(names, key, strict=True)), Verdict.PROVED if x else Verdict.REFUTED) for key, x in table.items()]
    return Region((), axes, cases)


def _unusual(oracle: Oracle, scope: Scope, clauses: Sequence[Condition]) -> Iterator[str]:
    """Conditions that keep out the modes, of those beyond the table, in which the clauses are not enough."""
    safe = {field: oracle.space.axes[field] for field in FIELDS}
    largest: dict[tuple[object, ...], list[Flags]] = {}

    def is_enough(target: Target, mode: Point) -> bool:
        point = {**_place(target), **with_flags(mode, FLAG_SETS[-1])}
        left = [frozenset(c.keys() & FLAGS) for c in clauses if not any(meets(point, {a: c[a]}) for a in c)]
        limits = scope(target, mode)
        if (key := (*left, None, *limits)) not in largest:
            sets = [f for f in FLAG_SETS if not any(c <= f for c in left) and any(f <= limit for limit in limits)]
            largest[key] = [flags for flags in sets if not any(flags < other for other in sets)]
        return all(_holds(oracle.verdict(target, with_flags(mode, flags)), oracle) for flags in largest[key])

    def is_safe(targets: Sequence[Target], values: Axes) -> bool:
        modes = (dict(zip(values, mode, strict=True)) for mode in product(*values.values()))
        return all(is_enough(target, mode) for target, mode in product(targets, modes))

    targets = _targets(oracle.space)
    if is_safe(unfused := [target for target in _unfused(oracle.space) if target not in targets], safe):
        targets += unfused
    else:
        yield "fused_mad_mix=1"
    for field, values in FIELDS.items():
        for value in (value for value in values if value not in safe[field]):
            if is_safe(targets, safe | {field: (value,)}):
                safe[field] = tuple(v for v in values if v in (*safe[field], value))
        if safe[field] != values:
            yield _part(field, safe[field])


def _factored(clauses: Sequence[Sequence[str]]) -> Iterator[str]:
    """`a or b, a or c` is written `a or (b and c)`."""
    while clauses:
        shared = max(clauses[0], key=lambda part: sum(part in clause for clause in clauses))
        rests = [[part for part in clause if part != shared] for clause in clauses if shared in clause]
        if len(rests) == 1 or not all(rests):
            yield " or ".join(clauses[0]) if all(rests) else shared
        else:
            inner = list(_factored(rests))
            both = " and ".join(f"({text})" if " or " in text else text for text in inner)
            yield f"{shared} or ({both})" if len(inner) > 1 else f"{shared} or {inner[0]}"
        clauses = [clause for clause in clauses if shared not in clause]


def _parts(clause: Condition) -> list[str]:
    is_precise = NOT_PRECISE.keys() <= clause.keys()
    parts = [_part(axis, values) for axis, values in clause.items() if not (is_precise and axis in NOT_PRECISE)]
    return parts + ["!precise"] * is_precise


def _part(axis: str, values: tuple[str, ...]) -> str:
    if axis == "gfx":
        runs = [list(run) for is_in, run in groupby(_GENERATIONS, values.__contains__) if is_in]
        return " or ".join(
            f"{r[0]}+" if r[-1] == _GENERATIONS[-1] else "-".join(dict.fromkeys((r[0], r[-1]))) for r in runs
        )
    if axis in FLAGS:
        return f"!{axis}"
    others = [value for value in FIELDS.get(axis, ()) if value not in values]
    return f"{axis}!={others[0]}" if len(others) == 1 else f"{axis}={'|'.join(values)}"
