"""Dot products."""

from collections.abc import Iterable, Sequence
from functools import partial

from emu.isa.alu import Alu
from emu.isa.freedom import Recipe
from emu.isa.machine import UnsupportedError
from emu.isa.ops.byte_floats import to_half
from emu.isa.ops.integer import clamps
from emu.isa.semantics import implements
from emu.terms import floats
from emu.terms.bits import join, saturate, select, total
from emu.terms.floats import Rounding, fadd, fmul, fneg, is_finite, widen
from emu.terms.term import Term
from ir.isa.target import Gfx

Pair = tuple[Term, Term]


def fields(dword: Term, bits: int, signed: bool) -> list[Term]:
    """Its integers of that width, lowest first, each extended to 32 bits."""
    if bits == 8:
        return [x.resize(32, signed) for x in dword.split(8)]
    starts = range(0, 32, bits)
    return [(dword << 32 - bits - at).ashr(32 - bits) if signed else dword >> at & (1 << bits) - 1 for at in starts]


def _elements(alu: Alu, index: int, packed: Term | Pair) -> list[Term]:
    operand, kind = alu.instruction.operands[index], alu.opcode.operands[index].kind
    signed = kind == "i" or (kind == "iu" and (operand.neg or operand.neg_half == "lo"))
    if isinstance(packed, tuple):
        return [x.resize(32, signed) for x in packed]
    return fields(packed, 8 if "dot4" in alu.opcode.name else 4, signed)


@implements("v_dot2_{u32_u,i32_i}16 v_dot4_{u32_u,i32_i,i32_iu}8 v_dot4c_i32_i8 v_dot8_{u32_u,i32_i,i32_iu}4")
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


def as_float(x: Term, element: str) -> Term:
    """An element of that type, as an f16 or f32 of the same value."""
    if element in ("fp8", "bf8"):
        return to_half(x, element)
    return join([x.like(0), x]) if element == "bf16" else x


def approximate_dot(alu: Alu, unit: str, result: str, a: Sequence[Term], b: Sequence[Term], c: Term) -> Term:
    """The sum of c and the products. AMD does not publish how a `unit` rounds, so it may depend on the mode too."""
    machine = alu.machine
    mode = [(machine.rounding(bits), machine.flushes_inputs(bits), machine.flushes_results(bits)) for bits in (16, 32)]
    value = floats.approximate("dot", f"{unit} {mode}", 16 if result == "f16" else 32, *a, *b, c)
    return to_bfloat(value) if result == "bf16" else value


def _either_order(a: Term, b: Term) -> Pair:
    """ACO swaps the factors of a dot product. In this order they give one term, whichever came first."""
    return a.min(b), a.max(b)


def to_bfloat(odd: Term) -> Term:
    """The nearest bfloat to an f32 that was rounded to odd."""
    rounded = odd + 0x7FFF + (odd >> 16 & 1)
    return select(floats.is_nan(odd), odd, rounded).field(16, 16)


def _dot2(alu: Alu, a: Pair, b: Pair, c: Term, mode: str | None = None) -> Term:
    """The result is as wide as c. With a `mode`, the MODE register has no say in it."""
    bits, element = c.width, str(alu.opcode.operands[0])[1:]

    def rounded(recipe: Recipe) -> Term:
        return recipe(Rounding(mode)) if mode else alu.round(bits, recipe)

    def values(halves: Iterable[Term]) -> list[Term]:
        exact = [as_float(half, element) for half in halves]
        return list(map(floats.flush, exact)) if alu.flushing == "always" else exact

    match alu.machine.answer("float_dot"):
        case "exact":
            pairs = zip(values(a), values(b), strict=True)
            low, high = (fmul(widen(x, 64), widen(y, 64), Rounding()) for x, y in pairs)
            exact = _sum_to_odd(low, high, widen(c, 64))
            return rounded(lambda rounding: floats.convert(exact, bits, rounding))
        case "chained":
            for x, y in zip(values(a), values(b), strict=True):
                c = rounded(partial(floats.fma, widen(x, bits), widen(y, bits), c))
                c = as_float(to_bfloat(floats.flush(c)), "bf16") if alu.opcode.results[0].kind == "bf" else c
            return c
    # The VOP2 and VOPD forms are the same unit under another name.
    unit = f"dot2 {alu.opcode.results[0]} {element}"
    first, second = (values(dword.split(16)) for dword in _either_order(join(a), join(b)))
    if mode:
        return floats.approximate("dot", unit, bits, *first, *second, c)
    return approximate_dot(alu, unit, "f32", first, second, c)


@implements("v_dot2{,c}_f32_f16 v_dot2_f32_bf16 v_dual_dot2acc_f32_{f16,bf16}", approximate=True, flushing="never")
def dot_to_float(alu: Alu, a: Pair, b: Pair, c: Term) -> Term:
    return _dot2(alu, a, b, c)


@implements("v_dot2_f16_f16", approximate=True, flushing="never")
def dot_to_half(alu: Alu, a: Pair, b: Pair, c: Term) -> Term:
    return _dot2(alu, a, b, c, "ne")


@implements("v_dot2_bf16_bf16", approximate=True, flushing="always")
def dot_to_bfloat(alu: Alu, a: Pair, b: Pair, c: Term) -> Term:
    return to_bfloat(floats.flush(_dot2(alu, a, b, floats.flush(as_float(c, "bf16")), "odd")))


@implements("v_dot4_f32_{fp8,bf8}_{fp8,bf8}", approximate=True, flushing="never")
def byte_float_dot(alu: Alu, a: Term, b: Term, c: Term) -> Term:
    if alu.instruction.clamp or alu.instruction.omod or any(o.swizzle != "xy" for o in alu.instruction.operands):
        raise UnsupportedError(f"omod, clamp or a swizzle on {alu.opcode.name}")
    kinds = alu.opcode.name.split("_")[-2:]
    ordered = _either_order(a, b) if kinds[0] == kinds[1] else (a, b) if kinds[0] == "bf8" else (b, a)
    first, second = (
        [to_half(x, kind) for x in dword.split(8)] for dword, kind in zip(ordered, sorted(kinds), strict=True)
    )
    return approximate_dot(alu, f"dot4 {sorted(kinds)}", "f32", first, second, c)
