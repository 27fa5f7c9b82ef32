"""Conversions."""

from emu.isa.alu import Alu
from emu.isa.semantics import implements
from emu.terms import floats
from emu.terms.bits import join, saturate, select
from emu.terms.floats import Rounding, fmax, fmin, from_integer, is_nan, number, round_integral, to_integer
from emu.terms.term import Term, const
from ir.isa.target import Gfx

_FIXED_ROUNDINGS = {"rtne": "ne", "rtpi": "pi", "rtni": "ni"}


@implements("{v,s}_cvt_f16_f32 p_v_cvt_f16_f32_{rtne,rtpi,rtni} p_s_cvt_f16_f32_rtne v_cvt_f32_f64 v_cvt_f64_f32")
@implements(
    "{v,s}_cvt_f32_f16 s_cvt_hi_f32_f16", flushing=lambda machine: "mode" if machine.since(Gfx.GFX8) else "never"
)
def float_to_float(alu: Alu, a: Term) -> Term:
    return alu.convert(a, alu.result_bits, _FIXED_ROUNDINGS.get(alu.opcode.name[-4:]))


@implements("v_cvt_pkrtz_f16_f32{,_e64} s_cvt_pk_rtz_f16_f32")
def pack_toward_zero(alu: Alu, a: Term, b: Term) -> tuple[Term, Term]:
    return alu.convert(a, 16, "tz"), alu.convert(b, 16, "tz")


@implements("v_cvt_f16_{i,u}16 v_cvt_f{32,64}_{i,u}32 s_cvt_f32_{i,u}32")
def integer_to_float(alu: Alu, a: Term) -> Term:
    bits = alu.result_bits
    return from_integer(a, alu.signed, bits, "ne" if bits == 64 else alu.machine.rounding(bits))


@implements("v_cvt_f32_ubyte{0,1,2,3}")
def byte_to_float(alu: Alu, a: Term) -> Term:
    return from_integer(a.split(8)[int(alu.opcode.name[-1])], False, 32, "ne")


@implements("v_cvt_off_f32_i4")
def sixteenths(alu: Alu, a: Term) -> Term:
    return floats.fmul(from_integer((a << 28).ashr(28), True, 32, "ne"), number(1 / 16, 32), Rounding())


@implements("v_cvt_{i,u}16_f16 v_cvt_{i,u}32_f{32,64} s_cvt_{i,u}32_f32")
def float_to_integer(alu: Alu, a: Term) -> Term:
    return to_integer(a, alu.result_bits, alu.opcode.results[0].kind == "i")


@implements("v_cvt_pk_{i,u}16_f32")
def pack_integers(alu: Alu, a: Term, b: Term) -> tuple[Term, Term]:
    return float_to_integer(alu, a), float_to_integer(alu, b)


@implements("v_cvt_flr_i32_f32", sees_nan_bits=True)
def floor_to_integer(alu: Alu, a: Term) -> Term:
    """Unlike the other conversions, this one saturates a NaN by its sign."""
    limit = select(a.sign, const(1 << 31, 32), (1 << 31) - 1)
    return select(is_nan(a), limit, to_integer(round_integral(a, "ni"), 32, True))


@implements("v_cvt_rpi_i32_f32", sees_nan_bits=True)
def nearest_to_integer(alu: Alu, a: Term) -> Term:
    # Rounding the sum down never carries it across an integer that the floor would not cross anyway.
    return floor_to_integer(alu, select(is_nan(a), a, floats.fadd(a, number(0.5, 32), Rounding("ni"))))


@implements("v_cvt_norm_{i,u}16_f16")
def normalise(alu: Alu, a: Term) -> Term:
    signed = alu.opcode.results[0].kind == "i"
    limited = fmin(fmax(select(is_nan(a), 0, a), number(-1.0 if signed else 0.0, a.width)), number(1.0, a.width))
    scaled = floats.fmul(floats.widen(limited, 64), number(32767.0 if signed else 65535.0, 64), Rounding())
    return to_integer(round_integral(scaled, "ne"), 16, signed)


@implements("v_cvt_pknorm_{i,u}16_f{16,32}")
def pack_normalised(alu: Alu, a: Term, b: Term) -> tuple[Term, Term]:
    return normalise(alu, a), normalise(alu, b)


@implements("v_cvt_pk{,accum}_u8_f32")
def insert_byte(alu: Alu, a: Term, position: Term, rest: Term) -> Term:
    byte = to_integer(round_integral(a, alu.machine.rounding(32)), 8, False)
    shift = (position & 3) << 3
    return rest & ~(rest.like(0xFF) << shift) | byte.resize(32) << shift


@implements("v_cvt_pk_i16_i32")
def pack_signed(alu: Alu, a: Term, b: Term) -> tuple[Term, Term]:
    return saturate(a, 16, True), saturate(b, 16, True)


@implements("v_cvt_pk_u16_u32")
def pack_unsigned(alu: Alu, a: Term, b: Term) -> tuple[Term, Term]:
    return a.min(0xFFFF).resize(16), b.min(0xFFFF).resize(16)


@implements("v_sat_pk_u8_i16")
def pack_bytes(alu: Alu, a: Term) -> Term:
    return join([saturate(half, 8, False) for half in a.split(16)])


@implements("v_cvt_i32_i16 v_cvt_u32_u16")
def extend(alu: Alu, a: Term) -> Term:
    return a.resize(32, alu.signed)
