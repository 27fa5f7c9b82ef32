"""`(nuw)` and its kin in a long program: assumptions in `before`, but claims in `after`."""

from collections.abc import Iterator

from emu.lift import Step
from emu.terms.term import TRUE, Term, postorder
from verify.caveats import UNPROVED_CLAIM
from verify.shader.matcher import Matcher
from verify.shader.walk import Walk


def promises_of(walk: Walk) -> list[Term]:
    return [step.claim for step in walk.lifted.steps if step.claim is not TRUE]


def _parts(claim: Term, active: Term) -> list[Term]:
    """The separate things that a claim says of the active lanes."""
    body = claim.args[1] if claim.op == "or" and claim.args[0] is ~active else claim
    return [term for term in postorder([body], lambda term: term.op != "and") if term.op != "and"]


def unproved_promises(matcher: Matcher, before: Walk, after: Walk) -> Iterator[str]:
    def stated(step: Step) -> list[Term]:
        return _parts(*matcher.as_hardware([step.claim, step.active]))

    given = {part for step in before.lifted.steps if step.claim is not TRUE for part in stated(step)} | {TRUE}
    for step in after.lifted.steps if matcher.settings.method != "test" else ():
        if not all(part in given or matcher.holds(part) for part in _parts(step.claim, step.active)):
            yield f"line {step.instruction.line}: {UNPROVED_CLAIM}"
