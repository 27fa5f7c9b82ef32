"""Hide from the solver what it is bad at: multipliers and rounding.

An operation is rewritten as its special cases around a core whose operands are sorted and stripped of signs. With the
operation itself as the core, that is an identity, which the tests prove. With an uninterpreted function as the core it
can only allow more behaviours, so what is proved of it holds; its counterexamples may not.
"""

from collections import Counter
from collections.abc import Callable, Container
from functools import lru_cache
from itertools import permutations

from emu.terms.bits import cases, select
from emu.terms.floats import (
    Rounding,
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
from emu.terms.term import Term, postorder, rebuild, rewrite, variable
from verify.proof.lanes import uninterpreted
from verify.proof.normalise import normalise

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


EXPANSIONS: dict[str, Callable[..., Term]] = {"fadd": expand_add, "fmul": expand_mul, "fma": expand_fma}


def _uninterpreted_core(op: str, rounding: Rounding, args: tuple[Term, ...]) -> Term:
    return uninterpreted(f"{op} {rounding.mode} {rounding.flush}", args[0].width, *args)


def _is_power_of_two(x: Term) -> bool:
    return x.value is not None and x.value % layout(x).min_normal == 0


def abstract_arithmetic(root: Term) -> Term:
    """For a term without lanes. Scaling by a power of two is easy for a solver, and stays."""

    def step(term: Term, args: list[Term]) -> Term:
        if term.op == "mul" and all(arg.op != "const" for arg in args):
            return uninterpreted("mul", term.width, args[0].min(args[1]), args[0].max(args[1]))
        if term.op not in EXPANSIONS or len(args) > 3 or (term.op == "fmul" and any(map(_is_power_of_two, args))):
            return rebuild(term, args)
        return EXPANSIONS[term.op](_uninterpreted_core, Rounding(*term.params), *args)

    return rewrite([root], step)[0]


_WRAPPERS = frozenset({"fneg", "fabs", "flush", "extract"})
_NOT_WORTH_CUTTING = _WRAPPERS | {"const", "concat", "zext", "sext", "nan_from"}


def cut_shared(root: Term, shared: Container[Term]) -> Term:
    """Replace the largest shared terms, and the inputs, by variables that are numbered in order of appearance.

    Obligations that differ only in what both their sides share thus become one and the same. A variable can take every
    value that the term could, so what holds of the result holds of `root`.
    """

    def is_leaf(term: Term) -> bool:
        return term.op == "input" or (term in shared and term.width >= 16 and term.op not in _NOT_WORTH_CUTTING)

    def arguments(term: Term) -> tuple[Term, ...]:
        """Which NaN a shared term gives is of no interest, so long as it is the same on both sides."""
        return () if is_leaf(term) else term.args[:1] if term.op == "nan_from" and term in shared else term.args

    order: dict[Term, None] = {}
    readers: Counter[Term] = Counter()

    def visit(term: Term) -> None:
        for arg in arguments(term):
            readers[arg] += 1
            if arg not in order:
                visit(arg)
        order[term] = None

    visit(root)
    numbers: dict[Term, int] = {}
    new: dict[Term, Term] = {}

    def fresh(term: Term, like: Term) -> Term:
        return variable(f"cut{numbers.setdefault(like, len(numbers))}", term.width, term.varying)

    origin: dict[Term, Term] = {}
    for term in order:
        is_absorbed = term.op in _WRAPPERS and term.args[0] in origin and readers[term.args[0]] == 1
        if is_leaf(term) or (is_absorbed and term.width >= 16):
            origin[term] = origin[term.args[0]] if is_absorbed else term
            value = fresh(term, origin[term])
            new[term] = flush(value) if term.flushed else value
        elif len(arguments(term)) < len(term.args):
            new[term] = nan_from(new[term.args[0]], fresh(term, term))
        else:
            new[term] = rebuild(term, [new[arg] for arg in term.args])
    return _canonical(new[root])


@lru_cache(1 << 12)
def _canonical(root: Term) -> Term:
    """The same whichever way a few variables are numbered."""
    variables = [term for term in postorder([root]) if term.op == "input"]

    def renamed(numbers: tuple[int, ...]) -> Term:
        names = {x: variable(f"cut{n}", x.width, x.varying) for x, n in zip(variables, numbers, strict=True)}
        return normalise(rewrite([root], lambda term, args: names[term] if term in names else rebuild(term, args))[0])

    return (
        min(map(renamed, permutations(range(len(variables)))), key=lambda x: x.digest) if len(variables) < 4 else root
    )
