"""One true rounding, in any mode, on a host that stays in round-to-nearest.

Roundings are `ne`, `pi`, `ni`, `tz` and `odd`. A value rounded to odd, with two bits to spare, can be rounded again
as if for the first time. With `flush`, a result is rounded to full precision and becomes a zero if it is then tiny.
"""

from typing import Any

import numpy as np

from emu.kernels.arrays import FLOAT, SIGNED, UNSIGNED, Array, as_float, bits_of, blend, scalar, signed, unsigned
from ir.types import FORMATS

TO_INTEGRAL: dict[str, Any] = {"ne": np.rint, "pi": np.ceil, "ni": np.floor, "tz": np.trunc, "odd": np.trunc}
_HALVES = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)


def to_native(x: Array) -> Any:
    """Float bits as floats that the host computes with: f32 for f16 and f32, else f64."""
    return _HALVES.take(x) if x.itemsize == 2 else as_float(x)


def to_double(x: Array) -> Any:
    return to_native(x).astype(np.float64, copy=False)


def power_of_two(exponent: Array) -> Any:
    """2 to the power of each integer, which must be within f64's normal range."""
    return ((exponent + 1023).astype(np.int64) << 52).view(np.float64)


def _overflow_is_finite(rounding: str, negative: Array) -> Any:
    return negative if rounding == "pi" else ~negative if rounding == "ni" else np.True_


def narrow(value: Array, bits: int, rounding: str, flush: bool) -> Any:
    """Round f32 or f64 floats to a narrower format's bits."""
    wide, out = FORMATS[bits_of(value)], FORMATS[bits]
    raw = unsigned(value)
    # Scale so that the last place of the result is 1, and let numpy round to an integer.
    first_binade = wide.bias - out.bias + 1
    exponent = (raw >> wide.fraction_bits).astype(np.int16)
    exponent &= 2 * wide.bias + 1
    exponent = exponent.clip(np.int16(first_binade - flush), np.int16(wide.bias + out.bias))
    scale = (2 * wide.bias + out.fraction_bits - exponent).astype(SIGNED[wide.bits])
    scale <<= wide.fraction_bits
    scaled = scale.view(FLOAT[wide.bits])
    scaled *= value
    rounded = TO_INTEGRAL[rounding](scaled)
    units = np.fmin(np.abs(rounded), np.full_like(rounded, 2 * out.min_normal)).astype(np.int32)
    exponent -= first_binade
    magnitude = exponent.astype(SIGNED[bits], copy=False) << out.fraction_bits
    magnitude += units.astype(SIGNED[bits], copy=False)
    negative = signed(raw) < 0
    if rounding != "ne":
        finite = np.isfinite(value)
        magnitude -= (magnitude == out.infinity) & finite & _overflow_is_finite(rounding, negative)
        if rounding == "odd":
            magnitude |= (rounded != scaled) & finite
    if flush:
        magnitude *= magnitude >= out.min_normal
    result = negative.astype(UNSIGNED[bits])
    result <<= bits - 1
    result |= unsigned(magnitude)
    invalid = np.isnan(value)
    return blend(invalid, scalar(out.generated_nan, bits), result) if invalid.any() else result


def two_sum(a: Array, b: Array) -> tuple[Any, Any]:
    """The rounded sum, and exactly what rounding lost (Knuth)."""
    total = a + b
    part = total - a
    error = b - part
    part -= total
    part += a
    error += part
    return total, error


def _truncate(nearest: Array, error: Array) -> tuple[Any, Any, Any]:
    """From a rounded f64 and its error: the bits rounded toward zero, whether inexact, whether rounded away."""
    inexact = np.abs(error) > 0
    away = inexact & (signed(nearest) ^ signed(error) < 0)
    return unsigned(nearest) - away.astype(np.uint64), inexact, away


def sum_to_odd(a: Array, b: Array, zero_is_negative: bool = False) -> Any:
    """a + b in f64, rounded to odd. The sum must not overflow."""
    if zero_is_negative:
        return -sum_to_odd(-a, -b)
    truncated, inexact, _ = _truncate(*two_sum(a, b))
    truncated |= inexact.astype(np.uint64)
    return truncated.view(np.float64)


def _split(x: Array) -> tuple[Any, Any]:
    high = x * (2.0**27 + 1)
    high -= high - x
    return high, x - high


