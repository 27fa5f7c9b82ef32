"""Packing and unpacking."""

from emu.nir.alu import NirAlu
from emu.nir.ops.transcendental import divide
from emu.nir.registry import defines
from emu.terms import floats
from emu.terms.bits import join, saturate
from emu.terms.floats import Rounding, fmax, fmin, from_integer, number
from emu.terms.term import Term


@defines("pack_{32_4x8,32_2x16,64_2x32}{,_split} pack_64_4x16 pack_double_2x32_dxil")
def pack(alu: NirAlu, *fields: Term) -> tuple[Term, ...]:
    return fields


@defines("unpack_{32_2x16,64_2x32}_split_{x,y}")
def unpack_field(alu: NirAlu, a: Term) -> Term:
    return a.split(a.width // 2)["xy".index(alu.name[-1])]


@defines("pack_uvec{2,4}_to_uint")
def pack_truncated(alu: NirAlu, *fields: Term) -> list[Term]:
    return [x.resize(32 // len(fields)) for x in fields]


@defines("pack_{u,s}int_2x16")
def pack_saturated(alu: NirAlu, *fields: Term) -> list[Term]:
    return [saturate(x, 16, True) if alu.signed else x.min(0xFFFF).resize(16) for x in fields]


@defines("unpack_{32_4x8,32_2x16,64_2x32,64_4x16} unpack_double_2x32_dxil")
def unpack(alu: NirAlu, a: Term) -> list[Term]:
    return a.split(alu.result_bits)


@defines("pack_half_2x16{,_split,_rtz_split}")
def pack_halves(alu: NirAlu, *operands: Term) -> list[Term]:
    """Each half is a float result. Those that round to nearest are selected as `v_cvt_pkrtz_f16_f32` all the same."""

    def half(a: Term) -> Term:
        towards_zero = alu.convert(a, 16, "tz")
        return towards_zero if "rtz" in alu.name else alu.or_also(alu.convert(a, 16, "ne"), towards_zero)

    return [alu.finish(half(a), list(operands)) for a in operands]


@defines("unpack_half_2x16")
def unpack_halves(alu: NirAlu, a: Term) -> list[Term]:
    return [alu.convert(alu.read(half), 32) for half in a.split(16)]


@defines("unpack_half_2x16_split_{x,y}")
def unpack_half(alu: NirAlu, a: Term) -> Term:
    return alu.convert(alu.read(a.split(16)[alu.name.endswith("y")]), 32)


def _scale(bits: int, signed: bool) -> Term:
    """The integer that stands for 1.0, as a float."""
    return number((1 << bits - signed) - 1, 32)


@defines("pack_{s,u}norm_{2x16,4x8}")
def pack_normalised(alu: NirAlu, *operands: Term) -> Term:
    """NIR rounds the product to f32 first and takes a NaN for the lower limit. `v_cvt_pknorm` does neither."""
    bits, signed = 32 // len(operands), "snorm" in alu.name

    def field(a: Term) -> Term:
        single = floats.convert(a, 32, Rounding()) if a.width == 64 else floats.widen(a, 32)
        limited = fmin(fmax(single, number(-1.0 if signed else 0.0, 32)), number(1.0, 32))
        scaled = floats.fmul(limited, _scale(bits, signed), Rounding())
        result = floats.to_integer(floats.round_integral(scaled, "ne"), bits, signed)
        return alu.or_also(result, alu.hardware(f"v_cvt_norm_{'ui'[signed]}16_f16", a)) if bits == 16 else result

    return join([field(a) for a in operands])


@defines("unpack_{s,u}norm_{2x16,4x8}", approximate=True)
def unpack_normalised(alu: NirAlu, a: Term) -> list[Term]:
    bits, signed = 32 // alu.op.output.size, "snorm" in alu.name
    quotients = [divide(alu, from_integer(x, signed, 32, "ne"), _scale(bits, signed)) for x in a.split(bits)]
    return [fmin(number(1.0, 32), fmax(number(-1.0, 32), x)) for x in quotients] if signed else quotients
