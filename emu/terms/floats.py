"""Building blocks for float terms. A float is its bit pattern; the width gives the format."""

from dataclasses import dataclass

from emu.terms.bits import select
from emu.terms.term import TRUE, Term, const, make
from ir.isa.types import FORMATS, FloatFormat

BLIND_TO_NAN_BITS = {"fadd": 2, "fmul": 2, "fma": 3, "ldexp": 1, "convert": 1, "round_integral": 1, "to_integer": 1}
BLIND_TO_NAN_BITS |= {"is_nan": 1, "clamp": 1, "flt": 2, "feq": 2, "same_float": 2, "nan_from": 1}
"""For each primitive, how many of its first arguments may be any NaN in place of another."""


@dataclass(frozen=True, slots=True)
class Rounding:
    """How an exact result becomes a float."""

    mode: str = "ne"
    """One of the MODE register's four, or `odd` for a value that is to be rounded again."""
    flush: bool = False
    """A result that is tiny even after rounding to full precision becomes a zero."""
    scale: Term | None = None
    """A power of two, as a 32-bit exponent, by which the exact result is multiplied first."""


def layout(x: Term) -> FloatFormat:
    return FORMATS[x.width]


def number(value: float, bits: int) -> Term:
    return const(FORMATS[bits].encode(value), bits)


def fneg(x: Term) -> Term:
    return make("fneg", x.width, (x,))


def fabs(x: Term) -> Term:
    return make("fabs", x.width, (x,))


def sign_of(x: Term) -> Term:
    """The sign bit in place: a zero of x's sign."""
    return x & layout(x).sign


def exponent_of(x: Term) -> Term:
    """The biased exponent, as 32 bits."""
    return (fabs(x) >> layout(x).fraction_bits).resize(32)


def is_nan(x: Term) -> Term:
    return make("is_nan", 1, (x,))


def is_infinite(x: Term) -> Term:
    return fabs(x).eq(layout(x).infinity)


def is_finite(x: Term) -> Term:
    return fabs(x).lt(layout(x).infinity)


def is_zero(x: Term) -> Term:
    return fabs(x).eq(0)


def is_tiny(x: Term) -> Term:
    """A zero or a denormal."""
    return fabs(x).lt(layout(x).min_normal)


def flush(x: Term) -> Term:
    """A denormal becomes a zero of the same sign."""
    return make("flush", x.width, (x,))


def quiet(x: Term) -> Term:
    return nan_from(x, x | layout(x).quiet)


def clamp(x: Term) -> Term:
    """Limited to [+0, 1.0]. A NaN gives +0."""
    return make("clamp", x.width, (x,))


def less(a: Term, b: Term) -> Term:
    return make("flt", 1, (a, a.like(b)))


def equal(a: Term, b: Term) -> Term:
    return make("feq", 1, (a, a.like(b)))


def same_float(a: Term, b: Term) -> Term:
    """The same bits, or both NaNs."""
    return TRUE if a is b else make("same_float", 1, (a, a.like(b)))


def fmin(a: Term, b: Term) -> Term:
    """-0 is below +0, a number beats a NaN, and two NaNs give a."""
    return make("fmin", a.width, (a, a.like(b)))


def fmax(a: Term, b: Term) -> Term:
    return make("fmax", a.width, (a, a.like(b)))


def median(a: Term, b: Term, c: Term) -> Term:
    """Of three numbers."""
    return fmax(fmin(a, b), fmin(fmax(a, b), c))


def nan_from(result: Term, *operands: Term, fused: bool = False) -> Term:
    """`result`; but where that is a NaN, the first NaN among the operands, or else the generated one.

    With `fused`, an invalid product of the first two operands comes before a NaN in the third.
    """
    return make("nan_from", result.width, (result, *map(result.like, operands)), (fused,))


def fadd(a: Term, b: Term, rounding: Rounding) -> Term:
    if rounding.scale is not None:
        return fma(a.like(layout(a).one), a, b, rounding)
    return make("fadd", a.width, (a, a.like(b)), (rounding.mode, rounding.flush))


def fmul(a: Term, b: Term, rounding: Rounding) -> Term:
    if rounding.scale is not None:
        return fma(a, b, neutral_zero(a.width, rounding.mode), rounding)
    return make("fmul", a.width, (a, a.like(b)), (rounding.mode, rounding.flush))


def fma(a: Term, b: Term, c: Term, rounding: Rounding) -> Term:
    scale = () if rounding.scale is None else (rounding.scale,)
    return make("fma", a.width, (a, a.like(b), a.like(c), *scale), (rounding.mode, rounding.flush))


def beside_unit(a: Term, b: Term) -> Term | None:
    """a * b, if either is the constant 1.0 or -1.0."""
    for unit, other in ((a, b), (b, a)):
        if unit.op == "const" and fabs(unit).value == layout(unit).one:
            return fneg(other) if unit.sign is TRUE else other
    return None


def neutral_zero(bits: int, mode: str) -> Term:
    """The zero whose addition changes nothing: -0, except when rounding down."""
    return const(0 if mode == "ni" else FORMATS[bits].sign, bits)


def ldexp(x: Term, exponent: Term, rounding: Rounding) -> Term:
    if rounding.scale is not None:
        exponent = exponent.max(-(1 << 16), signed=True).min(1 << 16, signed=True) + rounding.scale
    return make("ldexp", x.width, (x, exponent), (rounding.mode, rounding.flush))


def convert(x: Term, bits: int, rounding: Rounding) -> Term:
    """To a narrower format."""
    if rounding.scale is not None:
        x = ldexp(x, rounding.scale, Rounding("odd"))
    return make("convert", bits, (x,), (rounding.mode, rounding.flush))


def widen(x: Term, bits: int) -> Term:
    return x if bits == x.width else make("convert", bits, (x,), ("ne", False))


def moved_nan(x: Term, bits: int) -> Term:
    """The NaN x in another format, with its sign and leading payload. Narrowing quiets it."""
    source, result = layout(x), FORMATS[bits]
    distance = result.fraction_bits - source.fraction_bits
    if bits > x.width:
        return x.resize(bits, signed=True) << distance | result.infinity
    sign = (x >> x.width - bits).resize(bits) & result.sign
    return (x >> -distance).resize(bits) & result.sign - 1 | sign | result.infinity | result.quiet


def round_integral(x: Term, mode: str) -> Term:
    return make("round_integral", x.width, (x,), (mode,))


def from_integer(x: Term, signed: bool, bits: int, mode: str) -> Term:
    return make("from_integer", bits, (x.resize(32, signed),), (mode, signed))


def to_integer(x: Term, bits: int, signed: bool) -> Term:
    """Truncated, then saturated. A NaN gives 0."""
    low, high = (-(1 << bits - 1), (1 << bits - 1) - 1) if signed else (0, (1 << bits) - 1)
    return make("to_integer", 32, (x,), (low, high)).resize(bits)


def approximate(function: str, opcode: str, bits: int, *operands: Term) -> Term:
    """A function that each opcode approximates in its own way. Proofs know nothing of it but that it is one."""
    return make("approximate", bits, operands, (function, opcode, 0))


def negate_if(condition: Term, x: Term) -> Term:
    return select(condition, fneg(x), x)
