"""Hide from the solver what it is bad at: multipliers and rounding.

An operation is rewritten as its special cases around a core whose operands are sorted and stripped of signs. With the
operation itself as the core, that is an identity, which the tests prove. With an uninterpreted function as the core it
can only allow more behaviours, so what is proved of it holds; its counterexamples may not.
"""

from collections.abc import Callable

from emu.terms.bits import cases, select
from emu.terms.floats import (
    Rounding,
    exponent_of,
    fabs,
    flush,
    is_finite,
    is_infinite,
    is_nan,
    is_zero,
    layout,
    nan_from,
    sign_of,
)
from emu.terms.term import FALSE, TRUE, Term, rebuild, rewrite
from verify.kernel.lanes import uninterpreted

Core = Callable[[str, Rounding, tuple[Term, ...]], Term]
_SYMMETRIC = ("ne", "tz", "odd")


def _rounded(core: Core, op: str, rounding: Rounding, *args: Term) -> Term:
    """The core's result on finite operands, with what is known of it: it is no NaN, and how flushing changes it."""

    def result(flushes: bool) -> Term:
        value = core(op, Rounding(rounding.mode, flushes), args)
        return sign_of(value) | fabs(value).min(layout(value).infinity)

    kept = result(False)
    if not rounding.flush:
        return kept
    if op == "fadd":
        return flush(kept)
    return select(fabs(kept).eq(layout(kept).min_normal) & is_zero(result(True)), sign_of(kept), flush(kept))


def expand_add(core: Core, rounding: Rounding, a: Term, b: Term) -> Term:
    form, swap = layout(a), fabs(a).lt(fabs(b))
    large, small = select(swap, b, a), select(swap, a, b)
    sign = sign_of(large)
    outside = sign if rounding.mode in _SYMMETRIC else sign.like(0)
    cancels = (a ^ b).eq(form.sign)
    return cases(
        (is_nan(large) | (cancels & is_infinite(large)), form.generated_nan),
        (cancels, form.sign if rounding.mode == "ni" else 0),
        (is_infinite(large) | is_zero(small), flush(large) if rounding.flush else large),
        otherwise=sign | fabs(_rounded(core, "fadd", rounding, large ^ outside, small ^ outside)),
    )


def _factors(a: Term, b: Term) -> tuple[Term, Term, Term]:
    """The product's sign, and the smaller and the larger magnitude."""
    return sign_of(a ^ b), fabs(a).min(fabs(b)), fabs(a).max(fabs(b))


def _exact_product(a: Term, b: Term) -> tuple[Term, Term]:
    """Whether a factor is 0, 1, infinite or a NaN; and the product if so."""
    form, (sign, low, high) = layout(a), _factors(a, b)
    is_special = low.eq(0) | ~is_finite(high) | low.eq(form.one) | high.eq(form.one)
    magnitude = select(low.eq(0) | high.eq(form.one), low, high)
    return is_special, select(is_nan(high) | (low.eq(0) & is_infinite(high)), form.generated_nan, sign | magnitude)


def expand_mul(core: Core, rounding: Rounding, a: Term, b: Term) -> Term:
    (sign, low, high), (is_special, product) = _factors(a, b), _exact_product(a, b)
    general = _rounded(core, "fmul", rounding, low if rounding.mode in _SYMMETRIC else sign | low, high)
    return select(is_special, flush(product) if rounding.flush else product, sign | fabs(general))


def expand_fma(core: Core, rounding: Rounding, a: Term, b: Term, c: Term) -> Term:
    (sign, low, high), (is_special, product) = _factors(a, b), _exact_product(a, b)
    general = _rounded(core, "fma", rounding, sign | low, high, c)
    if rounding.mode in _SYMMETRIC:
        # An exact zero is the one result that does not change sign with the operands.
        mirrored = _rounded(core, "fma", rounding, low, high, c ^ sign)
        general = select(is_zero(mirrored), sign_of(general), mirrored ^ sign)
    return cases(
        (is_special, expand_add(core, rounding, product, c)),
        (~is_finite(c), nan_from(c)),
        (is_zero(c), expand_mul(core, rounding, a, b)),
        otherwise=general,
    )


def expand_scaling(rounding: Rounding, a: Term, factor: Term) -> Term:
    """A flushed value times a constant power of two, in a mode that flushes. Only the exponent changes."""
    form, sign = layout(a), sign_of(a ^ factor)
    exponent = exponent_of(a) + exponent_of(factor) - form.bias
    stops_short = {"ne": FALSE, "pi": sign.sign, "ni": ~sign.sign}.get(rounding.mode, TRUE)
    magnitude = cases(
        (is_zero(a) | is_infinite(a), fabs(a)),
        (exponent.le(0, signed=True), 0),
        (exponent.gt(2 * form.bias, signed=True), form.infinity - stops_short.resize(a.width)),
        otherwise=fabs(a) + (fabs(factor) - form.one),
    )
    return select(is_nan(a), form.generated_nan, sign | magnitude)


EXPANSIONS: dict[str, Callable[..., Term]] = {"fadd": expand_add, "fmul": expand_mul, "fma": expand_fma}


def _uninterpreted_core(op: str, rounding: Rounding, args: tuple[Term, ...]) -> Term:
    return uninterpreted(f"{op} {rounding.mode} {rounding.flush}", args[0].width, *args)


def _is_power_of_two(x: Term) -> bool:
    return x.value is not None and x.value % layout(x).min_normal == 0


def abstract_arithmetic(root: Term) -> Term:
    """For a term without lanes. Scaling by a power of two is easy for a solver, and stays exact."""

    def step(term: Term, args: list[Term]) -> Term:
        if term.op == "mul" and all(arg.op != "const" for arg in args):
            return uninterpreted("mul", term.width, args[0].min(args[1]), args[0].max(args[1]))
        for index in (0, 1) if term.op == "fmul" and term.params[1] else ():
            a, factor = args[index], args[1 - index]
            if term.args[index].flushed and _is_power_of_two(factor) and (is_finite(factor) & ~is_zero(factor)) is TRUE:
                return expand_scaling(Rounding(*term.params), a, factor)
        if term.op not in EXPANSIONS or len(args) > 3 or (term.op == "fmul" and any(map(_is_power_of_two, args))):
            return rebuild(term, args)
        return EXPANSIONS[term.op](_uninterpreted_core, Rounding(*term.params), *args)

    return rewrite([root], step)[0]
