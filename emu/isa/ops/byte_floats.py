"""The 8-bit floats of the Open Compute Project.

bf8 is the high byte of an f16. fp8 has one exponent bit fewer, no infinity, and all ones for its NaN.
"""

from emu.isa.alu import Alu
from emu.isa.machine import UnsupportedError
from emu.isa.semantics import implements
from emu.terms import floats
from emu.terms.bits import join, select
from emu.terms.floats import Rounding, fabs, is_finite, is_nan, number, sign_of
from emu.terms.term import Term
from ir.isa.types import FloatFormat

_BYTE_FORMATS = {"fp8": FloatFormat(8, 3), "bf8": FloatFormat(8, 2)}


def to_half(byte: Term, kind: str) -> Term:
    """The f16 of the same value. No two bytes give the same bits."""
    high = byte.resize(16) << 8
    if kind == "bf8":
        return high
    scaled = floats.fmul(sign_of(high) | fabs(high) >> 1, number(256.0, 16), Rounding())
    return select((byte & 0x7F).eq(0x7F), high, scaled)


def _kind(alu: Alu) -> str:
    if alu.instruction.clamp or alu.instruction.omod:
        raise UnsupportedError(f"omod or clamp on {alu.opcode.name}")
    return "bf8" if "bf8" in alu.opcode.name else "fp8"


def _widened(alu: Alu, byte: Term) -> Term:
    kind = _kind(alu)
    half = to_half(byte, kind)
    # No source says which NaN comes out.
    some_nan = floats.approximate("unspecified", f"from {kind}", 32, number(-1.5, 32), byte.resize(32)) | 0x7FC00000
    return select(is_nan(half), some_nan, floats.widen(half, 32))


@implements("v_cvt_f32_{fp8,bf8}", approximate=True)
def byte_float_to_float(alu: Alu, a: Term) -> Term:
    return _widened(alu, a.resize(8))


@implements("v_cvt_pk_f32_{fp8,bf8}", approximate=True)
def byte_floats_to_floats(alu: Alu, a: Term) -> Term:
    return join([_widened(alu, byte) for byte in a.split(8)])


def _nearest(size: Term, form: FloatFormat) -> Term:
    """The bits of a positive f32 in a narrow format that has no greatest exponent. Ties go to even."""
    dropped = 23 - form.fraction_bits
    rebiased = size - (127 - form.bias << 23)
    normal = rebiased + ((1 << dropped - 1) - 1) + (rebiased >> dropped & 1) >> dropped
    # The last place of this number is the format's least denormal, so adding it does the rounding.
    offset = number(2.0 ** (dropped + 1 - form.bias), 32)
    denormal = floats.fadd(size, offset, Rounding()) - offset
    return select(size.lt(number(2.0 ** (1 - form.bias), 32)), denormal, normal)


def _narrowed(alu: Alu, a: Term) -> Term:
    """An overflow gives bf8's infinity or fp8's NaN. FP16_OVFL saturates finite values, but no infinity."""
    kind = _kind(alu)
    overflow = a.like(0x7C if kind == "bf8" else 0x7F)
    limit = select(is_finite(a), overflow - 1, overflow) if alu.opcode.name.endswith("_ovfl") else overflow
    size = _nearest(fabs(a), _BYTE_FORMATS[kind]).min(limit)
    nan = sign_of(a)
    if alu.machine.answer("byte_float_nan") == "uninterpreted":
        nan = floats.approximate("unspecified", f"to {kind}", 32, nan, a)
    return select(is_nan(a), nan >> 24 | overflow | 2, sign_of(a) >> 24 | size).resize(8)


@implements("v_cvt_pk_{fp8,bf8}_f32 p_v_cvt_pk_fp8_f32_ovfl", flushing="never", sees_nan_bits=True)
def floats_to_byte_floats(alu: Alu, a: Term, b: Term) -> Term:
    """It rounds to nearest whatever the mode, and every f32 denormal rounds to zero."""
    return join([_narrowed(alu, a), _narrowed(alu, b)])
