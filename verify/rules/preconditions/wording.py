"""A precondition in English. It claims no more than was decided: only what is proved "holds"."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from ir.aco.liberties import FLOAT_FLAGS
from ir.isa.target import Gfx, Target
from verify.results import Verdict
from verify.rules.preconditions.guards import NOT_PRECISE
from verify.rules.preconditions.regions import Axes, Condition, Region, opposite
from verify.rules.preconditions.space import FUSED_GFX9, Obstacle
from verify.rules.verdicts import HOLDS

_LONGEST_CONDITION = 7
_PRECISE = "(precise)"
_WIDTHS = {"32": "f32", "16_64": "f16/f64"}
_PHRASES = {
    (f"{field}{suffix}", value): phrase.format(width)
    for suffix, width in _WIDTHS.items()
    for field, value, phrase in (
        ("denorm", "flush", "{} denormals are flushed"),
        ("denorm", "keep", "{} denormals are kept"),
        ("denorm", "flush keep_in", "denormal {} results are flushed"),
        ("denorm", "flush keep_out", "denormal {} operands are flushed"),
        ("denorm", "keep_in keep", "denormal {} operands are kept"),
        ("denorm", "keep_out keep", "denormal {} results are kept"),
        ("round", "ne", "{} rounds to nearest even"),
        ("round", "tz", "{} rounds toward zero"),
        ("must_flush_denorms", "0", "{} denormals need not be flushed"),
    )
}


def listed(words: Iterable[str], conjunction: str = "and") -> str:
    *others, last = words
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def _runs(targets: Sequence[Target], among: Sequence[Target]) -> list[list[Target]]:
    return [list(run) for is_chosen, run in groupby(among, lambda target: target in targets) if is_chosen]


def _name(target: Target, run: Sequence[Target], among: Sequence[Target]) -> str:
    """GFX9 is told apart by its mix only where its two kinds part."""
    is_split = target.gfx == Gfx.GFX9 and FUSED_GFX9 in among and sum(t.gfx == Gfx.GFX9 for t in run) == 1
    return str(target.gfx).upper() + (f" ({'fused' if target.fused_mad_mix else 'unfused'} mix)" if is_split else "")


def spans(targets: Sequence[Target], among: Sequence[Target], dash: str = " to ") -> list[str]:
    ends = ((_name(run[0], run, among), _name(run[-1], run, among)) for run in _runs(targets, among))
    return [first if first == last else f"{first}{dash}{last}" for first, last in ends]


def _where(targets: Sequence[Target], among: Sequence[Target]) -> str:
    run, *others = _runs(targets, among)
    if len(run) == len(among):
        return "on every generation"
    if not others and len(run) > 1 and run[-1] == among[-1]:
        return f"from {_name(run[0], run, among)}"
    if not others and len(run) > 1 and run[0] == among[0] and among[len(run)] != FUSED_GFX9:
        return f"before {str(among[len(run)].gfx).upper()}"
    dashes = ((run, "," if len(run) == 2 else " to ") for run in (run, *others))
    names = [name for run, dash in dashes for name in spans(run, among, dash)[0].split(",")]
    return f"on {listed(names)}"


def _phrase(axis: str, values: Sequence[str], axes: Axes) -> str:
    others = [value for value in axes[axis] if value not in values]
    plain = f"{axis} is not {others[0]}" if len(others) < len(values) else f"{axis} is {listed(values, 'or')}"
    return _PHRASES.get((axis, " ".join(values)), plain)


def _all_of(condition: Condition, axes: Axes) -> list[str]:
    """The flags of definitions share a phrase."""
    flags = [axis for axis in condition if axis in (*FLOAT_FLAGS, _PRECISE) and condition[axis] == ("0",)]
    phrases = [_phrase(axis, values, axes) for axis, values in condition.items() if axis not in flags]
    if len(flags) > 2:
        return [*phrases, f"none of {listed(flags)} is set"]
    return phrases + ([f"neither {flags[0]} nor {flags[1]} is set"] if flags[1:] else _unset(flags))


def _unset(flags: Iterable[str]) -> list[str]:
    return [f"{flag} is not set" for flag in flags]


def _any_of(clause: Condition, axes: Axes) -> str:
    is_precise = all(clause.get(axis) == values for axis, values in NOT_PRECISE.items())
    rest = [{axis: values} for axis, values in clause.items() if not (is_precise and axis in NOT_PRECISE)]
    return " or ".join([*(_all_of(part, axes)[0] for part in rest), *_unset([_PRECISE] * is_precise)])


def _condition(region: Region) -> str | None:
    """Where the pair holds: by the cases in which it does, or by those in which it does not, whichever is shorter."""
    axes = region.axes
    holding = region.cover(HOLDS)
    clauses = [opposite(failing, axes) for failing in region.cover([v for v in Verdict if v not in HOLDS])]
    as_holding, as_clauses = (sum(map(len, conditions)) for conditions in (holding, clauses))
    if min(as_holding, as_clauses) > _LONGEST_CONDITION:
        return None
    if as_holding < as_clauses or len(holding) == 1:
        return ", or ".join(f"if {listed(_all_of(condition, axes))}" for condition in holding)
    plain = {axis: clause[axis] for axis in axes for clause in clauses if list(clause) == [axis]}
    if NOT_PRECISE in clauses:
        clauses.remove(NOT_PRECISE)
        plain[_PRECISE] = ("0",)
    parts = [listed(_all_of(plain, axes))] if plain else []
    return ", and ".join(f"if {part}" for part in parts + [_any_of(c, axes) for c in clauses if len(c) > 1])


def _claim(region: Region) -> tuple[int, str, str]:
    """Its place in the sentence, its verb, and what follows the targets."""
    holding = [verdict for verdict in region.verdicts if verdict in HOLDS]
    undecided = [verdict for verdict in region.verdicts if verdict not in (*HOLDS, Verdict.REFUTED)]
    is_refuted = Verdict.REFUTED in region.verdicts
    rest = listed([*["refuted"] * is_refuted, *undecided], "or") if undecided else ""
    if not holding:
        return (3, f"is {rest}", "") if undecided else (2, "fails", " in every mode tried")
    verb = "passes the tests without a full proof" if Verdict.TESTED in holding else "holds"
    if holding == region.verdicts:
        return 0, verb, ""
    when = _condition(region) or "in some modes"
    return 1, verb, f" {when} (otherwise it is {rest})" if undecided else f" only {when}"


def sentence(regions: Sequence[Region], obstacles: Sequence[Obstacle], among: Sequence[Target]) -> str:
    claims: dict[tuple[int, str, str], list[Target]] = {}
    for region in regions:
        claims.setdefault(_claim(region), []).extend(region.targets)
    parts: list[str] = []
    last = None
    for (rank, verb, rest), targets in sorted(claims.items(), key=lambda item: (item[0][0], -item[1][-1].gfx)):
        where = _where(targets, among)
        if not last:
            parts.append(f"{'it ' * verb.startswith('is ')}{verb} {where}{rest}")
        elif last == (0, verb) and rest.startswith(" only"):
            parts[-1] += f"; {where}{rest}"
        else:
            parts.append(f"{where} it {verb}{rest}")
        last = rank, verb
    for obstacle in obstacles:
        if obstacle.side == "after" or not regions:
            reason = obstacle.reason.replace("its ", "the new " if obstacle.side == "after" else "the old ", 1)
            parts.append(f"{_where(obstacle.targets, among)} {reason}")
    if regions and (absent := [t for obstacle in obstacles if obstacle.side == "before" for t in obstacle.targets]):
        parts.append(f"{_where(absent, among)} the pattern cannot occur")
    return " ".join(f"{part[0].upper()}{part[1:]}." for part in parts)
