"""The float mode, as the header of the NIR in a driver's log gives it."""

import re

from ir.isa.mode import FloatMode

TITLE = "NIR shader before instruction selection:"
_CONTROLS = re.compile(r"float_controls_execution_mode: (0x[0-9a-f]{1,8})\b")
_F32, _F16_F64 = 0b010, 0b101


def decode_controls(controls: int) -> FloatMode:
    """The bits come in threes, for f16, f32 and f64. This is what ACO's `setup_fp_mode` makes of them."""
    zero, infinity, nan, keep, flush, nearest, towards_zero = (controls >> shift & 7 for shift in range(0, 21, 3))
    special, rounding = zero | infinity | nan, nearest | towards_zero
    return FloatMode(
        denorm32="keep" if keep & _F32 else "flush",
        denorm16_64="flush" if flush & _F16_F64 else "keep",
        round32="tz" if towards_zero & _F32 else "ne",
        round16_64="tz" if towards_zero & _F16_F64 else "ne",
        preserve_signed_zero_inf_nan32=bool(special & _F32),
        preserve_signed_zero_inf_nan16_64=bool(special & _F16_F64),
        must_flush_denorms32=bool(flush & _F32),
        must_flush_denorms16_64=bool(flush & _F16_F64),
        care_about_round32=bool(rounding & _F32),
        care_about_round16_64=bool(rounding & _F16_F64),
    )


def header_mode(header: str) -> FloatMode | None:
    """None if this version of Mesa does not print the mode, or may number its bits in another way."""
    if "float_controls" not in header:
        # The line is left out when it is 0, but Mesa 22.3 prints none of these fields.
        return FloatMode() if re.search(r"^stage: \d", header, re.MULTILINE) else None
    controls = _CONTROLS.search(header)
    # The bits were renumbered three weeks before source_blake3 replaced source_sha1.
    if not controls or "source_blake3:" not in header or int(controls[1], 16) >> 21:
        return None
    return decode_controls(int(controls[1], 16))
