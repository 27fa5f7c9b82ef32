"""Bring equal terms to one form, so that many proofs close by identity.

Each step keeps every bit of the value, and the tests prove each as a lemma.
"""

from collections.abc import Callable

from emu.terms.bits import select
from emu.terms.floats import (
    BLIND_TO_NAN_BITS,
    Rounding,
    beside_unit,
    fadd,
    flush,
    fmul,
    fneg,
    is_nan,
    layout,
    nan_from,
    neutral_zero,
    same_float,
)
from emu.terms.term import TRUE, Term, postorder, rebuild
from ir.isa.types import FORMATS

_COMMUTATIVE = frozenset({"add", "mul", "and", "or", "xor", "eq", "umin", "umax", "smin", "smax", "feq"})
_COMMUTATIVE |= {"fadd", "fmul", "fma", "same_float"}


def _any_nan(x: Term) -> Term:
    """x, or a simpler term that differs from it only in being another NaN."""
    if x not in _simpler:
        result = x
        if x.op == "nan_from":
            result = _any_nan(x.args[0])
        elif x.op in ("fneg", "fabs", "flush"):
            result = rebuild(x, [_any_nan(x.args[0])])
        elif x.op in ("fmin", "fmax"):
            result = rebuild(x, sorted([_any_nan(arg) for arg in x.args], key=lambda arg: arg.digest))
        elif x.op == "select":
            result = rebuild(x, [x.args[0], _any_nan(x.args[1]), _any_nan(x.args[2])])
        _simpler[x] = result
    return _simpler[x]


def ignore_nan_bits(term: Term) -> Term:
    """Arithmetic and comparisons need not know which NaN they are given."""
    if term.op in ("eq", "ult") and term.args[0].op == "fabs":
        magnitude, limit = term.args
        if limit.value is not None and limit.value <= layout(limit).infinity:
            return rebuild(term, [_any_nan(magnitude), limit])
    count = BLIND_TO_NAN_BITS.get(term.op)
    return rebuild(term, [*map(_any_nan, term.args[:count]), *term.args[count:]]) if count else term


def equal_or_both_nan(term: Term) -> Term:
    """This is what a choice of NaN comes to when it takes the bits that the other side has."""
    for chosen, other in (term.args, term.args[::-1]) if term.op == "eq" else ():
        if chosen.op == "select" and chosen.args[1] is other and other.width in FORMATS:
            x, y = _any_nan(chosen.args[2]), _any_nan(other)
            if chosen.args[0] is order_operands(is_nan(x) & is_nan(y)):
                return same_float(x, y)
    return term


def order_operands(term: Term) -> Term:
    if term.op in _COMMUTATIVE and term.args[1].digest < term.args[0].digest:
        return rebuild(term, (term.args[1], term.args[0], *term.args[2:]))
    return term


def signs_outward(term: Term) -> Term:
    if term.op == "flush" and term.args[0].op in ("fneg", "fabs"):
        return rebuild(term.args[0], [normalise(flush(term.args[0].args[0]))])
    return term


def select_outward(term: Term) -> Term:
    """Factors that are chosen together, as in a legacy multiply, make a choice between two products."""
    if term.op in ("fmul", "fma"):
        a, b, *rest = term.args
        if a.op == b.op == "select" and a.args[0] is b.args[0]:
            yes, no = (normalise(rebuild(term, (a.args[i], b.args[i], *rest))) for i in (1, 2))
            return select(a.args[0], yes, no)
    return term


def multiply_by_one(term: Term) -> Term:
    if term.op == "fmul" and (product := beside_unit(*term.args[:2])) is not None:
        return nan_from(signs_outward(flush(product)) if term.params[1] else product)
    return term


def fma_by_one(term: Term) -> Term:
    if term.op == "fma" and len(term.args) == 3 and (product := beside_unit(*term.args[:2])) is not None:
        return fadd(product, term.args[2], Rounding(*term.params))
    return term


def fma_plus_zero(term: Term) -> Term:
    if term.op == "fma" and len(term.args) == 3 and term.args[2] is neutral_zero(term.width, term.params[0]):
        return fmul(term.args[0], term.args[1], Rounding(*term.params))
    return term


def one_factor_negated(term: Term) -> Term:
    """It makes no difference which factor has the sign."""
    if term.op not in ("fmul", "fma"):
        return term
    signs = [x.op == "fneg" or (x.op == "const" and x.sign is TRUE) for x in term.args[:2]]
    plain = (fneg(x) if is_negated else x for x, is_negated in zip(term.args, signs, strict=False))
    a, b = sorted(plain, key=lambda factor: factor.digest)
    return rebuild(term, (fneg(a) if signs[0] != signs[1] else a, b, *term.args[2:]))


STEPS: tuple[Callable[[Term], Term], ...] = (
    ignore_nan_bits,
    select_outward,
    fma_plus_zero,
    fma_by_one,
    multiply_by_one,
    one_factor_negated,
    signs_outward,
    equal_or_both_nan,
    order_operands,
)
_TOUCHED = _COMMUTATIVE | BLIND_TO_NAN_BITS.keys() | {"flush", "ult"}
_normal: dict[Term, Term] = {}
_simpler: dict[Term, Term] = {}


def normalise(root: Term) -> Term:
    for term in postorder([root], _normal.__contains__):
        if term not in _normal:
            result = rebuild(term, [_normal[arg] for arg in term.args])
            if result.op in _TOUCHED:
                for step in STEPS:
                    result = step(result)
            _normal[term] = result
    return _normal[root]


def forget() -> None:
    """Keep the memo of normal forms from growing without end. Not to be called during `normalise`."""
    if len(_normal) > 100_000:
        _normal.clear()
        _simpler.clear()
