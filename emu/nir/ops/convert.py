"""Conversions."""

from emu.isa.ops.dot import as_float, to_bfloat
from emu.nir.alu import NirAlu
from emu.nir.ops.compare import at_least
from emu.nir.registry import defines
from emu.terms import floats
from emu.terms.bits import select
from emu.terms.floats import Rounding, fmax, fmin, from_integer, is_nan, layout, less, number, to_integer
from emu.terms.term import Term, const

_ROUNDINGS = {"rtne": "ne", "rtz": "tz", "ru": "pi", "rd": "ni"}
_LARGEST = {"fp8": 448.0, "bf8": 57344.0}


@defines("i2i{1,8,16,32,64,mp} u2u{1,8,16,32,64}", bitwise=True)
def resize(alu: NirAlu, a: Term) -> Term:
    return a.resize(alu.result_bits, alu.signed)


@defines("b2i{1,8,16,32,64} b2f{16,32,64}")
def from_boolean(alu: NirAlu, a: Term) -> Term:
    bits = alu.result_bits
    return select(a, number(1.0, bits) if alu.op.output.kind == "f" else const(1, bits), 0)


@defines("b2b{1,32}")
def between_booleans(alu: NirAlu, a: Term) -> Term:
    """True is all ones, but a back end may have an encoding of its own, and ACO's is 1."""
    return alu.or_also(a.resize(alu.result_bits, signed=True), a.resize(alu.result_bits))


@defines("f2f{16,32,64,mp} f2f16_{rtne,rtz,ru,rd}")
def float_to_float(alu: NirAlu, a: Term) -> Term:
    """Where the shader asks for no rounding mode, ACO may convert to f16 with `v_cvt_pkrtz_f16_f32`."""
    bits, mode = alu.result_bits, _ROUNDINGS.get(alu.name.partition("_")[2])
    if bits == a.width:
        return alu.flushed(a)
    result = alu.convert(a, bits, mode)
    is_open = bits == 16 and not mode and not alu.machine.mode.care_about_round16_64
    return alu.or_also(result, alu.convert(a, bits, "tz")) if is_open else result


@defines("{i,u}2f{16,32,64,mp}")
def integer_to_float(alu: NirAlu, a: Term) -> Term:
    bits = alu.result_bits
    if a.width < 64:
        return from_integer(a, alu.signed, bits, "ne" if bits == 64 else alu.machine.rounding(bits))
    low, high = from_integer(a.field(0, 32), False, 64, "ne"), from_integer(a.field(32, 32), alu.signed, 64, "ne")
    high, rounding = floats.ldexp(high, const(32, 32), Rounding()), Rounding(alu.machine.rounding(bits))
    if bits == 64:
        return floats.fadd(high, low, rounding)
    return floats.convert(floats.fadd(high, low, Rounding("odd")), bits, rounding)


def _fits(a: Term, bits: int, signed: bool) -> Term:
    """NIR asks this of the float itself, and not of what it is truncated to: -0.5 is no unsigned number."""
    form = layout(a)
    limit = a.like(min(form.bias + bits - signed << form.fraction_bits, form.infinity))
    return at_least(a, floats.fneg(limit.min(form.infinity - 1)) if signed else a.like(0)) & less(a, limit)


def _truncated(a: Term, bits: int, signed: bool) -> Term:
    """Right where it fits."""
    if bits < 64:
        return to_integer(a, 16 if a.width == 16 and bits <= 16 else 32, signed).resize(bits)
    form = layout(a)
    exponent = floats.exponent_of(a) - form.bias
    magnitude = select(exponent.sign, 0, (a.resize(64) << 63 - form.fraction_bits | 1 << 63) >> 63 - exponent)
    return select(a.sign, -magnitude, magnitude)


@defines("f2{i,u}{1,8,16,32,64,mp,32_rtne}")
def float_to_integer(alu: NirAlu, a: Term) -> Term:
    bits, signed = alu.result_bits, alu.op.output.kind == "i"
    a = floats.round_integral(a, "ne") if alu.name.endswith("rtne") else a
    return alu.undefined(~_fits(a, bits, signed), _truncated(a, bits, signed))


@defines("f2{i,u}{8,16,32}_sat")
def float_to_saturated_integer(alu: NirAlu, a: Term) -> Term:
    return to_integer(a, alu.result_bits, alu.op.output.kind == "i")


@defines("bf2f")
def from_bfloat(alu: NirAlu, a: Term) -> Term:
    return alu.flushed(as_float(a, "bf16"))


def nearest_bfloat(a: Term) -> Term:
    return to_bfloat(floats.quiet(a))


@defines("f2bf")
def float_to_bfloat(alu: NirAlu, a: Term) -> Term:
    return nearest_bfloat(a)


@defines("bfmul bffma")
def bfloat_arithmetic(alu: NirAlu, *operands: Term) -> Term:
    """Rounded to f32, and then again."""
    a, b, *c = (as_float(x, "bf16") for x in operands)
    return nearest_bfloat(floats.fma(a, b, c[0], Rounding()) if c else floats.fmul(a, b, Rounding()))


@defines("{e4m3fn,e5m2}2f", approximate=True)
def from_byte_float(alu: NirAlu, a: Term) -> Term:
    result: Term = alu.hardware(f"v_cvt_f32_{'fp8' if 'e4' in alu.name else 'bf8'}", a)
    return result


@defines("f2e4m3fn{,_sat,_satfn} f2e5m2{,_sat}", flushing="never", sees_nan_bits=True)
def to_byte_float(alu: NirAlu, a: Term) -> Term:
    """`_sat` limits every number to the finite range, and `_satfn` only finite ones."""
    kind = "fp8" if "e4" in alu.name else "bf8"
    if alu.name.endswith("_sat"):
        a = select(is_nan(a), a, fmax(fmin(a, number(_LARGEST[kind], 32)), number(-_LARGEST[kind], 32)))
    opcode = "p_v_cvt_pk_fp8_f32_ovfl" if alu.name.endswith("_satfn") else f"v_cvt_pk_{kind}_f32"
    result: Term = alu.hardware(opcode, a, a)
    return result
