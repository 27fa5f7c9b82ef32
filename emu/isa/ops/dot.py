"""Dot products."""

from emu.isa.alu import Alu
from emu.isa.freedom import Recipe
from emu.isa.ops.integer import clamps
from emu.isa.semantics import implements
from emu.terms import floats
from emu.terms.bits import join, saturate, select, total
from emu.terms.floats import Rounding, fadd, fmul, fneg, is_finite, widen
from emu.terms.term import Term
from ir.isa.target import Gfx

Pair = tuple[Term, Term]


def _elements(alu: Alu, index: int, packed: Term | Pair) -> list[Term]:
    operand, kind = alu.instruction.operands[index], alu.opcode.operands[index].kind
    signed = kind == "i" or (kind == "iu" and (operand.neg or operand.neg_half == "lo"))
    if isinstance(packed, tuple):
        return [x.resize(32, signed) for x in packed]
    if "dot4" in alu.opcode.name:
        return [x.resize(32, signed) for x in packed.split(8)]
    return [(packed << 28 - at).ashr(28) if signed else packed >> at & 15 for at in range(0, 32, 4)]


@implements("v_dot2_{u32_u,i32_i}16 v_dot4_{u32_u,i32_i,i32_iu}8 v_dot4c_i32_i8 v_dot8_{u32_u,i32_iu}4")
def integer_dot(alu: Alu, a: Term | Pair, b: Term | Pair, c: Term) -> Term:
    products = [x * y for x, y in zip(_elements(alu, 0, a), _elements(alu, 1, b), strict=True)]
    is_open = alu.instruction.clamp and "dot4" in alu.opcode.name and alu.machine.since(Gfx.GFX12)
    if not clamps(alu, "clamp_dot4" if is_open else None):
        return total(products) + c
    signed = alu.opcode.results[0].kind == "i"
    return saturate(total(x.resize(64, signed) for x in (*products, c)), 32, signed)


def _two_sum(a: Term, b: Term) -> Pair:
    def add(x: Term, y: Term) -> Term:
        return fadd(x, y, Rounding())

    rounded = add(a, b)
    part = add(rounded, fneg(a))
    return rounded, add(add(b, fneg(part)), add(a, add(part, fneg(rounded))))


def _sum_to_odd(first: Term, second: Term, third: Term) -> Term:
    middle, lowest = _two_sum(second, third)
    top, lower = _two_sum(first, middle)
    rest = fadd(lower, lowest, Rounding("odd"))
    return select(is_finite(top) & ~floats.is_zero(rest), fadd(top, rest, Rounding("odd")), top)


def _dot(alu: Alu, a: Pair, b: Pair, c: Term, bits: int, mode: str | None = None) -> Term:
    """With a `mode`, the MODE register has no say in the result."""

    def rounded(recipe: Recipe) -> Term:
        return recipe(Rounding(mode)) if mode else alu.round(bits, recipe)

    match alu.machine.answer("float_dot"):
        case "exact":
            low, high = (fmul(widen(x, 64), widen(y, 64), Rounding()) for x, y in zip(a, b, strict=True))
            exact = _sum_to_odd(low, high, widen(c, 64))
            return rounded(lambda rounding: floats.convert(exact, bits, rounding))
        case "chained":
            first = rounded(lambda rounding: floats.fma(widen(a[0], bits), widen(b[0], bits), c, rounding))
            return rounded(lambda rounding: floats.fma(widen(a[1], bits), widen(b[1], bits), first, rounding))
    # The VOP2 and VOPD forms are the same unit under another name.
    unit = f"dot2 {alu.opcode.results[0]} {alu.opcode.operands[0]}"
    return floats.approximate("dot2", unit, bits, *a, *b, c)


def _from_bfloat(x: Term) -> Term:
    return join([x.like(0), x])


@implements("v_dot2{,c}_f32_f16 v_dual_dot2acc_f32_f16", approximate=True, flushing="never")
def half_dot(alu: Alu, a: Pair, b: Pair, c: Term) -> Term:
    return _dot(alu, a, b, c, 32)


@implements("v_dot2_f16_f16", approximate=True, flushing="never")
def half_dot_to_half(alu: Alu, a: Pair, b: Pair, c: Term) -> Term:
    return _dot(alu, a, b, c, 16, "ne")


@implements("v_dot2_f32_bf16 v_dual_dot2acc_f32_bf16", approximate=True, flushing="never")
def bfloat_dot(alu: Alu, a: Pair, b: Pair, c: Term) -> Term:
    return _dot(alu, (_from_bfloat(a[0]), _from_bfloat(a[1])), (_from_bfloat(b[0]), _from_bfloat(b[1])), c, 32)


def _to_bfloat(odd: Term) -> Term:
    """The nearest bfloat to an f32 that was rounded to odd."""
    wide = floats.flush(odd)
    rounded = wide + 0x7FFF + (wide >> 16 & 1)
    return select(floats.is_nan(wide), wide, rounded).field(16, 16)


@implements("v_dot2_bf16_bf16", approximate=True, flushing="always")
def bfloat_dot_to_bfloat(alu: Alu, a: Pair, b: Pair, c: Term) -> Term:
    a0, a1, b0, b1, addend = (floats.flush(_from_bfloat(x)) for x in (*a, *b, c))
    if alu.machine.answer("float_dot") == "chained":
        first = _to_bfloat(floats.fma(a0, b0, addend, Rounding("odd")))
        return _to_bfloat(floats.fma(a1, b1, _from_bfloat(first), Rounding("odd")))
    return _to_bfloat(_dot(alu, (a0, a1), (b0, b1), addend, 32, "odd"))
