"""`(nuw)` and its kin in a long program: assumptions in `before`, but claims in `after`."""

from collections.abc import Iterator

from emu.terms.term import TRUE, Term, postorder
from verify.search.caveats import UNPROVED_CLAIM
from verify.search.shader.matcher import Matcher
from verify.search.shader.walk import Walk


def promises_of(walk: Walk) -> list[Term]:
    return [step.claim for step in walk.lifted.steps if step.claim is not TRUE]


def _parts(claim: Term) -> list[Term]:
    """The separate things that a claim says of the active lanes."""
    body = claim.args[1] if claim.op == "or" and claim.args[0].op == "not" else claim
    return [term for term in postorder([body], lambda term: term.op != "and") if term.op != "and"]


def unproved_promises(matcher: Matcher, before: Walk, after: Walk) -> Iterator[str]:
    given = {part for claim in matcher.as_hardware(promises_of(before)) for part in _parts(claim)} | {TRUE}
    for step in after.lifted.steps if matcher.settings.method != "test" else ():
        if not all(part in given or matcher.holds(part) for part in _parts(step.claim)):
            yield f"line {step.instruction.line}: {UNPROVED_CLAIM}"
