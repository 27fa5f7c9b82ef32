"""Under what condition a refuted rule would hold."""

from dataclasses import dataclass
from math import prod

from ir.aco.program import Source
from ir.aco.reader import parse
from ir.isa.mode import field_suffix
from ir.isa.opcodes import find_opcode
from ir.isa.target import Gfx
from opt.language.declaration import Rule
from opt.language.expressions import CONSTANT_PREFIX
from verify.results import Verdict
from verify.rules.preconditions import Explanation, explain
from verify.rules.preconditions.regions import Row
from verify.rules.preconditions.space import FUSED_GFX9
from verify.rules.proofs import RuleResult
from verify.rules.verdicts import HOLDS
from verify.settings import Settings


@dataclass(frozen=True, slots=True)
class Diagnosis:
    explanation: Explanation
    """Of the pair that was refuted, which is one of the rule's cases."""
    guard: str | None
    """Conditions under which it holds, as a one-line rule spells them."""


def diagnose(rule: Rule, result: RuleResult, settings: Settings) -> Diagnosis | None:
    """None if the rule is not refuted, or if it ties its constants in a way that the text of a pair cannot say."""
    if result.verdict != Verdict.REFUTED or not result.failing_pair:
        return None
    ties = any("$(" in r.text or any(g.bounds or g.condition for g in r.guards) for r in rule.rewrites)
    if ties and CONSTANT_PREFIX in result.failing_pair:
        return None
    source = parse(result.failing_pair, file=rule.name)
    # With two sets of fields there are 256 modes, which would take minutes.
    explanation = explain(source, settings, all_modes=len(_field_groups(source)) < 2, modifiers=False)
    row = _best_row(explanation)
    return Diagnosis(explanation, ", ".join(_conditions(row, explanation) if row else ()) or None)


def _best_row(explanation: Explanation) -> Row | None:
    """What the targets' widest conditions have in common, if that leaves ACO's default mode; or else the widest."""
    holding = [row for row in explanation.rows if row.verdict in HOLDS]
    ranked = sorted(holding, key=lambda row: _worth(row, explanation))
    widest = {row.targets: row for row in ranked}.values()
    if not widest:
        return None
    targets = tuple(target for target in explanation.targets if any(target in row.targets for row in widest))
    shared = {
        axis: tuple(value for value in values if all(value in row.condition.get(axis, values) for row in widest))
        for axis, values in explanation.covered.items()
        if any(axis in row.condition for row in widest)
    }
    common = Row(targets, shared, Verdict.PROVED)
    return common if _worth(common, explanation)[0] else ranked[-1]


def _field_groups(source: Source) -> set[str]:
    opcodes = [find_opcode(i.opcode) for program in source.programs for i in program.instructions()]
    widths = {type_.bits for opcode in opcodes for type_ in (*opcode.results, *opcode.operands) if type_.is_float}
    return set(map(field_suffix, widths | {16 for opcode in opcodes if opcode.is_mix}))


def _worth(row: Row, explanation: Explanation) -> tuple[bool, float]:
    """A row that takes in ACO's default mode comes first."""
    defaults = {"denorm32": "flush", "denorm16_64": "keep", "round32": "ne", "round16_64": "ne"}
    is_usual = all(defaults.get(axis, "0") in values for axis, values in row.condition.items())
    return is_usual, len(row.targets) * prod(len(v) / len(explanation.covered[a]) for a, v in row.condition.items())


def _conditions(row: Row, explanation: Explanation) -> list[str]:
    """Targets that lack the instructions need no guard."""
    checked = [target for target in explanation.targets if any(target in other.targets for other in explanation.rows)]
    first, last = row.targets[0], row.targets[-1]
    conditions = []
    if FUSED_GFX9 in checked and len({target.fused_mad_mix for target in row.targets}) == 1:
        conditions.append(f"fused_mad_mix={int(first.fused_mad_mix)}")
    elif (first, last) != (checked[0], checked[-1]):
        conditions.append(f"{first.gfx}+" if last.gfx == max(Gfx) else f"{first.gfx}-{last.gfx}")
    return conditions + [f"{axis}={'|'.join(values)}" for axis, values in row.condition.items()]
