"""Float opcodes on whole vectors. Sums are taken in the order of Mesa's constant folding, and each step is rounded."""

from functools import reduce

from emu.isa.ops.dot import as_float
from emu.nir.alu import NirAlu
from emu.nir.ops.convert import bfloat_arithmetic, nearest_bfloat
from emu.nir.registry import defines
from emu.terms import floats
from emu.terms.floats import Rounding
from emu.terms.term import Term, const


@defines("fsum{2,3,4}")
def sum_of_components(alu: NirAlu, *components: Term) -> Term:
    return reduce(alu.add, components)


@defines("fdot{2,3,4,5,8,16}{,_replicated}")
def dot(alu: NirAlu, *operands: Term) -> Term:
    """From the last component to the first."""
    size = len(operands) // 2
    return reduce(alu.add, reversed(list(map(alu.product, operands[:size], operands[size:]))))


@defines("fdph{,_replicated}")
def homogeneous_dot(alu: NirAlu, *operands: Term) -> Term:
    return reduce(alu.add, [*map(alu.product, operands[:3], operands[3:6]), operands[6]])


@defines("bfdot{2,3,4,5,8,16}", approximate=True)
def bfloat_dot(alu: NirAlu, *operands: Term) -> Term:
    """Summed in f32 and rounded once. Mesa lowers it to `bffma` in either order, or to `bfdot2_bfadd`."""
    size = len(operands) // 2
    pairs = list(zip(operands[:size], operands[size:], strict=True))
    products = [floats.fmul(as_float(a, "bf16"), as_float(b, "bf16"), Rounding()) for a, b in reversed(pairs)]
    result = nearest_bfloat(reduce(lambda a, b: floats.fadd(a, b, Rounding()), products))
    for first, *rest in (pairs, pairs[::-1]):
        chain = reduce(lambda c, pair: bfloat_arithmetic(alu, *pair, c), rest, bfloat_arithmetic(alu, *first))
        result = alu.or_also(result, chain)
    # The sum starts at -0, and an odd one is padded with 0 * -1.0.
    total, pairs = const(0x8000, 16), pairs + [(const(0, 16), const(0xBF80, 16))] * (size % 2)
    for (a0, b0), (a1, b1) in zip(pairs[::2], pairs[1::2], strict=True):
        total = alu.hardware("v_dot2_bf16_bf16", (a0, a1), (b0, b1), total)
    return alu.or_also(result, total)


# These exist to be one instruction of the hardware, which has the same meaning on every generation.


@defines("cube_amd", flushing="never")
def cube(alu: NirAlu, x: Term, y: Term, z: Term) -> list[Term]:
    return [alu.hardware(f"v_cube{part}_f32", x, y, z) for part in ("tc", "sc", "ma", "id")]


@defines("f16dot2_fadd bfdot2_{f,bf}add", approximate=True, flushing="never")
def dot_of_halves(alu: NirAlu, a0: Term, a1: Term, b0: Term, b1: Term, c: Term) -> Term:
    element = "f16" if alu.name.startswith("f16") else "bf16"
    addend = floats.convert(c, 32, Rounding()) if c.width == 64 else c
    result: Term = alu.hardware(f"v_dot2_{element if c.width == 16 else 'f32'}_{element}", (a0, a1), (b0, b1), addend)
    return floats.widen(result, c.width)


@defines("{e4m3fn,e5m2,e4m3fn_e5m2}_dot4_fadd", approximate=True, flushing="never")
def dot_of_bytes(alu: NirAlu, a: Term, b: Term, c: Term) -> Term:
    first, second = "fp8" if "e4" in alu.name else "bf8", "bf8" if "e5" in alu.name else "fp8"
    result: Term = alu.hardware(f"v_dot4_f32_{first}_{second}", a, b, c)
    return result
