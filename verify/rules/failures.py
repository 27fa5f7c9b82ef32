"""Under what condition a refuted rule would hold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ir.aco.dialects import MESA_26_2
from ir.aco.liberties import FLOAT_FLAGS, Permit
from ir.aco.reader import NO_OVERRIDES, Overrides, parse
from ir.isa.mode import FloatMode, field_suffix, format_settings
from ir.isa.opcodes import find_opcode
from ir.isa.target import Target
from opt.language.declaration import Rewrite, Rule
from opt.language.expressions import CONSTANT_PREFIX
from opt.language.guards import Case, Guard
from opt.language.one_line import is_one_line, parse_rule
from verify.results import Verdict
from verify.rules.preconditions import Explanation, explain_within
from verify.rules.preconditions.guards import Scope, everywhere
from verify.rules.preconditions.oracle import Flags
from verify.rules.preconditions.space import FLAGS, Point
from verify.rules.proofs import RuleResult, prove
from verify.settings import Settings

_ROUNDS = 4
_TIMEOUT = 2.0
"""For a query about a guarded rule. Only a refutation is waited for."""


@dataclass(frozen=True, slots=True)
class Diagnosis:
    explanation: Explanation
    """Of the pair that was refuted, which is one of the rule's cases."""
    guard: str | None
    """Conditions to add, as a one-line rule spells them. With them, no case of such a rule was refuted."""


def diagnose(
    rule: Rule, result: RuleResult, settings: Settings, overrides: Overrides = NO_OVERRIDES
) -> Diagnosis | None:
    """None if the rule is not refuted, or if it ties its constants in a way that the text of a pair cannot say."""
    first = explanation = _explained(rule, result, settings, overrides)
    if not first:
        return None
    if not is_one_line(rule.name):
        return Diagnosis(first, (first.guard and first.guard.text) or None)
    # Another member of a family, or an operand with modifiers, may need more than that pair did.
    guards: list[str] = []
    overrides = Overrides(assume=overrides.assume, mesa=overrides.mesa)
    while explanation and explanation.guard and explanation.guard.text and len(guards) < _ROUNDS:
        guards.append(explanation.guard.text)
        mended = parse_rule(_with_guard(rule.name, ", ".join(guards)))
        result = prove(mended, replace(settings, timeout=min(settings.timeout, _TIMEOUT)), overrides)
        if result.cases and result.verdict != Verdict.REFUTED:
            return Diagnosis(first, ", ".join(guards))
        explanation = _explained(mended, result, settings, overrides)
    return Diagnosis(first, None)


def _with_guard(line: str, guard: str) -> str:
    return f"{line}{',' if re.search(' (if|when|on) ', line) else ' if'} {guard}" if guard else line


def prove_command(line: str, guard: str, settings: Settings, overrides: Overrides) -> list[str]:
    """With the options on which the guard depends."""
    options = {"--mesa-version": overrides.mesa, "--assume": format_settings(overrides.assume)}
    words = [word for option, value in options.items() if value for word in (option, value)]
    return ["wavecheck", "prove", _with_guard(line, guard), *words, *["--strict"] * settings.strict]


def _explained(rule: Rule, result: RuleResult, settings: Settings, overrides: Overrides) -> Explanation | None:
    if result.verdict != Verdict.REFUTED or not result.failing_pair:
        return None
    ties = any("$(" in r.text or any(g.bounds or g.condition for g in r.guards) for r in rule.rewrites)
    if ties and CONSTANT_PREFIX in result.failing_pair:
        return None
    source = parse(result.failing_pair, Overrides(mesa=overrides.mesa or str(MESA_26_2)), rule.name)
    return explain_within(_scope(rule) if is_one_line(rule.name) else everywhere, source, settings, False, False)


def _scope(rule: Rule) -> Scope:
    """What its guards let through, so that they are not suggested again. In one line, none looks at operands."""
    ways = {tuple(guard.name for guard in rewrite.guards): rewrite for rewrite in rule.rewrites}.values()
    allowed = [(r.guards, frozenset(FLAGS).difference(*(_forbidden(g, r) for g in r.guards))) for r in ways]

    def scope(target: Target, mode: Point) -> Sequence[Flags]:
        case = Case(target, FloatMode().updated(mode), {}, False)
        return [flags for guards, flags in allowed if all(guard.permit or guard.test(case) for guard in guards)]

    return scope


def _forbidden(guard: Guard, rewrite: Rewrite) -> set[str]:
    if guard.permit is not Permit.DENORMAL:
        return {name for name, flag in FLOAT_FLAGS.items() if guard.permit and flag in guard.permit.forbidden_by}
    opcodes = [find_opcode(rewrite.pattern(64).defining[name].opcode) for name in guard.temps]
    return {f"must_flush_denorms{field_suffix(bits)}" for opcode in opcodes for bits in opcode.float_widths}
