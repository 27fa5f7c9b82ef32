"""A precondition in English. It claims no more than was decided: only what is proved "holds"."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from ir.isa.target import Gfx, Target
from verify.results import Verdict
from verify.rules.preconditions.regions import Axes, Condition, Region
from verify.rules.preconditions.space import FUSED_GFX9, Obstacle
from verify.rules.verdicts import HOLDS

_LONGEST_CONDITION = 5
_WIDTHS = {"32": "f32", "16_64": "f16/f64"}
_PHRASES = {("precise", "0"): "(precise) is not set"} | {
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
        ("preserve_signed_zero_inf_nan", "0", "{} sz/inf/nan need not be preserved"),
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
    return f"on {listed(spans(targets, among))}"


def _phrase(axis: str, values: Sequence[str], axes: Axes) -> str:
    others = [value for value in axes[axis] if value not in values]
    plain = f"{axis} is not {others[0]}" if len(others) < len(values) else f"{axis} is {listed(values, 'or')}"
    return _PHRASES.get((axis, " ".join(values)), plain)


def _joined(groups: Sequence[Sequence[str]], inner: str, outer: str) -> str:
    parts = [f" {inner} ".join(group) for group in groups]
    return f" {outer} ".join(f"({p})" if len(g) > 1 < len(groups) else p for p, g in zip(parts, groups, strict=True))


def _condition(region: Region) -> str | None:
    """Where the pair holds: by the cases in which it does, or by those in which it does not, whichever is shorter."""
    axes = region.axes
    holding = region.cover(HOLDS)
    failing: list[Condition] = [
        {axis: tuple(value for value in axes[axis] if value not in values) for axis, values in condition.items()}
        for condition in region.cover([verdict for verdict in Verdict if verdict not in HOLDS])
    ]
    conditions, inner, outer = min((holding, "and", "or"), (failing, "or", "and"), key=lambda f: sum(map(len, f[0])))
    if sum(map(len, conditions)) > _LONGEST_CONDITION:
        return None
    return _joined([[_phrase(axis, values, axes) for axis, values in c.items()] for c in conditions], inner, outer)


def _claim(region: Region) -> tuple[int, str, str]:
    """Its place in the sentence, its verb, and what follows the targets."""
    holding = [verdict for verdict in region.verdicts if verdict in HOLDS]
    undecided = [verdict for verdict in region.verdicts if verdict not in (*HOLDS, Verdict.REFUTED)]
    is_refuted = Verdict.REFUTED in region.verdicts
    rest = listed([*["refuted"] * is_refuted, *undecided], "or") if undecided else ""
    if not holding:
        return (3, f"is {rest}", "") if undecided else (2, "fails", " in every mode tried")
    verb = "passes the tests, without a full proof," if Verdict.TESTED in holding else "holds"
    if holding == region.verdicts:
        return 0, verb, ""
    condition = _condition(region)
    when = f"if {condition}" if condition else "in some modes"
    return 1, verb, f" {when}, and is otherwise {rest}" if undecided else f" only {when}"


def sentence(regions: Sequence[Region], obstacles: Sequence[Obstacle], among: Sequence[Target]) -> str:
    claims: dict[tuple[int, str, str], list[Target]] = {}
    for region in regions:
        claims.setdefault(_claim(region), []).extend(region.targets)
    parts, last_verb = [], None
    for (_, verb, rest), targets in sorted(claims.items(), key=lambda item: (item[0][0], -item[1][-1].gfx)):
        parts.append(f"{verb} " * (verb != last_verb) + _where(targets, among) + rest)
        last_verb = verb
    for obstacle in obstacles:
        if obstacle.side == "after" or not regions:
            reason = obstacle.reason.replace("its ", "the new ", 1) if obstacle.side == "after" else obstacle.reason
            parts.append(f"{_where(obstacle.targets, among)} {reason}")
    if regions and (absent := [t for obstacle in obstacles if obstacle.side == "before" for t in obstacle.targets]):
        parts.append(f"{_where(absent, among)} the pattern cannot occur")
    text = "; ".join(parts)
    return f"{text[0].upper()}{text[1:]}."