def _two_product(a: Array, b: Array) -> tuple[Any, Any]:
    """The rounded product, and exactly what rounding lost (Dekker)."""
    product = a * b
    (a_high, a_low), (b_high, b_low) = _split(a), _split(b)
    error = a_high * b_high
    error -= product
    a_high *= b_low
    error += a_high
    b_high *= a_low
    error += b_high
    a_low *= b_low
    error += a_low
    return product, error


_NO_EXPONENT = np.int32(-1 << 14)


def _unpack(x: Array) -> tuple[Any, Any]:
    """A fraction in [0.5, 1) and an exponent, which for a zero is far below any other."""
    fraction, exponent = np.frexp(x)
    exponent += (fraction == 0) * _NO_EXPONENT
    return fraction, exponent


def fma_double(a: Array, b: Array, c: Array, scale: Array | int, rounding: str, flush: bool) -> Any:
    """The bits of (a * b + c) * 2 ** scale in f64, rounded once. The sum follows Boldo and Melquiond."""
    (a_part, a_exponent), (b_part, b_exponent), (c_part, c_exponent) = _unpack(a), _unpack(b), _unpack(c)
    high, low = _two_product(a_part, b_part)
    # A term too far below the other only decides the direction of rounding, so it may be moved closer.
    product_exponent = a_exponent + b_exponent
    exponent = np.maximum(product_exponent, c_exponent - 60)
    c_exponent -= product_exponent
    addend = power_of_two(c_exponent.clip(np.int32(-170), np.int32(60)))
    addend *= c_part
    middle, lowest = two_sum(addend, low)
    top, lower = two_sum(high, middle)
    nearest, error = two_sum(top, sum_to_odd(lower, lowest))
    result = _pack_double(nearest, error, exponent + scale, rounding, flush)

    if (zero := nearest == 0).any():
        signs = unsigned(high) | unsigned(c) if rounding == "ni" else unsigned(high) & unsigned(c)
        result = blend(zero, signs & FORMATS[64].sign, result)
    if not (finite := np.isfinite(nearest)).all():
        result = blend(finite, result, unsigned(high + c))
    return result


def ldexp_double(x: Array, scale: Array, rounding: str, flush: bool) -> Any:
    fraction, exponent = np.frexp(x)
    result = _pack_double(fraction, np.zeros_like(x), exponent + scale, rounding, flush)
    return blend(np.isfinite(x) & (x != 0), result, unsigned(x))


def _pack_double(nearest: Array, error: Array, scale: Array, rounding: str, flush: bool) -> Any:
    """Round (nearest + error) * 2 ** scale, where `nearest` is normal and is that sum rounded to nearest."""
    layout = FORMATS[64]
    truncated, inexact, away = _truncate(nearest, error)
    negative = signed(nearest) < 0
    exponent = ((truncated >> 52).astype(np.int32) & 0x7FF) + scale
    # Two bits below the last place: 01 is a little more than the truncated value, 11 nearly the next.
    units = truncated & (layout.min_normal - 1)
    units |= layout.min_normal
    units <<= 2
    units |= (inexact.view(np.uint8) + 2 * away.view(np.uint8)).astype(np.uint64)
    shift = scalar(2, 64) if flush else (3 - exponent).clip(np.int32(2), np.int32(60)).astype(np.uint64)
    lost = (scalar(1, 64) << shift) - 1
    if rounding == "ne":
        units += (lost >> 1) + (units >> shift & 1)
    elif rounding == "odd":
        units |= (units & lost) + lost
    elif rounding != "tz":
        units += lost * (negative if rounding == "ni" else ~negative).astype(np.uint64)
    units >>= shift
    magnitude = (exponent.clip(np.int32(-1 if flush else 1), np.int32(2046)) - 1).astype(np.int64)
    magnitude <<= 52
    magnitude += signed(units)
    if flush:
        magnitude *= (magnitude >= layout.min_normal).astype(np.int64)
    overflow = (exponent > 2046) | (magnitude >= layout.infinity)
    limit = scalar(layout.infinity, 64)
    if rounding != "ne":
        limit = limit - _overflow_is_finite(rounding, negative).astype(np.uint64)
    result = blend(overflow, limit, unsigned(magnitude))
    result |= truncated & layout.sign
    return result
