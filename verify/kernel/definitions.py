"""The primitives that SMT-LIB lacks, defined by those that it has."""

from collections.abc import Callable

from emu.terms.bits import cases, select, total
from emu.terms.floats import exponent_of, fabs, is_infinite, is_nan, is_tiny, is_zero, layout, sign_of
from emu.terms.term import Term, const
from ir.isa.types import FORMATS


def _rank(x: Term) -> Term:
    """Numbers are in the order of their ranks as signed integers, with -0 just below +0."""
    return select(x.sign, x ^ layout(x).sign - 1, x)


def _ordered(a: Term, b: Term) -> Term:
    return ~(is_nan(a) | is_nan(b))


def _nan_from(width: int, fused: bool, result: Term, *operands: Term) -> Term:
    generated = const(FORMATS[width].generated_nan, width)
    branches = [(is_nan(x), x) for x in operands]
    if fused:
        a, b, _ = operands
        branches.insert(2, (is_zero(a) & is_infinite(b) | is_infinite(a) & is_zero(b), generated))
    return select(is_nan(result), cases(*branches, otherwise=generated), result)


def _to_integer(_: int, low: int, high: int, x: Term) -> Term:
    form = layout(x)
    exponent = exponent_of(x) - form.bias
    top_aligned = (x.resize(64) << 63 - form.fraction_bits) | 1 << 63
    too_large = is_infinite(x) | exponent.gt(32, signed=True)
    magnitude = cases((exponent.sign | is_nan(x), 0), (too_large, 1 << 33), otherwise=top_aligned >> 63 - exponent)
    return select(x.sign, -magnitude, magnitude).max(low, signed=True).min(high, signed=True).resize(32)


def _table(width: int, entries: tuple[int, ...], index: Term) -> Term:
    def search(first: int, last: int) -> Term:
        if len(set(entries[first:last])) == 1:
            return const(entries[first], width)
        middle = (first + last) // 2
        return select(index.lt(middle), search(first, middle), search(middle, last))

    return search(0, len(entries))


DEFINITIONS: dict[str, Callable[..., Term]] = {
    "umin": lambda _, a, b: select(b.lt(a), b, a),
    "umax": lambda _, a, b: select(a.lt(b), b, a),
    "smin": lambda _, a, b: select(b.lt(a, True), b, a),
    "smax": lambda _, a, b: select(a.lt(b, True), b, a),
    "popcount": lambda width, x: total(bit.resize(8) for bit in x.split(1)).resize(width),
    "table": _table,
    "fneg": lambda _, x: x ^ layout(x).sign,
    "fabs": lambda _, x: x & layout(x).sign - 1,
    "is_nan": lambda _, x: fabs(x).gt(layout(x).infinity),
    "flush": lambda _, x: select(is_tiny(x), sign_of(x), x),
    "clamp": lambda _, x: select(x.sign | is_nan(x), 0, x.min(layout(x).one)),
    "flt": lambda _, a, b: _ordered(a, b) & ~is_zero(a | b) & _rank(a).lt(_rank(b), True),
    "feq": lambda _, a, b: _ordered(a, b) & (is_zero(a | b) | a.eq(b)),
    "same_float": lambda _, a, b: a.eq(b) | (is_nan(a) & is_nan(b)),
    "fmin": lambda _, a, b: select(~is_nan(b) & (is_nan(a) | _rank(b).lt(_rank(a), True)), b, a),
    "fmax": lambda _, a, b: select(~is_nan(b) & (is_nan(a) | _rank(a).lt(_rank(b), True)), b, a),
    "nan_from": _nan_from,
    "to_integer": _to_integer,
}
"""Each is called as the numpy kernel is: with the width, the parameters and the arguments."""
