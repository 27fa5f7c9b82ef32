"""Integer arithmetic. It wraps, unless its name says otherwise."""

from functools import reduce

from emu.isa.ops.dot import fields
from emu.nir.alu import NirAlu
from emu.nir.registry import defines, plain
from emu.terms.bits import divide, join, remainder, saturate, select, total
from emu.terms.term import Term


def _magnitude(a: Term) -> Term:
    return a.max(-a, signed=True)


def _low_24(x: Term, signed: bool) -> Term:
    return (x << 8).ashr(8) if signed else x & 0xFFFFFF


plain(
    {
        "iadd": Term.__add__,
        "isub": Term.__sub__,
        "ineg": Term.__neg__,
        "imul amul": Term.__mul__,
        "iadd3": lambda a, b, c: a + b + c,
        "imad": lambda a, b, c: a * b + c,
        "iabs": _magnitude,
        "isign": lambda a: a.max(-1, signed=True).min(1, signed=True),
        "usub_borrow": Term.lt,
        "imul_2x32_64": lambda a, b: a.resize(64, signed=True) * b.resize(64, signed=True),
        "umul_2x32_64": lambda a, b: a.resize(64) * b.resize(64),
        "imul_32x16": lambda a, b: a * b.resize(16).resize(32, signed=True),
        "umul_32x16": lambda a, b: a * (b & 0xFFFF),
        "umul_16x16": lambda a, b: (a & 0xFFFF) * (b & 0xFFFF),
        "uadd64_32": lambda low, high, a: (join([low, high]) + a.resize(64)).split(32),
        "umad64_32": lambda a, b, low, high: (a.resize(64) * b.resize(64) + join([low, high])).split(32),
    }
)


@defines("{i,u}min{,3}")
def least(alu: NirAlu, *operands: Term) -> Term:
    return reduce(lambda a, b: a.min(b, alu.signed), operands)


@defines("{i,u}max{,3}")
def greatest(alu: NirAlu, *operands: Term) -> Term:
    return reduce(lambda a, b: a.max(b, alu.signed), operands)


@defines("{i,u}mid3")
def middle(alu: NirAlu, a: Term, b: Term, c: Term) -> Term:
    return greatest(alu, least(alu, a, b), least(alu, greatest(alu, a, b), c))


@defines("uabs_{i,u}sub")
def distance(alu: NirAlu, a: Term, b: Term) -> Term:
    return greatest(alu, a, b) - least(alu, a, b)


@defines("uadd_carry")
def carry(alu: NirAlu, a: Term, b: Term) -> Term:
    return a & b if alu.bit_size == 1 else (a + b).lt(a)


@defines("{i,u}{add,sub}_sat")
def saturating(alu: NirAlu, a: Term, b: Term) -> Term:
    adds, signed = "add" in alu.name, alu.signed
    operation = Term.__add__ if adds else Term.__sub__
    if a.width < 64:
        return saturate(operation(a.resize(64, signed), b.resize(64, signed)), alu.bit_size, signed)
    result = operation(a, b)
    if not signed:
        return select(result.lt(a), -1, result) if adds else select(a.lt(b), 0, result)
    overflows = ((result ^ a) & ((result ^ b) if adds else (a ^ b))).sign
    return select(overflows, a.ashr(63) ^ (1 << 63) - 1, result)


@defines("{i,u}{h,rh}add")
def average(alu: NirAlu, a: Term, b: Term) -> Term:
    """Half the sum, which does not wrap; rounded down, or with `r` up."""
    half = (a ^ b).ashr(1) if alu.signed else (a ^ b) >> 1
    return (a | b) - half if "rh" in alu.name else (a & b) + half


@defines("{i,u}mul_high")
def multiply_high(alu: NirAlu, a: Term, b: Term) -> Term:
    bits = a.width
    if bits < 64:
        return (a.resize(2 * bits, alu.signed) * b.resize(2 * bits, alu.signed)).field(bits, bits)
    (a0, a1), (b0, b1) = ([half.resize(64) for half in x.split(32)] for x in (a, b))
    first = a1 * b0 + (a0 * b0 >> 32)
    second = a0 * b1 + (first & 0xFFFFFFFF)
    high = a1 * b1 + (first >> 32) + (second >> 32)
    return high - (a.ashr(63) & b) - (b.ashr(63) & a) if alu.signed else high


@defines("{i,u}mul24{,_relaxed} umad24{,_relaxed} imad24_ir3")
def multiply_24(alu: NirAlu, a: Term, b: Term, addend: Term | int = 0) -> Term:
    """A relaxed one is undefined unless its factors fit 24 bits."""
    x, y = (_low_24(factor, alu.name[0] == "i") for factor in (a, b))
    result = x * y + addend
    return alu.undefined(x.ne(a) | y.ne(b), result) if alu.name.endswith("relaxed") else result


@defines("u{div,mod}")
def unsigned_division(alu: NirAlu, a: Term, b: Term) -> Term:
    """NIR gives 0 for a divisor of 0, and does not call that undefined."""
    return select(b.eq(0), 0, divide(a, b) if alu.name == "udiv" else remainder(a, b))


@defines("i{div,rem,mod}")
def signed_division(alu: NirAlu, a: Term, b: Term) -> Term:
    """The same, and for the one quotient that overflows. irem has the sign of a, and imod that of b."""
    x, y, signs_differ = _magnitude(a), _magnitude(b), (a ^ b).sign
    if alu.name == "idiv":
        result = select(signs_differ, -divide(x, y), divide(x, y))
    else:
        result = select(a.sign, -remainder(x, y), remainder(x, y))
    if alu.name == "imod":
        result = select(signs_differ & result.ne(0), result + b, result)
    return select(b.eq(0) | a.eq(-1 << alu.bit_size - 1) & b.eq(-1), 0, result)


@defines("udiv_aligned_4")
def quarter(alu: NirAlu, a: Term) -> Term:
    return alu.undefined((a & 3).ne(0), a >> 2)


@defines("{s,su}dot_4x8_iadd{,_sat} sdot_2x16_iadd{,_sat} udot_{4x8,2x16}_uadd{,_sat}")
def dot(alu: NirAlu, a: Term, b: Term, c: Term) -> Term:
    def elements(x: Term, signed: bool) -> list[Term]:
        return fields(x, 8, signed) if "4x8" in alu.name else [half.resize(32, signed) for half in x.split(16)]

    signed = alu.name[0] == "s"
    products = list(map(Term.__mul__, elements(a, signed), elements(b, alu.name.startswith("sd"))))
    if not alu.name.endswith("_sat"):
        return total(products) + c
    result = saturate(total(x.resize(64, signed) for x in (*products, c)), 32, signed)
    # Only the accumulation saturates.
    return alu.undefined(total(products).lt(products[0]), result) if alu.name.startswith("udot_2") else result


@defines("msad_4x8")
def masked_distance(alu: NirAlu, reference: Term, source: Term, addend: Term) -> Term:
    result: Term = alu.hardware("v_msad_u8", source, reference, addend)
    return result


@defines("mqsad_4x8")
def masked_distances(alu: NirAlu, reference: Term, low: Term, high: Term, *addends: Term) -> list[Term]:
    return list(alu.hardware("v_mqsad_u32_u8", join([low, high]), reference, addends))
